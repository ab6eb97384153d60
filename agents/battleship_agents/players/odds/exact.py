"""The exact count: try every answer to each question in turn, until at most three ships are left in open water.

Twins are ships that the observation cannot tell apart. They are tried in one order, which counts for all their orders.
"""

from battleship_agents.players.odds.last_ships import count_last_ships
from battleship_agents.players.odds.layout_counts import LAST_SHIPS
from battleship_agents.players.odds.places import NO_QUESTION, may_add, next_question, placed_ships
from battleship_env.engine.rng import draw_below
from battleship_env.engine.spec import MAX_SHIPS
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_env.jit.simd import LANES


@kernel
def count_exactly(spec: Record, counts: Record, most_work: int) -> bool:
    """Set `total` and `share`, or give up and return False."""
    counts.batch_size = counts.drawn = 0
    start_walk(spec, counts, LAST_SHIPS, most_work)
    _find_twins(spec, counts)
    while walk(spec, counts):
        path = counts.path[: counts.depth]
        if counts.depth < spec.ship_count:
            _add_to_batch(spec, counts, path)
        else:
            _add_layouts(spec, counts, path, counts.orders[counts.depth])
    if counts.batch_size:
        _finish_batch(spec, counts)
    _share_among_twins(spec, counts)
    return bool(counts.depth < 0)


@kernel
def start_walk(spec: Record, counts: Record, spare_ships: int, most_work: int) -> None:
    counts.depth, counts.spare_ships, counts.work_left, counts.orders[0] = 0, spare_ships, most_work, 1
    fill(counts.twin, -1)
    _ask(spec, counts)


@kernel
def walk(spec: Record, counts: Record) -> bool:
    """Go on to the next `path[:depth]` that leaves no question. False at the end, or once the work is spent."""
    while counts.depth >= 0 and counts.work_left > 0:
        counts.work_left -= 1
        depth = counts.depth
        question, tried = counts.question[depth], counts.tried[depth]
        counts.tried[depth] += 1
        if question == NO_QUESTION and tried == 0:
            return True
        if question == NO_QUESTION or depth == spec.ship_count or tried == counts.option_count[question]:
            counts.depth -= 1
            continue
        place, path = counts.options[counts.first_option[question] + tried], counts.path[:depth]
        orders = _orders(spec, counts, path, place) if may_add(spec, counts, path, place) else 0
        if orders:
            counts.path[depth], counts.orders[depth + 1] = place, counts.orders[depth] * orders
            counts.depth += 1
            _ask(spec, counts)
    return False


@inlined_kernel
def _ask(spec: Record, counts: Record) -> None:
    counts.question[counts.depth] = next_question(spec, counts, counts.path[: counts.depth], counts.spare_ships)
    counts.tried[counts.depth] = 0


@kernel
def _find_twins(spec: Record, counts: Record) -> None:
    for ship in range(spec.ship_count):
        for other in range(ship):
            alike = spec.lengths[other] == spec.lengths[ship] and not (counts.sunk[ship] | counts.sunk[other])
            for cell in range(spec.cells if alike else 0):
                alike &= counts.barred[ship, cell] == counts.barred[other, cell]
            if alike:
                counts.twin[ship] = other


@kernel
def _orders(spec: Record, counts: Record, path: Array, place: int) -> int:
    """How many times this step counts. It is 0 unless twins come in order, and in open water their places too."""
    ship, orders = counts.ship[place], 1
    twin = counts.twin[ship]
    if twin >= 0 and not placed_ships(counts, path) >> twin & 1:
        return 0
    if counts.question[path.size] >= MAX_SHIPS:  # any later twin could have covered this cell instead
        for later in range(ship + 1, spec.ship_count):
            if counts.twin[later] == ship:
                ship, orders = later, orders + 1
        return orders
    number = place - counts.first_place[ship]
    for back in range(path.size if twin >= 0 else 0):
        other = path[path.size - 1 - back]
        if counts.ship[other] == twin and not counts.holds[other]:
            if other - counts.first_place[twin] > number:
                return 0
            twin, orders = counts.twin[twin], orders + 1
    return orders


@kernel
def _share_among_twins(spec: Record, counts: Record) -> None:
    """Twins list the same places. Their shares are summed into the first twin's, and then handed back evenly."""
    for first in range(spec.ship_count):
        places = counts.first_place[first + 1] - counts.first_place[first]
        for number in range(places if counts.twin[first] < 0 else 0):
            total, twins, last = 0.0, 0, first
            for ship in range(first, spec.ship_count):
                if ship == first or counts.twin[ship] == last:
                    total, twins, last = total + counts.share[counts.first_place[ship] + number], twins + 1, ship
            while last >= 0:
                counts.share[counts.first_place[last] + number], last = total / twins, counts.twin[last]


@inlined_kernel
def _add_to_batch(spec: Record, counts: Record, path: Array) -> None:
    placed, orders = placed_ships(counts, path), counts.orders[path.size]
    differs = placed != counts.batch_placed or orders != counts.batch_orders
    if counts.batch_size == LANES or (counts.batch_size and differs):
        _finish_batch(spec, counts)
    for depth in range(path.size):
        counts.batch[counts.batch_size, depth] = path[depth]
    counts.batch_placed, counts.batch_orders, counts.batch_depth = placed, orders, path.size
    counts.batch_size += 1


@kernel
def _finish_batch(spec: Record, counts: Record) -> None:
    count_last_ships(spec, counts)
    for lane in range(counts.batch_size):
        path = counts.batch[lane, : counts.batch_depth]
        _add_layouts(spec, counts, path, counts.by_lane[0, lane] * counts.batch_orders)
    counts.batch_size = 0


@kernel
def _add_layouts(spec: Record, counts: Record, path: Array, layouts: float) -> None:
    """They all begin with this path. One is drawn for each of the sorted `weights` that the total now passes."""
    counts.total += layouts
    for place in path:
        counts.share[place] += layouts
    while counts.drawn < counts.wanted and counts.weights[counts.drawn] < counts.total:
        sample = counts.samples[0, counts.drawn]
        for depth in range(path.size):
            sample[depth] = path[depth]
        while not _try_last_ships(spec, counts, sample, path.size):
            pass
        counts.drawn += 1


@kernel
def _try_last_ships(spec: Record, counts: Record, sample: Array, placed: int) -> bool:
    """Starting again when two of them clash is what makes every way to finish equally likely."""
    for depth in range(placed, spec.ship_count):
        ship = next_question(spec, counts, sample[:depth], 0)
        while True:
            sample[depth] = counts.options[counts.first_option[ship] + draw_below(counts, counts.option_count[ship])]
            if may_add(spec, counts, sample[:placed], sample[depth]):
                break
        if not may_add(spec, counts, sample[:depth], sample[depth]):
            return False
    return True
