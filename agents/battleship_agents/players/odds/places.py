"""What an observation leaves open: the places for each ship, and the questions that build a layout from them."""

from battleship_env.engine.bitplanes import count_marks
from battleship_env.engine.geometry import last_cell, starts, stride
from battleship_env.engine.spec import ABSENT, MAX_SHIPS
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel

NO_QUESTION = -1


@kernel
def list_places(spec: Record, counts: Record, view: Array) -> None:
    """Stale sonar readings are left out, as any ship may have moved since: `moved` makes use of them."""
    for cell in range(spec.cells):
        counts.known[cell] = view[spec.hit, cell] or (spec.sonar and view[spec.sonar_ship, cell])
    place = 0
    for ship in range(spec.ship_count):
        counts.first_place[ship] = place
        counts.sunk[ship] = spec.sunk_0 != ABSENT and count_marks(view[spec.sunk_0 + ship]) > 0
        length = spec.lengths[ship]
        for vertical in range(2):
            rows, columns = starts(spec, length, vertical)
            for row in range(rows):
                for column in range(columns):
                    if counts.sunk[ship] and not view[spec.sunk_0 + ship, row * spec.width + column]:
                        continue
                    counts.ship[place], counts.vertical[place] = ship, vertical
                    counts.top[place], counts.left[place] = row, column
                    counts.bottom[place], counts.right[place] = last_cell(length, row, column, vertical)
                    place += _fits(spec, counts, view, place)
    counts.first_place[spec.ship_count] = place
    counts.total = 0
    for each in range(place):
        counts.share[each] = 0
    _list_options(spec, counts)


@inlined_kernel
def cells_of(spec: Record, counts: Record, place: int) -> range:
    first, step = counts.top[place] * spec.width + counts.left[place], stride(spec, counts.vertical[place])
    return range(first, first + spec.lengths[counts.ship[place]] * step, step)


@inlined_kernel
def slots_of(counts: Record, question: int) -> range:
    """Where its answers are in `options`."""
    return range(counts.first_option[question], counts.first_option[question + 1])


@inlined_kernel
def _fits(spec: Record, counts: Record, view: Array, place: int) -> bool:
    """A wreck's plane holds just the places that were wholly hit as it sank, so it tells when as well as which."""
    ship, hits, holds = counts.ship[place], 0, 0
    in_last_volley = spec.volley_0 == ABSENT
    for cell in cells_of(spec, counts, place):
        if view[spec.miss, cell] or (spec.sonar and view[spec.sonar_empty, cell]) or counts.barred[ship, cell]:
            return False
        if counts.sunk[ship]:
            if not view[spec.sunk_0 + ship, cell]:
                return False
            in_last_volley = in_last_volley or view[spec.volley_0 + ship, cell] != 0
        hits += view[spec.hit, cell] != 0
        holds += counts.known[cell]
    if spec.gap and _known_cells_near(spec, counts, place) > holds:
        return False
    counts.holds[place] = holds
    wholly_hit: bool = hits == spec.lengths[ship]
    if counts.sunk[ship]:
        return wholly_hit and in_last_volley
    return not wholly_hit or spec.sunk_0 == ABSENT


@inlined_kernel
def _known_cells_near(spec: Record, counts: Record, place: int) -> int:
    """Under the place or touching it."""
    found = 0
    for row in range(max(counts.top[place] - 1, 0), min(counts.bottom[place] + 2, spec.height)):
        for column in range(max(counts.left[place] - 1, 0), min(counts.right[place] + 2, spec.width)):
            found += counts.known[row * spec.width + column]
    return found


@kernel
def _list_options(spec: Record, counts: Record) -> None:
    """A wreck's question offers all its places, and another ship's those in open water. Cells offer the rest."""
    questions = MAX_SHIPS + spec.cells
    fill(counts.first_option[: questions + 1], 0)
    for _ in range(2):  # the first round only finds how much room each question needs
        fill(counts.option_count[:questions], 0)
        for place in range(counts.first_place[spec.ship_count]):
            if counts.holds[place] == 0 or counts.sunk[counts.ship[place]]:
                _add_option(counts, counts.ship[place], place)
            else:
                for cell in cells_of(spec, counts, place):
                    if counts.known[cell]:
                        _add_option(counts, MAX_SHIPS + cell, place)
        for question in range(questions):
            counts.first_option[question + 1] = counts.first_option[question] + counts.option_count[question]

    counts.known_count = 0
    for cell in range(spec.cells):
        if counts.known[cell]:
            slot, options = counts.known_count, counts.option_count[MAX_SHIPS:]
            while slot > 0 and options[counts.known_cells[slot - 1]] > options[cell]:
                counts.known_cells[slot] = counts.known_cells[slot - 1]
                slot -= 1
            counts.known_cells[slot] = cell
            counts.known_count += 1
    counts.open_cells = -counts.known_count
    for ship in range(spec.ship_count):
        counts.open_cells += spec.lengths[ship]


@inlined_kernel
def _add_option(counts: Record, question: int, place: int) -> None:
    counts.options[counts.first_option[question] + counts.option_count[question]] = place
    counts.option_count[question] += 1


@kernel
def next_question(spec: Record, counts: Record, path: Array, spare_ships: int) -> int:
    """Wrecks first, then the known cells left uncovered, then the longest ships until only `spare_ships` remain.

    Every layout answers these in exactly one way, so none is counted twice.
    """
    placed, holds = placed_ships(counts, path), 0
    for ship in range(spec.ship_count):
        if counts.sunk[ship] and not placed >> ship & 1:
            return ship
    for place in path:
        holds += counts.holds[place]
    if holds < counts.known_count:
        for cell in counts.known_cells[: counts.known_count]:
            row, column = divmod(cell, spec.width)
            covered = False
            for place in path:
                covered |= _reaches(counts, place, row, column, row, column)
            if not covered:
                return int(MAX_SHIPS + cell)
    if spec.ship_count - path.size > spare_ships:
        for ship in spec.largest_first[: spec.ship_count]:
            if not placed >> ship & 1:
                return int(ship)
    return NO_QUESTION


@inlined_kernel
def placed_ships(counts: Record, path: Array) -> int:
    """As bits."""
    placed = 0
    for place in path:
        placed |= 1 << counts.ship[place]
    return placed


@inlined_kernel
def may_add(spec: Record, counts: Record, path: Array, place: int) -> bool:
    """It must clash with no ship so far, and leave enough of the fleet to cover the known cells."""
    top, left = counts.top[place] - spec.gap, counts.left[place] - spec.gap
    bottom, right = counts.bottom[place] + spec.gap, counts.right[place] + spec.gap
    clash, open_cells = False, spec.lengths[counts.ship[place]] - counts.holds[place]
    for other in path:
        clash |= (counts.ship[other] == counts.ship[place]) | _reaches(counts, other, top, left, bottom, right)
        open_cells += spec.lengths[counts.ship[other]] - counts.holds[other]
    return not clash and open_cells <= counts.open_cells


@inlined_kernel
def _reaches(counts: Record, place: int, top: int, left: int, bottom: int, right: int) -> bool:
    rows_meet: bool = (counts.top[place] <= bottom) & (top <= counts.bottom[place])
    return rows_meet & (counts.left[place] <= right) & (left <= counts.right[place])


@kernel
def sum_odds(spec: Record, counts: Record, odds: Array) -> None:
    """The chance of a ship on each cell. Whole numbers are added first, so equal chances come out equal."""
    fill(odds, 0)
    for place in range(counts.first_place[spec.ship_count]):
        for cell in cells_of(spec, counts, place):
            odds[cell] += counts.share[place]
    for cell in range(spec.cells):
        odds[cell] = 1.0 if counts.known[cell] and counts.total else odds[cell] / max(counts.total, 1.0)
