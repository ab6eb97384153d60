"""What the envs have in common."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space

from battleship_env.checks import only_known
from battleship_env.ocean import distances
from battleship_env.rules import RULE_NAMES, Rules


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
