"""Rangefinder by geometry: locating a ship from two distances, after R. Palay's course pages, and two agents."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from battleship_env import Rules, UserError
from battleship_env.agent import OCEAN_RULES, built_in, checked_batch
from battleship_env.arrays import Array
from battleship_env.checks import whole_number
from battleship_env.notation.cells import Point, checked_point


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
    """Every integer point at these distances, on either side of the line between the two.

    Args:
        first: A point `(x, y)` that was guessed.
        first_distance: The ship's distance from it.
        second: Another point.
        second_distance: The ship's distance from that.
        decimals: The places to which the distances were rounded.

    Raises:
        ValueError: If no point fits. It says why.
    """
    triangle = Triangle(
        checked_point("a corner", first), first_distance, checked_point("a corner", second), second_distance
    )
    if triangle.first == triangle.second:
        raise UserError(f"the two corners must differ, and both are {triangle.first}")
    for distance in (first_distance, second_distance):
        if not 0 <= distance <= MAX_DISTANCE:
            raise UserError(f"a distance must be from 0 to {MAX_DISTANCE:,}, not {distance:g}")
    slack = 0.5 * 10 ** -whole_number("decimals", decimals, 0) + 1e-9
    points = {
        point
        for point in _near_circle(triangle.first, first_distance, slack)
        if abs(math.dist(point, triangle.second) - second_distance) <= slack
    }
    if not points:
        raise UserError(f"these distances fit no integer point: {_why_none(triangle, slack)}")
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


class _RangefinderAgent(ABC):
    understands = OCEAN_RULES

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules = rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        observations, masks = checked_batch(self.rules, observations, masks)
        readings = observations[:, self.rules.planes.index("distance")]
        return np.array([self._guess(*row) for row in zip(readings, masks, strict=True)], np.int64)

    @abstractmethod
    def _guess(self, readings: Array, mask: Array) -> int: ...


@built_in
class HeronAgent(_RangefinderAgent):
    """Guesses the two lower corners, then the allowed point nearest to where their distances put the ship."""

    def _guess(self, readings: Array, mask: Array) -> int:
        width = self.rules.width
        for corner in (0, width - 1):
            if not readings[0, corner] and mask[corner]:
                return corner
        if readings[0, 0] and readings[0, -1]:
            x, y = Triangle((0, 0), float(readings[0, 0]), (width - 1, 0), float(readings[0, -1])).apex()
            rows, columns = np.indices(readings.shape)
            error = np.hypot(columns - x, rows - y)
        else:  # a narrower mask has kept it from a corner, so it makes do with the readings that it has
            error = np.zeros(readings.shape)
            for row, column in np.argwhere(readings):
                error += abs(self.rules.ocean.distances[row, column] - readings[row, column])
        return int(np.where(mask, error.ravel(), np.inf).argmin())


_CHUNK = 1 << 20  # distances sorted at a time, which bounds memory on large oceans


@built_in
class LatticeAgent(_RangefinderAgent):
    """Guesses the point whose answer could take the most values, a hit counting double.

    That minimises the guesses still to come if each group of points with one answer takes at most two more,
    which holds on both standard oceans, so there it is optimal.
    """

    def _guess(self, readings: Array, mask: Array) -> int:
        fits = np.ones(readings.shape, np.bool_)
        for row, column in np.argwhere(readings):
            fits &= self.rules.ocean.distances[row, column].astype(np.float32) == readings[row, column]
        return _best_guess(self.rules, fits.tobytes(), mask.tobytes())


@lru_cache(maxsize=1024)
def _best_guess(rules: Rules, fitting: bytes, mask: bytes) -> int:
    fits, allowed = np.frombuffer(fitting, np.bool_), np.flatnonzero(np.frombuffer(mask, np.bool_))
    rows, columns = np.divmod(np.flatnonzero(fits), rules.width)
    worth = []
    for guesses in np.array_split(allowed, 1 + len(allowed) * len(rows) // _CHUNK):
        guess_rows, guess_columns = np.divmod(guesses[:, None], rules.width)
        answers = np.sort(rules.ocean.distances[guess_rows, guess_columns, rows, columns], axis=1)
        worth.append((np.diff(answers, axis=1) != 0).sum(1) + fits[guesses])
    return int(allowed[np.concatenate(worth).argmax()])
