"""The mask inside the observation."""

from typing import Any, SupportsFloat

import gymnasium as gym

from battleship_env import spaces
from battleship_env.engine.jit import Array


class MaskedDict(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations become `{"observation": ..., "action_mask": int8 mask}`, as RLlib and Tianshou users expect."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise ValueError(f"MaskedDict needs a Discrete action space, not {env.action_space}")
        self.observation_space = spaces.with_mask(env.observation_space, int(env.action_space.n))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return _with_mask(observation, info), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return _with_mask(observation, info), reward, terminated, truncated, info


def _with_mask(observation: Any, info: dict[str, Any]) -> dict[str, Array]:
    return {"observation": observation, "action_mask": info["action_mask"].copy()}
