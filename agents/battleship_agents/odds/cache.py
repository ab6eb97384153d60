"""Remembering what was worked out for a position, and for its turned and mirrored forms."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from battleship_agents.odds.counter import TELLING_PLANES, Counter
from battleship_agents.odds.moved import MOVE_PLANES, MovedCounter, has_moved
from battleship_env import Rules
from battleship_env.arrays import Array

# Positions before the first sinking are the slow ones, and recur from game to game. The others seldom do.
_OPENING_BYTES = 2**26
_LATER_POSITIONS = 2**11
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15


class PositionCache:
    """Calls `work_out` on one form of each position, so that its answers never depend on what is remembered.

    It turns a view of shape `(planes, cells)`, with only these planes filled in, into a number for each cell.
    """

    def __init__(self, rules: Rules, planes: tuple[str, ...], work_out: Callable[[Array], Array]) -> None:
        self._rules, self._work_out = rules, work_out
        self._planes = np.flatnonzero([name.startswith(planes) for name in rules.planes])
        self._sunk_planes = np.flatnonzero([name.startswith("sunk_") for name in rules.planes])
        # A position is one number for each cell, with a bit for each plane.
        self._bits = (1 << np.arange(len(self._planes))).astype(np.min_scalar_type(1 << len(self._planes) - 1))
        self._symmetries = symmetries(rules)
        self._inverses = np.argsort(self._symmetries)
        powers = np.array([pow(_ODD_MULTIPLIER, cell + 1, 2**64) for cell in range(rules.cells)], np.uint64)
        self._hashers = powers[self._inverses].T
        entry_bytes = rules.cells * (8 + self._bits.itemsize) + 300
        self._openings = lru_cache(_OPENING_BYTES // entry_bytes)(self._work_out_form)
        self._later = lru_cache(_LATER_POSITIONS)(self._work_out_form)

    def __call__(self, views: Array) -> Array:
        """`(n, planes, cells)` in, `(n, cells)` out."""
        positions = np.einsum("npc,p->nc", views[:, self._planes] != 0, self._bits)
        symmetry = (positions @ self._hashers).argmin(axis=1)
        forms = np.take_along_axis(positions, self._symmetries[symmetry], axis=1)
        answers = np.empty(forms.shape)
        for row, later in enumerate(views[:, self._sunk_planes].max(axis=(1, 2), initial=0).tolist()):
            answers[row] = (self._later if later else self._openings)(forms[row].tobytes())
        return np.take_along_axis(answers, self._inverses[symmetry], axis=1)

    def _work_out_form(self, form: bytes) -> Array:
        view = np.zeros((len(self._rules.planes), self._rules.cells), np.uint8)
        view[self._planes] = np.frombuffer(form, self._bits.dtype) & self._bits[:, None] != 0
        return self._work_out(view)


def symmetries(rules: Rules) -> Array:
    """The board's symmetries, each as the cells in a new order."""
    cells = np.arange(rules.cells).reshape(rules.height, rules.width)
    grids = [cells, cells.T] if rules.height == rules.width else [cells]
    return np.array([grid[::down, ::across].ravel() for grid in grids for down in (1, -1) for across in (1, -1)])


_SAMPLES = 1024
# In the exact count's units of work.
_WORK_OF_A_SAMPLE = 400
_WORK_OF_A_LOOK_UP = 8000
_WORK_OF_A_CASE = 8000


class OddsCache:
    """`work` measures what it has done so far. Unlike a clock, it reads the same on every machine."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.work = rules, 0
        self._counter = Counter(rules)
        self._moved = MovedCounter(rules) if rules.reposition else None
        self._cache = PositionCache(rules, (*TELLING_PLANES, *MOVE_PLANES), self._count)

    def odds(self, view: Array) -> tuple[Array, bool]:
        """For a view of shape `(planes, cells)`: the chance of a ship on each cell, and whether that is exact."""
        self.work += _WORK_OF_A_LOOK_UP
        signed = self._cache(view[None])[0]
        return np.abs(signed), not np.signbit(signed).any()

    def _count(self, view: Array) -> Array:
        """`PositionCache` keeps nothing but a number for each cell, so estimates are marked by a minus sign."""
        if self._moved is not None and has_moved(self.rules, view):
            before, odds = self._moved.counts, self._moved.odds(view)
            self.work += (self._moved.counts - before) * _WORK_OF_A_CASE
            return -odds
        counted = self._counter.count(view, _SAMPLES)
        assert counted is not None
        exact = counted.is_exact
        self.work += self._counter.work_done
        self.work += 0 if exact else _SAMPLES * _WORK_OF_A_SAMPLE
        return counted.odds.ravel() if exact else -counted.odds.ravel()
