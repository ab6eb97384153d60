"""A plan for the hunt: the cells to fire at, in order, until every ship not yet hit has been.

A plan is costed exactly over each ship's odds, as if the ships lay independently and a find changed nothing.
"""

import numpy as np

from battleship_agents.odds.census import MAX_PLACES
from battleship_agents.odds.places import cells_of, slots_of
from battleship_env.engine.jit import Record, fill, inlined_kernel, kernel
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, MAX_SIDE

NO_CELL = -1
PLAIN = 16  # as a cell's `favour`
# A cell's gain, favour and number share one 32-bit word, so that finding the best is a single vector maximum.
_CELL_BITS, _MOST_GAIN = 10, 2**15
TUNE = ("disc", "bonus", "lam", "fin", "kappa", "mix", "omega", "omega2", "cands", "keep", "tc", "power", "gam", "eg", "width", "dp", "sa", "thr")

PLAN = np.dtype(
    [
        *((name, np.float64) for name in TUNE),
        # The places in open water.
        ("places", np.int64),
        ("chance", np.float64, MAX_PLACES),
        ("weight", np.int32, MAX_PLACES),
        *((name, np.uint16, MAX_PLACES) for name in ("ship", "first_cell", "stride")),
        ("first_through", np.uint32, MAX_CELLS + 2),  # a cell's places are `through[first_through[cell]:...]`
        ("through", np.uint16, MAX_PLACES * MAX_SIDE),
        ("unfound", np.float64, MAX_SHIPS),  # the chance that a ship is in open water
        ("shortest", np.int64),  # the length of the shortest ship that probably is
        ("first_gain", np.int32, MAX_CELLS),
        ("favour", np.int32, MAX_CELLS),
        # While a plan is followed.
        ("gain", np.int32, MAX_CELLS),  # the weight of the places over a cell that no shot has touched
        ("touched", np.uint8, MAX_PLACES),
        ("missing", np.float64, MAX_SHIPS),
        ("caught", np.float64, MAX_SHIPS),
        ("ways", np.int64, MAX_SHIPS),
        ("shots", np.int64, MAX_CELLS),
        ("length", np.int64),
        ("kept", np.int64, MAX_CELLS),
        ("kept_length", np.int64),
        ("target", np.float64, MAX_CELLS),
        ("saving", np.float64, MAX_CELLS),
        ("costs", np.float64, 2 * MAX_SIDE + 1),
        ("rank", np.float64, MAX_CELLS),
    ],
    align=True,
)


@kernel
def survey(spec: Record, census: Record, plan: Record) -> None:
    """Take the places in open water from a census, and weigh them."""
    plan.places = 0
    fill(plan.first_through[: spec.cells + 2], 0)
    for ship in range(spec.ship_count):
        plan.unfound[ship] = 0
        for slot in slots_of(census, ship):
            place = census.options[slot]
            if census.share[place] and not census.sunk[ship]:
                cells, new = cells_of(spec, census, place), plan.places
                plan.ship[new], plan.first_cell[new], plan.stride[new] = ship, cells.start, cells.step
                plan.chance[new] = census.share[place] / census.count
                plan.unfound[ship] += plan.chance[new]
                plan.places += 1
                for cell in cells:
                    plan.first_through[cell + 2] += 1
    for cell in range(spec.cells):
        plan.first_through[cell + 2] += plan.first_through[cell + 1]
    for place in range(plan.places):
        for cell in _cells(spec, plan, place):
            plan.through[plan.first_through[cell + 1]] = place
            plan.first_through[cell + 1] += 1
    _weigh_places(spec, plan)


@inlined_kernel
def _cells(spec: Record, plan: Record, place: int) -> range:
    first, stride = np.int64(plan.first_cell[place]), np.int64(plan.stride[place])
    return range(first, first + spec.lengths[plan.ship[place]] * stride, stride)


@kernel
def _weigh_places(spec: Record, plan: Record) -> None:
    likeliest = 0.0
    for ship in range(spec.ship_count):
        likeliest = max(likeliest, plan.unfound[ship])
    plan.shortest = MAX_SIDE
    for ship in range(spec.ship_count):
        if plan.unfound[ship] >= plan.thr * likeliest:
            plan.shortest = min(plan.shortest, spec.lengths[ship])
        plan.caught[ship] = plan.disc ** spec.lengths[ship]
    most = 0.0
    for cell in range(spec.cells):
        gain = 0.0
        for place in plan.through[plan.first_through[cell] : plan.first_through[cell + 1]]:
            gain += plan.chance[place] * plan.caught[plan.ship[place]]
        most = max(most, gain)
    fill(plan.first_gain[: spec.cells], 0)
    for place in range(plan.places):
        plan.weight[place] = 1 + int(_MOST_GAIN * plan.chance[place] * plan.caught[plan.ship[place]] / most)
        for cell in _cells(spec, plan, place):
            plan.first_gain[cell] += plan.weight[place]


@kernel
def lattice_count(plan: Record) -> int:
    """Every n-th diagonal, either way, touches each place of a ship of length n. For 2 the two ways are the same."""
    return int(0 if plan.shortest == 1 else 2 if plan.shortest == 2 else 2 * plan.shortest)


@kernel
def favour_lattice(spec: Record, plan: Record, lattice: int) -> None:
    """Number `lattice_count` favours no cell."""
    falling, offset = divmod(lattice, plan.shortest)
    bonus = int(PLAIN * plan.bonus) * (lattice < lattice_count(plan))
    for row in range(spec.height):
        start = (offset + row if falling else offset - row) % plan.shortest
        fill(plan.favour[row * spec.width : (row + 1) * spec.width], PLAIN)
        for column in range(start, spec.width, plan.shortest):
            plan.favour[row * spec.width + column] += bonus


@kernel
def follow(spec: Record, plan: Record, first_shot: int, as_kept: bool) -> float:
    """The expected shots still wasted after this first one, or NO_CELL, if each next is at the most favoured gain."""
    for cell in range(spec.cells):
        plan.gain[cell] = plan.first_gain[cell]
    fill(plan.touched[: plan.places], 0)
    for ship in range(spec.ship_count):
        plan.missing[ship] = plan.unfound[ship]
    cost, plan.length = 0.0, 0
    cell = first_shot if first_shot != NO_CELL else _best_cell(spec, plan)
    at = 0
    fade = 1.0
    while cell != NO_CELL:
        plan.shots[plan.length] = cell
        plan.length += 1
        cost += fade * _fire(spec, plan, cell)
        fade *= plan.gam
        if as_kept:
            while at < plan.kept_length and plan.gain[plan.kept[at]] == 0:
                at += 1
            cell = plan.kept[at] if at < plan.kept_length else NO_CELL
        else:
            cell = _best_cell(spec, plan)
    return cost


@kernel
def _best_cell(spec: Record, plan: Record) -> int:
    best = np.int32(0)
    for cell in range(spec.cells):
        best = max(best, np.int32(plan.gain[cell] * plan.favour[cell] << _CELL_BITS | cell))
    return int(best & (1 << _CELL_BITS) - 1) if best >> _CELL_BITS else NO_CELL


@inlined_kernel
def _fire(spec: Record, plan: Record, cell: int) -> float:
    """Returns the chance that the hunt goes on, plus the misses expected in finishing a ship found here."""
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
    all_found, finishing = 1.0, 0.0
    for ship in range(spec.ship_count):
        plan.missing[ship] -= plan.caught[ship]
        all_found *= 1 - plan.missing[ship]
    for ship in range(spec.ship_count):
        if plan.ways[ship] > 1:
            last = all_found / max(1 - plan.missing[ship], 1e-12)
            finishing += (plan.kappa + (1 - plan.kappa) * last) * plan.caught[ship] * (plan.ways[ship] - 1) / spec.lengths[ship]
    return float(1 - all_found + plan.fin * finishing)
