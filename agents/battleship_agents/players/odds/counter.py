"""`posterior`: the layouts that fit an observation, and the odds of a ship on each cell."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.players.odds.exact import count_exactly
from battleship_agents.players.odds.last_ships import lay_grid
from battleship_agents.players.odds.layout_counts import LAST_SHIPS, MAX_SAMPLES, make_layout_counts
from battleship_agents.players.odds.places import list_places, sum_odds
from battleship_agents.players.odds.sampling import estimate_count
from battleship_env import Rules, UserError
from battleship_env.arrays import Array, boxed
from battleship_env.checks import true_or_false
from battleship_env.jit import Record, kernel
from battleship_env.jit.simd import LANES
from battleship_env.rules import checked_rules, make_spec

# In the exact count's units of work, of which a second holds some 25 million.
_SLOWEST_OPENING = 25_000_000
_MOST_WORK = 400_000_000  # scattered hits can cost more than the opening, but five ships on 10×10 never cost this
_BRIEF_TRY = 50_000  # where the rules are not countable, late positions still are
_RETRY = 16
# The planes that a count reads, by the start of their names.
TELLING_PLANES = ("miss", "hit", "sunk_", "sonar_", "volley_")


class Posterior(NamedTuple):
    layouts: int | float  # an int when exact, and a float when estimated
    odds: Array  # (height, width)

    @property
    def is_exact(self) -> bool:
        return isinstance(self.layouts, int)


class TooManyLayoutsError(UserError):
    """Counting exactly would take too long."""


def posterior(rules: Rules, observation: ArrayLike, *, estimate: bool = False) -> Posterior:
    """How many layouts fit one observation, with ships of equal length told apart, and the odds of a ship on each cell.

    Every legal fleet counts as equally likely, whatever `rules.placement` is.

    Args:
        rules: Those of the game that was observed.
        observation: `(planes, height, width)` of 0 and 1.
        estimate: Whether to sample where counting would be too slow, rather than raise `TooManyLayoutsError`.

    Returns:
        `layouts`, an int or if estimated a float, and `odds`, `(height, width)` float64. All are 0 if nothing fits.
    """
    view = _checked_view(rules, observation)
    result = Counter(rules).count(view, MAX_SAMPLES if true_or_false("estimate", estimate) else 0)
    if result is None:
        raise TooManyLayoutsError(f"{too_many_layouts(rules)}: pass estimate=True to sample them")
    return result


def too_many_layouts(rules: Rules) -> str:
    return f"{len(rules.ships)} ships on a {rules.height}×{rules.width} board have too many layouts to count exactly"


@lru_cache(maxsize=256)
def is_countable(rules: Rules) -> bool:
    """Whether the empty board can be counted in under a second or so. It is among the slowest positions."""
    lengths, gap = sorted(rules.ships), int(not rules.touching)
    sides = (rules.height, rules.width), (rules.width, rules.height)
    places = [sum(lines * max(size - length + 1, 0) for lines, size in sides[: 1 + (length > 1)]) for length in lengths]
    points = [count * (2 * gap + 1) * (2 * (length + gap) - 1) for count, length in zip(places, lengths, strict=True)]
    return math.prod(places[LAST_SHIPS:]) * sum(points[:LAST_SHIPS]) / LANES <= _SLOWEST_OPENING


class Counter:
    """Counts one position after another. `counts` then holds each place's share of the layouts."""

    def __init__(self, rules: Rules, most_work: int | None = None) -> None:
        self.rules, self.spec, self.counts = rules, boxed(make_spec(rules)), make_layout_counts()
        self.most_work = (_MOST_WORK if is_countable(rules) else _BRIEF_TRY) if most_work is None else most_work

    @property
    def work_done(self) -> int:
        """By the last exact count, finished or not. Unlike a clock, it reads the same on every machine."""
        return self.most_work - int(self.counts["work_left"][0])

    def count(self, view: Array, samples: int) -> Posterior | None:
        """For a view of shape `(planes, cells)`. None if it needs sampling and `samples` is 0."""
        odds = np.empty((self.rules.height, self.rules.width))
        layouts, is_exact = _count(self.spec, self.counts, view, self.most_work, samples, odds.ravel())
        return Posterior(int(layouts) if is_exact else layouts, odds) if is_exact or samples else None

    def sample(self, view: Array, count: int) -> Array:
        """`count` layouts as place numbers, `(count, ships)`, or none if none is found. Neighbours are often alike."""
        counts, odds, ships = self.counts[0], np.empty(self.rules.cells), len(self.rules.ships)
        for size in (count, MAX_SAMPLES):
            if _count(self.spec, self.counts, view, 0, size, odds)[0]:
                drawn = counts["samples"][ships % 2, : size // count * count : size // count, :ships]
                drawn = np.take_along_axis(drawn, counts["ship"][drawn].argsort(1), 1)
                parts = (counts[name][drawn] for name in ("vertical", "top", "left"))
                return np.ravel_multi_index(tuple(parts), (2, self.rules.height, self.rules.width))
        return np.zeros((0, ships), np.int64)


@kernel
def _count(spec: Array, counts: Array, view: Array, most_work: int, samples: int, odds: Array) -> tuple[float, bool]:
    is_exact = count_layouts(spec[0], counts[0], view, most_work, samples, odds)
    return counts[0].total, is_exact


@kernel
def count_layouts(spec: Record, counts: Record, view: Array, most_work: int, samples: int, odds: Array) -> bool:
    """Set `counts.total` and the odds, and return whether they are exact. With no work allowed, it draws only once."""
    list_places(spec, counts, view)
    lay_grid(spec, counts)
    is_exact = count_exactly(spec, counts, most_work)
    if samples and not is_exact:
        estimate_count(spec, counts, samples)
        if most_work and not counts.total and samples < MAX_SAMPLES:  # every sample met a dead end
            estimate_count(spec, counts, min(_RETRY * samples, MAX_SAMPLES))
    sum_odds(spec, counts, odds)
    return is_exact


def _checked_view(rules: Rules, observation: ArrayLike) -> Array:
    if checked_rules(rules).is_rangefinder:
        raise UserError("posterior counts fleets, and Rangefinder has none: see battleship_agents.locate")
    planes = np.asarray(observation)
    if planes.shape != rules.observation_shape:
        raise UserError(f"these rules need one observation of shape {rules.observation_shape}, not {planes.shape}")
    if not ((planes == 0) | (planes == 1)).all():
        raise UserError("an observation holds only 0 and 1")
    if rules.reposition and planes[rules.planes.index("enemy_moved")].any():
        raise UserError("the enemy has repositioned, so the odds depend on how it chose its move and are not defined")
    return planes.astype(np.uint8, order="C").reshape(len(planes), rules.cells)
