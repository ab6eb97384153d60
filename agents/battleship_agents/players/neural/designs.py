"""A user's own design of network: where its code is, the contract that it must keep, and building any design."""

import contextlib
import hashlib
import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from battleship_agents.importing import LoadOptions, Reference, code_files, explaining
from battleship_agents.players.neural.card import NetworkShape, Source
from battleship_agents.players.neural.network import RULED_OUT, BattleshipNetwork, MaskedNetwork, masked_log_softmax
from battleship_env import GameBatch, Rules, UserError
from battleship_env.arrays import Array

Maker = Callable[..., nn.Module]
Sizes = tuple[Sequence[int], int]  # an observation's shape and the number of actions, where a wrapper changes them
_CHECKED_BATCHES = 7, 1  # a prime is unlikely to be mistaken for another axis, and `squeeze()` fails only on one


class Design(NamedTuple):
    """A user's class, imported."""

    maker: Maker
    source: Source


def reopen_design(name: str, source: Source, run: Path, options: LoadOptions) -> Design:
    """A run's design: from the copy in its folder, or else from where an older run was trained, or else from here."""
    if options.allow_code is not True:
        raise UserError(
            f"{run} has a network of its own, {name}, and importing that can run any code: "
            "if you trust it, pass --allow-code (in Python, allow_code=True)"
        )
    places = (Path(name).name, run.absolute()), (name, Path(source.folder).absolute()), (name, Path.cwd())
    if found := next((place for place in places if Reference.of(*place).is_in_folder), None):
        design = import_design(*found)
    else:  # it may be installed
        with explaining(f"{run} needs the code of {name}, so put that file in the run's folder"):
            design = import_design(name, Path.cwd())
    # Release 0.1.0 hashed the defining file alone, and its first checkpoints hashed none.
    if source.sha256 not in (design.source.sha256, _sha256(_defining_file(design.maker)), ""):
        raise UserError(
            f"the file of {name}, or one that it imports, has changed since {run} was trained, so it may play "
            "otherwise: put the files as they were in the run's folder"
        )
    return design


def import_design(name: str, folder: Path) -> Design:
    """`module:Class` or `file.py:Class`, as if the folder were the current one."""
    reference = Reference.of(name, folder)
    with contextlib.chdir(reference.folder):  # its import must not move the caller's relative paths
        maker = reference.load()
    if isinstance(maker, nn.Module) or not callable(maker):
        raise UserError(
            f"{name} must be a torch.nn.Module's class, or a function that builds one, not a {type(maker).__name__}"
        )
    files = code_files(reference, only_neighbours=True) or _defining_file(maker)
    return Design(maker, Source(str(reference.folder), _sha256(files)))


def _defining_file(maker: Maker) -> list[Path]:
    try:
        return [Path(inspect.getfile(maker))]
    except (TypeError, OSError):  # a partial, or a class in a notebook, has no file
        return []


def _sha256(files: list[Path]) -> str:
    contents = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files if file.is_file())
    return hashlib.sha256(b"".join(contents)).hexdigest()


def build_network(rules: Rules, shape: NetworkShape, maker: Maker | None, sizes: Sizes | None = None) -> MaskedNetwork:
    return BattleshipNetwork(rules, shape) if maker is None else UserNetwork(rules, maker, sizes)


class UserNetwork(MaskedNetwork):
    """Applies the mask to a module that maps float32 planes to logits and values, and holds it to those shapes."""

    is_ours = False

    def __init__(self, rules: Rules, maker: Maker, sizes: Sizes | None = None) -> None:
        super().__init__()
        self.rules, self.maker, self.sizes = rules, maker, sizes and (tuple(sizes[0]), sizes[1])
        shape, self._action_count = sizes or (rules.observation_shape, rules.action_count)
        self.name = f"the network {getattr(maker, '__name__', type(maker).__name__)}"
        with explaining(f"{self.name} cannot be built with rules="):
            self.module = maker(rules=rules)
        if not isinstance(self.module, nn.Module):
            raise UserError(f"{self.name} must be a torch.nn.Module, not {type(self.module).__name__}")
        self.eval()
        with torch.no_grad():  # lazy layers get their weights now, before an optimiser or a file needs them
            self.logits(torch.zeros(_CHECKED_BATCHES[0], *shape))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.logits(observations)
        # It may rule actions out by itself, with -inf. Those must still come before the illegal ones.
        log_chances = masked_log_softmax(logits.clamp(min=RULED_OUT / 2), masks)
        if log_chances.isnan().any() or not values.isfinite().all():
            advice = ": if training has diverged, lower the learning rate" * self.training
            raise UserError(f"{self.name} gave logits or values that are NaN or infinite{advice}")
        return log_chances, values[:, None]

    def logits(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        planes = observations.to(torch.float32, copy=True)  # it may change them in place
        with explaining(f"{self.name} failed on float32 observations of shape {tuple(planes.shape)}"):
            outputs = self.module(planes)
        if not isinstance(outputs, tuple | list) or [isinstance(each, Tensor) for each in outputs] != [True, True]:
            raise UserError(f"{self.name} must return two tensors, (logits, values), not {_described(outputs)}")
        count = observations.shape[0]
        wanted = ("logits", "(n, actions)", (count, self._action_count)), ("values", "(n,)", (count,))
        for output, (what, axes, shape) in zip(outputs, wanted, strict=True):
            if output.shape != shape or not output.is_floating_point():
                raise UserError(
                    f"{self.name} must return {what} as floats of shape {axes}, which is {shape} for observations "
                    f"{tuple(planes.shape)}, not {_described(output)}"
                )
        return outputs[0].float(), outputs[1].float()

    def take_weights(self, weights: Mapping[str, Any], rules: Rules) -> None:
        self.load_weights(weights, f"the starting weights do not fit {self.name} under these rules")


def check_design(rules: Rules, maker: Maker) -> None:
    """Try all that training will ask of it, on a network that is then thrown away."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        network = UserNetwork(rules, maker)
        for name, value in network.module.state_dict().items():
            if not isinstance(value, Tensor):
                raise UserError(f"{network.name} cannot be saved without pickle: {name} in its state_dict is no tensor")
        shown = [torch.from_numpy(each) for each in random_positions(rules, 1)]
        batches = [[each[torch.arange(count) % len(each)] for each in shown] for count in _CHECKED_BATCHES]
        for batch in batches:
            network(*batch)
        log_chances, values = network.train()(*batches[0])
        if not log_chances.requires_grad:
            raise UserError(f"{network.name} cannot learn, as its logits depend on no parameter that has a gradient")
        with explaining(f"{network.name} failed in its backward pass"):
            (log_chances.amax(1).sum() + values.sum()).backward()


def _described(output: object) -> str:
    if isinstance(output, Tensor):
        return f"{str(output.dtype).removeprefix('torch.')} of shape {tuple(output.shape)}"
    if isinstance(output, tuple | list):
        return f"({', '.join(map(_described, output))})"
    return reprlib.repr(output) if output is None else f"a {type(output).__name__}"


def random_positions(rules: Rules, games: int) -> tuple[Array, Array]:
    """The first side's observations and masks all through some games of random play, always the same ones."""
    batch, rows, generator = GameBatch(rules, games), np.arange(games), np.random.default_rng(0)
    batch.seed(rows, rows)
    batch.deal(rows)
    observations, masks = [], []
    while not batch.over().all():
        observations.append(batch.observations(0, batch.rows_to_move(0)))
        masks.append(batch.masks(0, batch.rows_to_move(0)))
        for side in range(rules.traits.sides):
            legal = batch.masks(side)
            batch.move(side, (legal * (1 + generator.random(legal.shape))).argmax(1))
    return np.concatenate(observations), np.concatenate(masks)
