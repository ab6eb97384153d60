"""The integer points that two rounded distances leave."""

import math
from collections.abc import Iterator

from battleship_agents.rangefinder.triangle import Triangle
from battleship_env.ocean import Point, checked_point

MAX_DISTANCE = 100_000


def locate(
    first: Point, first_distance: float, second: Point, second_distance: float, decimals: int = 4
) -> list[Point]:
    """Every integer point at these distances, as rounded to `decimals`, on either side of the line between the two.

    Raises `ValueError`, saying why, if there is none.
    """
    triangle = Triangle(
        checked_point("a corner", first), first_distance, checked_point("a corner", second), second_distance
    )
    if triangle.first == triangle.second:
        raise ValueError(f"the two corners must differ, and both are {triangle.first}")
    for distance in (first_distance, second_distance):
        if not 0 <= distance <= MAX_DISTANCE:
            raise ValueError(f"a distance must be from 0 to {MAX_DISTANCE:,}, not {distance:g}")
    slack = 0.5 * 10**-decimals + 1e-9
    points = {
        point
        for point in _near_circle(triangle.first, first_distance, slack)
        if abs(math.dist(point, triangle.second) - second_distance) <= slack
    }
    if not points:
        raise ValueError(f"these distances fit no integer point: {_why_none(triangle, slack)}")
    return sorted(points)


def _near_circle(centre: Point, radius: float, slack: float) -> Iterator[Point]:
    inner, outer = max(radius - slack, 0), radius + slack
    for dx in range(-int(outer), int(outer) + 1):
        for dy in range(math.ceil(math.sqrt(max(inner**2 - dx**2, 0))), int(math.sqrt(outer**2 - dx**2)) + 1):
            yield centre[0] + dx, centre[1] + dy
            yield centre[0] + dx, centre[1] - dy


def _why_none(triangle: Triangle, slack: float) -> str:
    distances = triangle.first_distance, triangle.second_distance
    if sum(distances) + 2 * slack < triangle.base:
        return f"the circles do not meet, as the corners are {triangle.base:g} apart"
    if max(distances) - min(distances) - 2 * slack > triangle.base:
        return f"one circle lies inside the other, as the corners are only {triangle.base:g} apart"
    return f"the circles meet at {triangle.crossings(4)}"
