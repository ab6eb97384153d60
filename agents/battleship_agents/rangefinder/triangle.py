"""Locating a ship from its distances to two points, after R. Palay's course pages."""

import math
from typing import NamedTuple

from battleship_env.ocean import Point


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
