"""Knowing a user's files and code by their content, as a name may stand for something else tomorrow."""

import dis
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from battleship_agents.importing import Reference, is_users_file, parse_reference
from battleship_agents.loading.networks import open_onnx
from battleship_agents.loading.registry import AGENT_NAMES
from battleship_agents.players.neural.agents import onnx_file
from battleship_agents.players.neural.card import CARD_FILE, WEIGHTS_FILE
from battleship_agents.tables.chain import is_chain, tables_used
from battleship_env.agent import is_built_in
from battleship_env.fleets.hiders import HIDERS

_ASSIGNMENTS = ("STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL")
_OUR_PACKAGES = ["battleship_env", "battleship_agents", "battleship_train"]


def digest_of(thing: object) -> str:
    """16 hex digits, which stay the same if the files are moved. No code is run.

    A built-in agent or hider gives "", and a run counts as its card and weights. Code counts with the user's modules
    that it imports, but not with the files that it opens.
    A live function or object also counts with its settings: the text and numbers that it does not change.
    """
    parts = [hashlib.sha256(part).digest() for part in _parts(thing)]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16] if parts else ""


def _parts(thing: Any) -> Iterator[bytes]:
    if reference := thing if isinstance(thing, Reference) else parse_reference(thing):
        yield reference.attribute.encode()
        yield from _sources(reference) or [reference.source.encode()]
    elif not isinstance(thing, str | os.PathLike):
        yield from () if is_built_in(thing) else _LiveCode(thing).parts()
    elif file := onnx_file(thing):
        yield from (file.read_bytes(), *open_onnx(file).side_files.values())
    elif thing not in (*AGENT_NAMES, *HIDERS):
        yield from (file.read_bytes() for file in _files(Path(thing).expanduser()) if file.is_file())


def _files(path: Path) -> list[Path]:
    if (path / WEIGHTS_FILE).exists():  # a run's logs and checkpoint do not play
        return [path / CARD_FILE, path / WEIGHTS_FILE]
    return [path, *(sorted(tables_used(path)) if is_chain(path) and path.is_file() else ())]


def code_files(reference: Reference) -> list[Path]:
    """The file of named code, unless it is installed, and those of the user's modules that it imports."""
    folders = [each for each in sys.path if is_users_file(os.path.abspath(os.path.join(each, "any.py")))]
    finder = ModuleFinder([str(reference.home), *folders], excludes=_OUR_PACKAGES)
    file = reference.file()
    with suppress(Exception):  # importing it will say what is wrong
        finder.run_script(str(file)) if file else finder.import_hook(reference.source)
    found = [file, *(getattr(module, "__file__", None) for module in finder.modules.values())]
    return list(dict.fromkeys(Path(each) for each in found if each and is_users_file(str(each))))


def _sources(reference: Reference) -> list[bytes]:
    return [file.read_bytes().replace(b"\r\n", b"\n") for file in code_files(reference)]


class _LiveCode:
    """A function, class or object, with all of the user's that it holds or calls."""

    def __init__(self, thing: object) -> None:
        self._seen: dict[int, object] = {}
        self._settings: list[tuple[str, object]] = []
        self._assigned: set[str] = set()  # the names of counters and the like
        self._files: dict[str, None] = {}
        self._add("", thing)

    def parts(self) -> Iterator[bytes]:
        yield ascii([setting for setting in self._settings if setting[0] not in self._assigned]).encode()
        for file in self._files:
            yield from _sources(Reference(file, "", Path(file).parent))

    def _add(self, name: str, value: Any, is_argument: bool = False) -> None:
        if isinstance(value, str | bytes | int | float):
            self._settings += [(name, value)] if is_argument or not isinstance(value, bool) else []
        elif isinstance(value, tuple) or (is_argument and isinstance(value, list)):
            for each in value:
                self._add(name, each, is_argument)
        elif is_argument and isinstance(value, dict | np.ndarray):
            self._add(name, list(value.items()) if isinstance(value, dict) else value.tobytes(), is_argument)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            self._add_object(value)

    def _add_object(self, value: Any) -> None:
        if isinstance(value, partial):
            self._add("", (value.func, value.args))
            self._add("", value.keywords, is_argument=True)
        elif inspect.ismethod(value):
            self._add("", (value.__func__, value.__self__))
        elif isinstance(value, CodeType):
            self._add("", (value.co_code, value.co_consts, value.co_names), is_argument=True)
            if value.co_name != "__init__":
                self._assigned |= {each.argval for each in dis.get_instructions(value) if each.opname in _ASSIGNMENTS}
        elif not inspect.isclass(value) and not inspect.isroutine(value):
            if self._is_users(type(value)) or len(self._seen) == 1:
                for each in (("", type(value)), *getattr(value, "__dict__", {}).items()):
                    self._add(*each)
        else:
            self._add("", getattr(value, "__qualname__", ""))
            for each in _members(value) if self._is_users(value) or len(self._seen) == 1 else ():
                self._add(*each)

    def _is_users(self, code: Any) -> bool:
        """Also notes its file. That of a script is left out, as the rest of it only says what to do with the code."""
        module = getattr(code, "__module__", None) or ""
        file = getattr(sys.modules.get(module), "__file__", None)
        if module != "__main__" and file and file.endswith(".py") and is_users_file(file):
            self._files[file] = None
        return module == "__main__" or file in self._files


def _members(code: Any) -> Iterator[tuple[str, object]]:
    if inspect.isclass(code):
        yield "", code.__bases__
        yield from ((name, value) for name, value in vars(code).items() if name != "__firstlineno__")
    elif inspect.isfunction(code):
        yield "", (code.__code__, code.__defaults__, tuple((code.__kwdefaults__ or {}).values()))
        with suppress(ValueError):  # a variable of its closure has no value yet
            variables = inspect.getclosurevars(code)
            yield from (*variables.nonlocals.items(), *sorted(variables.globals.items(), key=lambda each: each[0]))
