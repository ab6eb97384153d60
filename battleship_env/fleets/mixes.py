"""Mixes of fleets, and their files, as `battleship hardest` writes them."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from battleship_env.arrays import Array
from battleship_env.checks import UserError, number
from battleship_env.engine.sample_fleet import WEIGHTED, make_source, with_pairs
from battleship_env.files.reading import holds_format, parsing, read_versioned
from battleship_env.files.writing import write_new
from battleship_env.fleets.model import fleet_model
from battleship_env.geometry import describe_fleets, fleet_places, geometry_of, legal_places, ship_text
from battleship_env.rules import Rules

FORMAT, FORMAT_VERSION = "battleship-mix", 2
BOARD = ("height", "width", "ships", "touching")  # the rules that decide which fleets are legal
SHIPPED = Path(__file__).with_name("hardest.json")
_MOST_WEIGHT, _MOST_FACTOR = 10**9, 10**4


class Mix(NamedTuple):
    """A legal fleet is as likely as the product of its ships' `weights`, times its `pairs`' up to a `ceiling`."""

    rules: Rules
    weights: Array  # (ships, places)
    pairs: Mapping[str, float] = {}  # factors, by their names in the `FleetModel`
    ceiling: float = 1.0  # on their geometric mean. The engine can then draw by `weights`, and keep some
    seeker: Mapping[str, float] = {}  # the factors of the robust seeker, if one was made with the mix
    reply_fleets: Sequence[Sequence[int]] = ()  # if it is how a policy hides: the fleets that cost that policy most

    def source(self) -> Array:
        """As the engine draws from it."""
        source = make_source(WEIGHTED, weights=self.weights * geometry_of(self.rules).on_board)
        if not self.pairs:
            return source
        factors = (model := fleet_model(self.rules)).pair_factors(model.logs(self.pairs))
        return with_pairs(source, factors / self.ceiling)


def is_mix(name: object) -> bool:
    """By content, as a mix and a fleet file may be called anything."""
    return holds_format(name, FORMAT)


def read_mix(path: Path, rules: Rules | None = None) -> Mix:
    """For the board that it was made for, or for these rules, in which its ships may be in another order."""
    fields = read_versioned(path, FORMAT, "a mix of fleets", FORMAT_VERSION)
    with parsing(path):
        own = Rules(**{name: fields["rules"][name] for name in BOARD})
        places, weights = _places_by_name(own), {length: np.zeros(2 * own.cells) for length in own.ships}
        if strays := [name for name in fields["weights"] if name not in places]:
            raise UserError(f"{strays[0]!r} is not the place of a ship, from its top-left cell, as in A1-B1")
        for name, (length, place) in places.items():
            weights[length][place] = number(f"the weight of {name}", fields["weights"][name], _MOST_WEIGHT)
        for length, row in weights.items():
            if not row.any():
                raise UserError(f"every place of length {length} has the weight 0")
        pairs, seeker = _factors(fields.get("pairs", {})), _factors(fields.get("seeker", {}))
        if (pairs or seeker) and (unknown := {*pairs, *seeker} - {*fleet_model(own).names}):
            raise UserError(f"{min(unknown)!r} names nothing on this board")
        ceiling = _factors({"ceiling": fields.get("ceiling", 1)})["ceiling"]
    if rules is not None:
        _require_board(path, own, rules)
    rules = rules or own
    with parsing(path):
        fleets = fleet_places(rules, fields.get("reply_fleets", ()), "reply fleet {}".format).tolist()
    return Mix(rules, np.array([weights[length] for length in rules.ships]), pairs, ceiling, seeker, fleets)


def _factors(by_name: dict[str, Any]) -> dict[str, float]:
    return {name: max(number(name, value, _MOST_FACTOR), 1 / _MOST_FACTOR) for name, value in by_name.items()}


def _require_board(path: Path, own: Rules, rules: Rules) -> None:
    if any(_rule(own, name) != _rule(rules, name) for name in BOARD):
        flags = " ".join(_flag(name, getattr(rules, name)) for name in BOARD)
        make = f"make one with `battleship hardest {flags} --out mix.json`, and give mix.json as the hider"
        if path == SHIPPED:
            raise UserError(f"hardest is shipped for the standard board and ships only: {make}")
        theirs = (f"{name}={getattr(own, name)}" for name in BOARD if _rule(own, name) != _rule(rules, name))
        raise UserError(f"{path} was made for other rules ({', '.join(theirs)}): {make}")


def write_mix(path: str | os.PathLike[str], mix: Mix, notes: dict[str, Any]) -> Path:
    """To a new file. Ships of one length must have the same weights."""
    rules = mix.rules
    weights = {
        name: float(mix.weights[rules.ships.index(length), place])
        for name, (length, place) in _places_by_name(rules).items()
    }
    board = {name: getattr(rules, name) for name in BOARD}
    fields = {"format": FORMAT, "format_version": FORMAT_VERSION, "rules": board, **notes, "weights": weights}
    fields["reply_fleets"] = describe_fleets(rules, np.array(mix.reply_fleets))
    text = json.dumps(fields | {name: each for name, each in mix._asdict().items() if name not in fields}, indent=1)
    return write_new(Path(path).expanduser(), lambda draft: draft.write_bytes(f"{text}\n".encode()))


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
