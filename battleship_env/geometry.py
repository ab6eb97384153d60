"""Where ships can lie: places, the cells that they cover, the board's symmetries, and every fleet of a small board.

Users write a place as `(row, column, "h" or "v")`, from the ship's top-left cell. Arrays hold its place number, which
is that cell's number, plus the number of cells if the ship lies down the board. Many fleets are `(fleets, ships)`.
"""

import reprlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array, boxed
from battleship_env.checks import UserError, whole_number
from battleship_env.engine.sample_fleet import first_clash
from battleship_env.engine.state import FLEET
from battleship_env.notation.cells import cell_name
from battleship_env.rules import Rules, make_spec

Place: TypeAlias = tuple[int, int, str]
Fleet: TypeAlias = Sequence[Place]

_MOST_PAIRS = 2 * 10**7  # of a partial fleet and a place, in listing every fleet


class Geometry:
    """Tables by ship and place number, for many fleets at once. `geometry_of` shares them, so never write to one."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self._ships = rules, np.arange(len(rules.ships))
        vertical, top, left = np.unravel_index(np.arange(2 * rules.cells), (2, rules.height, rules.width))
        reach = np.array(rules.ships)[:, None] - 1
        self._vertical = vertical == 1
        self._rows, self._columns = (top, top + reach * vertical), (left, left + reach * (1 - vertical))
        fits = (self._rows[1] < rules.height) & (self._columns[1] < rules.width)
        self.on_board: Array = fits & ((reach > 0) | ~self._vertical)
        """`(ships, places)` bools: where each ship could lie on an empty board. A ship of length 1 only lies across."""

    @cached_property
    def cells(self) -> list[Array]:
        """For each ship, `(places, length)`: the cells of each place, or zeros if it is off the board."""
        first = self._rows[0] * self.rules.width + self._columns[0]
        stride = np.where(self._vertical, self.rules.width, 1)
        return [
            ((first + stride * np.arange(length)[:, None]) * on_board).T
            for length, on_board in zip(self.rules.ships, self.on_board, strict=True)
        ]

    @cached_property
    def covers(self) -> Array:
        """`(ships, places, cells)` bools. A place that is off the board covers nothing."""
        return self._within(0)

    @cached_property
    def blocks(self) -> Array:
        """As `covers`, for the cells that no other ship may then take."""
        return self.covers if self.rules.touching else self._within(1)

    @cached_property
    def side_and_end_gaps(self) -> Array:
        """`(2, ships, places)`: the cells between a place and the nearest border beside it, and beyond its ends."""
        down = np.minimum(self._rows[0], self.rules.height - 1 - self._rows[1])
        across = np.minimum(self._columns[0], self.rules.width - 1 - self._columns[1])
        gaps = np.where(self._vertical, [across, down], [down, across])
        return np.where(np.array(self.rules.ships)[:, None] == 1, np.sort(gaps, 0), gaps)

    @cached_property
    def border_gaps(self) -> Array:
        """`(ships, places)`: the cells between a place and the nearest border, or -1 if it is off the board."""
        return np.where(self.on_board, self.side_and_end_gaps.min(0), -1)

    def covered(self, fleets: Array) -> Array:
        """`(fleets, cells)` bools."""
        return np.asarray(self.covers[self._ships, fleets].any(1))

    def free_places(self, fleets: Array, ship: int) -> Array:
        """`(fleets, places)` bools: where this ship could lie, given the others. Later ships may be left out."""
        others = np.flatnonzero(self._ships[: fleets.shape[1]] != ship)
        blocked = np.asarray(self.blocks[others, fleets[:, others]].any(1))
        return self.on_board[ship] & ~blocked[:, self.cells[ship].T].any(1)

    def every_fleet(self, most: float = np.inf) -> Array | None:
        """Every legal fleet, in order. None if there are more than `most`, or too many to list."""
        fleets, most_partial = np.zeros((1, 0), np.int32), _MOST_PAIRS // self.on_board.shape[1]
        for ship in self._ships.tolist():
            rows, places = np.nonzero(self.free_places(fleets, ship))
            if len(rows) > (most if ship == self._ships[-1] else most_partial):
                return None
            fleets = np.column_stack([fleets[rows], places.astype(np.int32)])
        return fleets

    def _within(self, margin: int) -> Array:
        positions = np.divmod(np.arange(self.rules.cells), self.rules.width)
        near = self.on_board[..., None]
        for position, (first, last) in zip(positions, (self._rows, self._columns), strict=True):
            near = near & (first[..., None] - margin <= position) & (position <= last[..., None] + margin)
        return near


@lru_cache(maxsize=8)
def geometry_of(rules: Rules) -> Geometry:
    return Geometry(rules)


def symmetries(rules: Rules) -> Array:
    """`(symmetries, cells)`: the turns and flips, each as the cells in a new order. The first changes nothing."""
    cells = np.arange(rules.cells).reshape(rules.height, rules.width)
    grids = [cells, cells.T] if rules.height == rules.width else [cells]
    return np.array([grid[::down, ::across].ravel() for grid in grids for down in (1, -1) for across in (1, -1)])


def describe_fleets(rules: Rules, places: Array) -> list[list[Place]]:
    """From place numbers, `(fleets, ships)`."""
    every = list(_numbers(rules))
    return [[every[place] for place in fleet] for fleet in places.tolist()]


def fleet_places(rules: Rules, fleets: Iterable[Any], name: Callable[[int], str]) -> Array:
    """Legal fleets as place numbers, `(fleets, ships)`. An error starts with the `name` of the fleet's index."""
    fleets, places = list(fleets), []
    by_ship = [legal_places(rules, length) for length in rules.ships]
    for index, fleet in enumerate(fleets):
        try:  # quickly, for the usual forms. Only a sequence has a slice, and a set would put the ships in any order
            places.append([legal[tuple(place)] for legal, place in zip(by_ship, fleet[:], strict=True)])
        except (KeyError, TypeError, ValueError):
            places.append([_numbers(rules)[place] for place in _checked_fleet(rules, name(index), fleet)])
    numbers = np.array(places, np.int32).reshape(-1, len(rules.ships))
    if (index := first_clash(boxed(make_spec(rules)), np.zeros(1, FLEET), numbers)) >= 0:
        (fleet,) = describe_fleets(rules, numbers[[index]])
        for pair in combinations(range(len(fleet)), 2):
            if fault := clash(rules, *((rules.ships[ship], fleet[ship]) for ship in pair)):
                where = " and ".join(f"ship {ship} ({ship_text(rules.ships[ship], fleet[ship])})" for ship in pair)
                raise UserError(f"{name(index)}: {where} {fault}{', which these rules forbid' * (fault == 'touch')}")
    return numbers


@lru_cache(maxsize=256)
def legal_places(rules: Rules, length: int) -> dict[Place, int]:
    """Every place that a ship of this length could take on an empty board, and its number."""
    ways = WAYS if length > 1 else "h"
    return {place: n for place, n in _numbers(rules).items() if place[2] in ways and not runs_off(rules, length, place)}


def ship_cells(length: int, place: Place) -> list[tuple[int, int]]:
    row, column, way = place
    return [(row + step, column) if way == "v" else (row, column + step) for step in range(length)]


def ship_text(length: int, place: Place) -> str:
    """By its end cells, such as `A1-E1`."""
    cells = ship_cells(length, place)
    return "-".join(dict.fromkeys((cell_name(*cells[0]), cell_name(*cells[-1]))))


@lru_cache(maxsize=16)
def _numbers(rules: Rules) -> dict[Place, int]:
    """In order of number."""
    return {
        (*divmod(cell, rules.width), way): rules.actions.place(cell, way) for way in WAYS for cell in range(rules.cells)
    }


def _checked_fleet(rules: Rules, name: str, fleet: Any) -> list[Place]:
    count = len(rules.ships)
    if not _is_list(fleet, count):
        raise UserError(
            f'{name} must list one (row, column, "h" or "v") for each of the {count} ships, not {reprlib.repr(fleet)}'
        )
    return [_parse_place(rules, f"{name}: ship {ship}", rules.ships[ship], fleet[ship]) for ship in range(count)]


def clash(rules: Rules, one: tuple[int, Place], other: tuple[int, Place]) -> str | None:
    """Why two ships, each `(length, place)`, cannot lie so: "overlap" or "touch". None if they can."""
    distance = np.abs(np.array(ship_cells(*one))[:, None] - ship_cells(*other)).max(2).min()
    return "overlap" if distance == 0 else "touch" if distance == 1 and not rules.touching else None


def runs_off(rules: Rules, length: int, place: Place) -> bool:
    bottom, right = ship_cells(length, place)[-1]
    return bottom >= rules.height or right >= rules.width


def _is_list(value: object, length: int) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str) and len(value) == length


def _parse_place(rules: Rules, ship: str, length: int, place: Sequence[object]) -> Place:
    if not _is_list(place, 3):
        raise UserError(f'{ship} must be (row, column, "h" or "v"), not {place!r}')
    row = whole_number(f"{ship}'s row", place[0], 0, rules.height - 1)
    column = whole_number(f"{ship}'s column", place[1], 0, rules.width - 1)
    if not isinstance(place[2], str) or place[2] not in WAYS:
        raise UserError(f'{ship} must lie "h" or "v", not {place[2]!r}')
    way = str(place[2]) if length > 1 else "h"
    if runs_off(rules, length, (row, column, way)):
        raise UserError(f"{ship}, of length {length}, runs off the board from {cell_name(row, column)}")
    return row, column, way
