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

from battleship_agents.players.odds.census import MOST_NARROW_CELLS, TRIO
from battleship_agents.players.odds.places import slots_of
from battleship_env.jit import Array, Record, inlined_kernel, kernel
from battleship_env.jit.simd import Lanes, from_bits, lane_sum, load, store, zeros


@kernel
def lay_grid(spec: Record, census: Record) -> None:
    width, thickness = 2 * (spec.width + spec.gap) - 1, 2 * spec.gap + 1
    census.point_count = width * (2 * (spec.height + spec.gap) - 1)
    for ship in range(spec.ship_count):
        reach = 2 * (spec.lengths[ship] + spec.gap) - 1
        census.outline_size[ship] = thickness * reach
        for point in range(thickness * reach):
            across, along = divmod(point, reach)
            census.outline[ship, 0, point] = across * width + along
            census.outline[ship, 1, point] = along * width + across
    for place in range(census.first_place[spec.ship_count]):
        census.corner[place] = 2 * (census.top[place] * width + census.left[place])


@inlined_kernel
def wipe(census: Record, grid: Array) -> None:
    for point in range(census.point_count):
        store(grid, point, zeros(grid.dtype))


@inlined_kernel
def block(census: Record, grid: Array, place: int, lane: int, change: int) -> None:
    """Put a ship on the grid in one lane, or with a change of -1 take it off."""
    ship, vertical, corner = census.ship[place], census.vertical[place], census.corner[place]
    for point in range(census.outline_size[ship]):
        offset = census.outline[ship, vertical, point]
        grid[corner + offset, lane] += change


@inlined_kernel
def spread(census: Record, place: int, grid: Array, lanes: Lanes) -> None:
    ship, vertical, corner = census.ship[place], census.vertical[place], census.corner[place]
    for point in range(census.outline_size[ship]):
        offset = census.outline[ship, vertical, point]
        store(grid, corner + offset, load(grid, corner + offset) + lanes)


@inlined_kernel
def gather(census: Record, place: int, grid: Array) -> Lanes:
    ship, vertical, corner = census.ship[place], census.vertical[place], census.corner[place]
    total = zeros(grid.dtype)
    for point in range(census.outline_size[ship]):
        offset = census.outline[ship, vertical, point]
        total = load(grid, corner + offset) - total
    return total


@kernel
def finish_batch(spec: Record, census: Record) -> None:
    """Add every layout that completes one of the batch to `count` and `share`, and empty the batch."""
    left = 0
    for ship in range(spec.ship_count):
        if not census.batch_placed >> ship & 1:
            census.trio[left] = ship
            census.work_left -= census.option_count[ship] * census.outline_size[ship]
            left += 1
    census.work_left -= census.point_count
    batch = census.batch[: census.batch_size, : spec.ship_count - left]
    if spec.cells <= MOST_NARROW_CELLS:
        _count_batch(census, census.narrow, batch, left)
    else:
        _count_batch(census, census.wide, batch, left)
    for lane in range(len(batch)):
        census.count += census.by_lane[0, lane]
        for place in batch[lane]:
            census.share[place] += census.by_lane[0, lane]
    census.batch_size = 0


@kernel
def _count_batch(census: Record, sums: Record, batch: Array, left: int) -> None:
    """Add to the `share` of the ships that are left, and leave each lane's layouts in `by_lane`."""
    wipe(census, sums.blocked)
    for lane in range(len(batch)):
        for place in batch[lane]:
            block(census, sums.blocked, place, lane, 1)
    for member in range(left):
        _find_clear_places(census, sums, member, left)
    for member in range(TRIO if left == TRIO else 0):
        _count_clashes(census, sums, member)
    for member in range(left):
        _count_completions(census, sums, member, left)


@kernel
def _find_clear_places(census: Record, sums: Record, member: int, left: int) -> None:
    """Set `clear`, its spread `cover`, and its sum `sizes`. Nothing is clear in a lane that the batch leaves empty."""
    none, in_use = zeros(sums.clear.dtype), from_bits((1 << census.batch_size) - 1)
    size = none
    if left > 1:
        wipe(census, sums.cover[member])
    if left == TRIO:
        wipe(census, sums.relief[member])
    for slot in slots_of(census, census.trio[member]):
        place = census.options[slot]
        clear = none + (in_use & (gather(census, place, sums.blocked) == 0))
        store(sums.clear, slot, clear)
        if left > 1:
            spread(census, place, sums.cover[member], clear)
        size = size + clear
    store(sums.sizes, member, size)


@kernel
def _count_clashes(census: Record, sums: Record, member: int) -> None:
    """Set the first term, `apart`; the second, `clashes`; and part of what the third gathers, `relief`."""
    second, third = (member + 1) % TRIO, (member + 2) % TRIO
    seconds, thirds, clashes = load(sums.sizes, second), load(sums.sizes, third), zeros(sums.clear.dtype)
    for slot in slots_of(census, census.trio[member]):
        place = census.options[slot]
        clear = load(sums.clear, slot)
        with_second = gather(census, place, sums.cover[second]) * clear
        with_third = gather(census, place, sums.cover[third]) * clear
        store(sums.apart, slot, (seconds - with_second) * (thirds - with_third))
        spread(census, place, sums.relief[third], with_second)
        spread(census, place, sums.relief[second], with_third)
        clashes = clashes + with_second
    store(sums.clashes, third, clashes)


@kernel
def _count_completions(census: Record, sums: Record, member: int, left: int) -> None:
    relief, other = sums.relief[member], (member + 1) % left
    second, third = sums.cover[other], sums.cover[(member + 2) % TRIO]
    # Three rectangles that meet in pairs share a point. Such pairs (y, z) were spread twice, once from each side.
    for point in range(census.point_count if left == TRIO else 0):
        store(relief, point, load(relief, point) - load(second, point) * load(third, point))
    total = zeros(np.uint32)
    for slot in slots_of(census, census.trio[member]):
        place, layouts = census.options[slot], load(sums.clear, slot)
        if left == TRIO:
            layouts *= load(sums.apart, slot) - load(sums.clashes, member) + gather(census, place, relief)
        elif left == 2:
            layouts *= load(sums.sizes, other) - gather(census, place, second)
        census.share[place] += lane_sum(layouts)
        total = total + layouts
    store(census.by_lane, 0, total)
