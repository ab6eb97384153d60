"""A seeker that knows a mix: it counts places as `salvo-hard` does, but each by its weight."""

from typing import NamedTuple

import numpy as np

from battleship_env import Rules
from battleship_env.agent import BOARD_RULES, KernelAgent, built_in, require_understood
from battleship_env.arrays import boxed
from battleship_env.engine.bitplanes import marked
from battleship_env.engine.geometry import neighbour, stride
from battleship_env.engine.rng import branch
from battleship_env.engine.spec import ABSENT, MAX_CELLS, MAX_SHIPS, PADDED_CELLS
from battleship_env.geometry import geometry_of
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_env.jit.simd import LANES, Lanes, count_bits, floor, lane_sum, load, store, to_bits, where, zeros
from battleship_env.salvo_ai.counting import measure_free_water, measure_room, smallest_afloat
from battleship_env.salvo_ai.knowledge import read_all
from battleship_env.salvo_ai.scratch import CERTAIN, NO_ACTION, make_scratch, offer_scores, random_shot, start_move
from battleship_env.salvo_ai.targeting import SPARE_PLACES, follow_leads

_MEAN_WEIGHT = 2**12  # weights are whole numbers, so that sums are exact and ties are true ties
_LONGEST_LATTICE = 3
_BLURS = 2**14  # a game's draws are a stretch of this many, made once
_HUNTING, _FINISHING, _LATTICES = range(3)


class Tuning(NamedTuple):
    """The likeliest cell is not the best shot. These say how the seeker departs from it.

    The defaults were tuned on training seeds under the standard rules, by the method in scripts/hardest.py.
    """

    temper: float = 0.95  # while hunting, the weights are raised to this power,
    border: float = 0.9  # and multiplied by this for a place that touches the border
    length_discount: float = 0.5  # each cell of length beyond the shortest ship's counts against a ship by this
    colour: float = 0.26  # the bonus for keeping to one colour of the checkerboard, while a 2-ship floats
    diagonal: float = 0.1  # and for keeping to every third diagonal, while the shortest is a 3-ship
    hunt_worth: float = 1.9  # of a hit on a new ship, beside one on a ship that is found already
    explains: float = 16.0  # how much likelier a place is for each further hit that it explains
    unwalled: float = 0.0  # how far a cell that could hold a ship still counts the places that walls have taken from it
    walled: float = 0.0  # a cell's hunting bonus is this times the share of its sides that are walls,
    walled_squared: float = 0.0  # and this times the square of that share
    miss_wall: float = 0.0  # how much of a wall a miss beside a hit is
    hunting_blur: float = 0.0  # each game multiplies each cell's scores by log-normal draws, with these deviations
    finishing_blur: float = 0.0


_PRIOR = np.dtype(
    [
        *((name, np.float64) for name in Tuning._fields),
        *((name, np.uint32, (MAX_SHIPS, 2, PADDED_CELLS)) for name in ("weights", "hunting_weights")),
        ("diagonals", np.uint8, (_LONGEST_LATTICE + 1, 2, PADDED_CELLS)),  # by spacing and slope: each cell's lattice
        ("blurs", np.float64, (2, _BLURS + PADDED_CELLS)),  # for hunting and for finishing
        ("side_share", np.float64, PADDED_CELLS),  # one over the cell's number of neighbours
        # Scratch.
        ("is_wall", np.uint8, PADDED_CELLS),
        ("over", np.uint32, (MAX_SHIPS, PADDED_CELLS)),  # the weight of a ship's places over each cell
        ("worth", np.float64, MAX_SHIPS),  # of each unit of that
        ("cover", np.float64, PADDED_CELLS),
        ("walls", np.float64, PADDED_CELLS),
        ("room", np.float64, MAX_SHIPS),  # the weight of a ship's places in open water
        ("open", np.uint32, (2, MAX_CELLS + PADDED_CELLS)),  # one ship's, after zeros for the cells before the board
    ],
    align=True,
)


@built_in
class WeightedCounter(KernelAgent):
    """Only fires, at fleets drawn by these `weights`, which are `(ships, places)` as for `weighted_hider`."""

    name = "weighted counting"
    understands = BOARD_RULES

    def __init__(self, rules: Rules, weights: Array, tuning: Tuning | None = None, seed: int | None = None) -> None:
        require_understood(self.name, self.understands, rules)
        super().__init__(rules, seed)
        self._tuning = tuning = tuning or Tuning()
        self._scratch, self._prior = boxed(make_scratch()), np.zeros(1, _PRIOR)
        for name, value in tuning._asdict().items():
            self._prior[name] = value
        self.expect(weights)
        rows, columns = np.divmod(np.arange(PADDED_CELLS), rules.width)
        for spacing in range(2, _LONGEST_LATTICE + 1):
            self._prior["diagonals"][0, spacing] = (rows + columns) % spacing, (rows - columns) % spacing
        self._prior["side_share"] = 1 / (4 - (rows % (rules.height - 1) == 0) - (columns % (rules.width - 1) == 0))
        normal = np.random.default_rng(0).standard_normal(self._prior["blurs"].shape)
        self._prior["blurs"] = np.exp(normal * [[tuning.hunting_blur], [tuning.finishing_blur]]).round(4)

    def expect(self, weights: Array) -> None:
        gaps = geometry_of(self.rules).border_gaps
        hunting = weights**self._tuning.temper * np.where(gaps == 0, self._tuning.border, 1)
        for name, table in (("weights", weights * (gaps >= 0)), ("hunting_weights", hunting * (gaps >= 0))):
            table = np.ceil(table * _MEAN_WEIGHT * ((gaps >= 0).sum(1) / table.sum(1))[:, None])
            self._prior[name][0, : len(table), :, : self.rules.cells] = table.reshape(len(table), 2, -1)

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _choose_all(boxed(self._spec), self._scratch, self._prior, views, masks, seeds, actions)


@kernel
def _choose_all(
    boxed_spec: Array,
    boxed_scratch: Array,
    boxed_prior: Array,
    views: Array,
    masks: Array,
    seeds: Array,
    actions: Array,
) -> None:
    spec, scratch, prior = boxed_spec[0], boxed_scratch[0], boxed_prior[0]
    for row in range(actions.size):
        view, mask = views[row], masks[row]
        start_move(scratch, seeds[row], view)
        read_all(spec, scratch, view)
        measure_free_water(spec, scratch, view, ABSENT)
        _follow_leads(spec, scratch, prior, view)
        _count_walls(spec, scratch, prior, view)
        _count_places(spec, scratch, prior)
        _offer_shots(spec, scratch, prior, mask, seeds[row])
        actions[row] = scratch.choice if scratch.choice != NO_ACTION else random_shot(spec, scratch, mask)


@kernel
def _weigh_open_places(spec: Record, scratch: Record, prior: Record, weights: Array, length: int) -> int:
    """Set `open` from one ship's weights, and return their sum."""
    total = zeros(np.uint32)
    for first in range(0, spec.cells, LANES):
        across = where(load(scratch.right, first) >= length, load(weights[0], first), 0)
        down = where(load(scratch.below, first) >= length, load(weights[1], first), 0)
        store(prior.open[0], MAX_CELLS + first, across)
        store(prior.open[1], MAX_CELLS + first, down)
        total = total + across + down
    return int(lane_sum(total))


@kernel
def _follow_leads(spec: Record, scratch: Record, prior: Record, view: Array) -> None:
    for ship in range(spec.ship_count):
        if scratch.afloat[ship] and scratch.lead_count:
            room = _weigh_open_places(spec, scratch, prior, prior.weights[ship], spec.lengths[ship])
            prior.room[ship] = room + SPARE_PLACES * _MEAN_WEIGHT
    follow_leads(spec, scratch, view, False, prior)


@kernel
def _count_places(spec: Record, scratch: Record, prior: Record) -> None:
    """Set `cover`: the chance of a ship not yet found on each cell, with long ships discounted."""
    fill(prior.cover[: spec.cells], 0)
    shortest = smallest_afloat(spec, scratch)
    for ship in range(spec.ship_count):
        length, worth = spec.lengths[ship], scratch.unfound[ship]
        if worth == 0:
            continue
        worth /= max(_weigh_open_places(spec, scratch, prior, prior.hunting_weights[ship], length), 1)
        for _ in range(length - shortest):
            worth *= prior.length_discount
        prior.worth[ship] = worth
        for first in range(0, spec.cells, LANES):
            over = _weight_over(spec, prior, length, first)
            store(prior.over[ship], first, over)
            store(prior.cover, first, load(prior.cover, first) + over * worth)
    if prior.unwalled:
        _count_through_walls(spec, scratch, prior)


@kernel
def _count_through_walls(spec: Record, scratch: Record, prior: Record) -> None:
    """So that the order of the hunt depends little on where the other ships lay, which the hider chose."""
    for first in range(0, spec.cells, LANES):
        store(scratch.water, first, load(scratch.water, first) | load(prior.is_wall, first))
    measure_room(spec, scratch)
    for ship in range(spec.ship_count):
        if scratch.unfound[ship]:
            _weigh_open_places(spec, scratch, prior, prior.hunting_weights[ship], spec.lengths[ship])
            for first in range(0, spec.cells, LANES):
                over = load(prior.over[ship], first)
                taken = where(over > 0, _weight_over(spec, prior, spec.lengths[ship], first) - over, 0)
                store(prior.cover, first, load(prior.cover, first) + taken * (prior.unwalled * prior.worth[ship]))


@inlined_kernel
def _weight_over(spec: Record, prior: Record, length: int, first: int) -> Lanes:
    over = zeros(np.uint32)
    for vertical in range(2):
        for offset in range(length):
            over = over + load(prior.open[vertical], MAX_CELLS + first - offset * stride(spec, vertical))
    return over


@kernel
def _count_walls(spec: Record, scratch: Record, prior: Record, view: Array) -> None:
    """Set `walls`: how many of a cell's neighbours are hits, or the misses that finishing a ship leaves round it.

    Each takes places from the cell's count, so a hider could wall in a ship with the others to have it found last.
    """
    fill(prior.walls[: spec.cells], 0)
    for cell in range(spec.cells):
        wall = float(view[spec.hit, cell])
        for way in range(4 * view[spec.miss, cell]):
            beside = neighbour(spec, cell, way)
            if beside >= 0 and view[spec.hit, beside]:
                wall = prior.miss_wall
        prior.is_wall[cell] = wall > 0
        for way in range(4 * (wall > 0)):
            beside = neighbour(spec, cell, way)
            if beside >= 0:
                prior.walls[beside] += wall


@kernel
def _first_blur(seed: np.uint64, purpose: int) -> int:
    """The labels are negative, as each move branches the same seed by a count."""
    return int(np.int64(branch(seed, -1 - purpose)) % _BLURS)


@kernel
def _offer_shots(spec: Record, scratch: Record, prior: Record, mask: Array, seed: np.uint64) -> None:
    """Every n-th diagonal touches each place of a ship of length n. Favour the lattice with the fewest cells left."""
    spacing = smallest_afloat(spec, scratch)
    bonus = prior.colour if spacing == 2 else prior.diagonal if spacing == _LONGEST_LATTICE else 0.0
    spacing, fewest, slope, lattice = min(spacing, _LONGEST_LATTICE), np.inf, 0, 0
    for each_slope in range(spacing - 1):
        for each in range(spacing):
            left = 0.0
            for first in range(0, spec.cells, LANES):
                on_it = load(prior.diagonals[spacing, each_slope], first) == each
                left += count_bits(to_bits(on_it & (load(prior.cover, first) > 0)))
            left *= prior.blurs[_HUNTING, _first_blur(seed, _LATTICES) + each_slope * spacing + each]
            if left < fewest:
                fewest, slope, lattice = left, each_slope, each
    for first in range(0, spec.cells, LANES):
        on_it = load(prior.diagonals[spacing, slope], first) == lattice
        hunting = where(on_it, 1 + bonus, 1.0) * prior.hunt_worth * load(prior.cover, first)
        hunting = hunting * load(prior.blurs[_HUNTING], _first_blur(seed, _HUNTING) + first)
        walled = load(prior.walls, first) * load(prior.side_share, first)
        hunting = hunting + hunting * walled * (walled * prior.walled_squared + prior.walled)
        finishing = load(scratch.target, first) * load(prior.blurs[_FINISHING], _first_blur(seed, _FINISHING) + first)
        scores = floor(hunting * CERTAIN + finishing)
        store(scratch.scores, first, where(marked(mask, first), scores, -1))
    offer_scores(spec, scratch, 0)
