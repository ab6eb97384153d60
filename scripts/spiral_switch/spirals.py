"""The spirals that the search chooses from, and their tables."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from battleship_agents.tables import BLANK, FiringPlan, Stage

SIDE = 10
Cell: TypeAlias = tuple[int, int]
_CELLS = [(row, column) for row in range(SIDE) for column in range(SIDE)]
_NORMS = {"diamond": 1, "round": 2, "square": math.inf}
_MIDDLE = (4, 4.5, 5)
# The lengths that are sunk once the smallest ship afloat has this length.
SUNK_BELOW = {3: (2,), 4: (2, 3), 5: (2, 3, 4)}


class Lattice(NamedTuple):
    """Every `spacing`th cell of each row and column, so that no ship of that length can miss it."""

    spacing: int
    slope: int
    offset: int

    def holds(self, cell: Cell) -> bool:
        return (cell[1] + self.slope * cell[0]) % self.spacing == self.offset


class Course(NamedTuple):
    """The way that a spiral winds."""

    shape: str = "round"
    pitch: float = 1  # cells between one lap and the next
    centre: tuple[float, float] = (4.5, 4.5)
    start: int = 0  # quarter turns from above
    clockwise: bool = True
    inward: bool = False

    def reach(self, cell: Cell) -> float:
        """How far out the spiral has wound when it passes the cell."""
        down, across = cell[0] - self.centre[0], cell[1] - self.centre[1]
        radius = float(np.linalg.norm((down, across), _NORMS[self.shape]))
        angle = (math.atan2(across if self.clockwise else -across, -down) / math.tau - self.start / 4) % 1
        laps = math.ceil(round(radius / self.pitch - angle, 9)) + angle
        return round(laps * self.pitch * (-1 if self.inward else 1), 9)


class Opening(NamedTuple):
    """A spiral that no 2-ship can miss, in which the half on `coarse` may run ahead of the half on `fill`."""

    coarse: Lattice
    fill: Lattice
    lead: float = 0  # in cells of radius: 0 is a pure spiral, and SIDE all but ends the coarse lattice first
    course: Course = Course()

    def order(self) -> list[Cell]:
        cells = [cell for cell in _CELLS if self.coarse.holds(cell) or self.fill.holds(cell)]
        return sorted(cells, key=lambda cell: round(self.course.reach(cell) - self.lead * self.coarse.holds(cell), 9))


class Widening(NamedTuple):
    """The spiral for when every ship shorter than `length` is sunk. It skips the cells that no longer ship needs."""

    length: int
    lattice: Lattice | None = None  # None keeps to the cells and the order of the table before
    kept: int = 0  # it begins as the table before does, for this many cells: shots that are likely fired by now
    least: int = 1  # a cell that touches fewer places not yet touched waits for a later pass
    course: Course = Course()

    def order(self, before: list[Cell]) -> list[Cell]:
        cells = sorted(filter(self.lattice.holds, _CELLS), key=self.course.reach) if self.lattice else before
        order = before[: self.kept]
        untouched = [place for place in _places(self.length) if place.isdisjoint(order)]
        for least in range(self.least, 0, -1):
            for cell in cells:
                if sum(cell in place for place in untouched) >= least:
                    order.append(cell)
                    untouched = [place for place in untouched if cell not in place]
        return order


class Design(NamedTuple):
    opening: Opening
    widenings: tuple[Widening, ...] = ()

    def then(self, widening: Widening) -> "Design":
        return Design(self.opening, (*self.widenings, widening))

    def plan(self) -> FiringPlan:
        order = self.opening.order()
        plan = [Stage(_numbered(order))]
        for widening in self.widenings:
            order = widening.order(order)
            plan.append(Stage(_numbered(order), SUNK_BELOW[widening.length]))
        return plan


def openings(spacing: int) -> list[Opening]:
    """Two lattices 4 apart make one colour of the checkerboard. Two that are 3 apart make two thirds of the board."""
    return [Opening(coarse, coarse._replace(offset=(coarse.offset + 2) % spacing)) for coarse in lattices(spacing)]


def lattices(spacing: int) -> list[Lattice]:
    slopes = [slope for slope in range(1, spacing) if math.gcd(slope, spacing) == 1]
    return [Lattice(spacing, slope, offset) for slope in slopes for offset in range(spacing)]


def shapes(course: Course) -> list[Course]:
    return [course._replace(shape=shape, pitch=pitch) for shape in _NORMS for pitch in (1, 2)]


def bearings(course: Course) -> list[Course]:
    """The same shape about each central point, from each side and either way round."""
    ways = itertools.product(itertools.product(_MIDDLE, _MIDDLE), range(4), (True, False))
    return [course._replace(centre=centre, start=start, clockwise=clockwise) for centre, start, clockwise in ways]


def _places(length: int) -> Iterator[frozenset[Cell]]:
    for line, first in itertools.product(range(SIDE), range(SIDE - length + 1)):
        yield frozenset((line, first + step) for step in range(length))
        yield frozenset((first + step, line) for step in range(length))


def _numbered(order: Iterable[Cell]) -> np.ndarray:
    table = np.full((SIDE, SIDE), BLANK)
    for number, cell in enumerate(order, 1):
        table[cell] = number
    return table
