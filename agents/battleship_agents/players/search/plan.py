"""A plan for the hunt: the cells to fire at, in order, until every ship not yet hit has been.

A plan is costed over each ship's exact odds, as if the ships lay independently and a find changed nothing.
The constants here and in `agent.py` were tuned on training seeds, where the score is flat around them.
"""

import numpy as np

from battleship_agents.players.odds.layout_counts import MAX_PLACES
from battleship_agents.players.odds.places import cells_of, slots_of
from battleship_env.engine.spec import ABSENT, MAX_CELLS, MAX_SHIPS, MAX_SIDE
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel

NO_CELL = -1
PLAIN, FAVOURED = 16, 23  # a cell's `favour`: off the lattice, and on it
# Long ships get found on the way to short ones, so each cell of length counts against a ship by this.
LENGTH_DISCOUNT = 0.6
# A ship sets the lattice if it is at least this likely to be in open water, beside the likeliest to be.
PROBABLY_UNFOUND = 0.3
# Misses spent on finishing a ship also hunt for the others, so only this share of them is lost.
WASTED_BEFORE_THE_LAST = 0.3
# A cell's gain, favour and number share one 32-bit word, so that finding the best is a single vector maximum.
_CELL_BITS, _MOST_GAIN = 10, 2**16

PLAN = np.dtype(
    [
        # The places in open water.
        ("places", np.int64),
        ("chance", np.float64, MAX_PLACES),
        ("weight", np.int32, MAX_PLACES),
        *((name, np.uint16, MAX_PLACES) for name in ("ship", "first_cell", "stride")),
        ("first_through", np.uint32, MAX_CELLS + 2),  # where the places over a cell start in `through`
        ("through", np.uint16, MAX_PLACES * MAX_SIDE),
        ("unfound", np.float64, MAX_SHIPS),  # the chance that a ship is in open water
        ("shortest", np.int64),  # the length of the shortest ship that probably is
        ("worth", np.float64, MAX_CELLS),  # the chance of such a ship on a cell, with long ones discounted
        ("first_gain", np.int32, MAX_CELLS),  # the same, as the sum of the places' weights
        ("favour", np.int32, MAX_CELLS),
        # While a plan is followed.
        ("gain", np.int32, MAX_CELLS),  # from the places that no shot has touched
        ("touched", np.uint8, MAX_PLACES),
        ("missing", np.float64, MAX_SHIPS),  # the chance that no shot has
        ("caught", np.float64, MAX_SHIPS),  # the chance that the last shot was the first to,
        ("ways", np.int64, MAX_SHIPS),  # and in how many places
        # For the choice of a shot.
        ("lattice_cost", np.float64, 2 * MAX_SIDE + 1),
        ("lattice_order", np.int64, 2 * MAX_SIDE + 1),
        ("found", np.float64, MAX_CELLS),  # the chance of a ship that is found already
        ("cost_after", np.float64, MAX_CELLS),  # a candidate first shot
        ("candidates", np.int64, MAX_CELLS),
    ],
    align=True,
)


@kernel
def list_open_places(spec: Record, counts: Record, plan: Record, view: Array) -> None:
    """From a count of layouts. A shot already picked for the volley will find those under it."""
    plan.places = 0
    for ship in range(spec.ship_count):
        plan.unfound[ship] = 0
        for slot in slots_of(counts, ship):
            place = counts.options[slot]
            cells, wanted = cells_of(spec, counts, place), counts.share[place] > 0 and not counts.sunk[ship]
            if spec.pending != ABSENT:
                for cell in cells:
                    wanted &= view[spec.pending, cell] == 0
            if wanted:
                new = plan.places
                plan.places += 1
                plan.ship[new], plan.first_cell[new], plan.stride[new] = ship, cells.start, cells.step
                plan.chance[new] = counts.share[place] / counts.total
                plan.unfound[ship] += plan.chance[new]
    _find_shortest(spec, plan)
    _index_by_cell(spec, plan)
    _weigh_places(spec, plan)


@inlined_kernel
def _cells(spec: Record, plan: Record, place: int) -> range:
    first, stride = int(np.int64(plan.first_cell[place])), int(np.int64(plan.stride[place]))
    return range(first, first + spec.lengths[plan.ship[place]] * stride, stride)


@kernel
def _find_shortest(spec: Record, plan: Record) -> None:
    likeliest = 0.0
    for ship in range(spec.ship_count):
        likeliest = max(likeliest, plan.unfound[ship])
    plan.shortest = MAX_SIDE
    for ship in range(spec.ship_count):
        if plan.unfound[ship] >= PROBABLY_UNFOUND * likeliest:
            plan.shortest = min(plan.shortest, spec.lengths[ship])


@kernel
def _index_by_cell(spec: Record, plan: Record) -> None:
    """A counting sort. Each cell's count starts two entries on, and filling moves its start back by one."""
    for cell in range(spec.cells + 2):
        plan.first_through[cell] = 0
    for place in range(plan.places):
        for cell in _cells(spec, plan, place):
            plan.first_through[cell + 2] += 1
    for cell in range(spec.cells):
        plan.first_through[cell + 2] += plan.first_through[cell + 1]
    for place in range(plan.places):
        for cell in _cells(spec, plan, place):
            plan.through[plan.first_through[cell + 1]] = place
            plan.first_through[cell + 1] += 1


@kernel
def _weigh_places(spec: Record, plan: Record) -> None:
    for cell in range(spec.cells):
        plan.worth[cell] = plan.first_gain[cell] = 0
    most = 0.0
    for place in range(plan.places):
        worth = _worth(spec, plan, place)
        for cell in _cells(spec, plan, place):
            plan.worth[cell] += worth
            most = max(most, plan.worth[cell])
    for place in range(plan.places):
        plan.weight[place] = 1 + int(_MOST_GAIN * _worth(spec, plan, place) / most)
        for cell in _cells(spec, plan, place):
            plan.first_gain[cell] += plan.weight[place]


@inlined_kernel
def _worth(spec: Record, plan: Record, place: int) -> float:
    return float(plan.chance[place] * LENGTH_DISCOUNT ** max(spec.lengths[plan.ship[place]] - plan.shortest, 0))


@kernel
def lattice_count(plan: Record) -> int:
    """Every n-th diagonal, rising or falling, touches each place of a ship of length n. The last lattice is none."""
    return int(plan.shortest * min(plan.shortest - 1, 2) + 1)


@kernel
def favour_lattice(spec: Record, plan: Record, lattice: int) -> None:
    falling, offset = divmod(lattice, plan.shortest)
    fill(plan.favour[: spec.cells], PLAIN)
    if lattice + 1 < lattice_count(plan):
        for row in range(spec.height):
            for column in range((offset + row if falling else offset - row) % plan.shortest, spec.width, plan.shortest):
                plan.favour[row * spec.width + column] = FAVOURED


@kernel
def follow(spec: Record, plan: Record, first_shot: int) -> float:
    """The expected shots of a hunt that always takes the best gain with favour, not counting any `first_shot`."""
    for cell in range(spec.cells):
        plan.gain[cell] = plan.first_gain[cell]
    fill(plan.touched[: plan.places], 0)
    for ship in range(spec.ship_count):
        plan.missing[ship] = plan.unfound[ship]
    shots, cell, all_found = 0.0, first_shot, _all_found(spec, plan)
    if cell == NO_CELL:
        cell, shots = best_cell(plan.gain[: spec.cells], plan.favour), 1 - all_found
    while cell != NO_CELL:
        _fire(spec, plan, cell)
        all_found = _all_found(spec, plan)
        shots += 1 - all_found + _finishing_misses(spec, plan, all_found)
        cell = best_cell(plan.gain[: spec.cells], plan.favour)
    return shots


@kernel
def best_cell(gain: Array, favour: Array) -> int:
    best = np.int32(0)
    for cell in range(gain.size):
        best = max(best, np.int32(np.int32(gain[cell] * favour[cell]) << _CELL_BITS | np.int32(cell)))
    return int(best & (1 << _CELL_BITS) - 1) if best >> _CELL_BITS else NO_CELL


@inlined_kernel
def _fire(spec: Record, plan: Record, cell: int) -> None:
    for ship in range(spec.ship_count):
        plan.caught[ship] = plan.ways[ship] = 0
    for slot in range(plan.first_through[cell], plan.first_through[cell + 1]):
        place = plan.through[slot]
        if not plan.touched[place]:
            plan.touched[place] = 1
            ship, covered, weight = plan.ship[place], plan.first_cell[place], plan.weight[place]
            plan.caught[ship] += plan.chance[place]
            plan.ways[ship] += 1
            for _ in range(spec.lengths[ship]):
                plan.gain[covered] -= weight
                covered += plan.stride[place]
    for ship in range(spec.ship_count):
        plan.missing[ship] -= plan.caught[ship]


@inlined_kernel
def _all_found(spec: Record, plan: Record) -> float:
    chance = 1.0
    for ship in range(spec.ship_count):
        chance *= 1 - plan.missing[ship]
    return chance


@inlined_kernel
def _finishing_misses(spec: Record, plan: Record, all_found: float) -> float:
    """Of n ways to lie under the last shot, a ship's own takes about (n − 1) / length misses: exactly so for 2."""
    misses = 0.0
    for ship in range(spec.ship_count):
        if plan.ways[ship] > 1:
            found_last = all_found / max(1 - plan.missing[ship], plan.caught[ship])
            wasted = WASTED_BEFORE_THE_LAST + (1 - WASTED_BEFORE_THE_LAST) * found_last
            misses += wasted * plan.caught[ship] * (plan.ways[ship] - 1) / spec.lengths[ship]
    return misses
