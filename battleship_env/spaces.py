"""What the single env and the vector env have in common."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from battleship_env.checks import only_known
from battleship_env.rules import RULE_NAMES, Rules


def rules_from_keywords(keywords: dict[str, Any]) -> Rules:
    only_known("option", keywords, (*RULE_NAMES, "opponent", "reward", "render_mode"))
    return Rules(**keywords)


def observation_space(rules: Rules) -> Box:
    return Box(0, 1, rules.observation_shape, np.uint8)


def action_space(rules: Rules) -> Discrete:
    return Discrete(rules.action_count)
