"""Locating a ship from its distances to two points, after R. Palay's course pages."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from battleship_env.coordinates import Point, checked_point


class Triangle(NamedTuple):
    """Two known points and the ship. Heron's formula gives the area, the area the height, and Pythagoras the rest."""

    first: Point
    first_distance: float
    second: Point
    second_distance: float

    @property
    def base(self) -> float:
        return math.dist(self.first, self.second)

    @property
    def half_perimeter(self) -> float:
        return (self.first_distance + self.second_distance + self.base) / 2

    @property
    def area(self) -> float:
        """0 where rounding leaves the sides of a flat triangle just short of meeting."""
        s = self.half_perimeter
        return math.sqrt(max(s * (s - self.first_distance) * (s - self.second_distance) * (s - self.base), 0))

    @property
    def height(self) -> float:
        return 2 * self.area / self.base

    @property
    def along(self) -> float:
        """How far the ship lies along the base from the first point; negative if behind it."""
        behind = self.second_distance**2 > self.first_distance**2 + self.base**2
        return math.sqrt(max(self.first_distance**2 - self.height**2, 0)) * (-1 if behind else 1)

    def apex(self, side: int = 1) -> tuple[float, float]:
        """The ship's place, to the left of the line from first to second, or with `side=-1` to its right."""
        east, north = ((end - start) / self.base for start, end in zip(self.first, self.second, strict=True))
        along, height = self.along, side * self.height
        return self.first[0] + along * east - height * north, self.first[1] + along * north + height * east

    def crossings(self, decimals: int) -> str:
        """Both apexes in words, or the one where they coincide."""
        apexes = dict.fromkeys(f"({x:z.{decimals}f}, {y:z.{decimals}f})" for x, y in map(self.apex, (1, -1)))
        return " and ".join(apexes)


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
