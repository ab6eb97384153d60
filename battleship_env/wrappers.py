"""Wrappers. `MaskedDict` and `RecordGames` also take a vector env."""

import os
from collections.abc import Sequence
from itertools import accumulate, count
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Space
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.env import BattleshipEnv
from battleship_env.env_base import MASKED_KEYS, checked_dtype, with_mask
from battleship_env.files.writing import write_unused
from battleship_env.moves.outcomes import answer_to
from battleship_env.replay import Replay
from battleship_env.rules import Rules
from battleship_env.text.wrapper import TextGame
from battleship_env.vector import BattleshipVectorEnv

__all__ = ["LastResult", "MaskedDict", "RecordGames", "TextGame", "UniformInfo"]


class LastResult(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Shows only the last action and its answer, as one flat float32 vector that is all zeros after `reset`.

    The masks are unchanged, and they do remember where the agent has fired.

    Args:
        env: A single Battleship env. Its observation is replaced, so observation wrappers belong on top of this one.

    Attributes:
        fields: The slice of the vector that each part takes, by name.
    """

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._game = _game_of(env, "LastResult")
        self.rules = self._game.rules
        if not self.rules.traits.fires:
            raise UserError("LastResult shows the answer to a shot, and in Hide the agent fires none")
        layer = env
        while isinstance(layer, gym.Wrapper):
            if isinstance(layer, gym.ObservationWrapper) or layer.observation_space != layer.env.observation_space:
                raise UserError(
                    f"LastResult replaces the observation, so {type(layer).__name__} would do nothing beneath it: "
                    "apply it before other observation wrappers"
                )
            layer = layer.env
        sizes = {name: size for name, size in _field_sizes(self.rules).items() if size}
        stops = list(accumulate(sizes.values()))
        self.fields = {name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)}
        high = np.ones(stops[-1], np.float32)
        if "distance" in self.fields:
            high[self.fields["distance"]] = self.rules.ocean.distances[0, 0, -1, -1]
        self.observation_space = Box(np.zeros_like(high), high)
        self._size = stops[-1]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return np.zeros(self._size, np.float32), info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        # The game itself is asked, as a wrapper in between may change the action or the planes, or deal anew.
        before = self._game._observation()
        _, reward, terminated, truncated, info = self.env.step(action)
        if (played := self._game._last_action()) is None:
            observation = np.zeros(self._size, np.float32)
        else:
            observation = self.encode(played, bool(info["illegal"]), before, self._game._observation())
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


def _game_of(env: gym.Env, wrapper: str) -> BattleshipEnv:
    if not isinstance(game := getattr(env, "unwrapped", env), BattleshipEnv):
        raise UserError(f"{wrapper} needs a single Battleship env, not {type(game).__name__}")
    return game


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
    """Observations become `{"observation": ..., "action_mask": ...}`.

    Args:
        env: A single or vector env whose `info` has an `action_mask`. A vector env gets a `VectorWrapper`.
        keys: The names of the two parts. Tianshou finds a mask only under `("obs", "mask")`.
        mask_dtype: "int8", or "bool" as TorchRL needs. The mask in `info` gets it too.
    """

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        return _VectorMaskedDict(env, *arguments, **options) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any, keys: Sequence[str] = MASKED_KEYS, mask_dtype: DTypeLike = "int8") -> None:
        self._masking = _Masking(env.observation_space, env.action_space, keys, mask_dtype)
        gym.utils.RecordConstructorArgs.__init__(self, keys=list(keys), mask_dtype=np.dtype(self._masking.dtype).name)
        gym.Wrapper.__init__(self, env)
        self.observation_space = self._masking.space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._masking.apply(observation, info), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._masking.apply(observation, info), reward, terminated, truncated, info


class _Masking:
    def __init__(self, observations: Space, actions: Space, keys: Sequence[str], mask_dtype: DTypeLike) -> None:
        if not isinstance(keys, list | tuple) or [*map(type, keys)] != [str, str] or keys[0] == keys[1]:
            raise UserError(f'keys must be two different names, such as ("obs", "mask"), not {keys!r}')
        self.keys, self.dtype = tuple(keys), checked_dtype("mask_dtype", mask_dtype, np.int8, np.bool_)
        if not isinstance(actions, gym.spaces.Discrete):
            raise UserError(f"MaskedDict needs a Discrete action space, not {actions}")
        self.space = with_mask(observations, int(actions.n), self.keys, self.dtype)

    def apply(self, observation: Any, info: dict[str, Any]) -> dict[str, Array]:
        # TorchRL writes the info over the observation, so the two masks must be alike.
        mask = info["action_mask"] = np.asarray(info["action_mask"]).astype(self.dtype, copy=False)
        return {self.keys[0]: observation, self.keys[1]: mask.copy()}


class _VectorMaskedDict(VectorWrapper):
    def __init__(self, env: VectorEnv, keys: Sequence[str] = MASKED_KEYS, mask_dtype: DTypeLike = "int8") -> None:
        super().__init__(env)
        self._masking = _Masking(env.single_observation_space, env.single_action_space, keys, mask_dtype)
        self.single_observation_space = self._masking.space
        self.observation_space = batch_space(self._masking.space, env.num_envs)
        self._masks = np.zeros(self.observation_space[keys[1]].shape, self._masking.dtype)  # type: ignore[index]

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        shown = self._masking.apply(observations, info)
        masks, kept = shown[self._masking.keys[1]], ~info["_action_mask"]  # `info` lacks the rows that were not reset
        masks[kept] = self._masks[kept]
        self._masks[:] = masks
        return shown, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        shown = self._masking.apply(observations, info)
        self._masks[:] = info["action_mask"]
        if "final_obs" in info:
            final, key = self._masking.apply(None, info["final_info"]), self._masking.keys
            for row in np.flatnonzero(info["_final_obs"]):
                info["final_obs"][row] = {key[0]: info["final_obs"][row], key[1]: final[key[1]][row]}
        return shown, rewards, terminated, truncated, info


class UniformInfo(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Every `info`, that of `reset` too, has all the game's keys as NumPy arrays, as Minari and TorchRL need.

    What is not known yet is zero: `illegal` and `distance` at `reset`, and `turns` and `won` until the game ends.

    Args:
        env: A single Battleship env. Keys that other wrappers add pass through as they are.
    """

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        rules = _game_of(env, "UniformInfo").rules
        dtypes = {"illegal": np.bool_, "turns": np.int64, "won": np.bool_, "distance": np.float64}
        names = ["illegal", *rules.traits.scores, *["distance"] * ("distance" in rules.planes)]
        self._dtypes = {name: dtypes[name] for name in names}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._filled(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._filled(info)

    def _filled(self, info: dict[str, Any]) -> dict[str, Any]:
        return info | {name: np.asarray(info.get(name, 0), dtype) for name, dtype in self._dtypes.items()}


class RecordGames(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Saves each finished game as a replay, `game-N.json`, skipping the numbers that are taken.

    Args:
        env: A single Battleship env, or the native vector env, which gets a `VectorWrapper`.
        folder: Where to save. It is made if need be, and several processes can share it.
    """

    def __new__(cls, env: Any = None, folder: Any = None, *_: Any, **__: Any) -> Any:
        return _VectorRecordGames(env, folder) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any, folder: str | os.PathLike[str]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, folder=os.fspath(folder))
        gym.Wrapper.__init__(self, env)
        self._game, self.folder = _game_of(env, "RecordGames"), Path(folder)
        self._number = 0
        self.folder.mkdir(parents=True, exist_ok=True)
        self._game.start_recording()

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            self._number = _save_replay(self._game.get_replay(), self.folder, self._number)
        return observation, reward, terminated, truncated, info


class _VectorRecordGames(VectorWrapper):
    def __init__(self, env: VectorEnv, folder: str | os.PathLike[str]) -> None:
        super().__init__(env)
        if not isinstance(games := env.unwrapped, BattleshipVectorEnv):
            raise UserError(
                f"RecordGames needs the native vector env, not {type(games).__name__}: wrap each of its envs instead"
            )
        self._games, self.folder = games, Path(folder)
        self._number = 0
        self.folder.mkdir(parents=True, exist_ok=True)
        games.start_recording()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for row in np.flatnonzero(terminated | truncated).tolist():
            replay = self._games.get_replay(row, previous=self._games.autoreset_mode is AutoresetMode.SAME_STEP)
            self._number = _save_replay(replay, self.folder, self._number)
        return observations, rewards, terminated, truncated, info


def _save_replay(replay: Replay, folder: Path, last_number: int) -> int:
    """Under the first free number after that one, which it returns. Of several processes, only one gets a name."""
    names = (folder / f"game-{number}.json" for number in count(last_number + 1))
    return int(write_unused(next(names), replay.save, names).stem.removeprefix("game-"))
