"""Where the page's charts put things."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from battleship_agents.intervals import Estimate
from battleship_env.engine.jit import Array

_MOST_TICKS = 8
_BARS_WORTH_A_CUT = 3


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable[Estimate]) -> "Scale":
        ends = [end for estimate in estimates for end in estimate if math.isfinite(end)]
        room = (max(ends) - min(ends)) / 25 or 1
        return cls(min(ends) - room, max(ends) + room)

    @classmethod
    def for_bars(cls, lengths: Iterable[float]) -> "Scale":
        """One bar that would dwarf several others runs off the end."""
        longest, *others = sorted(lengths, reverse=True)
        dwarfs = len(others) >= _BARS_WORTH_A_CUT and longest > 3 * others[0] > 0
        return cls(0, 1.25 * others[0] if dwarfs else longest or 1)

    def at(self, value: float) -> float:
        """In percent of the chart's width."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def whole_ticks(self) -> range:
        steps = (step * 10**power for power in range(9) for step in (1, 2, 5))
        step = next(step for step in steps if self.high - self.low <= step * _MOST_TICKS)
        return range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step)


def histogram_path(turns: Array, edges: Sequence[float], tallest: int) -> str:
    """An outline in a box 100 wide and 100 high."""
    counts, scale = np.histogram(turns, edges)[0], Scale(edges[0], edges[-1])
    bars = (
        f"V{100 - 100 * count / tallest:.1f}H{scale.at(edge)}" for count, edge in zip(counts, edges[1:], strict=True)
    )
    return f"M0 100{''.join(bars)}V100Z"


def tallest_bar(turns: Array, edges: Sequence[float]) -> int:
    return max(int(np.histogram(turns, edges)[0].max()), 1)


def shaded_cells(shares: Array) -> list[tuple[int, int, float]]:
    """The row, column and depth of each cell that has a share. The largest share is darkest."""
    return [(row, column, round(shares[row, column] / shares.max(), 2)) for row, column in np.argwhere(shares).tolist()]
