"""The games of a run that has a wrapper."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from battleship_agents.loading.wrappers import WrappedEnv, Wrapper, WrapperError
from battleship_agents.players.neural.designs import Sizes
from battleship_env import UserError
from battleship_env.arrays import Array
from battleship_train.recipe import Recipe

_SEEDS = 2**48, 2**60  # above the plain games' series, and below validation's
_LEAST_STEPS = 512  # between deals


class WrappedGames:
    """What a wrapper remembers cannot be saved without pickle, so a resumed run rebuilds it by playing the games again.

    To keep that short, all the games are dealt anew now and then, between two rollouts.
    """

    def __init__(self, recipe: Recipe, wrapper: Wrapper, **options: Any) -> None:
        self._env = env = WrappedEnv(wrapper, recipe.rules, recipe.envs, reward=recipe.reward, **options)
        self.sizes: Sizes | None = None
        if changed := env.changed_spaces:
            seen, actions = env.single_observation_space, env.single_action_space
            if recipe.shape.is_ours:
                raise UserError(f"{changed.refusal(f'the network {recipe.design}')}: give a design of your own")
            is_plain = not (recipe.sample or recipe.imitation_steps or recipe.rules.traits.places)
            if not (is_plain and isinstance(seen, Box) and isinstance(actions, Discrete) and not actions.start):
                raise UserError(
                    f"the wrapper {wrapper.name} {changed.change}, so train needs a Box and a Discrete space, and a "
                    "run that neither samples, imitates nor places ships: for anything else, use make_sb3_env"
                )
            self.sizes = seen.shape, int(actions.n)
        self._steps_between_deals = max(_LEAST_STEPS, 2 * recipe.rules.turn_limit)
        self._seed, self._actions = 0, list[Array]()

    def deal_if_due(self) -> None:
        if not 0 < len(self._actions) < self._steps_between_deals:
            self._deal(int(torch.randint(*_SEEDS, ())))

    def observations(self) -> Array:
        return np.array(self._observations)  # a wrapper may write the next ones over them

    def masks(self) -> Array:
        return self._env.action_masks()

    def step(self, actions: Array, finished: list[dict[str, Array]]) -> tuple[Array, Array, dict[int, Array]]:
        """Rewards, which games ended, and by row the last observation of each that was only cut short."""
        self._actions.append(actions.astype(np.int32))
        self._observations, rewards, terminated, truncated, info = self._env.step(actions.copy())
        if not np.isfinite(rewards).all():
            raise WrapperError(f"the wrapper {self._env.wrapper.name} gave a reward that is not a finite number")
        self._returns += rewards
        if (ended := np.logical_or(terminated, truncated)).any():
            finished.append({"return": self._returns[ended]})
            self._returns[ended] = 0
        cut_short = {row: info["final_obs"][row] for row in np.flatnonzero(truncated > terminated).tolist()}
        return np.array(rewards, np.float32), ended, cut_short

    def arrays(self) -> dict[str, Array]:
        played = np.array(self._actions, np.int32).reshape(-1, self._env.num_envs)
        return {"wrapped/seed": np.array([self._seed]), "wrapped/actions": played}

    def restore(self, seed: Array, played: Array) -> None:
        self._deal(seed.item())
        for actions in played:
            self.step(actions.astype(np.int64), [])

    def _deal(self, seed: int) -> None:
        self._seed, self._actions, self._returns = seed, [], np.zeros(self._env.num_envs)
        self._observations, _ = self._env.reset(seed=seed)
