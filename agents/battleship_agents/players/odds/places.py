"""What an observation leaves open: the places for each ship, and the questions that build a layout from them."""

from battleship_env.engine.bitplanes import count_marks
from battleship_env.engine.geometry import last_cell, starts, stride
from battleship_env.engine.spec import ABSENT, MAX_SHIPS
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel

NO_QUESTION = -1


@kernel
def list_places(spec: Record, census: Record, view: Array) -> None:
    """Stale sonar readings are left out, as any ship may have moved since: `moved` makes use of them."""
    for cell in range(spec.cells):
        census.known[cell] = view[spec.hit, cell] or (spec.sonar and view[spec.sonar_ship, cell])
    place = 0
    for ship in range(spec.ship_count):
        census.first_place[ship] = place
        census.sunk[ship] = spec.sunk_0 != ABSENT and count_marks(view[spec.sunk_0 + ship]) > 0
        length = spec.lengths[ship]
        for vertical in range(2):
            rows, columns = starts(spec, length, vertical)
            for row in range(rows):
                for column in range(columns):
                    if census.sunk[ship] and not view[spec.sunk_0 + ship, row * spec.width + column]:
                        continue
                    census.ship[place], census.vertical[place] = ship, vertical
                    census.top[place], census.left[place] = row, column
                    census.bottom[place], census.right[place] = last_cell(length, row, column, vertical)
                    place += _fits(spec, census, view, place)
    census.first_place[spec.ship_count] = place
    census.count = 0
    for each in range(place):
        census.share[each] = 0
    _list_options(spec, census)


@inlined_kernel
def cells_of(spec: Record, census: Record, place: int) -> range:
    first, step = census.top[place] * spec.width + census.left[place], stride(spec, census.vertical[place])
    return range(first, first + spec.lengths[census.ship[place]] * step, step)


@inlined_kernel
def slots_of(census: Record, question: int) -> range:
    """Where its answers are in `options`."""
    return range(census.first_option[question], census.first_option[question + 1])


@inlined_kernel
def _fits(spec: Record, census: Record, view: Array, place: int) -> bool:
    """A wreck's plane holds just the places that were wholly hit as it sank, so it tells when as well as which."""
    ship, hits, holds = census.ship[place], 0, 0
    in_last_volley = spec.volley_0 == ABSENT
    for cell in cells_of(spec, census, place):
        if view[spec.miss, cell] or (spec.sonar and view[spec.sonar_empty, cell]) or census.barred[ship, cell]:
            return False
        if census.sunk[ship]:
            if not view[spec.sunk_0 + ship, cell]:
                return False
            in_last_volley = in_last_volley or view[spec.volley_0 + ship, cell] != 0
        hits += view[spec.hit, cell] != 0
        holds += census.known[cell]
    census.holds[place] = holds
    wholly_hit: bool = hits == spec.lengths[ship]
    if census.sunk[ship]:
        return wholly_hit and in_last_volley
    return not wholly_hit or spec.sunk_0 == ABSENT


@kernel
def _list_options(spec: Record, census: Record) -> None:
    """A wreck's question offers all its places, and another ship's those in open water. Cells offer the rest."""
    questions = MAX_SHIPS + spec.cells
    fill(census.first_option[: questions + 1], 0)
    for _ in range(2):  # the first round only finds how much room each question needs
        fill(census.option_count[:questions], 0)
        for place in range(census.first_place[spec.ship_count]):
            if census.holds[place] == 0 or census.sunk[census.ship[place]]:
                _add_option(census, census.ship[place], place)
            else:
                for cell in cells_of(spec, census, place):
                    if census.known[cell]:
                        _add_option(census, MAX_SHIPS + cell, place)
        for question in range(questions):
            census.first_option[question + 1] = census.first_option[question] + census.option_count[question]

    census.known_count = 0
    for cell in range(spec.cells):
        if census.known[cell]:
            slot, options = census.known_count, census.option_count[MAX_SHIPS:]
            while slot > 0 and options[census.known_cells[slot - 1]] > options[cell]:
                census.known_cells[slot] = census.known_cells[slot - 1]
                slot -= 1
            census.known_cells[slot] = cell
            census.known_count += 1


@inlined_kernel
def _add_option(census: Record, question: int, place: int) -> None:
    census.options[census.first_option[question] + census.option_count[question]] = place
    census.option_count[question] += 1


@kernel
def next_question(spec: Record, census: Record, path: Array, spare_ships: int) -> int:
    """Wrecks first, then the known cells left uncovered, then the longest ships until only `spare_ships` remain.

    Every layout answers these in exactly one way, so none is counted twice.
    """
    placed, holds = placed_ships(census, path), 0
    for ship in range(spec.ship_count):
        if census.sunk[ship] and not placed >> ship & 1:
            return ship
    for place in path:
        holds += census.holds[place]
    if holds < census.known_count:
        for cell in census.known_cells[: census.known_count]:
            row, column = divmod(cell, spec.width)
            covered = False
            for place in path:
                covered |= _reaches(census, place, row, column, row, column)
            if not covered:
                return int(MAX_SHIPS + cell)
    if spec.ship_count - path.size > spare_ships:
        for ship in spec.largest_first[: spec.ship_count]:
            if not placed >> ship & 1:
                return int(ship)
    return NO_QUESTION


@inlined_kernel
def placed_ships(census: Record, path: Array) -> int:
    """As bits."""
    placed = 0
    for place in path:
        placed |= 1 << census.ship[place]
    return placed


@inlined_kernel
def may_add(spec: Record, census: Record, path: Array, place: int) -> bool:
    top, left = census.top[place] - spec.gap, census.left[place] - spec.gap
    bottom, right = census.bottom[place] + spec.gap, census.right[place] + spec.gap
    clash = False
    for other in path:
        clash |= (census.ship[other] == census.ship[place]) | _reaches(census, other, top, left, bottom, right)
    return not clash


@inlined_kernel
def _reaches(census: Record, place: int, top: int, left: int, bottom: int, right: int) -> bool:
    rows_meet: bool = (census.top[place] <= bottom) & (top <= census.bottom[place])
    return rows_meet & (census.left[place] <= right) & (left <= census.right[place])


@kernel
def sum_odds(spec: Record, census: Record, odds: Array) -> None:
    """The chance of a ship on each cell. Whole numbers are added first, so equal chances come out equal."""
    fill(odds, 0)
    for place in range(census.first_place[spec.ship_count]):
        for cell in cells_of(spec, census, place):
            odds[cell] += census.share[place]
    for cell in range(spec.cells):
        odds[cell] = 1.0 if census.known[cell] and census.count else odds[cell] / max(census.count, 1.0)
