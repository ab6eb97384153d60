"""What an agent is, and the base of those whose choice is a kernel."""

import operator
from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.arrays import Array
from battleship_env.checks import whole_number
from battleship_env.engine.spec import make_spec
from battleship_env.rules import Rules

_INT64 = np.dtype(np.int64)


class Agent(Protocol):
    """Anything with this `act`.

    An agent with memory, or with randomness that must repeat game by game, may also define `begin(rows, seeds)`.
    It is called as games start, and each game then stays in its row of every batch.
    """

    def act(self, observations: Array, masks: Array) -> Array:
        """Observations `(n, planes, height, width)` and masks `(n, actions)` in, actions `(n,)` out."""


def takes_rows(agent: object) -> bool:
    """Whether `act_in_rows(rows, observations, masks)` may stand in for `act`, which spares the agent its idle rows.

    It may not once a subclass or a wrapper has an `act` of its own.
    """
    owner = next((vars(kind) for kind in type(agent).__mro__ if "act" in vars(kind)), ())
    return "act_in_rows" in owner and "act" not in getattr(agent, "__dict__", ())


def checked_batch(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Contiguous observations and bool masks. Kernels do not check bounds, so shapes must be right."""
    observations, masks = _for_kernels(observations, rules.observation_dtype), _for_kernels(masks, np.bool_)
    if observations.shape[1:] != rules.observation_shape:
        wanted = ", ".join(map(str, rules.observation_shape))
        single = "; for one game, pass observation[None]" if observations.shape == rules.observation_shape else ""
        raise ValueError(
            f"this agent's rules need observations of shape (n, {wanted}), not {observations.shape}{single}"
        )
    if masks.shape != (len(observations), rules.action_count):
        raise ValueError(f"masks must have shape {(len(observations), rules.action_count)}, not {masks.shape}")
    playable = masks.any(axis=1)
    if not playable.all():
        raise ValueError(f"the mask in row {playable.argmin()} allows no action")
    return observations, masks


def checked_action(rules: Rules, action: object) -> int:
    """One action, refusing floats and other shapes rather than guessing."""
    try:
        number = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        number = -1
    if not 0 <= number < rules.action_count:
        raise ValueError(
            f"action {action!r} is outside the action space, the whole numbers 0 to {rules.action_count - 1}"
        )
    return number


def checked_actions(actions: ArrayLike, count: int, whose: str) -> Array:
    """A batch of actions as int64, refusing floats and other shapes rather than guessing."""
    actions = np.asarray(actions)
    if actions.dtype is _INT64 and actions.shape == (count,) and actions.flags.carray:  # the usual case, quickly
        return actions
    if actions.shape != (count,) or actions.dtype.kind not in "iu":
        raise ValueError(
            f"{whose} must be whole numbers of shape {(count,)}, not {actions.dtype} of shape {actions.shape}"
        )
    return _for_kernels(actions, np.int64)


def _for_kernels(values: ArrayLike, dtype: type) -> Array:
    """Any other layout, read-only included, would be compiled for afresh."""
    array: Array = np.asarray(values, dtype, order="C")
    return array if array.flags.writeable else array.copy()


class KernelAgent(ABC):
    """An agent whose choice follows from the observation, the mask and one seed for each row.

    After `begin`, a row keeps its game's seed, and so plays alike in any batch. Other rows get a new seed each move.
    """

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules = rules
        self._spec = make_spec(rules)
        self._rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
        self._seeds = np.zeros(0, np.uint64)
        self._begun = np.zeros(0, np.bool_)

    def begin(self, rows: ArrayLike, seeds: ArrayLike) -> None:
        rows = np.asarray(rows, np.int64)
        self._make_room(int(rows.max(initial=-1)) + 1)
        self._seeds[rows] = seeds
        self._begun[rows] = True

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return self.act_in_rows(None, observations, masks)

    def act_in_rows(self, rows: Array | None, observations: ArrayLike, masks: ArrayLike) -> Array:
        """`act` for the games in these rows only. None stands for rows 0 to n."""
        observations, masks = checked_batch(self.rules, observations, masks)
        count = len(masks)
        rows = np.arange(count) if rows is None else rows
        self._make_room(int(rows.max(initial=-1)) + 1)
        seeds = np.where(self._begun[rows], self._seeds[rows], self._rng.bit_generator.random_raw(count))
        actions = np.empty(count, np.int64)
        views = observations.astype(np.uint8, copy=False).reshape(count, len(self.rules.planes), self.rules.cells)
        self._choose(views, masks, seeds, actions)
        return actions

    @abstractmethod
    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        """Fill `actions` from views of shape `(n, planes, cells)`."""

    def _make_room(self, count: int) -> None:
        if (extra := count - len(self._seeds)) > 0:
            self._seeds, self._begun = np.pad(self._seeds, (0, extra)), np.pad(self._begun, (0, extra))
