"""A torch network as the content of an ONNX file."""

import io
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from battleship_agents.importing import explain
from battleship_agents.players.neural.designs import random_positions
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_agents.players.neural.onnx_runtime import (
    FORMAT,
    FORMAT_VERSION,
    INPUT,
    LOGITS,
    METADATA_KEY,
    VALUE,
    OnnxModel,
)
from battleship_env import UserError
from battleship_env.arrays import Array

_OPSET = 18  # the oldest that torch writes, so that most runtimes can read it
_CHECKED_GAMES, _CHECKED_POSITIONS = 4, 300
_RTOL, _ATOL = 1e-5, 1e-3  # logits this close are a tie


def to_onnx(network: MaskedNetwork, path: Path) -> bytes:
    """It is tried against the network first: an exporter follows one path through the code, and may lose the rest."""
    observations, masks = random_positions(network.rules, _CHECKED_GAMES)
    rows = np.linspace(0, len(masks) - 1, _CHECKED_POSITIONS).astype(np.int64)
    try:
        content = _exported(network)
        _check(network, OnnxModel(path, content, {}), observations[rows], masks[rows])
    except Exception as error:
        if network.is_ours:
            raise
        raise UserError(f"the network cannot be written as ONNX: {_reason(error)}") from error
    return content


def _reason(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    if isinstance(error, GuardOnDataDependentSymNode):
        return "its Python code depends on a tensor's values, as with `if x.any():`. Use torch.where or torch.cond"
    return explain(error)


class _Unmasked(nn.Module):
    def __init__(self, network: MaskedNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.logits(observation)


def _exported(network: MaskedNetwork) -> bytes:
    module, example = _Unmasked(deepcopy(network)).cpu().eval(), torch.zeros(7, *network.rules.observation_shape)
    module(example)  # what it computes once and keeps must be real tensors, and not the exporter's stand-ins
    with _quietly():
        program = torch.onnx.export(
            module,
            (example,),
            input_names=[INPUT],
            output_names=[LOGITS, VALUE],
            dynamic_shapes=({0: "n"},),
            opset_version=_OPSET,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # tracebacks, with the paths of the user's files
    record = {"format": FORMAT, "format_version": FORMAT_VERSION, "rules": network.rules.to_dict()}
    record |= {"sample": network.samples, "mirror": network.samples and network.mirrors, "wrapper": network.wrapper}
    program.model.metadata_props[METADATA_KEY] = json.dumps(record)
    return program.model_proto.SerializeToString()


def _check(network: MaskedNetwork, model: OnnxModel, observations: Array, masks: Array) -> None:
    if isinstance(model.input_shape[0], int):
        raise UserError("it turns the size of the batch into a plain number, as int(x.shape[0]) or a loop over x does")
    with torch.no_grad():
        logits = network.eval().logits(network.as_tensor(observations))[0].cpu().numpy()
    best = logits[np.arange(len(masks)), network.best_actions(observations, masks)]
    exported = model.network(network.rules)
    for count in (len(masks), 1):
        shown = observations[:count], masks[:count]
        if network.samples:
            agrees = abs(np.exp(exported.log_chances(*shown)) - np.exp(network.log_chances(*shown))).max(1) < _ATOL
        else:
            agrees = np.isclose(logits[np.arange(count), exported.best_actions(*shown)], best[:count], _RTOL, _ATOL)
        if differing := (~agrees).sum():
            raise UserError(
                f"the file would choose another move in {differing} of {count} positions, "
                "as it does if the network draws random numbers, or keeps something between calls"
            )


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own insides in every way there is."""
    before, unread = logging.root.manager.disable, io.StringIO()
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(unread), redirect_stderr(unread):
            yield
    finally:
        logging.disable(before)
