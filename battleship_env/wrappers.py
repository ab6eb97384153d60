"""Wrappers for the single env."""

import os
from itertools import accumulate
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.env import observation_space, with_mask
from battleship_env.moves import answer_to
from battleship_env.rules import Rules

__all__ = ["LastResult", "MaskedDict", "RecordGames"]


class LastResult(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Shows only the last action and its answer, as one flat float32 vector that is all zeros after `reset`.

    The masks are unchanged, and they do remember where the agent has fired.

    Args:
        env: A single Battleship env, with no other observation wrapper on it yet.

    Attributes:
        fields: The slice of the vector that each part takes, by name.
    """

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self.rules: Rules = env.get_wrapper_attr("rules")
        if env.observation_space != observation_space(self.rules):
            raise UserError("LastResult reads the env's own planes: apply it before other observation wrappers")
        sizes = {name: size for name, size in _field_sizes(self.rules).items() if size}
        stops = list(accumulate(sizes.values()))
        self.fields = {name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)}
        high = np.ones(stops[-1], np.float32)
        if "distance" in self.fields:
            high[self.fields["distance"]] = self.rules.ocean.distances[0, 0, -1, -1]
        self.observation_space = Box(np.zeros_like(high), high)
        self._size = stops[-1]
        self._planes = np.zeros(self.rules.observation_shape, self.rules.observation_dtype)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        self._planes, info = self.env.reset(seed=seed, options=options)
        return np.zeros(self._size, np.float32), info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        planes, reward, terminated, truncated, info = self.env.step(action)
        observation = self.encode(int(action), info["illegal"], self._planes, planes)
        self._planes = planes
        return observation, reward, terminated, truncated, info

    def encode(self, action: int, illegal: bool, before: Array, after: Array) -> Array:
        """The vector for an action, from the env's planes before it and at the player's next move."""
        rules, answer = self.rules, answer_to(self.rules, action, illegal, before, after)
        observation = np.zeros(self._size, np.float32)
        parts = {name: observation[where] for name, where in self.fields.items()}
        parts["action"][action] = 1
        parts["illegal"][0], parts["miss"][0], parts["hit"][0] = illegal, bool(answer.misses), bool(answer.hits)
        for ship in answer.sunk:
            parts["sunk"][ship] = 1
            if "wreck" in parts:
                parts["wreck"] += after[rules.planes.index(f"sunk_{ship}")].ravel()
        if answer.contacts:
            parts["contacts"][:] = np.isin(rules.grid.block(rules.action_parts(action).cell), answer.contacts)
        if "volley_hits" in parts:
            parts["volley_hits"][answer.hits] = 1
        if "enemy_moved" in parts:
            plane = rules.planes.index("enemy_moved")
            parts["enemy_moved"][0] = after[plane, 0, 0] > before[plane, 0, 0]
        if "distance" in parts:
            parts["distance"][0] = answer.distance
        return observation


def _field_sizes(rules: Rules) -> dict[str, int]:
    return {
        "action": rules.action_count,
        "illegal": 1,
        "miss": 1,
        "hit": 1,
        "sunk": len(rules.ships) * (rules.reveal != "nothing"),
        "wreck": rules.cells * (rules.reveal == "cells"),
        "contacts": 9 * rules.sonar,
        "volley_hits": rules.cells * rules.has_volleys,
        "enemy_moved": int(rules.reposition),
        "distance": int("distance" in rules.planes),
    }


class MaskedDict(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations become `{"observation": ..., "action_mask": int8 mask}`, as RLlib and Tianshou users expect."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise UserError(f"MaskedDict needs a Discrete action space, not {env.action_space}")
        self.observation_space = with_mask(env.observation_space, int(env.action_space.n))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return _with_mask(observation, info), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return _with_mask(observation, info), reward, terminated, truncated, info


def _with_mask(observation: Any, info: dict[str, Any]) -> dict[str, Array]:
    return {"observation": observation, "action_mask": info["action_mask"].copy()}


class RecordGames(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Saves each finished game as a replay, `game-N.json`, skipping the numbers that are taken.

    Args:
        env: A single Battleship env.
        folder: Where to save. It is made if need be, and several processes can share it.
    """

    def __init__(self, env: gym.Env, folder: str | os.PathLike[str]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, folder=os.fspath(folder))
        gym.Wrapper.__init__(self, env)
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._number = 0
        env.get_wrapper_attr("start_recording")()

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            self.env.get_wrapper_attr("get_replay")().save(self._claim_file())
        return observation, reward, terminated, truncated, info

    def _claim_file(self) -> Path:
        """Creating the file claims its number, so several processes can share the folder."""
        while True:
            self._number += 1
            path = self.folder / f"game-{self._number}.json"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path
