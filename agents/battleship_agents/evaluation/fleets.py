"""The fleets that a hider gives an evaluation, under a name that tells them from any others."""

import hashlib
import re
from dataclasses import dataclass, field, replace

import numpy as np

from battleship_agents.evaluation.timeout import GivenUpError, MoveTimer
from battleship_agents.loading.hiders import AnyHider, asking, listed_by, typed_name
from battleship_agents.parallel.isolation import IsolatedAgent
from battleship_agents.parallel.randomness import seeded
from battleship_env import Hider, Rules, UserError
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import HIDERS, ask_hider, hider_name, in_order, source_of
from battleship_env.fleets.options import hider_seeds

_ASKED_AT_ONCE = 500
_DIGEST = re.compile(r" \([0-9a-f]{8}\)$")


@dataclass(frozen=True, eq=False)
class Fleets:
    """Where one side's fleets come from. A result that was read from an export has only the name.

    The name is what `--fleets` takes. A list or an object has no such name, so its own ends with a digest of its
    fleets, and no command can mistake it for another hider. A file or code may be rewritten, so it has a `digest`.
    """

    name: str
    source: Array | None = field(default=None, repr=False)  # for the engine to draw from
    listed: Array | None = field(default=None, repr=False)  # or else by game, round and round
    first: int = field(default=0, repr=False)  # the game that the list starts with
    digest: str = ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fleets) and (self.digest or self.name) == (other.digest or other.name)

    def __hash__(self) -> int:
        return hash(self.digest or self.name)

    @classmethod
    def of(cls, given: AnyHider, hider: Hider, side: int, rules: Rules, seeds: range, limit: float | None) -> "Fleets":
        """A user's hider is asked now, so that a bad fleet is refused before any game and no worker needs its code."""
        name, listed = typed_name(given, rules), listed_by(hider)
        source = source_of(hider) if listed is None else None
        if listed is None and source is None:
            listed = _asked(name or hider_name(hider), hider, side, rules, seeds, limit)
        digest = hashlib.sha256(np.ascontiguousarray(source if listed is None else listed).tobytes()).hexdigest()
        if name is not None:
            return cls(name, source, listed, digest="" if name in HIDERS else digest[:16])
        name = hider_name(hider)
        return cls(name if _DIGEST.search(name) else f"{name} ({digest[:8]})", source, listed)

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


def _asked(name: str, hider: Hider, side: int, rules: Rules, game_seeds: range, limit: float | None) -> Array:
    """A hider in a process of its own is seeded and timed there."""
    fleets, timer = [], MoveTimer(None if isinstance(hider, IsolatedAgent) else limit)

    def ask() -> None:
        for first in range(0, len(game_seeds), _ASKED_AT_ONCE):
            seeds = hider_seeds(side, np.array(game_seeds[first : first + _ASKED_AT_ONCE], np.uint64))
            with hider.seeded(int(seeds[0])) if isinstance(hider, IsolatedAgent) else seeded((), int(seeds[0])):
                timer.start(side, seeds)
                fleets.append(ask_hider(hider, rules, seeds))
                timer.stop()

    with asking(name):
        try:
            timer.supervise(ask)
        except GivenUpError as late:
            raise late.error from None
    return np.concatenate(fleets)
