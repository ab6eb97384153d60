"""Knowing a user's files and code by their content, as a name may stand for something else tomorrow."""

import dis
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from battleship_agents.importing import Reference, code_files, is_users_file, parse_reference
from battleship_agents.loading.networks import open_onnx
from battleship_agents.loading.registry import AGENT_NAMES
from battleship_agents.players.heuristics.firing import LineRoutineAgent
from battleship_agents.players.neural.agents import onnx_file
from battleship_agents.players.neural.card import CARD_FILE, WEIGHTS_FILE
from battleship_agents.tables.chain import is_chain, tables_used
from battleship_env import Rules
from battleship_env.agent import is_built_in
from battleship_env.fleets.hiders import HIDERS

_ASSIGNMENTS = ("STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL")
_NETWORKS = "battleship_agents.players.neural"
_SAMPLED = 1000  # of each tensor's values, as a language model has billions


def digest_of(thing: object) -> str:
    """16 hex digits, which stay the same if the files are moved. No code is run.

    The name of a built-in agent or hider gives "", and a run counts as its card and weights. Code counts with the
    user's modules that it imports, but not with the files that it opens.
    A live function or object also counts with its settings and weights, as `_LiveCode` says.
    """
    parts = [hashlib.sha256(part).digest() for part in _parts(thing)]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16] if parts else ""


def _parts(thing: Any) -> Iterator[bytes]:
    if reference := thing if isinstance(thing, Reference) else parse_reference(thing):
        yield reference.attribute.encode()
        yield from _sources(reference) or [reference.source.encode()]
    elif not isinstance(thing, str | os.PathLike):
        yield from _LiveCode(thing).parts()
    elif file := onnx_file(thing):
        yield from (file.read_bytes(), *open_onnx(file).side_files.values())
    elif thing not in (*AGENT_NAMES, *HIDERS):
        yield from (file.read_bytes() for file in _files(Path(thing).expanduser()) if file.is_file())


def _files(path: Path) -> list[Path]:
    if (path / WEIGHTS_FILE).exists():  # a run's logs and checkpoint do not play
        return [path / CARD_FILE, path / WEIGHTS_FILE]
    return [path, *(sorted(tables_used(path)) if is_chain(path) and path.is_file() else ())]


def _sources(reference: Reference) -> list[bytes]:
    return [file.read_bytes().replace(b"\r\n", b"\n") for file in code_files(reference)]


class _LiveCode:
    """A function, class or object, with all of the user's that it holds or calls.

    Its text, numbers, tuples, arrays of floats and torch weights count. What play may change does not: lists, dicts,
    other arrays, and any variable that its code assigns after `__init__`.
    """

    def __init__(self, thing: object) -> None:
        self._thing = thing
        self._seen: dict[int, object] = {}
        self._settings: list[tuple[str, object]] = []
        self._assigned = {"training"}  # as torch does
        self._files: dict[str, None] = {}
        self._add("", thing)

    def parts(self) -> Iterator[bytes]:
        yield ascii([setting for setting in self._settings if setting[0] not in self._assigned]).encode()
        for file in self._files:
            yield from _sources(Reference(file, "", Path(file).parent))

    def _add(self, name: str, value: Any) -> None:
        if isinstance(value, str | bytes | int | float | Rules):
            self._settings.append((name, value))
        elif id(value) not in self._seen:
            self._seen |= {} if isinstance(value, tuple) else {id(value): value}
            for inner_name, member in self._members(value):
                self._add(inner_name or name, member)

    def _members(self, value: Any) -> Iterator[tuple[str, object]]:
        """Each with the name of its variable, if it has one."""
        if isinstance(value, tuple):
            yield from (("", each) for each in value)
        elif isinstance(value, np.ndarray):
            yield "", _frozen(value) if value.dtype.kind == "f" else None
        elif isinstance(value, partial):
            yield "", (value.func, value.args, _frozen(value.keywords))
        elif inspect.ismethod(value):
            yield "", (value.__func__, value.__self__)
        elif isinstance(value, CodeType):
            yield "", (value.co_code, value.co_consts, value.co_names)
            if value.co_name != "__init__":
                self._assigned |= {each.argval for each in dis.get_instructions(value) if each.opname in _ASSIGNMENTS}
        elif inspect.isclass(value) or inspect.isroutine(value):
            yield "", getattr(value, "__qualname__", "")
            yield from _definition(value) if self._is_users(value) or value is self._thing else ()
        else:
            yield from self._attributes(value)

    def _attributes(self, value: Any) -> Iterator[tuple[str, object]]:
        """A library's object, such as an SB3 model, counts only with the weights that it holds."""
        kind, attributes = type(value), getattr(value, "__dict__", {})
        yield "", tuple(sample for each in (value, *attributes.values()) for sample in _weights(each))
        if isinstance(value, LineRoutineAgent):  # whose arrays of whole numbers are its tables
            yield "", _frozen([attributes["_tables"], attributes["_needs_sunk"]])
        if is_built_in(value) or kind.__module__.startswith(_NETWORKS) or self._is_users(kind) or value is self._thing:
            yield from (("", kind), *attributes.items())

    def _is_users(self, code: Any) -> bool:
        """Also notes its file. That of a script is left out, as the rest of it only says what to do with the code."""
        module = getattr(code, "__module__", None) or ""
        file = getattr(sys.modules.get(module), "__file__", None)
        if module != "__main__" and file and file.endswith(".py") and is_users_file(file):
            self._files[file] = None
        return module == "__main__" or file in self._files


def _definition(code: Any) -> Iterator[tuple[str, object]]:
    if inspect.isclass(code):
        yield "", code.__bases__
        yield from ((name, value) for name, value in vars(code).items() if name != "__firstlineno__")
    elif inspect.isfunction(code):
        yield "", (code.__code__, code.__defaults__, tuple((code.__kwdefaults__ or {}).values()))
        with suppress(ValueError):  # a variable of its closure has no value yet
            variables = inspect.getclosurevars(code)
            yield from (*variables.nonlocals.items(), *sorted(variables.globals.items(), key=lambda each: each[0]))


def _frozen(value: Any) -> Any:
    """In a form that counts."""
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).digest()
    value = list(value.items()) if isinstance(value, dict) else value
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _weights(value: Any) -> list[str]:
    """A sample of a tensor, or of each parameter of a torch module. `isinstance` would wake a lazy client."""
    if (torch := sys.modules.get("torch")) is None or not issubclass(type(value), torch.nn.Module | torch.Tensor):
        return []
    tensors = [value] if isinstance(value, torch.Tensor) else value.parameters()
    return [str(each.flatten()[:: each.numel() // _SAMPLED + 1].tolist()) for each in tensors if not each.is_meta]
