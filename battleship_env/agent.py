"""What an agent is, which rules it understands, and the bases of the built-in ones."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.arrays import Array
from battleship_env.checks import UserError, whole_number
from battleship_env.fleets.hiders import HIDERS, BuiltInHider
from battleship_env.fleets.options import one_way
from battleship_env.rules import Rules, make_spec

_INT64 = np.dtype(np.int64)
# Each agent lists these for itself, so that it refuses a new rule until someone has seen that it copes.
BOARD_RULES = (
    *("hunt", "duel", "classic", "height", "width", "ships", "touching", "placement", "reveal"),
    *("sonar", "max_pings", "reposition", "salvo", "shoot_again"),
)
OCEAN_RULES = ("rangefinder", "low", "high", "decimals")

AgentType = TypeVar("AgentType", bound=type)
_BUILT_IN: set[type] = set()


class UnsuitedRulesError(UserError):
    """The agent exists, but cannot play these rules."""


class IllegalActionError(UserError):
    """A masked action was played under `illegal="raise"`."""


class Agent(Protocol):
    """Anything with this `act`. An agent may also have:

    - `begin(rows, seeds)`, if it has memory, or randomness that must repeat game by game. It is called as games
      start, with their int64 rows and uint64 seeds, and each game then stays in its row of every batch.
    - `understands`, the names of the games that it plays and of the rules that may differ from their defaults,
      such as `("hunt", "height", "width")`. It is then refused under other rules. Without it, an agent plays all.
    - `hide(seeds)`, as a `Hider` has. In Hide and Classic that places its fleet, and `act` is asked only for shots.
    """

    def act(self, observations: Array, masks: Array) -> Array:
        """Choose an action in each of `n` games.

        Args:
            observations: `(n, planes, height, width)`, uint8 or in Rangefinder float32.
            masks: `(n, actions)` bools, true where an action is legal.

        Returns:
            `(n,)` whole numbers.
        """


def require_understood(name: str, understands: Collection[str] | None, rules: Rules) -> None:
    if understands is None:
        return
    if rules.base_game not in understands:
        raise UnsuitedRulesError(f"{name} cannot play {rules.game.title()}")
    for rule in rules.differences(Rules(game=rules.base_game, illegal=rules.illegal)):
        if rule not in understands:
            raise UnsuitedRulesError(f"{name} does not understand the rule {rule}={getattr(rules, rule)!r}")


def built_in(kind: AgentType) -> AgentType:
    """Marks one of our own agents. They are neither timed nor caught: a failure of theirs should show as a bug."""
    _BUILT_IN.add(kind)
    return kind


def is_built_in(agent: object) -> bool:
    """A user's subclass is not."""
    return type(agent) in _BUILT_IN


def seeds_for(agent: object, seeds: Array) -> Array:
    """What the agent is given in `begin`, from the engine's seeds for its side."""
    is_trusted = is_built_in(agent) or vars(type(agent)).get("hides_its_seeds", False)
    return seeds if is_trusted else one_way(seeds)


class RowAgent(ABC):
    """An agent that keeps something for each row, and can be asked about some of the rows alone."""

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """As `Agent.act`."""
        return self.act_in_rows(np.arange(len(np.atleast_2d(masks))), observations, masks)

    @abstractmethod
    def act_in_rows(self, rows: Array, observations: ArrayLike, masks: ArrayLike) -> Array:
        """`act` for the games in these rows only."""


def takes_rows(agent: Agent) -> bool:
    """Whether `act_in_rows` may stand in for `act`. It may not once a subclass or the object has its own `act`."""
    return isinstance(agent, RowAgent) and getattr(agent.act, "__func__", None) is RowAgent.act


def sees_every_row(agent: Agent) -> bool:
    """An agent with `begin` was promised that each game stays in its row, so it is shown the other games too."""
    return hasattr(agent, "begin") and not takes_rows(agent)


def ask_about(agent: Any, rows: Array, observations: Array, masks: Array) -> Array:
    return agent.act_in_rows(rows.copy(), observations, masks) if takes_rows(agent) else agent.act(observations, masks)


def ship_to_place(rules: Rules, observations: Array) -> Array:
    """For each observation, the ship that its player is to place next, or -1."""
    if "to_place" not in rules.planes:
        return np.full(len(observations), -1)
    shown, first = observations.reshape(len(observations), len(rules.planes), -1).max(2), rules.planes.index("own_0")
    placed = shown[:, first : first + len(rules.ships)].sum(1, np.int64)
    return np.where(shown[:, rules.planes.index("to_place")], placed, -1)


def placings(rules: Rules, places: Array, observations: Array) -> Array:
    """The actions that place the next ship of each of these fleets."""
    chosen = places[np.arange(len(places)), ship_to_place(rules, observations)]
    return rules.actions.first_place + chosen.astype(np.int64)


def checked_batch(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Contiguous observations and bool masks. Kernels do not check bounds, so shapes must be right."""
    observations, masks = _for_kernels(observations, rules.observation_dtype), _for_kernels(masks, np.bool_)
    if observations.shape[1:] != rules.observation_shape:
        wanted = ", ".join(map(str, rules.observation_shape))
        single = "; for one game, pass observation[None]" if observations.shape == rules.observation_shape else ""
        raise UserError(
            f"this agent's rules need observations of shape (n, {wanted}), not {observations.shape}{single}"
        )
    if masks.shape != (len(observations), rules.action_count):
        raise UserError(f"masks must have shape {(len(observations), rules.action_count)}, not {masks.shape}")
    playable = masks.any(axis=1)
    if not playable.all():
        raise UserError(f"the mask in row {playable.argmin()} allows no action")
    return observations, masks


def checked_action(rules: Rules, action: object) -> int:
    """One action, refusing floats and other shapes rather than guessing."""
    try:
        number = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        number = -1
    if not 0 <= number < rules.action_count:
        raise UserError(
            f"action {action!r} is outside the action space, the whole numbers 0 to {rules.action_count - 1}"
        )
    return number


def checked_actions(actions: ArrayLike, count: int | tuple[int, ...], whose: str) -> Array:
    """A batch of actions as int64, refusing floats and other shapes rather than guessing."""
    actions, shape = np.asarray(actions), count if isinstance(count, tuple) else (count,)
    if actions.dtype is _INT64 and actions.shape == shape and actions.flags.carray:  # the usual case, quickly
        return actions
    if actions.shape != shape or actions.dtype.kind not in "iu":
        raise UserError(f"{whose} must be whole numbers of shape {shape}, not {actions.dtype} of shape {actions.shape}")
    return _for_kernels(actions, np.int64)


def refusal(rules: Rules, action: int, whose: str = "", where: str = "") -> UserError:
    culprit = f"{whose}action {action}{where}"
    if not 0 <= action < rules.action_count:
        return UserError(f"{culprit} is outside the action space, 0 to {rules.action_count - 1}")
    return IllegalActionError(f"{culprit} ({rules.action_name(action)}) is illegal: the mask rules it out")


def _for_kernels(values: ArrayLike, dtype: type) -> Array:
    """Any other layout, read-only included, would be compiled for afresh."""
    array: Array = np.asarray(values, dtype, order="C")
    return array if array.flags.writeable else array.copy()


class KernelAgent(RowAgent):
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
        """Give the games that start in these rows their uint64 seeds."""
        rows = np.asarray(rows, np.int64)
        self._make_room(int(rows.max(initial=-1)) + 1)
        self._seeds[rows] = seeds
        self._begun[rows] = True

    def act_in_rows(self, rows: Array | None, observations: ArrayLike, masks: ArrayLike) -> Array:
        """`act` for the games in these rows only. None stands for rows 0 to n."""
        observations, masks = checked_batch(self.rules, observations, masks)
        count = len(masks)
        rows = np.arange(count) if rows is None else rows
        self._make_room(int(rows.max(initial=-1)) + 1)
        seeds = np.where(self._begun[rows], self._seeds[rows], self._rng.bit_generator.random_raw(count))
        actions = masks.argmax(1) if self.rules.traits.places else np.empty(count, np.int64)
        views = observations.astype(np.uint8, copy=False).reshape(count, len(self.rules.planes), self.rules.cells)
        if self.rules.traits.fires:
            self._choose(views, masks, seeds, actions)
        if (placing := ship_to_place(self.rules, views) >= 0).any():
            actions[placing] = self._placings(views[placing], masks[placing], seeds[placing])
        return actions

    @cached_property
    def hider(self) -> BuiltInHider:
        return HIDERS[self.rules.placement](self.rules)

    def _placings(self, views: Array, masks: Array, seeds: Array) -> Array:
        """The next ship of the seed's fleet. Without `begin` the seed changes, so that place may be taken."""
        actions = placings(self.rules, self.hider.places(seeds), views)
        for row in np.flatnonzero(~masks[np.arange(len(masks)), actions]):
            actions[row] = np.random.default_rng(seeds[row]).choice(np.flatnonzero(masks[row]))
        return actions

    @abstractmethod
    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        """Fill `actions` from views of shape `(n, planes, cells)`."""

    def _make_room(self, count: int) -> None:
        if (extra := count - len(self._seeds)) > 0:
            self._seeds, self._begun = np.pad(self._seeds, (0, extra)), np.pad(self._begun, (0, extra))


@built_in
class HidingAgent(KernelAgent):
    """A built-in hider, as an agent for Hide."""

    understands = ("hide", "height", "width", "ships", "touching", "placement", "reveal")

    def __init__(self, rules: Rules, hider: BuiltInHider, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self.hider, self.name = hider, hider.name

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        """It never fires."""
