"""A function of one observation and one mask, as an agent. Each game that it plays has notes of its own."""

import copy
import reprlib
import sys
import weakref
from abc import ABCMeta
from collections import deque
from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.importing import is_users_file
from battleship_env import Rules, UserError
from battleship_env.agent import RowAgent
from battleship_env.arrays import Array
from battleship_env.text.reading import BadReplyError, read_answer

_MOST_NOTES = 10_000  # items in a list, a dict or an array. More than these are a table or weights, which games share
# By the function's id, the agent that has the function itself.
_holders: "weakref.WeakValueDictionary[int, FunctionAgent]" = weakref.WeakValueDictionary()


class FunctionAgent(RowAgent):
    """The newest game plays the function itself. If another is still playing it, that one goes on with a copy.

    So a function that plays whole games in turn is never copied, and what changes it between games is always seen.
    """

    def __init__(self, function: Callable[[Array, Array], Any], rules: Rules) -> None:
        self.function, self._rules = function, rules
        self._copies: dict[int, Callable[[Array, Array], Any]] = {}  # by row
        self._row: int | None = None  # that has the function itself

    def for_seat(self) -> "FunctionAgent":
        """Several envs may be given one agent, and all have a row 0."""
        return FunctionAgent(self.function, self._rules)

    def begin(self, rows: ArrayLike, seeds: ArrayLike) -> None:
        for row in np.asarray(rows).tolist():
            self._copies.pop(row, None)
            self._row = None if row == self._row else self._row

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        games = zip(observations, masks, rows.tolist(), strict=True)
        return np.array([self.act_once(*game) for game in games], np.int64)

    def act_once(self, observation: Array, mask: Array, row: int = 0) -> int:
        answer = (self._copies[row] if row in self._copies else self._taken_for(row))(observation, mask)
        try:
            return read_answer(self._rules, answer, observation)
        except BadReplyError as error:
            raise UserError(f"the answer {reprlib.repr(answer)} is {error.kind}: {error}") from None

    def _taken_for(self, row: int) -> Callable[[Array, Array], Any]:
        holder = _holders.get(key := id(getattr(self.function, "__self__", self.function)))
        if holder is not self or row != self._row:
            if holder is not None and holder._row is not None:
                holder._copies[holder._row], holder._row = _Copy(holder.function), None
            _holders[key], self._row = self, row
        return self.function


class _Copy:
    """A function with notes of its own.

    A copy of a class would be another type. So the user's classes are shared, and get this copy's attributes while it
    plays.
    """

    def __init__(self, function: Callable[[Array, Array], Any]) -> None:
        copier = _Copier(function)
        self._function, self._classes = copier.copy(function), copier.classes

    def __call__(self, observation: Array, mask: Array) -> Any:
        self._swap_attributes()
        try:
            return self._function(observation, mask)
        finally:
            self._swap_attributes()

    def _swap_attributes(self) -> None:
        for kind, attributes in self._classes.items():
            for name, value in attributes.items():
                attributes[name] = vars(kind).get(name, value)
                setattr(kind, name, value)


class _Copier:
    """As `deepcopy`, but the policy's functions get globals and closures of their own.

    Libraries' objects are shared, such as tensors, random generators and files.
    """

    def __init__(self, function: object) -> None:
        self._package = str(getattr(function, "__module__", "")).partition(".")[0]  # which may be installed
        self._memo: dict[int, Any] = {}
        self.classes: dict[type, dict[str, Any]] = {}  # the user's, with copies of their attributes

    def copy(self, value: Any) -> Any:
        if id(value) in self._memo:
            return self._memo[id(value)]
        if isinstance(value, FunctionType) and self._is_own(value.__module__):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, classmethod | staticmethod):
            return type(value)(self.copy(value.__func__))
        if isinstance(value, MethodType):
            return MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if isinstance(value, partial):
            return partial(self.copy(value.func), *self.copy(value.args), **self.copy(value.keywords))
        if isinstance(value, ModuleType) and self._is_own(value.__name__):
            self._memo[id(value)] = self._module(vars(value), [])
            return self._module(vars(value), [name for name in vars(value) if not name.startswith("__")])
        if isinstance(value, tuple | list | deque | dict | set | np.ndarray):
            if (value.size if isinstance(value, np.ndarray) else len(value)) > _MOST_NOTES:
                return value
        elif not isinstance(value, SimpleNamespace) and not self._is_own(type(value).__module__):
            return value
        if type(value) is tuple:
            return tuple(map(self.copy, value))
        new = self._memo[id(value)] = copy.copy(value)
        self._class(type(value))
        if isinstance(new, list | deque | dict):
            for key, each in value.items() if isinstance(new, dict) else enumerate(value):
                new[key] = self.copy(each)
        elif new is not value and hasattr(value, "__dict__"):
            vars(new).update(self.copy(vars(value)))
        return new

    def _class(self, kind: type) -> type:
        for each in kind.__mro__:
            is_plain = type(each) in (type, ABCMeta) and "__module__" in vars(each)  # not an enum, and not compiled
            if is_plain and each not in self.classes and _is_users(each.__module__):
                attributes = self.classes[each] = {}  # before its methods, which may lead back to it
                for name, value in list(vars(each).items()):
                    if isinstance(value, FunctionType) or not name.startswith("__"):
                        attributes[name] = self.copy(value)
        return kind

    def _function(self, function: FunctionType) -> FunctionType:
        code, cells = function.__code__, function.__closure__ or ()
        unfilled = [cell for cell in cells if id(cell) not in self._memo and cell != CellType()]
        closure = tuple(self._memo.setdefault(id(cell), CellType()) for cell in cells)
        new = FunctionType(code, vars(self._module(function.__globals__, [])), closure=closure)
        self._memo[id(function)] = new  # before its parts, which may lead back to it
        self._module(function.__globals__, _names_in(code))
        for cell in unfilled:
            self._memo[id(cell)].cell_contents = self.copy(cell.cell_contents)
        for part in ("__defaults__", "__kwdefaults__", "__dict__"):
            setattr(new, part, self.copy(getattr(function, part)))
        return new

    def _module(self, namespace: dict[str, Any], names: list[str]) -> ModuleType:
        """Only these names get copies, as a script's other variables may be large."""
        if id(namespace) not in self._memo:
            vars(self._memo.setdefault(id(namespace), ModuleType(""))).update(namespace)
        for name in namespace.keys() & names:
            setattr(self._memo[id(namespace)], name, self.copy(namespace[name]))
        return self._memo[id(namespace)]

    def _is_own(self, module: str | None) -> bool:
        return str(module).partition(".")[0] == self._package or _is_users(module)


def _is_users(module: str | None) -> bool:
    """A notebook's module has no file, and a worker may lack the user's modules."""
    if module not in sys.modules or module == "__main__":
        return True
    return isinstance(file := vars(sys.modules[module]).get("__file__"), str) and is_users_file(file)


def _names_in(code: CodeType) -> list[str]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
