"""Fleets and seeds as users give them to `reset`, checked and put in the engine's terms."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array, Record
from battleship_env.checks import UserError, one_of, only_known, whole_number
from battleship_env.coordinates import cell_name
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.geometry import clashes, last_cell
from battleship_env.engine.rng import FIRST_RESERVED_SEED
from battleship_env.engine.spec import SPEC
from battleship_env.engine.state import AGENT, FLEET, OPPONENT, SIDES
from battleship_env.rules import Rules

Place: TypeAlias = tuple[int, int, str]


def describe_fleet(rules: Rules, fleet: Record) -> list[Place]:
    ships = range(len(rules.ships))
    return [(int(fleet["row"][ship]), int(fleet["column"][ship]), WAYS[fleet["vertical"][ship]]) for ship in ships]


def parse_fleet(rules: Rules, name: str, fleet: object) -> Array:
    """A legal fleet as `(ships, 3)` numbers: row, column, vertical."""
    count = len(rules.ships)
    if not _is_list(fleet, count):
        raise UserError(f'{name} must list one (row, column, "h" or "v") for each of the {count} ships, not {fleet!r}')
    assert isinstance(fleet, Sequence)
    places = [_parse_place(rules, f"{name}: ship {ship}", rules.ships[ship], fleet[ship]) for ship in range(count)]
    for pair in combinations(range(count), 2):
        if fault := clash(rules, *((rules.ships[ship], places[ship]) for ship in pair)):
            where = " and ".join(f"ship {ship} (from {cell_name(*places[ship][:2])})" for ship in pair)
            raise UserError(f"{name}: {where} {fault}{', which these rules forbid' * (fault == 'touch')}")
    return np.array([(row, column, WAYS.index(way)) for row, column, way in places])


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
    bottom, right = last_cell(length, place[0], place[1], WAYS.index(place[2]))
    return bottom >= rules.height or right >= rules.width


def _is_list(value: object, length: int) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str) and len(value) == length


def _parse_place(rules: Rules, ship: str, length: int, place: Sequence[object]) -> Place:
    if not _is_list(place, 3):
        raise UserError(f'{ship} must be (row, column, "h" or "v"), not {place!r}')
    row = whole_number(f"{ship}'s row", place[0], 0, rules.height - 1)
    column = whole_number(f"{ship}'s column", place[1], 0, rules.width - 1)
    if place[2] not in WAYS:
        raise UserError(f'{ship} must lie "h" or "v", not {place[2]!r}')
    way = str(place[2]) if length > 1 else "h"
    if runs_off(rules, length, (row, column, way)):
        raise UserError(f"{ship}, of length {length}, runs off the board from {cell_name(row, column)}")
    return row, column, way


_FLEETS = {"fleet": OPPONENT, "own_fleet": AGENT}


def parse_options(rules: Rules, options: Mapping[str, Any] | None) -> Record:
    setup = make_setup()
    if options is None:
        return setup
    if not isinstance(options, Mapping):
        raise UserError(f"options must be a dict, not {options!r}")
    only_known("reset option", options, ("ship",) if rules.is_rangefinder else ("fleet", "own_fleet", "first"))
    for name, value in options.items():
        if value is None:
            continue
        if name not in rules.traits.start:
            raise UserError(f"the reset option {name!r} needs a duel")
        if name == "first":
            setup["first"] = SIDES.index(one_of("first", value, SIDES))
        elif name == "ship":
            setup["given"][OPPONENT] = True
            setup["places"][OPPONENT, 0, :2] = divmod(rules.ocean.cell(value, "ship"), rules.width)
        else:
            setup["given"][_FLEETS[name]] = True
            setup["places"][_FLEETS[name], : len(rules.ships)] = parse_fleet(rules, name, value)
    return setup


def parse_seed(seed: object) -> int:
    """The engine's 64-bit seed for any seed that Gymnasium takes."""
    number = whole_number("seed", seed, 0)
    if number < 2**64:
        return number
    return int(np.random.SeedSequence(number).generate_state(1, np.uint64)[0]) % FIRST_RESERVED_SEED


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for an env that was given none, outside the range kept for evaluation."""
    return int(rng.integers(FIRST_RESERVED_SEED))
