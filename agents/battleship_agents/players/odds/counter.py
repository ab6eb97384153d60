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
_FEW_FLEETS, _PROBE_SAMPLES = 10**6, 1024
# An estimate's odds are to be within 0.05, so it goes on until each cell's standard error is a sixth of that.
_STANDARD_ERROR, _LEAST_RUNS, _MOST_RUNS = 0.008, 6, 200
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
    view = checked_view(rules, observation)
    if rules.reposition and view[rules.planes.index("enemy_moved")].any():
        raise UserError("the enemy has repositioned, so the odds depend on how it chose its move and are not defined")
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
        self._tries_harder = most_work is None and not is_countable(rules)
        self.work_done = 0
        """By the last exact count, finished or not. Unlike a clock, it reads the same on every machine."""

    def count(self, view: Array, samples: int) -> Posterior | None:
        """For a view of shape `(planes, cells)`. None if it needs sampling and `samples` is 0.

        With `MAX_SAMPLES`, an estimate is repeated until it is close. Its seeds are fixed, so it always ends alike.
        """
        counted = self._run(view, self.most_work, 0)
        if not counted.is_exact and self._tries_harder and self._few_fit(view):
            counted = self._run(view, _SLOWEST_OPENING, 0)
        if counted.is_exact:
            return counted
        if samples == MAX_SAMPLES:
            return self._estimate_closely(view)
        return self._run(view, 1, samples) if samples else None

    def sample(self, view: Array, count: int, rng: np.random.Generator) -> tuple[Array, bool]:
        """Layouts as place numbers, `(count, ships)` or none if none is found, and whether their odds are exact."""
        counts, ships, counted, parts = self.counts[0], len(self.rules.ships), self.count(view, 0), []
        for first in range(0, count, MAX_SAMPLES):
            size, seed = min(count - first, MAX_SAMPLES), int(rng.integers(2**63))
            if counted is None:  # many more than are wanted, as neighbouring samples are often alike
                drawn = MAX_SAMPLES if self._tries_harder else size
                found, rows = self._run(view, 1, drawn, seed).layouts, rng.choice(drawn, size, replace=False)
            else:
                counts["wanted"], counts["weights"][:size] = size, np.sort(rng.random(size)) * counted.layouts
                found, rows = self._run(view, _MOST_WORK, 0, seed).layouts, rng.permutation(size)
                counts["wanted"] = 0
            parts.append(counts["samples"][0, rows if found else [], :ships])
        chosen = np.concatenate(parts)
        # Twins were drawn in one order, so each takes the place of any of them.
        keys = self._first_twins()[counts["ship"][chosen]] + rng.random(chosen.shape)
        chosen = np.take_along_axis(chosen, keys.argsort(1), 1)[:, self._first_twins().argsort(kind="stable").argsort()]
        places = tuple(counts[name][chosen] for name in ("vertical", "top", "left"))
        return np.ravel_multi_index(places, (2, self.rules.height, self.rules.width)), counted is not None

    def _run(self, view: Array, most_work: int, samples: int, seed: int = 0) -> Posterior:
        odds, self.counts["seed"] = np.empty((self.rules.height, self.rules.width)), seed
        layouts, is_exact = _count(self.spec, self.counts, view, most_work, samples, odds.ravel())
        self.work_done = self.work_done if samples else most_work - int(self.counts["work_left"][0])
        return Posterior(int(layouts) if is_exact else layouts, odds)

    def _first_twins(self) -> Array:
        """For each ship, the first one that the last view counted cannot tell from it."""
        firsts = np.arange(len(self.rules.ships))
        for ship, twin in enumerate(self.counts["twin"][0, : len(firsts)]):
            firsts[ship] = ship if twin < 0 else firsts[twin]
        return firsts

    def _few_fit(self, view: Array) -> bool:
        layouts = self._run(view, 1, _PROBE_SAMPLES).layouts
        return layouts <= _FEW_FLEETS * math.prod(map(math.factorial, np.bincount(self._first_twins())))

    def _estimate_closely(self, view: Array) -> Posterior:
        """Each run's counts are unbiased, so runs are pooled by how many layouts each found."""
        runs = []
        for seed in range(_MOST_RUNS):
            runs.append(self._run(view, 1, MAX_SAMPLES, seed))
            layouts, odds = (np.array(each) for each in zip(*runs, strict=True))
            if len(runs) >= _LEAST_RUNS and np.count_nonzero(layouts) >= _LEAST_RUNS:
                weights = layouts / layouts.sum()
                mean = np.average(odds, 0, weights)
                spread = np.average((odds - mean) ** 2, 0, weights**2).max() * (weights**2).sum()
                if weights.max() <= 2 / _LEAST_RUNS and spread <= _STANDARD_ERROR**2:
                    return Posterior(float(layouts.mean()), mean)
        raise TooManyLayoutsError("the fleets that fit this position can be neither counted nor estimated closely")


@kernel
def _count(spec: Array, counts: Array, view: Array, most_work: int, samples: int, odds: Array) -> tuple[float, bool]:
    is_exact = count_layouts(spec[0], counts[0], view, most_work, samples, odds)
    return counts[0].total, is_exact


@kernel
def count_layouts(spec: Record, counts: Record, view: Array, most_work: int, samples: int, odds: Array) -> bool:
    """Set `counts.total` and the odds, and return whether they are exact. With no work allowed, it draws only once."""
    counts.rng = counts.seed
    list_places(spec, counts, view)
    lay_grid(spec, counts)
    is_exact = count_exactly(spec, counts, most_work)
    if samples and not is_exact:
        estimate_count(spec, counts, samples)
        if most_work and not counts.total and samples < MAX_SAMPLES:  # every sample met a dead end
            estimate_count(spec, counts, min(_RETRY * samples, MAX_SAMPLES))
    sum_odds(spec, counts, odds)
    return is_exact


def checked_view(rules: Rules, observation: ArrayLike) -> Array:
    if not checked_rules(rules).traits.has_fleets:
        raise UserError("the odds are of fleets, and Rangefinder has none: see battleship_agents.locate")
    if not rules.traits.fires:
        raise UserError(f"the odds are of a hidden fleet, and in {rules.game.title()} the agent fires at none")
    planes = np.asarray(observation)
    if planes.shape != rules.observation_shape:
        raise UserError(f"these rules need one observation of shape {rules.observation_shape}, not {planes.shape}")
    if not ((planes == 0) | (planes == 1)).all():
        raise UserError("an observation holds only 0 and 1")
    return planes.astype(np.uint8, order="C").reshape(len(planes), rules.cells)
