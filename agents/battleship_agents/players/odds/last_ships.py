"""Counting clashes by sums alone, and so the last three ships of a layout without placing them.

On a grid with a point for each cell and for each gap between cells, a ship is a rectangle, one cell larger both
ways where ships may not touch. Give the points alternating signs: what two or more ships share is then a rectangle
whose signs add up to 1, or nothing. So spreading ships over their points and gathering over a place's points
counts each ship that it clashes with once, however they overlap.

Given a place x for one ship, the pairs of places (y, z) left for the other two are

    (y clear of x) × (z clear of x) − (pairs that clash) + (pairs that clash, and of which y or z clashes with x).

Each term is a spread and a gather, so the work grows with the number of places rather than with its cube.
A batch of part-built layouts is finished at once, one in each lane.
"""

import numpy as np

from battleship_agents.players.odds.layout_counts import LAST_SHIPS, MOST_NARROW_CELLS
from battleship_agents.players.odds.places import slots_of
from battleship_env.jit import Array, Record, inlined_kernel, kernel
from battleship_env.jit.simd import Lanes, from_bits, lane_sum, load, store, zeros


@kernel
def lay_grid(spec: Record, counts: Record) -> None:
    width, thickness = 2 * (spec.width + spec.gap) - 1, 2 * spec.gap + 1
    counts.point_count = width * (2 * (spec.height + spec.gap) - 1)
    for ship in range(spec.ship_count):
        reach = 2 * (spec.lengths[ship] + spec.gap) - 1
        counts.outline_size[ship] = thickness * reach
        for point in range(thickness * reach):
            across, along = divmod(point, reach)
            counts.outline[ship, 0, point] = across * width + along
            counts.outline[ship, 1, point] = along * width + across
    for place in range(counts.first_place[spec.ship_count]):
        counts.corner[place] = 2 * (counts.top[place] * width + counts.left[place])


@inlined_kernel
def wipe(counts: Record, grid: Array) -> None:
    for point in range(counts.point_count):
        store(grid, point, zeros(grid.dtype))


@inlined_kernel
def block(counts: Record, grid: Array, place: int, lane: int, change: int) -> None:
    """Put a ship on the grid in one lane, or with a change of -1 take it off."""
    ship, vertical, corner = counts.ship[place], counts.vertical[place], counts.corner[place]
    for point in range(counts.outline_size[ship]):
        offset = counts.outline[ship, vertical, point]
        grid[corner + offset, lane] += change


@inlined_kernel
def spread(counts: Record, place: int, grid: Array, lanes: Lanes) -> None:
    ship, vertical, corner = counts.ship[place], counts.vertical[place], counts.corner[place]
    for point in range(counts.outline_size[ship]):
        offset = counts.outline[ship, vertical, point]
        store(grid, corner + offset, load(grid, corner + offset) + lanes)


@inlined_kernel
def gather(counts: Record, place: int, grid: Array) -> Lanes:
    ship, vertical, corner = counts.ship[place], counts.vertical[place], counts.corner[place]
    total = zeros(grid.dtype)
    for point in range(counts.outline_size[ship]):
        offset = counts.outline[ship, vertical, point]
        total = load(grid, corner + offset) - total
    return total


@kernel
def count_last_ships(spec: Record, counts: Record) -> None:
    """Count the layouts that complete each of the batch into `by_lane`, and add to the last ships' `share`."""
    left = 0
    for ship in range(spec.ship_count):
        if not counts.batch_placed >> ship & 1:
            counts.last_ships[left] = ship
            counts.work_left -= counts.option_count[ship] * counts.outline_size[ship]
            left += 1
    counts.work_left -= counts.point_count
    batch = counts.batch[: counts.batch_size, : spec.ship_count - left]
    if spec.cells <= MOST_NARROW_CELLS:
        _count_batch(counts, counts.narrow, batch, left)
    else:
        _count_batch(counts, counts.wide, batch, left)


@kernel
def _count_batch(counts: Record, sums: Record, batch: Array, left: int) -> None:
    """Add to the `share` of the ships that are left, and leave each lane's layouts in `by_lane`."""
    wipe(counts, sums.blocked)
    for lane in range(len(batch)):
        for place in batch[lane]:
            block(counts, sums.blocked, place, lane, 1)
    for member in range(left):
        _find_clear_places(counts, sums, member, left)
    for member in range(LAST_SHIPS if left == LAST_SHIPS else 0):
        _count_clashes(counts, sums, member)
    for member in range(left):
        _count_completions(counts, sums, member, left)


@kernel
def _find_clear_places(counts: Record, sums: Record, member: int, left: int) -> None:
    """Set `clear`, its spread `cover`, and its sum `sizes`. Nothing is clear in a lane that the batch leaves empty."""
    none, in_use = zeros(sums.clear.dtype), from_bits((1 << counts.batch_size) - 1)
    size = none
    if left > 1:
        wipe(counts, sums.cover[member])
    if left == LAST_SHIPS:
        wipe(counts, sums.add_back[member])
    for slot in slots_of(counts, counts.last_ships[member]):
        place = counts.options[slot]
        clear = none + (in_use & (gather(counts, place, sums.blocked) == 0))
        store(sums.clear, slot, clear)
        if left > 1:
            spread(counts, place, sums.cover[member], clear)
        size = size + clear
    store(sums.sizes, member, size)


@kernel
def _count_clashes(counts: Record, sums: Record, member: int) -> None:
    """Set the first term, `apart`; the second, `clashes`; and part of what the third gathers, `add_back`."""
    second, third = (member + 1) % LAST_SHIPS, (member + 2) % LAST_SHIPS
    seconds, thirds, clashes = load(sums.sizes, second), load(sums.sizes, third), zeros(sums.clear.dtype)
    for slot in slots_of(counts, counts.last_ships[member]):
        place = counts.options[slot]
        clear = load(sums.clear, slot)
        with_second = gather(counts, place, sums.cover[second]) * clear
        with_third = gather(counts, place, sums.cover[third]) * clear
        store(sums.apart, slot, (seconds - with_second) * (thirds - with_third))
        spread(counts, place, sums.add_back[third], with_second)
        spread(counts, place, sums.add_back[second], with_third)
        clashes = clashes + with_second
    store(sums.clashes, third, clashes)


@kernel
def _count_completions(counts: Record, sums: Record, member: int, left: int) -> None:
    add_back, other = sums.add_back[member], (member + 1) % left
    second, third = sums.cover[other], sums.cover[(member + 2) % LAST_SHIPS]
    # Three rectangles that meet in pairs share a point. Such pairs (y, z) were spread twice, once from each side.
    for point in range(counts.point_count if left == LAST_SHIPS else 0):
        store(add_back, point, load(add_back, point) - load(second, point) * load(third, point))
    total = zeros(np.uint32)
    for slot in slots_of(counts, counts.last_ships[member]):
        place, layouts = counts.options[slot], load(sums.clear, slot)
        if left == LAST_SHIPS:
            layouts *= load(sums.apart, slot) - load(sums.clashes, member) + gather(counts, place, add_back)
        elif left == 2:
            layouts *= load(sums.sizes, other) - gather(counts, place, second)
        counts.share[place] += lane_sum(layouts) * counts.batch_orders
        total = total + layouts
    store(counts.by_lane, 0, total)
