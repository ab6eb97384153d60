"""The memory benchmarks: each one's board, fleets, spaces, rewards and time limit.

The facts are from the source of POPGym 1.0.7 and of pobax 0.0.1.
"""

import operator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space
from numpy.typing import ArrayLike

from battleship_env.agent import checked_action, checked_actions
from battleship_env.arrays import Array
from battleship_env.checks import UserError, one_of, only_known, true_or_false
from battleship_env.engine.sample_fleet import COIN_FIRST, SHIP_BY_SHIP, make_source
from battleship_env.engine.state import NO_ACTION
from battleship_env.files.reading import prefixing_errors
from battleship_env.rules import RULE_KINDS, RULE_NAMES, Game, Rules


class Benchmark(NamedTuple):
    side: int
    ships: tuple[int, ...]  # in the order in which they are placed
    placing: int  # the engine's kind of source
    step_limit: int | None = None  # by default, a step for each cell
    pays_for_hits: bool = True  # or else for finishing soon
    takes_points: bool = True  # whether an action is a row and a column, rather than a cell's number
    has_mask: bool = False
    previous_action: bool = False


_POPGYM = Benchmark(10, (2, 3, 3, 4), SHIP_BY_SHIP)
_BENCHMARKS = {
    "popgym-easy": _POPGYM._replace(side=8),
    "popgym-medium": _POPGYM,
    "popgym-hard": _POPGYM._replace(side=12),
    "pobax": Benchmark(
        10, (5, 4, 3, 2), COIN_FIRST, 1000, pays_for_hits=False, takes_points=False, has_mask=True, previous_action=True
    ),
}
BENCHMARKS = tuple(_BENCHMARKS)
"""The names that `benchmark=` takes."""
DEFAULT_BENCHMARK = "popgym-medium"
MEMORY_OPTIONS = ("benchmark", "previous_action", "height", "width", "ships")
_FREE = (*MEMORY_OPTIONS, "illegal")  # an evaluation raises a policy's faults under `illegal="raise"`
_FIXED = {"reveal": "nothing", "placement": "sequential", "sonar": False, "reposition": False, "salvo": 1}


@dataclass(frozen=True, kw_only=True)
class MemoryRules(Rules):
    """The `rules` of `Battleship/Memory-v0`: a Hunt in which no sinking is told, as one benchmark plays and pays it.

    Of the fields of `Rules`, only `height`, `width` and `ships` may differ from the benchmark's.
    """

    benchmark: str = DEFAULT_BENCHMARK
    """One of `BENCHMARKS`."""
    previous_action: bool = field(default=None, compare=False)  # type: ignore[assignment]
    """Whether an observation also holds the last action. By default only pobax's does. It changes no game."""

    def __post_init__(self) -> None:
        task = _BENCHMARKS[one_of("benchmark", self.benchmark, BENCHMARKS)]
        for name in RULE_NAMES:
            if name not in _FREE and getattr(self, name) not in (getattr(Rules, name), _FIXED.get(name, ...)):
                raise UserError(
                    f"{self.benchmark} has its own rules: only height, width and ships can change, not {name}"
                )
        defaults = {"height": task.side, "width": task.side, "ships": task.ships} | _FIXED
        vars(self).update(
            {name: value for name, value in defaults.items() if name in _FIXED or vars(self)[name] is None}
        )
        shown = task.previous_action if self.previous_action is None else self.previous_action
        vars(self).update(previous_action=true_or_false("previous_action", shown))
        super().__post_init__()
        if task.pays_for_hits and sum(self.ships) == self.cells:
            raise UserError(
                f"{self.benchmark} shares its penalty among the empty cells, and ships {self.ships} leave none"
            )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {name: getattr(self, name) for name in MEMORY_OPTIONS}

    @classmethod
    def from_dict(cls, options: dict[str, Any]) -> "MemoryRules":
        """Like `MemoryRules(**options)`, but a mistyped name gets a suggestion."""
        only_known("rule", options, (*RULE_NAMES, "benchmark", "previous_action"))
        return cls(**options)

    def to_dict(self) -> dict[str, Any]:
        """These rules as JSON would hold them."""
        return {"benchmark": self.benchmark, "previous_action": self.previous_action} | super().to_dict()

    def changed(self, **changes: Any) -> Any:
        """Another benchmark brings its own board. A change to a rule that benchmarks fix gives a plain `Rules`."""
        if changes.get("benchmark", self.benchmark) != self.benchmark:
            return MemoryRules.from_dict(changes)
        if "benchmark" in changes or all(
            name in _FREE or value == getattr(self, name, ...) for name, value in changes.items()
        ):
            return MemoryRules.from_dict(self.to_dict() | changes)
        return Rules.from_dict(super().to_dict()).changed(**changes)

    @property
    def choices(self) -> dict[str, Any]:
        """The benchmark, and whatever differs from its defaults."""
        usual = MemoryRules(benchmark=self.benchmark)
        changed = [name for name in _FREE if getattr(self, name) != getattr(usual, name)]
        return {name: getattr(self, name) for name in ("benchmark", *changed)}

    @cached_property
    def task(self) -> Benchmark:
        return _BENCHMARKS[self.benchmark]

    @cached_property
    def traits(self) -> Game:
        return super().traits._replace(metric="return")

    @cached_property
    def turn_limit(self) -> int:
        """Steps after which a game is truncated."""
        return self.task.step_limit or self.cells

    @property
    def fleet_source(self) -> Array:
        return make_source(self.task.placing)

    def payoff_for(self, reward: str | None) -> tuple[float, ...]:
        """By default the benchmark's, in which a repeated shot counts as one with no hit."""
        if reward is not None:
            return super().payoff_for(reward)
        if not self.task.pays_for_hits:
            return 0, -1, 0, self.cells + 1
        return 1 / sum(self.ships), 0, -1 / (self.cells - sum(self.ships)), 0

    def returns(self, turns: Any, hits: Any, won: Any) -> Any:
        """The sum of a game's rewards. It is linear, so means give the mean."""
        hit, shot, no_hit, win = self.payoff_for(None)
        return hit * hits + shot * turns + no_hit * (turns - hits) + win * won

    @property
    def observation_space(self) -> Space:
        """`Discrete(2)`, which is 1 after a new hit; or float32, with that bit and then the last action one-hot."""
        return Box(0, 1, (1 + sum(self._action_sizes),), np.float32) if self.previous_action else Discrete(2)

    @property
    def action_space(self) -> Space:
        """`MultiDiscrete([height, width])` in POPGym's, and `Discrete(cells)` in pobax's."""
        return MultiDiscrete(self._action_sizes) if self.task.takes_points else Discrete(self.cells)

    @cached_property
    def _action_sizes(self) -> list[int]:
        return [self.height, self.width] if self.task.takes_points else [self.cells]

    @cached_property
    def _one_hots(self) -> Array:
        """By cell, the observation after a miss there. The last row, that of `NO_ACTION`, is all zeros."""
        parts = np.unravel_index(np.arange(self.cells), self._action_sizes)
        table = np.zeros((self.cells + 1, 1 + sum(self._action_sizes)), np.float32)
        table[:NO_ACTION, 1:] = np.hstack(
            [np.eye(size)[part] for size, part in zip(self._action_sizes, parts, strict=True)]
        )
        return table

    def observe(self, hits: Array, cells: Array) -> Array:
        """A batch of observations, from each game's last shot and whether it was a new hit. At first, `NO_ACTION`."""
        if not self.previous_action:
            return hits.astype(np.int64, copy=False)
        observations = self._one_hots.take(cells, axis=0)
        observations[:, 0] = hits
        return observations

    def checked_actions(self, actions: ArrayLike, count: int) -> Array:
        """A batch of the benchmark's actions as int64, `(count, 2)` or `(count, 1)`. They may be off the board."""
        if self.task.takes_points:
            return checked_actions(actions, (count, 2), "actions, each a row and a column,")
        return checked_actions(actions, count, "actions").reshape(count, 1)

    def cells_of(self, actions: Array) -> Array:
        """Those as the engine's, unless one is off the board."""
        for row in np.flatnonzero(((actions < 0) | (actions >= self._action_sizes)).any(axis=1))[:1].tolist():
            with prefixing_errors(f"row {row}"):
                self.cell_of(actions[row].squeeze().tolist())
        return np.asarray(np.ravel_multi_index(tuple(actions.T), self._action_sizes))

    def cell_of(self, action: Any) -> int:
        """One of the benchmark's actions as the engine's."""
        if not self.task.takes_points:
            return checked_action(self, action)
        try:
            row, column = map(operator.index, action)
        except (TypeError, ValueError):
            row = column = -1
        if not (0 <= row < self.height and 0 <= column < self.width):
            raise UserError(
                f"action {action!r} is outside the action space: a row from 0 to {self.height - 1}, "
                f"and then a column from 0 to {self.width - 1}"
            )
        return row * self.width + column


RULE_KINDS["benchmark"] = MemoryRules
