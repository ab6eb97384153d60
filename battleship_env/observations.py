"""From the engine's views to the observations that agents get."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space

from battleship_env.arrays import Array
from battleship_env.checks import only_known
from battleship_env.coordinates import distances
from battleship_env.engine.state import AGENT, OPPONENT, Games
from battleship_env.rules import RULE_NAMES, Rules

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


class ObservationView:
    """The agent's side of the first game, for an env that copies it at every step."""

    def __init__(self, rules: Rules, games: Games) -> None:
        self._rules, self._games = rules, games
        self.view = games.views[0, AGENT].reshape(rules.observation_shape)
        self.mask = games.masks[0, AGENT]
        self.int8_mask = self.mask.view(np.int8)

    def __reduce__(self) -> tuple[type["ObservationView"], tuple[Rules, Games]]:
        """A copy of a view would no longer follow the game."""
        return ObservationView, (self._rules, self._games)


def rules_from_keywords(keywords: dict[str, Any], *other_options: str) -> Rules:
    only_known("option", keywords, (*RULE_NAMES, "opponent", "reward", "render_mode", *other_options))
    return Rules(**keywords)


def observation_space(rules: Rules) -> Box:
    if not rules.is_rangefinder:
        return Box(0, 1, rules.observation_shape, np.uint8)
    high = np.ones(rules.observation_shape, np.float32)
    high[rules.planes.index("distance")] = distances(rules)[0, 0, -1, -1]
    return Box(np.zeros_like(high), high)


def action_space(rules: Rules) -> Discrete:
    return Discrete(rules.action_count)


def with_mask(observations: Space, action_count: int) -> Dict:
    return Dict({"observation": observations, "action_mask": Box(0, 1, (action_count,), np.int8)})
