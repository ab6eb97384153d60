"""A user's own variant of a game: a Gymnasium wrapper, and the vector env that it makes."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import chdir
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.spaces import MultiDiscrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from battleship_agents.importing import LoadOptions, Reference, code_files, explain, explaining, parse_reference
from battleship_agents.loading.digests import digest_of
from battleship_agents.loading.resolver import agent_name
from battleship_env import ENV_IDS, Rules, UserError
from battleship_env.agent import UnsuitedRulesError, built_in, seeds_for, takes_rows
from battleship_env.arrays import Array

WrapperLike: TypeAlias = str | Callable[[Any], Any]
_digests: dict[Reference, str] = {}  # as each was when it was imported


class WrapperError(UserError):
    """The user's wrapper raised, or gave what cannot be played."""


@dataclass(frozen=True)
class Wrapper:
    """Two are equal if their code is. One that was read from an export cannot be made."""

    name: str = field(compare=False)
    digest: str
    make: Any = field(default=None, compare=False, repr=False)


def load_wrapper(wrapper: WrapperLike | Wrapper) -> Wrapper:
    """From a wrapper's class, a function from env to env, or "file.py:attribute" or "module:attribute" for either."""
    if isinstance(wrapper, Wrapper):
        return wrapper
    if reference := parse_reference(wrapper):
        return _imported(str(wrapper), reference)
    if not callable(wrapper):
        raise UserError(
            "a wrapper is a Gymnasium wrapper's class, a function from env to env, or the name of one, "
            f"such as mine.py:Noisy, and not {wrapper!r}"
        )
    return Wrapper(agent_name(getattr(wrapper, "func", wrapper)), digest_of(wrapper), wrapper)


def run_wrapper(name: str, folder: Path, options: LoadOptions) -> Wrapper:
    """The one that a run was trained with, from the copy in its folder."""
    if options.allow_code is not True:
        raise UserError(
            f"{folder} was trained with the wrapper {name}, which is code: if you trust it, pass --allow-code "
            "(in Python, allow_code=True). To evaluate it in the plain game, pass --wrapper none"
        )
    return _imported(name, Reference.of(name, folder.resolve()))


def _imported(name: str, reference: Reference) -> Wrapper:
    """Afresh if it has been edited, or else results would carry the digest of code that did not run."""
    digest = digest_of(reference)
    if _digests.get(reference, digest) != digest:
        files = set(map(str, code_files(reference)))
        for key, module in sys.modules.copy().items():
            if getattr(module, "__dict__", {}).get("__file__") in files:
                del sys.modules[key]
    _digests[reference] = digest
    with chdir(Path.cwd()):  # its import must not move the caller's relative paths
        return Wrapper(name, digest, reference.load())


class ChangedSpaces(NamedTuple):
    wrapper: str
    change: str

    def refusal(self, player: str) -> UnsuitedRulesError:
        return UnsuitedRulesError(f"{player} cannot play under the wrapper {self.wrapper}, which {self.change}")


class WrappedEnv(VectorWrapper):
    """The vector env of a wrapped game, in which whatever goes wrong is a `WrapperError`.

    A `VectorWrapper` goes round the native vector env, and any other wrapper round each env of a `SyncVectorEnv`.
    `game` is the rules or an env's id, and `options` are the env's. `SAME_STEP` also deals anew where only the wrapper
    ends a game. `seeds`, by row, make the wrapper's `np_random` repeatable even before the first reset.

    Attributes:
        rules: The rules of the game inside.
        plain_envs: What is inside the wrappers: the native vector env, or each game's env.
        changed_spaces: None if agents for the plain game can play this one.
    """

    def __init__(
        self,
        wrapper: Wrapper,
        game: Rules | str,
        num_envs: int,
        /,
        autoreset_mode: AutoresetMode = AutoresetMode.SAME_STEP,
        seeds: Sequence[int] = (),
        **options: Any,
    ) -> None:
        if isinstance(game, Rules):
            options, game = game.to_dict() | options, ENV_IDS[game.game]
        self.wrapper, self._deals_at_once = wrapper, autoreset_mode is AutoresetMode.SAME_STEP
        super().__init__(_built(wrapper, game, num_envs, autoreset_mode, seeds, options))
        self.metadata = self.metadata | {"autoreset_mode": autoreset_mode}
        games: Any = self.env.envs if isinstance(self.env, SyncVectorEnv) else [self.env]
        self.plain_envs = [env.unwrapped for env in games]
        self.rules = self.plain_envs[0].rules
        self.changed_spaces = self._changed_spaces()
        actions = self.single_action_space
        count = math.prod(actions.nvec.flat) if isinstance(actions, MultiDiscrete) else getattr(actions, "n", 0)
        self._masks = np.ones((self.num_envs, count), np.int8)
        self._own_masks = [method for env in games if (method := _own_mask_method(env))]

    def reset(self, **how: Any) -> tuple[Any, dict[str, Any]]:
        try:
            observations, info = self.env.reset(**how)
            return observations, self._with_masks(info)
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        try:
            observations, rewards, terminated, truncated, info = self.env.step(actions)
            if self._deals_at_once and np.count_nonzero(ended := (terminated | truncated) > info.get("_final_obs", 0)):
                observations = self._deal(ended, observations, info)
            return observations, rewards, terminated, truncated, self._with_masks(info)
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error

    def action_masks(self) -> Array:
        """`(num_envs, actions)` bools, as in the latest `info["action_mask"]`."""
        return self._masks.astype(np.bool_)

    def _changed_spaces(self) -> ChangedSpaces | None:
        plain = self.plain_envs[0]
        for name in ("observation", "action"):
            before = getattr(plain, f"single_{name}_space", getattr(plain, f"{name}_space"))
            if getattr(self, f"single_{name}_space") != before:
                return ChangedSpaces(self.wrapper.name, f"changes the {name} space")
        return None

    def _with_masks(self, info: dict[str, Any]) -> dict[str, Any]:
        """A wrapper's own `action_masks` wins over the info. A mask for other actions tells nothing of these."""
        masks = np.vstack([method() for method in self._own_masks]) if self._own_masks else info.get("action_mask")
        if masks is None and getattr(self.rules, "benchmark", None):  # which may have none
            return info
        if masks is None:
            masks = np.vstack([env.action_masks() for env in self.plain_envs])
        if masks.shape != self._masks.shape:
            masks = np.ones_like(self._masks)
        self._masks = info["action_mask"] = masks.astype(np.int8, copy=False)
        return info

    def _deal(self, ended: Array, observations: Any, info: dict[str, Any]) -> Any:
        """Reset the games that the env inside has not, and make their last step final as it would."""
        final = info.setdefault("final_info", {})
        for name, values in info.items():
            if isinstance(values, np.ndarray) and "final_" not in name:
                final.setdefault(name, np.zeros_like(values))[ended] = values[ended]
        last = info.setdefault("final_obs", np.full(self.num_envs, None, object))
        for row in np.flatnonzero(ended).tolist():
            last[row] = in_rows(observations, row)
        info["_final_obs"] = info["_final_info"] = ended | info.get("_final_obs", False)
        fresh, told = self.env.reset(options={"reset_mask": ended.copy()})
        if "action_mask" in told and "action_mask" in info:
            info["action_mask"] = _chosen(ended, told["action_mask"], info["action_mask"])
        return _chosen(ended, fresh, observations)

    def _failure(self, error: BaseException) -> WrapperError:
        return WrapperError(f"the wrapper {self.wrapper.name} failed: {explain(error)}")


def _built(
    wrapper: Wrapper, env_id: str, count: int, mode: AutoresetMode, seeds: Sequence[int], options: dict[str, Any]
) -> Any:
    """Only trying tells what a function wraps, and Gymnasium's own wrappers of observations refuse `SAME_STEP`."""

    def single(row: int) -> Any:
        players = {name: _for_row(each, row) for name, each in options.items() if hasattr(each, "begin")}
        return _wrapped(wrapper, gym.make(env_id, disable_env_checker=True, **options | players), gym.Env, seeds[row:])

    def native(mode: AutoresetMode) -> Any:
        env = gym.make_vec(env_id, count, "vector_entry_point", autoreset_mode=mode, **options)
        return _wrapped(wrapper, env, VectorEnv, seeds)

    natives: list[Any] = [partial(native, mode), partial(native, AutoresetMode.DISABLED)]
    bases = getattr(getattr(wrapper.make, "func", wrapper.make), "__mro__", ())
    each = partial(SyncVectorEnv, [partial(single, row) for row in range(count)], autoreset_mode=mode)
    ways = [each] * (VectorEnv not in bases) + natives * (gym.Env not in bases)
    failures = []
    for way in ways:
        try:
            return way()
        except WrapperError as error:
            failures.append(error)
    raise failures[0]


def _wrapped(wrapper: Wrapper, env: Any, kind: Any, seeds: Sequence[int]) -> Any:
    if seeds:  # for what it draws before its first reset, which must not repeat the draws after it
        env.np_random = np.random.default_rng([seeds[0], 1])
    with explaining(f"the wrapper {wrapper.name} cannot be made", WrapperError):
        wrapped = wrapper.make(env)
    if not isinstance(wrapped, kind) or wrapped.unwrapped is not env.unwrapped:
        raise WrapperError(f"the wrapper {wrapper.name} must return its env, wrapped, and not {wrapped!r}")
    return wrapped


def _for_row(agent: Any, row: int) -> Any:
    """An opponent with memory, for one of several envs that would each call their game row 0."""
    if row == 0 or hasattr(agent, "for_seat"):
        return agent
    return _InRow(agent, row) if takes_rows(agent) else deepcopy(agent)


@built_in
class _InRow:
    def __init__(self, agent: Any, row: int) -> None:
        self._agent, self._rows = agent, np.array([row])
        if hasattr(agent, "hide"):
            self.hide = agent.hide

    def begin(self, _: Array, seeds: Array) -> None:
        self._agent.begin(self._rows, seeds_for(self._agent, seeds))

    def act(self, observations: Array, masks: Array) -> Any:
        return self._agent.act_in_rows(self._rows, observations, masks)


def _own_mask_method(env: Any) -> Callable[[], Array] | None:
    while env is not env.unwrapped and not hasattr(env, "action_masks"):
        env = env.env
    return None if env is env.unwrapped else env.action_masks


def _each_array(change: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Over observations, which a wrapper may have made dicts or tuples."""
    if isinstance(first, dict):
        return {key: _each_array(change, *(each[key] for each in (first, *others))) for key in first}
    if isinstance(first, tuple):
        return tuple(_each_array(change, *parts) for parts in zip(first, *others, strict=True))
    return change(first, *others)


def in_rows(observations: Any, rows: Array | int) -> Any:
    """A copy of some games' observations, or of one's."""
    return _each_array(lambda array: np.asarray(array).take(rows, axis=0), observations)


def _chosen(rows: Array, there: Any, elsewhere: Any) -> Any:
    def merged(new: Array, old: Array) -> Array:
        (old := np.array(old))[rows] = new[rows]
        return old

    return _each_array(merged, there, elsewhere)
