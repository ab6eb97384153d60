"""The games of a run that has a wrapper."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from battleship_agents.loading.wrappers import WrappedEnv, Wrapper, WrapperError
from battleship_agents.players.neural.designs import Sizes
from battleship_env import UserError
from battleship_env.arrays import Array
from battleship_train.recipe import MAX_ENVS, Recipe
from battleship_train.training.torch_utils import seed_globals

_FIRST_SEED = 2**48  # above the plain games' series, and below validation's


class WrappedGames:
    """What a wrapper remembers cannot be saved without pickle, so a resumed run plays every step again.

    Attributes:
        sizes: Those of its spaces, if the wrapper changes them.
        history: Every action so far, as bytes.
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
        self.history, self._recipe, self._returns = bytearray(), recipe, np.zeros(recipe.envs)
        self._action_dtype = np.min_scalar_type(env.action_masks().shape[1])

    def begin(self) -> None:
        """Deal the first games, unless that is done. This must follow any imitation, which has the same opponent."""
        if not self.history:
            self._observations, _ = self._env.reset(seed=_FIRST_SEED + self._recipe.seed * MAX_ENVS)

    def observations(self) -> Array:
        return np.array(self._observations)  # a wrapper may write the next ones over them

    def masks(self) -> Array:
        return self._env.action_masks()

    def step(self, actions: Array, finished: list[dict[str, Array]]) -> tuple[Array, Array, dict[int, Array]]:
        """Rewards, which games ended, and by row the last observation of each that was only cut short."""
        self.history += actions.astype(self._action_dtype).tobytes()
        self._observations, rewards, terminated, truncated, info = self._env.step(actions.copy())
        if not np.isfinite(rewards).all():
            raise WrapperError(f"the wrapper {self._env.wrapper.name} gave a reward that is not a finite number")
        self._returns += rewards
        if (ended := np.logical_or(terminated, truncated)).any():
            finished.append({"return": self._returns[ended]})
            self._returns[ended] = 0
        cut_short = {row: info["final_obs"][row] for row in np.flatnonzero(truncated > terminated).tolist()}
        return np.array(rewards, np.float32), ended, cut_short

    def replay(self, history: Array) -> None:
        recipe = self._recipe
        for rollout in history.view(self._action_dtype).reshape(-1, recipe.rollout_steps, recipe.envs):
            seed_globals(recipe, recipe.whole(recipe.imitation_steps) + len(self.history) // rollout.itemsize)
            self.begin()
            for actions in rollout:
                self.step(actions.astype(np.int64), [])
