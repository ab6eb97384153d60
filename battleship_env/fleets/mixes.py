"""Mix files: a weight for each place of each ship, as `battleship hardest` writes them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from battleship_env.arrays import Array
from battleship_env.checks import UserError, number
from battleship_env.files.reading import holds_format, parsing, read_versioned
from battleship_env.geometry import legal_places, ship_text
from battleship_env.rules import Rules

FORMAT, FORMAT_VERSION = "battleship-mix", 1
BOARD = ("height", "width", "ships", "touching")  # the rules that decide which fleets are legal
SHIPPED = Path(__file__).with_name("hardest.json")
_MOST_WEIGHT = 10**9


def is_mix(name: object) -> bool:
    """By content, as a mix and a fleet file may be called anything."""
    return holds_format(name, FORMAT)


def read_mix(path: Path) -> tuple[Rules, dict[int, Array]]:
    """The board that it was made for, and by ship length a weight for each place number."""
    fields = read_versioned(path, FORMAT, "a mix of fleets", FORMAT_VERSION)
    with parsing(path):
        rules = Rules(**{name: fields["rules"][name] for name in BOARD})
        places = _places_by_name(rules)
        if strays := [name for name in fields["weights"] if name not in places]:
            raise UserError(f"{strays[0]!r} is not the place of a ship, from its top-left cell, as in A1-B1")
        weights = {length: np.zeros(2 * rules.cells) for length in rules.ships}
        for name, (length, place) in places.items():
            weights[length][place] = number(f"the weight of {name}", fields["weights"][name], _MOST_WEIGHT)
        for length, row in weights.items():
            if not row.any():
                raise UserError(f"every place of length {length} has the weight 0")
    return rules, weights


def mix_weights(path: Path, rules: Rules) -> Array:
    """As `weighted_hider` takes them. The ships may be in another order than the file's."""
    own, weights = read_mix(path)
    if any(_rule(own, name) != _rule(rules, name) for name in BOARD):
        flags = " ".join(_flag(name, getattr(rules, name)) for name in BOARD)
        make = f"make one with `battleship hardest {flags} --out mix.json`, and give mix.json as the hider"
        if path == SHIPPED:
            raise UserError(f"hardest is shipped for the standard board and ships only: {make}")
        theirs = (f"{name}={getattr(own, name)}" for name in BOARD if _rule(own, name) != _rule(rules, name))
        raise UserError(f"{path} was made for other rules ({', '.join(theirs)}): {make}")
    return np.array([weights[length] for length in rules.ships])


def mix_text(rules: Rules, weights: Array, notes: dict[str, Any]) -> str:
    """A mix file's content. Ships of one length must have the same weights."""
    by_name = {
        name: float(weights[rules.ships.index(length), place])
        for name, (length, place) in _places_by_name(rules).items()
    }
    board = {name: getattr(rules, name) for name in BOARD}
    fields = {"format": FORMAT, "format_version": FORMAT_VERSION, "rules": board, **notes, "weights": by_name}
    return json.dumps(fields, indent=1) + "\n"


def _places_by_name(rules: Rules) -> dict[str, tuple[int, int]]:
    """Each place's length and number."""
    return {
        ship_text(length, place): (length, number)
        for length in rules.ships
        for place, number in legal_places(rules, length).items()
    }


def _rule(rules: Rules, name: str) -> object:
    return sorted(rules.ships) if name == "ships" else getattr(rules, name)


def _flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name}"
    return f"--{name} {','.join(map(str, value)) if isinstance(value, tuple) else value}"
