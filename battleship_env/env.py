"""The Gymnasium env, and the spaces that all the envs share."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Dict, Discrete, Space

from battleship_env import rendering
from battleship_env.agent import Agent, checked_action
from battleship_env.arrays import Array
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.batch.snapshot import GameState, ObservationView
from battleship_env.checks import UserError, only_known
from battleship_env.engine.state import OPPONENT
from battleship_env.fleets import draw_seed, parse_options, parse_seed
from battleship_env.replay import Replay
from battleship_env.rules import RULE_NAMES, Rules

_THE_ROW = np.arange(1)


class BattleshipEnv(gym.Env[Array, Any]):
    """Any of the games, as `gym.make` gives it.

    - Observation: `(planes, height, width)`, uint8 of 0 and 1 or in Rangefinder float32, named in `planes`.
    - Action: `plane * cells + row * width + column`, the planes named in `action_planes`.
    - Info: `action_mask` (int8 `(actions,)`); after a step `illegal`, and in Rangefinder `distance`;
      at the end `turns`, and in a duel `won`.

    Args:
        opponent: In a duel, a SalvoAI level or any `Agent`. The default is "salvo-hard".
        reward: "turns", "hits", "misses" or, in a duel, "win". The default is "win" in a duel, and else "turns".
        render_mode: "human", "ansi" or "rgb_array".
        **rules: Any fields of `Rules`.
    """

    metadata: dict[str, Any] = rendering.METADATA

    def __init__(
        self,
        *,
        opponent: str | Agent | None = None,
        reward: str | None = None,
        render_mode: str | None = None,
        **rules: Any,
    ) -> None:
        self.rules = rules_from_keywords(rules)
        self.planes, self.action_planes = self.rules.planes, self.rules.action_planes
        self.observation_space = observation_space(self.rules)
        self.action_space = Discrete(self.rules.action_count)
        self.render_mode = rendering.checked_mode(render_mode, self.metadata)
        self._batch = OpponentBatch(self.rules, 1, opponent, reward)
        self._view = ObservationView(self.rules, self._batch.games)
        self._tells_distance = "distance" in self.planes
        self._dealt = self._playing = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Deal a game, and return its observation and info.

        Args:
            seed: Starts a series of games. Without one, the next game of the series is dealt.
            options: Fixes parts of the deal: `fleet` and, in a duel, `own_fleet` (each one `(row, column, "h" or "v")`
                for each ship) and `first` ("agent" or "opponent"); in Rangefinder, `ship` (a point).
        """
        setup = None if options is None else parse_options(self.rules, options)
        with self._batch.undone_on_error():
            if seed is not None:
                self._batch.seed(0, parse_seed(seed))
                super().reset(seed=int(seed))
            elif not self._dealt:
                self._batch.seed(0, draw_seed(self.np_random))
            self._batch.deal(_THE_ROW, setup)
        self._dealt = self._playing = True
        if self.render_mode == "human":
            self.render()
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play a whole-number `action` and any reply. Returns observation, reward, terminated, truncated and info."""
        if not self._playing:
            raise ResetNeeded("the game is over, or has not begun: call reset() before step()")
        action, batch, view = checked_action(self.rules, action), self._batch, self._view
        reward, terminated, truncated, illegal = batch.play_one(action)
        observation, info = view.planes.copy(), {"action_mask": view.int8_mask.copy(), "illegal": illegal}
        if self._tells_distance:
            observation = batch.observations()[0]
            info["distance"] = batch.distances(np.array([action])).item()
        if self.render_mode == "human":
            self.render()
        if terminated or truncated:
            self._playing = False
            info |= batch.score(0)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """Which actions are legal, as `(actions,)` bools. All true once the game is over."""
        return self._view.mask.copy()

    def get_state(self) -> GameState:
        """A copy of the whole game, hidden fleet and all."""
        if not self._dealt:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._batch.state()

    def set_state(self, state: GameState) -> tuple[Array, dict[str, Any]]:
        """Go back to a saved game. Returns its observation and info, as `reset` does."""
        if not isinstance(state, GameState):
            raise UserError(f"set_state takes what get_state returned, not {type(state).__name__}")
        if differences := self.rules.differences(state.rules):
            raise UserError(f"this state was saved under other rules: they differ in {', '.join(differences)}")
        if state.games.status["to_move"][0] == OPPONENT:
            raise UserError("in this state the opponent is to move, and the env steps only for the agent")
        self._batch.restore(state.games)
        self._dealt, self._playing = True, not state.over
        return self._observe()

    def start_recording(self) -> None:
        """Keep each game's moves for `get_replay`, from the next `reset` on. It changes no game."""
        self._batch.start_recording()

    def get_replay(self) -> Replay:
        """The current game so far."""
        return Replay.of(self._batch)

    def render(self) -> Any:
        """By `render_mode`: text, a `(rows, columns, 3)` uint8 picture, or None once the game is printed."""
        return rendering.render(self.get_state(), self.render_mode)

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        return self._batch.observations()[0], {"action_mask": self._view.int8_mask.copy()}


def rules_from_keywords(keywords: dict[str, Any], *other_options: str) -> Rules:
    only_known("option", keywords, (*RULE_NAMES, "opponent", "reward", "render_mode", *other_options))
    return Rules(**keywords)


def observation_space(rules: Rules) -> Box:
    high = np.ones(rules.observation_shape, rules.observation_dtype)
    if "distance" in rules.planes:
        high[rules.planes.index("distance")] = rules.ocean.distances[0, 0, -1, -1]
    return Box(np.zeros_like(high), high, dtype=rules.observation_dtype)


def with_mask(observations: Space, action_count: int) -> Dict:
    return Dict({"observation": observations, "action_mask": Box(0, 1, (action_count,), np.int8)})
