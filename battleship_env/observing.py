"""From the engine's views to the observations that agents get."""

import numpy as np

from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, OPPONENT, Games
from battleship_env.ocean import distances
from battleship_env.rules import Rules

_EVERY_ROW = slice(None)


def observe(rules: Rules, games: Games, side: int, rows: Array | slice = _EVERY_ROW) -> Array:
    """A fresh `(rows, planes, height, width)` array."""
    views = games.views[rows, side]
    fresh = views.astype(rules.observation_dtype, copy=isinstance(rows, slice))  # an array of rows has copied already
    observations = fresh.reshape(len(views), *rules.observation_shape)
    if rules.is_rangefinder:
        miss, _, distance = observations.swapaxes(0, 1)
        fleets = games.fleets[rows, OPPONENT]
        distance[...] = miss * distances(rules)[fleets["row"][:, 0], fleets["column"][:, 0]]
    return observations


def distances_told(rules: Rules, games: Games, guesses: Array) -> Array:
    """The distance from each game's guess to its ship."""
    fleets = games.fleets[:, OPPONENT]
    return distances(rules)[(fleets["row"][:, 0], fleets["column"][:, 0], *np.divmod(guesses, rules.width))]


class Porthole:
    """The agent's side of the first game, for an env that copies it at every step."""

    def __init__(self, rules: Rules, games: Games) -> None:
        self._rules, self._games = rules, games
        self.view = games.views[0, AGENT].reshape(rules.observation_shape)
        self.mask = games.masks[0, AGENT]
        self.int8_mask = self.mask.view(np.int8)

    def __reduce__(self) -> tuple[type["Porthole"], tuple[Rules, Games]]:
        """A copy of a view would no longer follow the game."""
        return Porthole, (self._rules, self._games)
