"""Hunting: how the places left for the ships not yet found spread over the board."""

import numpy as np

from battleship_env.engine.bitplanes import marked, overlap
from battleship_env.engine.spec import ABSENT, MAX_SIDE
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_env.jit.simd import LANES, Lanes, lane_sum, lesser, load, store, where, zeros
from battleship_env.salvo_ai.scratch import CERTAIN, HARD

# Most games end in a hunt for the smallest ship, so hard counts each cell of extra length against a ship by this.
LENGTH_DISCOUNT = 0.7
# The chance that a ship that moved sought out water already read as empty, rather than any water.
HIDES_IN_READ_WATER = 0.4


@kernel
def measure_room(spec: Record, scratch: Record) -> None:
    """From `water`, set the `places` of each ship afloat, and each cell's room in the four directions.

    Room is the cells of water in a row from a cell on, counted only as far as the longest ship needs.
    """
    longest = 0
    for ship in range(spec.ship_count):
        longest = max(longest, spec.lengths[ship] * scratch.afloat[ship])
    for first in range(0, spec.cells, LANES):
        left = right = above = below = load(scratch.water, first)
        open_left = open_right = open_above = open_below = left  # is it water all the way so far?
        for offset in range(1, longest):
            open_left &= load(scratch.water, first - offset)
            open_right &= load(scratch.water, first + offset)
            open_above &= load(scratch.water, first - offset * spec.width)
            open_below &= load(scratch.water, first + offset * spec.width)
            left, right, above, below = left + open_left, right + open_right, above + open_above, below + open_below
        columns = load(spec.column_of, first)
        store(scratch.left, first, lesser(left, columns + 1))
        store(scratch.right, first, lesser(right + columns, spec.width) - columns)
        store(scratch.above, first, above)
        store(scratch.below, first, below)
    for ship in range(spec.ship_count):
        if scratch.afloat[ship]:
            length, places = spec.lengths[ship], zeros(np.uint8)
            for first in range(0, spec.cells, LANES):
                places = places + (load(scratch.right, first) >= length) + (load(scratch.below, first) >= length)
            scratch.places[length] = lane_sum(places)


@kernel
def clear_counts(spec: Record, scratch: Record) -> None:
    fill(scratch.cover[: spec.cells], 0)
    fill(scratch.reach[: spec.cells], 0)


@kernel
def add_places(spec: Record, scratch: Record, weights: tuple[float, float], for_pings: bool) -> None:
    """Add each measured place to `cover`, and for pings to `reach`. An unfound ship spreads `weights` over its own."""
    smallest, each_place = smallest_afloat(spec, scratch), 0
    for rank in range(spec.ship_count):
        ship = spec.largest_first[rank]
        length = spec.lengths[ship]
        if scratch.afloat[ship] and scratch.places[length]:
            one, other = weights[0] * scratch.unfound[ship], weights[1] * scratch.unfound[ship]
            for _ in range((length - smallest) * (scratch.level == HARD)):
                one, other = one * LENGTH_DISCOUNT, other * LENGTH_DISCOUNT
            each_place += int(CERTAIN * one / scratch.places[length]) + int(CERTAIN * other / scratch.places[length])
        last_of_its_length = rank + 1 == spec.ship_count or spec.lengths[spec.largest_first[rank + 1]] != length
        if each_place and last_of_its_length:
            _add_cover(spec, scratch, length, each_place)
            if for_pings:
                _add_reach(spec, scratch, each_place)
            each_place = 0


@kernel
def _add_cover(spec: Record, scratch: Record, length: int, each_place: int) -> None:
    """Also counts, line by line, the places that touch a cell or one of the two beside it, for `_add_reach`."""
    for first in range(0, spec.cells, LANES):
        across = _places_over(load(scratch.left, first), load(scratch.right, first), length)
        down = _places_over(load(scratch.above, first), load(scratch.below, first), length)
        store(scratch.cover, first, load(scratch.cover, first) + _times(across + down, each_place))

        has_left, has_right = _have_neighbours(spec, first)
        across += has_left & (load(scratch.left, first - 1) >= length)
        across += has_right & (load(scratch.right, first + 1) >= length)
        down += load(scratch.above, first - spec.width) >= length
        down += load(scratch.below, first + spec.width) >= length
        store(scratch.touch_across, first, across)
        store(scratch.touch_down, first, down)


@inlined_kernel
def _times(places: Lanes, each_place: int) -> Lanes:
    return (zeros(np.uint32) + places) * each_place


@inlined_kernel
def _places_over(behind: Lanes, ahead: Lanes, length: int) -> Lanes:
    """How many places along one line cover a cell that has this much room each way, itself included."""
    room = lesser(behind, length) + lesser(ahead, length)
    return room - lesser(room, length)


@kernel
def _add_reach(spec: Record, scratch: Record, each_place: int) -> None:
    """A block is three lines across, and three down."""
    for first in range(0, spec.cells, LANES):
        places = three_down(spec, scratch.touch_across, first) + three_across(spec, scratch.touch_down, first)
        store(scratch.reach, first, load(scratch.reach, first) + _times(places, each_place))


@inlined_kernel
def three_across(spec: Record, board: Array, first: int) -> Lanes:
    """The sum of each cell and those to its left and right."""
    has_left, has_right = _have_neighbours(spec, first)
    return load(board, first) + where(has_left, load(board, first - 1), 0) + where(has_right, load(board, first + 1), 0)


@inlined_kernel
def three_down(spec: Record, board: Array, first: int) -> Lanes:
    return load(board, first) + load(board, first - spec.width) + load(board, first + spec.width)


@inlined_kernel
def _have_neighbours(spec: Record, first: int) -> tuple[Lanes, Lanes]:
    columns = load(spec.column_of, first)
    return columns > 0, columns < spec.width - 1


@kernel
def smallest_afloat(spec: Record, scratch: Record) -> int:
    smallest = MAX_SIDE
    for ship in range(spec.ship_count):
        if scratch.afloat[ship]:
            smallest = min(smallest, spec.lengths[ship])
    return smallest


@kernel
def measure_free_water(spec: Record, scratch: Record, view: Array, read_empty: int) -> None:
    """All of it with ABSENT; with 1 or 0, only what was or was not read as empty before the enemy moved.

    Places under a shot already picked are left out, which spreads a volley: that shot will find such a ship.
    """
    for first in range(0, spec.cells, LANES):
        water = load(scratch.free, first)
        if spec.pending != ABSENT:
            water = where(marked(view[spec.pending], first), 0, water)
        if read_empty != ABSENT:
            water = where(marked(view[spec.stale_empty], first), water * read_empty, water * (1 - read_empty))
        store(scratch.water, first, water)
    measure_room(spec, scratch)


@kernel
def count_places(spec: Record, scratch: Record, view: Array, doubting: bool, for_pings: bool) -> None:
    """After `measure_free_water`. With `doubting`, only the ship that moved may lie in water once read as empty."""
    clear_counts(spec, scratch)
    moved = scratch.moved_chance
    anywhere, stayed = (moved * (1 - HIDES_IN_READ_WATER), 1.0 - moved) if doubting else (0.0, 1.0)
    if not (doubting and overlap(view[spec.stale_empty], scratch.water)):  # then one count serves both
        add_places(spec, scratch, (anywhere, stayed), for_pings)
        return
    add_places(spec, scratch, (anywhere, 0.0), for_pings)
    for read_empty in range(2):
        weight = moved * HIDES_IN_READ_WATER if read_empty else stayed
        if weight:
            measure_free_water(spec, scratch, view, read_empty)
            add_places(spec, scratch, (weight, 0.0), for_pings)
