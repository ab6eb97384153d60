"""The native vector env as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from battleship_agents.importing import LoadOptions
from battleship_agents.loading.hiders import resolver
from battleship_agents.loading.resolver import load_agent
from battleship_agents.loading.wrappers import WrappedEnv, WrapperLike, load_wrapper
from battleship_env import ENV_IDS, BattleshipVectorEnv, GameState, Rules, UserError
from battleship_env.arrays import Array
from battleship_env.checks import true_or_false
from battleship_env.fleets.options import HIDER_ARGUMENTS, hiders_by_side
from battleship_env.rules import RULE_NAMES, one_opponent, opponent_in
from battleship_env.salvo_ai.scratch import LEVELS


def make_sb3_env(
    env_id: str = ENV_IDS["hunt"],
    n_envs: int = 1,
    seed: int | None = None,
    *,
    wrapper: WrapperLike | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    **options: Any,
) -> "Sb3VecEnv":
    """Many games as one `VecEnv`, for SB3 and sb3-contrib. It has `rules`, and gives masks to `MaskablePPO`.

    Args:
        env_id: One of `battleship_env.ENV_IDS`, or "Battleship/Memory-v0".
        n_envs: The number of games. Observations are `(n_envs, planes, height, width)`.
        seed: Row `i` is seeded with `seed + i`.
        wrapper: Changes the game, as in `evaluate`.
        allow_pickle: Whether an opponent or a hider may be an SB3 zip. Opening one can run any code.
        allow_code: Whether one may be a run with a network of its own. Importing that can run any code.
        **options: Those of `gym.make_vec`. Here `opponent` and `seeker` take all that `as_agent` takes, and `fleets`
            and `own_fleets` all that `as_hider` takes. SB3 keeps observations, so they are always copied.
    """
    spec = gym.registry.get(str(env_id).rpartition(":")[2])
    if spec is None or not str(spec.vector_entry_point).startswith("battleship_env."):
        raise UserError(f"make_sb3_env takes a Battleship env id, such as {ENV_IDS['hunt']}, not {env_id!r}")
    if "game" in spec.kwargs:
        options |= _resolved(spec.kwargs | options, LoadOptions(allow_pickle, allow_code))
    true_or_false("copy", options.pop("copy", True))
    if wrapper is None:
        games: Any = gym.make_vec(
            env_id, n_envs, "vector_entry_point", autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
    else:
        games = WrappedEnv(load_wrapper(wrapper), env_id, n_envs, **options)
    env = Sb3VecEnv(games)
    if seed is not None:
        env.seed(seed)
    return env


def _resolved(options: dict[str, Any], loading: LoadOptions) -> dict[str, Any]:
    """The players and hiders as objects, as an env knows only its own by name."""
    rules = Rules(**{name: value for name, value in options.items() if name in RULE_NAMES})
    hiders = hiders_by_side(rules, options.get("fleets"), options.get("own_fleets"), resolver(loading))
    opponent = opponent_in(rules, one_opponent(rules, options.get("opponent"), options.get("seeker")))
    if opponent is not None and opponent not in LEVELS:  # a level plays fastest by name, inside the engine
        opponent = load_agent(opponent, rules.opponent_rules, loading)
    by_name = {name: hiders.get(side) for name, side in HIDER_ARGUMENTS.items()}
    return by_name | {"opponent": opponent, "seeker": None}


class Sb3VecEnv(VecEnv):
    """A game that ends is reset in the same step. Its info also has the `episode` record that `Monitor` would add."""

    def __init__(self, games: BattleshipVectorEnv | WrappedEnv) -> None:
        self.games, self.rules = games, games.rules
        self._plain_envs = getattr(games, "plain_envs", [games])
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)
        self.metadata = dict(games.metadata)
        self._actions = np.zeros(self.num_envs, np.int64)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.time()

    def reset(self) -> Array:
        shared = not any(self._options) or all(each is self._options[0] for each in self._options)
        options = self._options[0] if shared else self._options
        observations, info = self.games.reset(seed=self._seeds[0], options=options or None)
        self.reset_infos = _by_row(info, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return deepcopy(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.games.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos, ended = _by_row(info, self.num_envs), terminated | truncated
        for each, is_cut in zip(infos, (truncated > terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = is_cut
        seconds = time.time() - self._started
        for row in np.flatnonzero(ended).tolist():
            each = infos[row]
            last, each["terminal_observation"] = each.pop("final_info"), each.pop("final_obs")
            self.reset_infos[row] = {"action_mask": each["action_mask"]} if "action_mask" in each else {}
            each |= last
            each["episode"] = {"r": round(self._returns.item(row), 6), "l": self._lengths.item(row), "t": seconds}
        self._returns[ended] = self._lengths[ended] = 0
        if isinstance(self.games, WrappedEnv):  # a wrapper may write its next observations over these
            observations = deepcopy(observations)
        return observations, np.array(rewards, np.float32), ended, infos

    def action_masks(self) -> Array:
        return self.games.action_masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        by_row = {"action_masks": self.action_masks, "get_state": self._states, "render": self.games.render}
        if method_name not in by_row:
            raise AttributeError(f"these games have no method {method_name!r}, only {', '.join(by_row)}")
        results: Any = by_row[method_name](*args, **kwargs)
        return results if indices is None else [results[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        shared = f"single_{attr_name}" if attr_name in ("observation_space", "action_space") else attr_name
        owner = self.games if hasattr(self.games, shared) else self._plain_envs[0]
        return [getattr(owner, shared) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: these games are fixed when they are made")

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks about Monitor to learn whether infos carry episode records, and these do.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.games.render()  # type: ignore[return-value]

    def close(self) -> None:
        self.games.close()

    def _states(self) -> Sequence[GameState]:
        return [env.batch.state(row) for env in self._plain_envs for row in range(env.batch.count)]


def _by_row(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Each game's part of a vector env's info, in which `_name` says which rows have `name`."""
    infos: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, values in info.items():
        if name.startswith("_") or not isinstance(values, dict | np.ndarray):
            continue
        rows = info[f"_{name}"].nonzero()[0] if f"_{name}" in info else np.arange(count)
        if isinstance(values, dict):
            values = np.array(_by_row(values, count))
        for row, value in zip(rows.tolist(), values[rows].tolist() if values.ndim == 1 else values[rows], strict=True):
            infos[row][name] = value
    return infos
