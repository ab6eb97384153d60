"""ONNX files as networks, computed by ONNX Runtime. Nothing here needs torch."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_softmax

from battleship_agents.players.neural.agents import CHUNK
from battleship_agents.players.neural.card import MAX_WEIGHTS_BYTES, mismatch
from battleship_env import Rules, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.arrays import Array
from battleship_env.checks import true_or_false
from battleship_env.files.reading import FileError, checked_version, naming, parsing, read_bytes

# Left alone it reports to Microsoft, and begins as it is imported. Its own switch is for what came before this module.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

FORMAT, FORMAT_VERSION = "battleship-onnx", 2  # version 1 lacks "sample", "mirror" and "wrapper"
METADATA_KEY, INPUT, LOGITS, VALUE = "battleship", "observation", "logits", "value"
# How protobuf writes a tensor's entry {"location": name}: the name's length, and then it. To parse it needs `onnx`.
_SIDE_FILE = re.compile(rb"\n\x08location\x12([\x01-\xff])(?:(?<=[\x80-\xff])\x01)?(?=(.{1,255}))", re.DOTALL)
_FATAL_ONLY = 4  # it would print each error as well as raise it
_LOWEST_LOGIT = np.finfo(np.float32).min


def read_onnx(path: Path) -> "OnnxModel":
    """Its side files lie beside it or, as in a cache of links, beside the link to it."""
    with naming(path):
        content, side_files = read_bytes(path, MAX_WEIGHTS_BYTES), {}
        for name in {match[2][: match[1][0]].decode(errors="replace") for match in _SIDE_FILE.finditer(content)}:
            files = [folder / name for folder in (path.resolve().parent, path.parent) if os.path.isfile(folder / name)]
            if files and not Path(name).anchor and ".." not in Path(name).parts:  # ONNX Runtime refuses the others
                side_files[name] = read_bytes(files[0], MAX_WEIGHTS_BYTES)
    return OnnxModel(path, content, side_files)


class OnnxModel:
    """A file that has the right input and output. It travels to a worker as its content, and its side files'."""

    def __init__(self, path: Path, content: bytes, side_files: dict[str, bytes]) -> None:
        self.path, self._content, self.side_files = path, content, side_files
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
        if weights := list(side_files.values()):
            options.add_external_initializers_from_files_in_memory(list(side_files), weights, list(map(len, weights)))
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common base
            raise FileError(f"{path} is damaged, or not a model that ONNX Runtime can load: {_reason(error)}") from None
        inputs = {each.name: each for each in self._session.get_inputs()}
        outputs = {each.name: each for each in self._session.get_outputs()}
        if list(inputs) != [INPUT]:
            raise FileError(f"{path} must have one input, named {INPUT!r}, not {list(inputs)}")
        if LOGITS not in outputs:
            raise FileError(f"{path} must have an output named {LOGITS!r}, and it has {list(outputs)}")
        for each in (inputs[INPUT], outputs[LOGITS]):
            if each.type != "tensor(float)":
                raise FileError(f"{path} must have {each.name!r} as float32, not {each.type}")
        self.input_shape, self.logits_shape = inputs[INPUT].shape, outputs[LOGITS].shape
        record = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        with parsing(path):
            stated = {} if record is None else checked_version(record, path, FORMAT, "an export", FORMAT_VERSION)
            self.rules = Rules.from_dict(stated["rules"]) if stated else None
            self.samples, self.mirrors = (true_or_false(key, stated.get(key, False)) for key in ("sample", "mirror"))
            self.wrapper = stated.get("wrapper")

    def network(self, rules: Rules) -> "OnnxNetwork":
        return OnnxNetwork(self, rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.path, self._content, self.side_files)

    def run(self, output: str, observations: Array) -> Array:
        """In a thread, as neither Ctrl-C nor the time limit could otherwise stop a model that loops for ever."""
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        with ThreadPoolExecutor(1) as thread:
            try:
                answer = thread.submit(self._session.run, [output], {INPUT: observations}, options)
                error = answer.exception()
            finally:
                options.terminate = True
        if error is not None:
            raise UserError(f"{self.path} failed on observations of shape {observations.shape}: {_reason(error)}")
        return answer.result()[0]


class OnnxNetwork:
    """Applies the mask to a model's logits. A model that states no rules plays any that fit its shapes."""

    is_ours = False

    def __init__(self, model: OnnxModel, rules: Rules) -> None:
        self._model, self.rules = model, model.rules or rules
        self.samples, self.mirrors = model.samples, model.mirrors
        if differences := mismatch(self.rules, rules):
            raise UnsuitedRulesError(f"{model.path} was trained for other rules: {differences}")
        for name, declared, wanted in (
            (INPUT, model.input_shape, self.rules.observation_shape),
            (LOGITS, model.logits_shape, (self.rules.action_count,)),
        ):
            if declared and not _fits(declared[1:], wanted):
                raise UnsuitedRulesError(
                    f"{model.path} has {name!r} of shape {_shown(declared)}, and these rules need "
                    f"{_shown(['n', *wanted])}: give the rules that it was made for, or export it with that shape"
                )
        first = next(iter(model.input_shape), None)
        self._fixed_batch = first if isinstance(first, int) and first > 0 else 0

    def best_actions(self, observations: Array, masks: Array) -> Array:
        return self._masked_logits(observations, masks).argmax(1)

    def log_chances(self, observations: Array, masks: Array) -> Array:
        return log_softmax(self._masked_logits(observations, masks), axis=1)

    def _masked_logits(self, observations: Array, masks: Array) -> Array:
        logits, size = np.empty(masks.shape, np.float32), self._fixed_batch or CHUNK
        for first in range(0, len(masks), size):
            planes = observations[first : first + size].astype(np.float32)
            batch = np.resize(planes, (size, *planes.shape[1:])) if self._fixed_batch else planes
            answer, wanted = self._model.run(LOGITS, batch), (len(batch), self.rules.action_count)
            if answer.shape != wanted:
                raise UserError(f"{self._model.path} gave logits of shape {answer.shape}, not {wanted}")
            logits[first : first + size] = answer[: len(planes)]
        # It may rule actions out by itself, with -inf. Those must still come before the illegal ones.
        logits = np.where(masks, np.maximum(logits, _LOWEST_LOGIT), -np.inf)
        if not (logits < np.inf).all():
            raise UserError(f"{self._model.path} gave logits that are NaN or infinite")
        return logits


def _fits(declared: list[Any], wanted: tuple[int, ...]) -> bool:
    """An axis with a name, or with none, may have any size."""
    sizes = zip(declared, wanted, strict=False)
    return len(declared) == len(wanted) and all(not isinstance(own, int) or own == size for own, size in sizes)


def _shown(shape: list[Any]) -> str:
    return f"({', '.join(str(size if isinstance(size, int) else 'n') for size in shape)})"


def _reason(error: BaseException) -> str:
    """Without the "[ONNXRuntimeError] : 7 : INVALID_PROTOBUF : " that begins it."""
    return " ".join(str(error).split(" : ", 3)[-1].split())
