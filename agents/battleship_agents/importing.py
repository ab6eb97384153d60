"""A user's code: importing `module:attribute` and `file.py:attribute`, and putting what it raises in one line."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gymnasium import Space

from battleship_env import Agent, UserError

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(?P<source>.+\.py|{_DOTTED}):(?P<attribute>{_DOTTED})")
_ENTRY_NAMES = ("policy", "agent", "Policy", "Agent", "act")
_CYTHON_SUFFIXES = (".pyx", ".pxd", ".pxi")  # their tracebacks have no folder to judge by
_LONGEST_MESSAGE = 300
_OUR_PACKAGES = ["battleship_env", "battleship_agents", "battleship_train"]


class PolicyError(Exception):
    """What went wrong in a policy's own process, already in one line, and a copy of the error if it raised one."""

    def __init__(self, reason: str, original: BaseException | None = None) -> None:
        super().__init__(reason)
        self.original = original


class LoadOptions(NamedTuple):
    """What the user allows of the files and code that a command loads."""

    allow_pickle: bool = False
    allow_code: bool = False
    move_timeout: float | None = None
    aliases: Mapping[str, Sequence[str]] | None = None  # what names such as `ppo` stand for, if not as today
    wrapped: Space | None = None  # the observations of a wrapper that the agent is to play through


class Reference(NamedTuple):
    source: str  # a module's name or a file's path
    attribute: str  # or nothing, for the file's one policy
    folder: Path  # in which the source is looked for first

    @classmethod
    def of(cls, text: str, folder: Path) -> "Reference":
        source, _, attribute = text.rpartition(":")
        return cls(source, attribute, folder)

    def load(self) -> Any:
        name = file.stem if (file := self.file()) else self.source.partition(".")[0]
        with explaining(f"{self.source} cannot be imported"), _first_on_path(self.home, name):
            module = _import_file(file) if file else importlib.import_module(self.source)
        if not self.attribute:
            return _policy_in(module, self.source)
        try:
            policy = functools.reduce(getattr, self.attribute.split("."), module)
        except AttributeError:
            close = get_close_matches(self.attribute, dir(module), n=1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise UserError(f"{self.source} has no attribute {self.attribute!r}{hint}") from None
        if isinstance(policy, str | os.PathLike):
            raise UserError(f"{self.source}:{self.attribute} is a name or a path, not a policy: give that itself")
        return policy

    @property
    def home(self) -> Path:
        """The folder that holds the module and its neighbours."""
        return (self.folder / Path(self.source).expanduser()).resolve().parent if self._is_path else self.folder

    @property
    def is_in_folder(self) -> bool:
        """Whether the folder holds the file, the module or its package."""
        top = self.source.partition(".")[0]
        names = [Path(self.source).expanduser()] if self._is_path else [top, f"{top}.py"]
        return self.folder.is_dir() and any((self.folder / name).exists() for name in names)

    @property
    def _is_path(self) -> bool:
        return self.source.endswith(".py")

    def file(self) -> Path | None:
        """A module in the folder counts as a file, so it is found even if one of that name is already imported."""
        file = self.folder / (Path(self.source).expanduser() if self._is_path else f"{self.source}.py")
        if self._is_path and not file.is_file():
            raise UserError(f"there is no Python file at {self.source}")
        return file.resolve() if file.is_file() else None


def _policy_in(module: ModuleType, source: str) -> Any:
    """What has a usual name, or else the file's only agent, its only class of agent, or its only likely function.

    A file with none of those may hold a hider instead.
    """

    def is_own(value: object) -> bool:
        return getattr(value, "__module__", None) == module.__name__

    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    acting = {name: value for name, value in public.items() if callable(getattr(value, "act", None))}
    acting = {name: value for name, value in acting.items() if value is not Agent and not inspect.ismodule(value)}
    for name in _ENTRY_NAMES:
        value = public.get(name)
        if name in acting or hasattr(value, "predict") or (callable(value) and not inspect.isclass(value)):
            return value
    functions = {name: value for name, value in public.items() if inspect.isfunction(value) and is_own(value)}
    hiding = {name: value for name, value in public.items() if hasattr(value, "hide") and not inspect.ismodule(value)}
    for found in (
        [name for name, value in acting.items() if not inspect.isclass(value)],
        [name for name, value in acting.items() if is_own(value)],
        [name for name, value in functions.items() if value.__code__.co_argcount == 2],
        [name for name, value in hiding.items() if not inspect.isclass(value)],
        [name for name, value in hiding.items() if is_own(value)],
        [name for name in functions if name == "hide"],
    ):
        if len(found) == 1:
            return public[found[0]]
        if found:
            raise UserError(f"{source} has several policies ({', '.join(found)}): name the one to play `policy`")
    raise UserError(f"{source} has no policy: define `policy(observation, mask)`, or a class with `act` or `hide`")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def parse_reference(policy: object) -> Reference | None:
    """Only text can be a reference, so a path found in a folder of entries is never taken for one."""
    if not isinstance(policy, str) or not (match := _REFERENCE.fullmatch(policy)) or os.path.exists(policy):
        return None
    if os.path.splitdrive(policy)[0] == f"{match['source']}:":  # on Windows, C:runs is a path
        return None
    return Reference(match["source"], match["attribute"], Path.cwd())


@contextmanager
def _first_on_path(folder: Path, own_name: str) -> Iterator[None]:
    """Afterwards the folder comes last, where imports made during play still find it and it hides nothing.

    Meanwhile the module's neighbours win over the user's others of their names, such as another run's `layers.py`.
    """
    neighbours, hidden = {each.name for each in pkgutil.iter_modules([str(folder)])} - {own_name, "__main__"}, {}
    for name in [name for name in sys.modules if name.partition(".")[0] in neighbours]:
        file = getattr(sys.modules[name], "__file__", None)
        if file and is_users_file(file) and not Path(file).resolve().is_relative_to(folder.resolve()):
            hidden[name] = sys.modules.pop(name)
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # it would put this machine's paths in a run
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
        sys.modules.update(hidden)
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _import_file(file: Path) -> ModuleType:
    own_name = file.stem.replace(".", "_")
    spare_name = f"{own_name}_{hashlib.sha256(os.fsencode(file)).hexdigest()[:8]}"
    for name in (own_name, spare_name):
        if (origin := getattr(sys.modules.get(name), "__file__", None)) and Path(origin).resolve() == file:
            return sys.modules[name]
    name = spare_name if own_name in sys.modules or own_name in sys.stdlib_module_names else own_name
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


@functools.cache
def is_users_file(file: str) -> bool:
    """Not Python's own, ours, or an installed package's."""
    path = Path(file)
    is_installed = {"site-packages", "dist-packages"} & {*path.parts}
    if is_installed or file.startswith("<frozen") or path.suffix in _CYTHON_SUFFIXES:
        return False
    ours = map(importlib.util.find_spec, _OUR_PACKAGES)
    folders = [sysconfig.get_path("stdlib"), *(os.path.dirname(spec.origin or "") for spec in ours if spec)]
    return not any(map(path.is_relative_to, folders))


def code_files(reference: Reference, only_neighbours: bool = False) -> list[Path]:
    """The file of named code, unless it is installed, and those of the user's modules that it imports."""
    folders = [each for each in sys.path if is_users_file(os.path.abspath(os.path.join(each, "any.py")))]
    finder = ModuleFinder([str(reference.home), *([] if only_neighbours else folders)], excludes=_OUR_PACKAGES)
    file = reference.file()
    with suppress(Exception):  # importing it will say what is wrong
        finder.run_script(str(file)) if file else finder.import_hook(reference.source)
    found = [file, *(getattr(module, "__file__", None) for module in finder.modules.values())]
    return list(dict.fromkeys(Path(each) for each in found if each and is_users_file(str(each))))


def explain(error: BaseException) -> str:
    """The error, and the last line of the user's code that it passed through."""
    if isinstance(error, PolicyError):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    places = [(frame.f_code.co_filename, line) for frame, line in frames if is_users_file(frame.f_code.co_filename)]
    message = " ".join(traceback.format_exception_only(error)[0 if not isinstance(error, SyntaxError) else -1].split())
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 0))
    if not places and isinstance(error, UserError):  # its message is the whole story
        message = message.partition(": ")[2] or message
    message = message[:_LONGEST_MESSAGE] + "..." * (len(message) > _LONGEST_MESSAGE)
    where = f" ({Path(places[-1][0]).name}, line {places[-1][1]})" if places else ""
    return (message + where).encode(errors="replace").decode()


@contextmanager
def explaining(failure: str, kind: type[UserError] = UserError) -> Iterator[None]:
    """Whatever a user's code raises becomes a `UserError` of one line, which begins with `failure`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise kind(f"{failure}: {explain(error)}") from error
