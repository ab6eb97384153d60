"""Counting the ships that a place would clash with, by sums alone.

On a grid with a point for each cell and for each gap between cells, a ship is a rectangle, one cell larger both
ways where ships may not touch. Give the points alternating signs: what two or more ships share is then a rectangle
whose signs add up to 1, or nothing. So spreading ships over their points and gathering over a place's points
counts each ship that it clashes with once, however they overlap.
"""

from battleship_agents.odds.census import LANE
from battleship_env.arrays import Array, Record
from battleship_env.jit import inlined_kernel, kernel
from battleship_env.jit.simd import Lanes, load, store, zeros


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
