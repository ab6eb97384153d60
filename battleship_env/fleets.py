"""Fleets as users write them: a `(row, column, "h" or "v")` for each ship."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from battleship_env.cells import cell_name
from battleship_env.checks import whole_number
from battleship_env.engine.geometry import clashes, last_cell
from battleship_env.engine.jit import Array, Record
from battleship_env.engine.spec import make_spec
from battleship_env.engine.state import FLEET
from battleship_env.rules import Rules

Place: TypeAlias = tuple[int, int, str]
_WAYS = ("h", "v")


def describe_fleet(rules: Rules, fleet: Record) -> list[Place]:
    ships = range(len(rules.ships))
    return [(int(fleet["row"][ship]), int(fleet["column"][ship]), _WAYS[fleet["vertical"][ship]]) for ship in ships]


def parse_fleet(rules: Rules, name: str, fleet: object) -> Array:
    """A legal fleet as `(ships, 3)` numbers: row, column, vertical."""
    count = len(rules.ships)
    if not _is_list(fleet, count):
        raise ValueError(f'{name} must list one (row, column, "h" or "v") for each of the {count} ships, not {fleet!r}')
    assert isinstance(fleet, Sequence)
    places = np.array(
        [_parse_place(rules, f"{name}: ship {ship}", rules.ships[ship], fleet[ship]) for ship in range(count)]
    )

    record = np.zeros(1, FLEET)[0]
    record["row"][:count], record["column"][:count], record["vertical"][:count] = places.T
    spec = make_spec(rules)
    for gap in range(spec["gap"] + 1):
        spec["gap"] = gap
        for first, second in combinations(range(count), 2):
            if clashes(spec, record, first, rules.ships[second], *places[second]):
                fault = "touch, which these rules forbid" if gap else "overlap"
                where = " and ".join(f"ship {ship} (from {cell_name(*places[ship, :2])})" for ship in (first, second))
                raise ValueError(f"{name}: {where} {fault}")
    return places


def _is_list(value: object, length: int) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str) and len(value) == length


def _parse_place(rules: Rules, ship: str, length: int, place: Sequence[object]) -> tuple[int, int, int]:
    if not _is_list(place, 3):
        raise ValueError(f'{ship} must be (row, column, "h" or "v"), not {place!r}')
    row = whole_number(f"{ship}'s row", place[0], 0, rules.height - 1)
    column = whole_number(f"{ship}'s column", place[1], 0, rules.width - 1)
    if place[2] not in _WAYS:
        raise ValueError(f'{ship} must lie "h" or "v", not {place[2]!r}')
    vertical = int(place[2] == "v" and length > 1)
    bottom, right = last_cell(length, row, column, vertical)
    if bottom >= rules.height or right >= rules.width:
        raise ValueError(f"{ship}, of length {length}, runs off the board from {cell_name(row, column)}")
    return row, column, vertical
