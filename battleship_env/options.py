"""The arguments of `reset`, checked and put in the engine's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from battleship_env.checks import one_of, only_known, whole_number
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.jit import Record
from battleship_env.engine.rng import FIRST_RESERVED_SEED
from battleship_env.engine.state import AGENT, OPPONENT
from battleship_env.fleets import parse_fleet
from battleship_env.ocean import point_cell
from battleship_env.rules import Rules

_FLEETS = {"fleet": OPPONENT, "own_fleet": AGENT}
SIDES = ("agent", "opponent")  # by side


def parse_options(rules: Rules, options: Mapping[str, Any] | None) -> Record:
    setup = make_setup()
    if options is None:
        return setup
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {options!r}")
    only_known("reset option", options, ("ship",) if rules.is_rangefinder else ("fleet", "own_fleet", "first"))
    for name, value in options.items():
        if value is None:
            continue
        if name in ("own_fleet", "first") and not rules.is_duel:
            raise ValueError(f"the reset option {name!r} needs a duel")
        if name == "first":
            setup["first"] = SIDES.index(one_of("first", value, SIDES))
        elif name == "ship":
            setup["given"][OPPONENT] = True
            setup["places"][OPPONENT, 0, :2] = divmod(point_cell(rules, value, "ship"), rules.width)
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
