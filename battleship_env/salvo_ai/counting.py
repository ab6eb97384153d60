"""Hunting: how the places left for the ships not yet found spread over the board."""

import numpy as np

from battleship_env.engine.jit import Array, Record, fill, kernel, unsigned
from battleship_env.engine.spec import ABSENT, MAX_SIDE
from battleship_env.salvo_ai.mind import CERTAIN, HARD

# Most games end in a hunt for the smallest ship, so hard counts each cell of extra length against a ship by this.
LENGTH_DISCOUNT = 0.7
# The chance that a ship that moved sought out water already read as empty, rather than any water.
HIDES_IN_READ_WATER = 0.4


@kernel
def measure_room(spec: Record, mind: Record) -> None:
    """From `water`, set `room`, and `places`: how many places there are for a ship of each length."""
    cells, width = spec.cells, spec.width
    water, across, down = mind.water[:cells], mind.room[0, :cells], mind.room[1, :cells]
    fill(mind.room[1, cells : cells + width], 0)  # a row of land below the board
    cell = cells
    for _ in range(spec.height):
        room = 0
        for _ in range(width):
            cell -= 1
            is_water = water[unsigned(cell)]
            room = (room + 1) * is_water
            across[unsigned(cell)] = room
            down[unsigned(cell)] = (mind.room[1, unsigned(cell + width)] + 1) * is_water
    for ship in range(spec.ship_count):
        length, places = np.uint8(spec.lengths[ship]), np.uint16(0)
        for cell in range(cells):
            places = np.uint16(places + (across[cell] >= length) + (down[cell] >= length))
        mind.places[length] = places


@kernel
def clear_counts(spec: Record, mind: Record) -> None:
    for vertical in range(2):
        fill(mind.cover[vertical, : spec.cells], 0)
        if spec.sonar:  # only pings need it
            fill(mind.start[vertical, : spec.cells], 0)


@kernel
def add_places(spec: Record, mind: Record, weight: float) -> None:
    """Add every place in `water` to `cover` and `start`. Each unfound ship spreads `weight` over its own places."""
    measure_room(spec, mind)
    _add_measured_places(spec, mind, weight)


@kernel
def _add_measured_places(spec: Record, mind: Record, weight: float) -> None:
    _weigh_by_room(spec, mind, weight)
    for vertical in range(2):
        lines, size = (spec.width, spec.height) if vertical else (spec.height, spec.width)
        line_step, step = (1, spec.width) if vertical else (spec.width, 1)
        room, cover = mind.room[vertical], mind.cover[vertical]
        for line in range(lines):
            # A running sum: places join at the cell where they start, and leave after the one where they end.
            covering = behind = 0
            for position in range(size):
                cell = unsigned(line * line_step + position * step)
                behind = (behind + 1) * mind.water[cell]
                covering += mind.by_room[room[cell]]
                cover[cell] += covering
                covering -= mind.by_room[unsigned(behind)]
        if spec.sonar:
            for cell in range(spec.cells):
                mind.start[vertical, cell] += mind.by_room[room[cell]]


@kernel
def _weigh_by_room(spec: Record, mind: Record, weight: float) -> None:
    """`by_room[n]` becomes the summed weight of one place of each ship that fits in n cells."""
    fill(mind.by_room, 0)
    smallest = smallest_afloat(spec, mind)
    for ship in range(spec.ship_count):
        length = spec.lengths[ship]
        if mind.afloat[ship] and mind.places[length]:
            worth = weight * mind.unfound[ship]
            if mind.level == HARD:
                for _ in range(length - smallest):
                    worth *= LENGTH_DISCOUNT
            mind.by_room[length] += int(CERTAIN * worth / mind.places[length])
    fitting = 0
    for room in range(max(spec.height, spec.width) + 1):
        fitting += mind.by_room[room]
        mind.by_room[room] = fitting


@kernel
def smallest_afloat(spec: Record, mind: Record) -> int:
    smallest = MAX_SIDE
    for ship in range(spec.ship_count):
        if mind.afloat[ship]:
            smallest = min(smallest, spec.lengths[ship])
    return smallest


@kernel
def use_free_water(spec: Record, mind: Record, view: Array) -> None:
    """Places under a shot already picked are left out, which spreads a volley: that shot will find such a ship."""
    water, free = mind.water[: spec.cells], mind.free
    for cell in range(water.size):
        water[cell] = free[cell]
    if spec.pending != ABSENT:
        for cell in range(spec.cells):
            mind.water[cell] &= 1 - view[spec.pending, cell]


@kernel
def count_places(spec: Record, mind: Record, view: Array, doubting: bool) -> None:
    """Set `cover` and `start`. With `doubting`, only the ship that moved may lie in water once read as empty."""
    clear_counts(spec, mind)
    if mind.lead_count == 0:  # or else `follow_leads` has just measured this water
        use_free_water(spec, mind, view)
        measure_room(spec, mind)
    _add_measured_places(spec, mind, mind.moved_chance * (1 - HIDES_IN_READ_WATER) if doubting else 1.0)
    if doubting:
        for read_empty in range(2):
            use_free_water(spec, mind, view)
            for cell in range(spec.cells):
                mind.water[cell] &= view[spec.stale_empty, cell] == read_empty
            add_places(spec, mind, mind.moved_chance * HIDES_IN_READ_WATER if read_empty else 1.0 - mind.moved_chance)


@kernel
def hunting_odds(mind: Record, cell: int) -> int:
    return mind.cover[0, cell] + mind.cover[1, cell]


@kernel
def measure_reach(spec: Record, mind: Record) -> None:
    """Set `reach`. In each line of a block, a place touches it if it covers the first cell or starts at a later one."""
    for row in range(spec.height):
        top, bottom = max(row - 1, 0), min(row + 2, spec.height)
        for column in range(spec.width):
            left, right = max(column - 1, 0), min(column + 2, spec.width)
            reach = 0
            for block_row in range(top, bottom):
                for block_column in range(left, right):
                    cell = block_row * spec.width + block_column
                    reach += mind.cover[0, cell] if block_column == left else mind.start[0, cell]
                    reach += mind.cover[1, cell] if block_row == top else mind.start[1, cell]
            mind.reach[row * spec.width + column] = reach
