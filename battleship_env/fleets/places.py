"""Fleets as users write them, a `(row, column, "h" or "v")` for each ship, and as the engine's place numbers."""

import reprlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array, boxed
from battleship_env.checks import UserError, whole_number
from battleship_env.engine.geometry import clashes
from battleship_env.engine.sample_fleet import first_clash
from battleship_env.engine.spec import SPEC
from battleship_env.engine.state import FLEET
from battleship_env.notation.cells import cell_name
from battleship_env.rules import Rules, make_spec

Place: TypeAlias = tuple[int, int, str]
Fleet: TypeAlias = Sequence[Place]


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


def place_covers(rules: Rules, length: int, margin: int = 0) -> Array:
    """`(places, cells)` bools, by place number: its cells, and those within `margin`. An illegal place has none."""
    covers = np.zeros((2 * rules.cells, rules.height, rules.width), np.bool_)
    for place, number in legal_places(rules, length).items():
        (top, left), (bottom, right) = place[:2], ship_cells(length, place)[-1]
        covers[number, max(top - margin, 0) : bottom + margin + 1, max(left - margin, 0) : right + margin + 1] = True
    return covers.reshape(len(covers), -1)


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
    spec, record = np.zeros(1, SPEC)[0], np.zeros(1, FLEET)[0]
    spec["lengths"][0], (record["row"][0], record["column"][0], way) = one
    record["vertical"][0] = WAYS.index(way)
    length, (row, column, way) = other
    for gap, fault in enumerate(["overlap"] if rules.touching else ["overlap", "touch"]):
        spec["gap"] = gap
        if clashes(spec, record, 0, length, row, column, WAYS.index(way)):
            return fault
    return None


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
