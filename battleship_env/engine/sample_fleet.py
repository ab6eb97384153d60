"""Drawing a legal fleet from a source, which is an int32 array: its kind, its number of fleets, and then a table.

| Kind | Table |
|---|---|
| UNIFORM, SEQUENTIAL, EDGES | none |
| SHIP_BY_SHIP, COIN_FIRST | none. They are the memory benchmarks' ways |
| WEIGHTED | for each ship, the running total of its places' weights. A fleet is as likely as their product |
| | Any more are factors, by which pairs of ships make a fleet less likely to be kept: see `with_pairs` |
| LISTED | each fleet's places, and then the running total of the fleets' weights |
| IN_ORDER | each fleet's places. The games that are dealt together take them in turn |
"""

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.actions import decode_place, place_number
from battleship_env.arrays import Array
from battleship_env.engine.geometry import clashes, last_cell, starts
from battleship_env.engine.rng import draw_below
from battleship_env.engine.spec import PLACEMENTS
from battleship_env.jit import Record, kernel

UNIFORM, SEQUENTIAL, EDGES, WEIGHTED, LISTED, IN_ORDER, SHIP_BY_SHIP, COIN_FIRST = range(8)
_KIND, _COUNT, _TABLE = range(3)
_TOTAL_WEIGHT, _UNIT_FACTOR = 2**30, 2**20
EDGE_BIAS = 4  # under "edges", how much likelier a place that touches the border is than one that does not
_BLIND_DRAWS = 16  # a sequential ship gets these before its free places are listed
_DRAWS_TO_A_DEAD_END = 256


def placement_source(placement: str) -> Array:
    return make_source(PLACEMENTS.index(placement))


def make_source(kind: int, places: ArrayLike = (), weights: ArrayLike = ()) -> Array:
    """`places` are `(fleets, ships)`. A weight under a billionth of its row's total may count as 0."""
    totals = np.cumsum(np.asarray(weights, np.float64), -1)
    totals = np.rint(totals / totals[..., -1:] * _TOTAL_WEIGHT)
    return np.concatenate([[kind, np.shape(places)[0]], np.ravel(places), totals.ravel()]).astype(np.int32)


def with_pairs(source: Array, factors: Array) -> Array:
    """A WEIGHTED source that keeps a fleet with the chance that is the product of its pairs' factors, or at most 1.

    They are by each ship and each before it, the two ways, and the other's offset down and across.
    """
    table = np.rint(factors.ravel() * _UNIT_FACTOR).clip(max=_TOTAL_WEIGHT)
    # The count says that there are factors. The size cannot, as the other side's source may follow this one.
    return np.concatenate([[WEIGHTED, len(table)], source[_TABLE:], table]).astype(np.int32)


@kernel
def draw_fleet(spec: Record, fleet: Record, source: Array, turn: int) -> None:
    """`turn` counts the games that are dealt together. Crowded fleets have been refused, so this ends soon."""
    if source[_KIND] != LISTED and source[_KIND] != IN_ORDER:
        while not try_fleet(spec, fleet, source):
            pass
        return
    count = source[_COUNT]
    totals = _TABLE + count * spec.ship_count
    chosen = _draw_by_weight(fleet, source[totals : totals + count]) if source[_KIND] == LISTED else turn % count
    for ship in range(spec.ship_count):
        put_ship(spec, fleet, ship, source[_TABLE + chosen * spec.ship_count + ship])


@kernel
def _draw_by_weight(fleet: Record, totals: Array) -> int:
    mark, low, high = draw_below(fleet, _TOTAL_WEIGHT), 0, totals.size - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if totals[middle] <= mark else (low, middle)
    return low


@kernel
def put_ship(spec: Record, fleet: Record, ship: int, place: int) -> None:
    vertical, cell = decode_place(spec, place)
    fleet.row[ship], fleet.column[ship], fleet.vertical[ship] = cell // spec.width, cell % spec.width, vertical


@kernel
def try_fleet(spec: Record, fleet: Record, source: Array) -> bool:
    """One attempt. Dropping the whole fleet at its first clash is what makes every legal fleet equally likely."""
    if source[_KIND] >= SHIP_BY_SHIP:
        return _try_ship_by_ship(spec, fleet, source[_KIND] == COIN_FIRST)
    for placed in range(spec.ship_count):
        if source[_KIND] == SEQUENTIAL:
            if not _draw_free_place(spec, fleet, source, placed):
                return False
        else:
            _draw_place(spec, fleet, source, spec.largest_first[placed])
            if not _is_clear(spec, fleet, placed):
                return False
    first = _TABLE + 2 * spec.cells * spec.ship_count
    return source[_KIND] != WEIGHTED or source[_COUNT] == 0 or _keeps_pairs(spec, fleet, source[first:])


@kernel
def _keeps_pairs(spec: Record, fleet: Record, factors: Array) -> bool:
    chance, pair, height, width = 1.0, 0, 2 * spec.height - 1, 2 * spec.width - 1
    for ship in range(spec.ship_count):
        for other in range(ship):
            ways = (pair * 2 + fleet.vertical[ship]) * 2 + fleet.vertical[other]
            down = spec.height - 1 + fleet.row[other] - fleet.row[ship]
            across = spec.width - 1 + fleet.column[other] - fleet.column[ship]
            chance, pair = chance * factors[(ways * height + down) * width + across] / _UNIT_FACTOR, pair + 1
    return draw_below(fleet, _TOTAL_WEIGHT) < chance * _TOTAL_WEIGHT


@kernel
def _try_ship_by_ship(spec: Record, fleet: Record, coin_first: bool) -> bool:
    """In the order of `ships`, each takes any of its free places, or any of those that lie the way that a coin says."""
    for ship in range(spec.ship_count):
        rows, columns = starts(spec, spec.lengths[ship], 0)
        across, first, count = rows * columns, 0, _all_places(spec, ship)
        if coin_first and 0 < across < count:
            first, count = (across, count - across) if draw_below(fleet, 2) else (0, across)
        for _ in range(_DRAWS_TO_A_DEAD_END):
            _put(spec, fleet, ship, first + draw_below(fleet, count))
            row, column, vertical, clash = fleet.row[ship], fleet.column[ship], fleet.vertical[ship], False
            for earlier in range(ship):
                clash |= clashes(spec, fleet, earlier, spec.lengths[ship], row, column, vertical)
            if not clash:
                break
        else:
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
def _draw_place(spec: Record, fleet: Record, source: Array, ship: int) -> None:
    if source[_KIND] == WEIGHTED:
        first = _TABLE + 2 * spec.cells * ship
        put_ship(spec, fleet, ship, _draw_by_weight(fleet, source[first : first + 2 * spec.cells]))
        return
    while True:
        _put(spec, fleet, ship, draw_below(fleet, _all_places(spec, ship)))
        if source[_KIND] != EDGES or _touches_border(spec, fleet, ship) or draw_below(fleet, EDGE_BIAS) == 0:
            return


@kernel
def _draw_free_place(spec: Record, fleet: Record, source: Array, placed: int) -> bool:
    """Put the next ship on any of its free places with equal chance. False at a dead end."""
    ship = spec.largest_first[placed]
    for _ in range(_BLIND_DRAWS):
        _draw_place(spec, fleet, source, ship)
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
def count_fits(spec: Record, fleet: Record, source: Array, attempts: int, enough: int) -> int:
    fits = 0
    for _ in range(attempts):
        fits += try_fleet(spec, fleet, source)
        if fits == enough:
            break
    return fits


@kernel
def draw_places(boxed_spec: Array, boxed_fleet: Array, source: Array, seeds: Array, places: Array) -> None:
    """Fill `places`, `(seeds, ships)`, with the fleet that each seed draws."""
    spec, fleet = boxed_spec[0], boxed_fleet[0]
    for turn in range(seeds.size):
        fleet.rng = seeds[turn]
        draw_fleet(spec, fleet, source, turn)
        for ship in range(spec.ship_count):
            places[turn, ship] = place_number(
                spec, fleet.vertical[ship], fleet.row[ship] * spec.width + fleet.column[ship]
            )


@kernel
def first_clash(boxed_spec: Array, boxed_fleet: Array, places: Array) -> int:
    """The first of these fleets whose ships overlap, or touch where that is forbidden; or -1."""
    spec, fleet = boxed_spec[0], boxed_fleet[0]
    for number in range(len(places)):
        for placed in range(spec.ship_count):
            ship = spec.largest_first[placed]
            put_ship(spec, fleet, ship, places[number, ship])
            if not _is_clear(spec, fleet, placed):
                return number
    return -1
