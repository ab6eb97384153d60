"""Games played through a user's wrapper, in the form that seats and the play loop take."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv

from battleship_agents.loading.wrappers import WrappedEnv, Wrapper, WrapperError, in_rows
from battleship_env import AGENT, NOBODY, SIDES, GameBatch, Rules
from battleship_env.arrays import Array
from battleship_env.fleets.options import FLEET_OPTIONS, Setup
from battleship_env.geometry import describe_fleets

_LONGEST_GAME = 100  # in turn limits, as a wrapper may add steps that take no turn


class WrappedBatch(GameBatch):
    """One deal of games, in which the agent sees and moves through the wrapper. Any opponent plays inside the env.

    The batch's own games are only dealt, to tell each player's seed and what the env must be asked to deal.
    """

    def __init__(self, wrapper: Wrapper, rules: Rules, count: int, **options: Any) -> None:
        super().__init__(rules, count)
        self._wrapper, self._options = wrapper, options
        self._returns, self._turns = np.zeros(count), np.zeros(count, np.int64)
        self._winners = np.full(count, NOBODY, np.int8)
        self._playing, self._failed, self._steps = np.ones(count, np.bool_), np.zeros(count, np.bool_), 0
        self._reset_options: list[dict[str, Any]] = [{} for _ in range(count)]
        self._shown: Any = None  # until the first move is asked for

    def seed(self, rows: Any, seeds: Any) -> None:
        """The env is made only now, as a wrapper may draw random numbers as it is made."""
        super().seed(rows, seeds)
        self._seeds, mode = self.games.status["series_seed"].tolist(), AutoresetMode.NEXT_STEP
        self.env = WrappedEnv(self._wrapper, self.rules, self.count, mode, self._seeds, **self._options)
        self._actions: Any = self.env.single_action_space
        if not isinstance(self._actions, Discrete | MultiDiscrete) or np.any(self._actions.start):
            raise self._error(f"needs Discrete or MultiDiscrete actions that start at 0, and not {self._actions}")

    def deal(self, rows: Array, setup: Setup | None = None) -> None:
        super().deal(rows, setup)
        first, sources = setup or Setup()
        fixed = {"first": [SIDES[first]] * len(rows)} if first != NOBODY and "first" in self.rules.traits.start else {}
        for name, side in FLEET_OPTIONS.items():
            if side in sources:
                fixed[name] = describe_fleets(self.rules, self.places(side, rows))  # type: ignore[assignment]
        for index, row in enumerate(rows):
            self._reset_options[row] = {name: values[index] for name, values in fixed.items()}

    def numbering(self, agent: Any) -> Any:
        """The agent, giving one number for each action, as seats and masks do."""
        return _Numbering(agent, self._actions.nvec) if isinstance(self._actions, MultiDiscrete) else agent

    def rows_to_move(self, side: int) -> Array:
        if self._shown is None:
            self._start()
        return np.flatnonzero(self._playing & ~self._failed)

    def to_move(self, game: int = 0) -> int:
        return AGENT if game in self.rows_to_move(AGENT) else NOBODY

    def observations(self, side: int = AGENT, rows: Array | None = None) -> Any:
        return in_rows(self._shown, np.arange(self.count) if rows is None else rows)

    def masks(self, side: int = AGENT, rows: Array | None = None) -> Array:
        return self.env.action_masks()[slice(None) if rows is None else rows]

    def forfeit(self, game: int, side: int) -> None:
        """The game goes on with wasted turns, so that failing early never saves on rewards below 0."""
        self._failed[game] = True

    def move(self, side: int, actions: Array) -> None:
        """A vector env steps every row, so those that are done play on, unscored."""
        if (unasked := np.flatnonzero(self._failed | ~self._playing)).size:
            masks = self.masks(rows=unasked)
            actions[unasked] = np.where(self._playing[unasked], masks.argmin(1), masks.argmax(1))
        if isinstance(self._actions, MultiDiscrete):
            actions = np.transpose(np.unravel_index(actions, self._actions.nvec))
        self._shown, rewards, terminated, truncated, _ = self.env.step(actions)
        if np.shape(rewards) != (self.count,) or not np.isfinite(rewards).all():
            raise self._error("gave a reward that is not a finite number")
        self._returns += np.where(self._playing, rewards, 0)
        self._end(np.flatnonzero(self._playing & (terminated | truncated)))
        self._steps += 1
        if self._steps > _LONGEST_GAME * self.rules.turn_limit:
            raise self._error(f"does not end its games: a game went on for {self._steps:,} steps")

    def scores(self, side: int = AGENT) -> dict[str, Array]:
        """Once the agent has no move left. Games in which it failed are first played to their end."""
        while self._playing.any():
            self.move(AGENT, np.zeros(self.count, np.int64))
        return {"turns": self._turns, "returns": self._returns}

    def winners(self) -> Array:
        return self._winners

    def _start(self) -> None:
        seeds, envs = self._seeds, self.env.plain_envs
        if isinstance(envs[0], VectorEnv):
            _fix_first_deal(envs[0], seeds, self._reset_options)
        else:
            for env, seed, options in zip(envs, seeds, self._reset_options, strict=True):
                _fix_first_deal(env, seed, options)
        self._shown, _ = self.env.reset(seed=seeds[0] if isinstance(envs[0], VectorEnv) else seeds)
        self._end(np.flatnonzero([env.batch.over() for env in envs]))  # where the opponent failed as it opened

    def _end(self, rows: Array) -> None:
        envs, self._playing[rows] = self.env.plain_envs, False
        places = [(envs[0], rows, rows)] if len(envs) == 1 else [(envs[row], row, 0) for row in rows]
        for env, here, there in places:
            self._turns[here] = env.batch.games.players["turns"][there, AGENT]
            self._winners[here] = env.batch.games.status["winner"][there]

    def _error(self, problem: str) -> WrapperError:
        return WrapperError(f"the wrapper {self._wrapper.name} {problem}")


class _Numbering:
    def __init__(self, agent: Any, sizes: Array) -> None:
        self._agent, self._sizes = agent, sizes
        if hasattr(agent, "begin"):
            self.begin = agent.begin

    def act(self, observations: Any, masks: Array) -> Any:
        actions = np.asarray(self._agent.act(observations, masks))
        return np.ravel_multi_index(tuple(actions.T), self._sizes) if actions.ndim == 2 else actions


def _fix_first_deal(env: Any, seed: Any, fixed: Any) -> None:
    """Every agent must meet the same fleets, even if the wrapper's `reset` does not pass on its arguments."""

    def reset(*, options: Any = None, **_: Any) -> Any:
        del env.reset
        if isinstance(fixed, dict):
            return env.reset(seed=seed, options=fixed | (options or {}))
        return env.reset(seed=seed, options=[each | (options or {}) for each in fixed] if any(fixed) else options)

    env.reset = reset
