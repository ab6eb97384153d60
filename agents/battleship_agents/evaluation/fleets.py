"""The fleets that a hider gives an evaluation, under a name that tells them from any others."""

import hashlib
import re
from dataclasses import dataclass, field, replace

import numpy as np

from battleship_agents.loading.hiders import AnyHider, asking, typed_name
from battleship_agents.parallel.randomness import seeded
from battleship_env import Hider, Rules, UserError
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import FleetList, ask_hider, hider_name, in_order, source_of
from battleship_env.fleets.options import hider_seeds

_ASKED_AT_ONCE = 10_000
_DIGEST = re.compile(r" \([0-9a-f]{8}\)$")


@dataclass(frozen=True)
class Fleets:
    """Where one side's fleets come from. A result that was read from an export has only the name.

    The name is what `--fleets` takes. A list or an object has no such name, so its own ends with a digest of its
    fleets: two of one name are then not paired, and no command can mistake it for another hider.
    """

    name: str
    source: Array | None = field(default=None, compare=False, repr=False)  # for the engine to draw from
    listed: Array | None = field(default=None, compare=False, repr=False)  # or else by game, round and round
    first: int = field(default=0, compare=False, repr=False)  # the game that the list starts with

    @classmethod
    def of(cls, given: AnyHider, hider: Hider, side: int, rules: Rules, game_seeds: range) -> "Fleets":
        """A user's hider is asked now, so that a bad fleet is refused before any game and no worker needs its code."""
        name, listed = typed_name(given, rules), fleets_in_order(hider)
        source = source_of(hider) if listed is None else None
        if listed is None and source is None:
            listed = _asked(name or hider_name(hider), hider, side, rules, game_seeds)
        if name is None:
            name, content = hider_name(hider), np.ascontiguousarray(source if listed is None else listed).tobytes()
            name += "" if _DIGEST.search(name) else f" ({hashlib.sha256(content).hexdigest()[:8]})"
        return cls(name, source, listed)

    @property
    def can_be_typed(self) -> bool:
        return not _DIGEST.search(self.name)

    def places(self, games: Array) -> Array:
        if self.listed is None:
            raise UserError(f"these results name the hider {self.name}, but do not hold its fleets")
        return self.listed[(games - self.first) % len(self.listed)]

    def source_for(self, games: Array) -> Array:
        return in_order(self.places(games)) if self.source is None else self.source

    def only(self, games: Array) -> "Fleets":
        return self if self.listed is None else replace(self, listed=self.places(games), first=int(games[0]))


def _asked(name: str, hider: Hider, side: int, rules: Rules, game_seeds: range) -> Array:
    fleets = []
    for first in range(0, len(game_seeds), _ASKED_AT_ONCE):
        seeds = hider_seeds(side, np.array(game_seeds[first : first + _ASKED_AT_ONCE], np.uint64))
        with asking(name), seeded((), int(seeds[0])):
            fleets.append(ask_hider(hider, rules, seeds))
    return np.concatenate(fleets)


def fleets_in_order(hider: Hider) -> Array | None:
    """The fleets of a plain list or file, which an evaluation plays one after another."""
    return hider.listed if type(hider) is FleetList and hider.weights is None else None
