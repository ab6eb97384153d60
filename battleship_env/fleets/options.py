"""What a deal is told: the seed and the options of `reset`, checked and put in the engine's terms."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from battleship_env.arrays import Array
from battleship_env.checks import UserError, one_of, only_known, whole_number
from battleship_env.engine.rng import FIRST_RESERVED_SEED
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, SIDES
from battleship_env.fleets.hiders import Hider, in_order, make_hider
from battleship_env.geometry import fleet_places
from battleship_env.rules import Rules

FLEET_OPTIONS = {"fleet": OPPONENT, "own_fleet": AGENT}
HIDER_ARGUMENTS = {f"{name}s": side for name, side in FLEET_OPTIONS.items()}


class Setup(NamedTuple):
    """What is fixed in a deal, rather than drawn from its seed."""

    first: int = NOBODY
    sources: Mapping[int, Array] = {}  # by the side whose fleet it is


def parse_options(rules: Rules, options: Mapping[str, Any] | None) -> Setup:
    if not isinstance(options := {} if options is None else options, Mapping):
        raise UserError(f"options must be a dict, not {options!r}")
    only_known("reset option", options, ("ship",) if "ship" in rules.traits.start else (*FLEET_OPTIONS, "first"))
    first, sources = NOBODY, {}
    for name, value in options.items():
        if value is None:
            continue
        if name not in rules.traits.start:
            raise UserError(f"the reset option {name!r} needs a duel" + " or Hunt" * (name == "fleet"))
        if name == "first":
            first = SIDES.index(one_of("first", value, SIDES))
        elif name == "ship":
            sources[OPPONENT] = in_order([[rules.ocean.cell(value, "ship")]])
        else:
            sources[FLEET_OPTIONS[name]] = in_order(fleet_places(rules, [value], name.format))
    return Setup(first, sources)


def hiders_by_side(
    rules: Rules, fleets: Any, own_fleets: Any, make: Callable[[Any, Rules], Hider] = make_hider
) -> dict[int, Hider]:
    """From the arguments of those names."""
    given = {name: hider for name, hider in zip(FLEET_OPTIONS, (fleets, own_fleets), strict=True) if hider is not None}
    for name in given:
        require_fleet(rules, name)
    return {FLEET_OPTIONS[name]: make(hider, rules) for name, hider in given.items()}


def require_fleet(rules: Rules, option: str) -> None:
    if option not in rules.traits.start:
        whose = (
            "a fleet that the agent fires at" if FLEET_OPTIONS[option] == OPPONENT else "the agent's fleet in a duel"
        )
        raise UserError(f"{option}s hides {whose}, and {rules.game.title()} has none")


def parse_seed(seed: object) -> int:
    """The engine's 64-bit seed for any seed that Gymnasium takes."""
    number = whole_number("seed", seed, 0)
    if number < 2**64:
        return number
    return int(np.random.SeedSequence(number).generate_state(1, np.uint64)[0]) % FIRST_RESERVED_SEED


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for an env that was given none, outside the range kept for evaluation."""
    return int(rng.integers(FIRST_RESERVED_SEED))


def one_way(seeds: Array, purpose: str = "") -> Array:
    """New seeds below 2**62. The engine's own mixing can be run backwards to the game's seed, and a hash cannot."""
    prefix = purpose.encode()
    digests = (hashlib.sha256(prefix + seed.to_bytes(8)).digest()[:8] for seed in seeds.tolist())
    return np.frombuffer(b"".join(digests), "<u8") >> np.uint64(2)


def hider_seeds(side: int, series_seeds: Array, games_dealt: Array | int = 0) -> Array:
    """What a user's hider is given for these games."""
    return one_way(one_way(series_seeds) + np.asarray(games_dealt, np.uint64), f"fleet {side}")
