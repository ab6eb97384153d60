"""A function of one observation and one mask, as an agent. Each game that it plays has notes of its own."""

import copy
import reprlib
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.importing import is_users_file
from battleship_agents.loading.memory import MemoryAgent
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
                holder._copies[holder._row], holder._row = _copied(holder.function, {}), None
            _holders[key], self._row = self, row
        return self.function


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    """As `deepcopy`, but the user's functions get their own globals and closures, and classes and libraries' objects,
    such as tensors, generators and files, are shared."""
    if id(value) in memo:
        return memo[id(value)]
    if isinstance(value, FunctionType) and is_users_file(value.__code__.co_filename):
        return _copied_function(value, memo)
    if isinstance(value, MethodType):
        return MethodType(_copied(value.__func__, memo), _copied(value.__self__, memo))
    if isinstance(value, partial):
        return partial(_copied(value.func, memo), *_copied(value.args, memo), **_copied(value.keywords, memo))
    if isinstance(value, ModuleType) and _is_users(value):
        memo[id(value)] = _copied_module(vars(value), [], memo)
        return _copied_module(vars(value), [name for name in vars(value) if not name.startswith("__")], memo)
    if type(value) is tuple and len(value) <= _MOST_NOTES:
        return tuple(_copied(each, memo) for each in value)
    if isinstance(value, list | deque | dict | set | np.ndarray):
        if (value.size if isinstance(value, np.ndarray) else len(value)) > _MOST_NOTES:
            return value
        new = memo[id(value)] = copy.copy(value)
        if not isinstance(new, set | np.ndarray):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                new[key] = _copied(each, memo)
        return new
    if isinstance(value, SimpleNamespace | MemoryAgent) or _is_users(sys.modules.get(type(value).__module__)):
        new = memo[id(value)] = copy.copy(value)
        if new is not value and hasattr(value, "__dict__"):
            vars(new).update(_copied(vars(value), memo))
        return new
    return value


def _copied_function(function: FunctionType, memo: dict[int, Any]) -> FunctionType:
    code, cells = function.__code__, function.__closure__ or ()
    unfilled = [cell for cell in cells if id(cell) not in memo]
    closure = tuple(memo.setdefault(id(cell), CellType()) for cell in cells)
    new = FunctionType(code, vars(_copied_module(function.__globals__, [], memo)), closure=closure)
    memo[id(function)] = new  # before its parts, which may lead back to it
    _copied_module(function.__globals__, list(_names_in(code)), memo)
    for cell in unfilled:
        if cell != CellType():
            memo[id(cell)].cell_contents = _copied(cell.cell_contents, memo)
    for part in ("__defaults__", "__kwdefaults__", "__dict__"):
        setattr(new, part, _copied(getattr(function, part), memo))
    return new


def _copied_module(namespace: dict[str, Any], names: list[str], memo: dict[int, Any]) -> ModuleType:
    """Only these names get copies, as a script's other variables may be large."""
    if id(namespace) not in memo:
        vars(memo.setdefault(id(namespace), ModuleType(""))).update(namespace)
    for name in namespace.keys() & names:
        setattr(memo[id(namespace)], name, _copied(namespace[name], memo))
    return memo[id(namespace)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _is_users(module: ModuleType | None) -> bool:
    """A notebook's has no file, and a worker may have none of the user's modules."""
    if module is None or module.__name__ == "__main__":
        return True
    return isinstance(file := vars(module).get("__file__"), str) and is_users_file(file)
