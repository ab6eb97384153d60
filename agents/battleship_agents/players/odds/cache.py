"""Remembering what was worked out for a position, and for its turned and mirrored forms."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from battleship_agents.players.odds.counter import TELLING_PLANES, Counter
from battleship_agents.players.odds.moved import MOVE_PLANES, MovedCounter, has_moved
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.geometry import symmetries

# Positions before the first sinking are the slow ones, and recur from game to game. The others seldom do.
_OPENING_BYTES = 2**26
_LATER_POSITIONS = 2**11
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15


class PositionCache:
    """Calls `work_out` on one form of each position, so that its answers never depend on what is remembered.

    It turns views of shape `(n, planes, cells)`, with only these planes filled in, into a number for each cell.
    """

    def __init__(self, rules: Rules, planes: tuple[str, ...], work_out: Callable[[Array], Array]) -> None:
        self._work_out = work_out
        self._planes = np.flatnonzero([name.startswith(planes) for name in rules.planes])
        # A position is one number for each cell, with a bit for each plane.
        self._bits = (1 << np.arange(len(self._planes))).astype(np.min_scalar_type(1 << len(self._planes) - 1))
        self._sunk_bits = int(self._bits[[rules.planes[plane].startswith("sunk_") for plane in self._planes]].sum())
        self._symmetries = symmetries(rules)
        self._inverses = np.argsort(self._symmetries)
        powers = np.array([pow(_ODD_MULTIPLIER, cell + 1, 2**64) for cell in range(rules.cells)], np.uint64)
        self._hashers = powers[self._inverses].T
        entry_bytes = rules.cells * (8 + self._bits.itemsize) + 300
        self._sizes = _OPENING_BYTES // entry_bytes, _LATER_POSITIONS
        self._kept: list[OrderedDict[bytes, Array]] = [OrderedDict(), OrderedDict()]  # the latest used comes last

    def __call__(self, views: Array) -> Array:
        """`(n, planes, cells)` in, `(n, cells)` out."""
        positions = np.einsum("npc,p->nc", views[:, self._planes] != 0, self._bits)
        symmetry = (positions @ self._hashers).argmin(axis=1)
        forms = np.take_along_axis(positions, self._symmetries[symmetry], axis=1)
        are_later = (positions & self._sunk_bits).any(axis=1).tolist()
        asked = [(self._kept[is_later], form.tobytes()) for is_later, form in zip(are_later, forms, strict=True)]
        if new := list({form: row for row, (kept, form) in enumerate(asked) if form not in kept}.values()):
            shown = np.zeros((len(new), *views.shape[1:]), np.uint8)
            shown[:, self._planes] = forms[new, None] & self._bits[:, None] != 0
            for row, answer in zip(new, self._work_out(shown), strict=True):
                asked[row][0][asked[row][1]] = answer.copy()
        answers = np.empty(forms.shape)
        for row, (kept, form) in enumerate(asked):
            answers[row] = kept[form]
            kept.move_to_end(form)
        for kept, size in zip(self._kept, self._sizes, strict=True):
            while len(kept) > size:
                kept.popitem(last=False)
        return np.take_along_axis(answers, self._inverses[symmetry], axis=1)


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
        self._cache = PositionCache(rules, (*TELLING_PLANES, *MOVE_PLANES), self._count_each)

    def odds(self, view: Array) -> tuple[Array, bool]:
        """For a view of shape `(planes, cells)`: the chance of a ship on each cell, and whether that is exact."""
        self.work += _WORK_OF_A_LOOK_UP
        signed = self._cache(view[None])[0]
        return np.abs(signed), not np.signbit(signed).any()

    def _count_each(self, views: Array) -> Array:
        return np.array([self._count(view) for view in views])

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
