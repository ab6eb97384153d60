"""What it costs to play through a wrapper, as training does, beside the same wrapper-less or hand-made vector env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from rich.console import RenderableType

from battleship_agents.loading.wrappers import WrappedEnv, load_wrapper
from battleship_env import ENV_IDS
from benchmarks.racing.ours import draw_from_masks
from benchmarks.racing.sections import rates_and_ratios
from benchmarks.racing.turns import Burst, Workload, in_turns

_HUNT, _MODE = ENV_IDS["hunt"], AutoresetMode.SAME_STEP


class Cheaper(gym.RewardWrapper):
    def reward(self, reward: Any) -> Any:
        return reward / 2


class CheaperVector(VectorWrapper):
    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return observations, rewards / 2, terminated, truncated, info


ENVS = {
    "Native, 1,024 boards": lambda: gym.make_vec(_HUNT, 1024, autoreset_mode=_MODE),
    "Vector wrapper": lambda: WrappedEnv(load_wrapper(CheaperVector), _HUNT, 1024),
    "SyncVectorEnv, 64 boards": lambda: SyncVectorEnv([lambda: Cheaper(gym.make(_HUNT))] * 64, autoreset_mode=_MODE),
    "Single-env wrapper": lambda: WrappedEnv(load_wrapper(Cheaper), _HUNT, 64),
}


def wrapping(rounds: int = 20, seconds: float = 0.15) -> list[RenderableType]:
    native, vector, by_hand, single = ENVS
    workloads = {name: Workload("wrapping.random_play", (name,)) for name in ENVS}
    return rates_and_ratios(in_turns(workloads, rounds, seconds), [(vector, native), (single, by_hand)])


def random_play(name: str) -> Burst:
    envs = ENVS[name]()
    bits, actions, (_, info) = np.zeros(1, np.uint64), np.zeros(envs.num_envs, np.int64), envs.reset(seed=0)

    def burst() -> int:
        """A hundred steps, which is about one game on each board."""
        nonlocal info
        for _ in range(100):
            draw_from_masks.unchecked(info["action_mask"], bits, actions)
            info = envs.step(actions)[4]
        return 100 * int(envs.num_envs)

    return burst
