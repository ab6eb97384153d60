"""Drawing a legal fleet at random."""

import numpy as np

from battleship_env.engine.geometry import clashes, last_cell, starts
from battleship_env.engine.rng import draw_below
from battleship_env.engine.spec import EDGES, SEQUENTIAL
from battleship_env.jit import Record, kernel

EDGE_BIAS = 4  # under "edges", how much likelier a place that touches the border is than one that does not
_BLIND_DRAWS = 16  # a sequential ship gets these before its free places are listed


@kernel
def draw_fleet(spec: Record, fleet: Record) -> None:
    """`Rules` refuses crowded fleets, so this ends soon."""
    while not try_fleet(spec, fleet):
        pass


@kernel
def try_fleet(spec: Record, fleet: Record) -> bool:
    """One attempt. Dropping the whole fleet at its first clash is what makes every legal fleet equally likely."""
    for placed in range(spec.ship_count):
        if spec.placement == SEQUENTIAL:
            if not _draw_free_place(spec, fleet, placed):
                return False
        else:
            _draw_place(spec, fleet, spec.largest_first[placed])
            if not _is_clear(spec, fleet, placed):
                return False
    return True


@kernel
def _all_places(spec: Record, ship: int) -> int:
    count = 0
    for vertical in range(2):
        rows, columns = starts(spec, spec.lengths[ship], vertical)
        count += rows * columns
    return count


@kernel
def _put(spec: Record, fleet: Record, ship: int, place: int) -> None:
    """Places are numbered in reading order, those across before those down."""
    rows, columns = starts(spec, spec.lengths[ship], 0)
    vertical = place >= rows * columns
    # Dividing 32 bits is quicker than 64.
    start, across = np.uint32(place - rows * columns * vertical), np.uint32(spec.width if vertical else columns)
    fleet.row[ship], fleet.column[ship], fleet.vertical[ship] = start // across, start % across, vertical


@kernel
def _draw_place(spec: Record, fleet: Record, ship: int) -> None:
    while True:
        _put(spec, fleet, ship, draw_below(fleet, _all_places(spec, ship)))
        if spec.placement != EDGES or _touches_border(spec, fleet, ship) or draw_below(fleet, EDGE_BIAS) == 0:
            return


@kernel
def _draw_free_place(spec: Record, fleet: Record, placed: int) -> bool:
    """Put the next ship on any of its free places with equal chance. False at a dead end."""
    ship = spec.largest_first[placed]
    for _ in range(_BLIND_DRAWS):
        _draw_place(spec, fleet, ship)
        if _is_clear(spec, fleet, placed):
            return True
    free = chosen = 0
    for place in range(_all_places(spec, ship)):
        _put(spec, fleet, ship, place)
        if _is_clear(spec, fleet, placed):
            free += 1
            if draw_below(fleet, free) == 0:
                chosen = place
    _put(spec, fleet, ship, chosen)
    return free > 0


@kernel
def _is_clear(spec: Record, fleet: Record, placed: int) -> bool:
    """Is the newest ship clear of those placed before it?"""
    ship = spec.largest_first[placed]
    length, row, column, vertical = spec.lengths[ship], fleet.row[ship], fleet.column[ship], fleet.vertical[ship]
    clash = False
    for earlier in range(placed):
        clash |= clashes(spec, fleet, spec.largest_first[earlier], length, row, column, vertical)
    return not clash


@kernel
def _touches_border(spec: Record, fleet: Record, ship: int) -> bool:
    row, column = fleet.row[ship], fleet.column[ship]
    bottom, right = last_cell(spec.lengths[ship], row, column, fleet.vertical[ship])
    return row == 0 or column == 0 or bottom == spec.height - 1 or right == spec.width - 1


@kernel
def count_fits(spec: Record, fleet: Record, attempts: int, enough: int) -> int:
    fits = 0
    for _ in range(attempts):
        fits += try_fleet(spec, fleet)
        if fits == enough:
            break
    return fits
