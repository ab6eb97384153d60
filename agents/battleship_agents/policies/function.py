"""A plain function as an agent."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from battleship_env.engine.jit import Array


class FunctionAgent:
    """Calls `function(observation, mask)` for one game at a time."""

    def __init__(self, function: Callable[[Array, Array], Any]) -> None:
        self.function = function

    def act(self, observations: Array, masks: Array) -> Array:
        return np.array([self.act_once(*game) for game in zip(observations, masks, strict=True)], np.int64)

    def act_once(self, observation: Array, mask: Array) -> int:
        answer = self.function(observation, mask)
        action = np.asarray(answer)
        if action.shape or action.dtype.kind not in "iu":
            shown = f"{action.dtype} of shape {action.shape}" if action.shape else reprlib.repr(answer)
            raise ValueError(f"an action must be one whole number, not {shown}")
        return int(action.astype(np.int64))
