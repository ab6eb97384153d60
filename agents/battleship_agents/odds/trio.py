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

from battleship_agents.odds.census import LANE, TRIO
from battleship_agents.odds.places import slots_of
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_env.jit.simd import Lanes, lane_sum, load, store, zeros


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
        store(grid, point, zeros(LANE))


@inlined_kernel
def block(census: Record, place: int, lane: int, change: int) -> None:
    """Put a ship on `blocked` in one lane, or with a change of -1 take it off."""
    ship, vertical, corner = census.ship[place], census.vertical[place], census.corner[place]
    for point in range(census.outline_size[ship]):
        offset = census.outline[ship, vertical, point]
        census.blocked[corner + offset, lane] += change


@inlined_kernel
def spread(census: Record, place: int, grid: Array, lanes: Lanes) -> None:
    ship, vertical, corner = census.ship[place], census.vertical[place], census.corner[place]
    for point in range(census.outline_size[ship]):
        offset = census.outline[ship, vertical, point]
        store(grid, corner + offset, load(grid, corner + offset) + lanes)


@inlined_kernel
def gather(census: Record, place: int, grid: Array) -> Lanes:
    ship, vertical, corner = census.ship[place], census.vertical[place], census.corner[place]
    total = zeros(LANE)
    for point in range(census.outline_size[ship]):
        offset = census.outline[ship, vertical, point]
        total = load(grid, corner + offset) - total
    return total


_NO_SHIP = -1  # stands in where fewer than three are left: it has one place, which clashes with nothing


@kernel
def finish_batch(spec: Record, census: Record) -> None:
    """Add every layout that completes one of the batch to `count` and `share`, and empty the batch."""
    fill(census.trio, _NO_SHIP)
    left = 0
    for ship in range(spec.ship_count):
        if not census.batch_placed >> ship & 1:
            census.trio[left] = ship
            census.work_left -= census.option_count[ship] * census.outline_size[ship]
            left += 1
    census.work_left -= census.point_count
    batch = census.batch[: census.batch_size, : spec.ship_count - left]

    wipe(census, census.blocked)
    for lane in range(len(batch)):
        for place in batch[lane]:
            block(census, place, lane, 1)
    for member in range(TRIO):
        _find_clear_places(census, member)
    for member in range(TRIO):
        _count_clashes(census, member)
    for member in range(left):
        _count_completions(census, member)

    for lane in range(len(batch)):
        census.count += census.by_lane[0, lane]
        for place in batch[lane]:
            census.share[place] += census.by_lane[0, lane]
    census.batch_size = 0


@inlined_kernel
def _slots(census: Record, member: int) -> range:
    ship = census.trio[member]
    return slots_of(census, ship) if ship != _NO_SHIP else range(0)


@kernel
def _find_clear_places(census: Record, member: int) -> None:
    """Set `clear`, its spread `cover`, and its sum `sizes`. Nothing is clear in a lane that the batch leaves empty."""
    fill(census.by_lane[0], 0)
    fill(census.by_lane[0, : census.batch_size], 1)
    in_use = load(census.by_lane, 0)
    size = zeros(LANE) if census.trio[member] != _NO_SHIP else in_use
    wipe(census, census.cover[member])
    wipe(census, census.relief[member])
    for slot in _slots(census, member):
        place = census.options[slot]
        clear = in_use * (gather(census, place, census.blocked) == 0)
        store(census.clear, slot, clear)
        spread(census, place, census.cover[member], clear)
        size = size + clear
    store(census.sizes, member, size)


@kernel
def _count_clashes(census: Record, member: int) -> None:
    """Set the first term, `apart`; the second, `clashes`; and part of what the third gathers, `relief`."""
    second, third = (member + 1) % TRIO, (member + 2) % TRIO
    seconds, thirds, clashes = load(census.sizes, second), load(census.sizes, third), zeros(LANE)
    for slot in _slots(census, member):
        place = census.options[slot]
        clear = load(census.clear, slot)
        with_second = gather(census, place, census.cover[second]) * clear
        with_third = gather(census, place, census.cover[third]) * clear
        store(census.apart, slot, (seconds - with_second) * (thirds - with_third))
        spread(census, place, census.relief[third], with_second)
        spread(census, place, census.relief[second], with_third)
        clashes = clashes + with_second
    store(census.clashes, third, clashes)


@kernel
def _count_completions(census: Record, member: int) -> None:
    """Add to this ship's `share`, and leave each lane's layouts in `by_lane`."""
    relief = census.relief[member]
    second, third = census.cover[(member + 1) % TRIO], census.cover[(member + 2) % TRIO]
    # Three rectangles that meet in pairs share a point. Such pairs (y, z) were spread twice, once from each side.
    for point in range(census.point_count):
        store(relief, point, load(relief, point) - load(second, point) * load(third, point))
    clashes, total = load(census.clashes, member), zeros(LANE)
    for slot in _slots(census, member):
        place = census.options[slot]
        pairs = load(census.apart, slot) - clashes + gather(census, place, relief)
        layouts = pairs * load(census.clear, slot)
        census.share[place] += lane_sum(layouts)
        total = total + layouts
    store(census.by_lane, 0, total)
