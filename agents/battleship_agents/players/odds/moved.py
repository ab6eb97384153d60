"""Odds once the enemy has repositioned. They depend on how it chose its move, so they rest on a model of that.

Each case says which ship moved, from where, and into what kind of water. The layouts of each are counted as usual.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from battleship_agents.players.odds.counter import Counter
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.geometry import geometry_of
from battleship_env.observations import by_plane

MOVE_PLANES = ("stale_", "enemy_moved", "fired_before_move")
# The model: how readily a ship that no ping had shown is moved, beside one that was shown,
_UNSHOWN_MOVES = 0.05
# and the chance that it goes to water that was read as empty, if there is room. Otherwise it may go anywhere.
_HIDES_IN_READ_WATER = 0.6
_MOST_WORK, _SAMPLES = 1500, 96  # for each case


class _Case(NamedTuple):
    barred: Array  # `(ships, cells)`: where each ship cannot lie now
    known: Array  # the stale contacts that must still be there
    weight: float  # of each of its layouts
    unshown: Array | None  # the places that the ship may have left, `(places, cells)`, if no ping showed which


def has_moved(rules: Rules, view: Array) -> bool:
    return bool(rules.reposition and view[rules.planes.index("enemy_moved"), 0])


class MovedCounter:
    """For views of shape `(planes, cells)`. Where no case fits, as on paper it may not, stale readings are left out."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._counter = rules, Counter(rules, _MOST_WORK)
        geometry = geometry_of(rules)
        self._places = [
            (geometry.covers[ship, on], geometry.blocks[ship, on]) for ship, on in enumerate(geometry.on_board)
        ]
        self.counts = 0  # so far

    def odds(self, view: Array) -> Array:
        _, chances, odds = self._weigh(view)
        return (chances @ odds).clip(max=1)

    def layouts(self, view: Array, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` samples, as place numbers."""
        cases, chances, _ = self._weigh(view)
        drawn = zip(cases, rng.multinomial(count, chances / chances.sum()).tolist(), strict=True)
        parts = [self._counter.sample(self._as(case, view), size, rng)[0] for case, size in drawn if size]
        return rng.permutation(np.concatenate(parts))

    def _weigh(self, view: Array) -> tuple[list[_Case], Array, Array]:
        """The cases, the chance of each, and its odds."""
        nothing = np.zeros((len(self._rules.ships), self._rules.cells), np.bool_)
        for cases in (list(self._cases(view)), [_Case(nothing, nothing[0], 1.0, None)]):
            weights, odds = np.zeros(len(cases)), np.zeros((len(cases), self._rules.cells))
            for index, case in enumerate(cases):
                counted = self._counter.count(self._as(case, view), _SAMPLES)
                assert counted is not None
                odds[index] = counted.odds.ravel()
                # The places that it may have left, each as likely as the other ships are to leave it free.
                left = 1 if case.unshown is None else np.where(case.unshown, 1 - odds[index], 1).prod(1).sum()
                weights[index] = counted.layouts * case.weight * left
            self.counts += len(cases)
            if weights.any():
                break
        return cases, weights / weights.sum() if weights.any() else weights + 1, odds

    def _as(self, case: _Case, view: Array) -> Array:
        """Sets the counter to this case, and returns the view that it is to count."""
        self._counter.counts["barred"][0, : len(case.barred), : self._rules.cells] = case.barred
        if self._rules.sonar:
            view = view.copy()
            view[self._rules.planes.index("sonar_ship")] |= case.known
        return view

    def _cases(self, view: Array) -> Iterator[_Case]:
        planes = by_plane(self._rules.planes, view != 0)
        fired, none = planes["fired_before_move"], np.zeros(self._rules.cells, np.bool_)
        read_empty, contacts = planes.get("stale_empty", none), planes.get("stale_ship", none)
        gone = contacts & (planes["miss"] | planes.get("sonar_empty", none))
        for ship, (covers, blocks) in enumerate(self._places):
            could_be = ~(covers & (fired | read_empty)).any(1) & (covers | ~gone).all(1)
            was_shown = (covers & contacts).any(1)
            origins: list[tuple[Array, Array, Array | None]]
            origins = [(covers[n], blocks[n], None) for n in np.flatnonzero(could_be & was_shown)]
            origins += [(none, none, covers[could_be & ~was_shown])] if (could_be & ~was_shown).any() else []
            anywhere, in_read_water = (int((~(covers & off).any(1)).sum()) for off in (fired, fired | ~read_empty))
            hiding = _HIDES_IN_READ_WATER * bool(in_read_water)
            waters = [(fired, (1 - hiding) / max(anywhere, 1))]
            waters += [(fired | ~read_empty, hiding / in_read_water)] if hiding else []
            for left, kept_off, unshown in origins:
                for off, weight in waters:
                    barred = np.tile(read_empty | kept_off, (len(self._rules.ships), 1))
                    barred[ship] = off | (contacts & ~left)
                    yield _Case(barred, contacts & ~left, weight * (1 if unshown is None else _UNSHOWN_MOVES), unshown)
