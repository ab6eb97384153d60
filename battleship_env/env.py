"""The Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from numpy.typing import DTypeLike

from battleship_env import rendering
from battleship_env.agent import Agent, checked_action
from battleship_env.arrays import Array
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.batch.snapshot import GameState, ObservationView, joined
from battleship_env.engine.state import NO_ACTION
from battleship_env.env_base import EnvBase, first_seed, observation_space
from battleship_env.fleets.hiders import HiderLike
from battleship_env.fleets.options import hiders_by_side, parse_options, parse_seed
from battleship_env.replay import Replay, replay_from_log
from battleship_env.rules import one_opponent

_THE_ROW = np.arange(1)


class BattleshipEnv(EnvBase, gym.Env[Array, Any]):
    """Any of the games, as `gym.make` gives it.

    - Observation: `(planes, height, width)`, uint8 of 0 and 1 or in Rangefinder float32, named in `planes`.
    - Action: `plane * cells + row * width + column`, the planes named in `action_planes`.
    - Info: `action_mask` (int8 `(actions,)`); after a step `illegal`, and in Rangefinder `distance`;
      at the end `turns`, and in a duel `won`.

    Args:
        opponent: In a duel, a SalvoAI level or any `Agent`. The default is "salvo-hard".
        reward: "turns", "hits", "misses" or, in a duel, "win". The default is "win" in a duel, and else "turns".
        render_mode: "human", "ansi" or "rgb_array".
        observation_dtype: "float32" gives the same planes as floats.
        fleets: What hides the fleet that the agent fires at: anything that `make_hider` takes.
        own_fleets: The same for the agent's own fleet in a duel. In Classic, a hidden fleet is not placed by hand.
        seeker: In Hide, what `opponent` is in a duel. It plays Hunt.
        **rules: Any fields of `Rules`.
    """

    metadata: dict[str, Any] = rendering.METADATA

    def __init__(
        self,
        *,
        opponent: str | Agent | None = None,
        reward: str | None = None,
        render_mode: str | None = None,
        observation_dtype: DTypeLike | None = None,
        fleets: HiderLike | None = None,
        own_fleets: HiderLike | None = None,
        seeker: str | Agent | None = None,
        **rules: Any,
    ) -> None:
        self._set_up(BattleshipEnv.__init__, rules, render_mode, observation_dtype)
        self.observation_space = observation_space(self.rules, self._dtype)
        self.action_space = Discrete(self.rules.action_count)
        opponent, hiders = one_opponent(self.rules, opponent, seeker), hiders_by_side(self.rules, fleets, own_fleets)
        self._take_batch(OpponentBatch(self.rules, 1, opponent, reward, hiders=hiders))

    def _take_batch(self, batch: OpponentBatch) -> None:
        self._batch, self.miss_reward = batch, batch.miss_reward
        self._view = ObservationView(self.rules, self._batch.games)
        self._gives_floats = self._dtype is np.float32
        self._dealt = self._playing = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Deal a game, and return its observation and info.

        Args:
            seed: Starts a series of games. Without one, the next game of the series is dealt.
            options: Fixes parts of the deal: `fleet` and, in a duel, `own_fleet` (each one `(row, column, "h" or "v")`
                for each ship) and `first` ("agent" or "opponent"); in Rangefinder, `ship` (a point).
        """
        if isinstance(options, dict):  # Minari's collector passes its own option on
            options = {name: value for name, value in options.items() if name != "minari_autoseed"}
        setup = None if options is None else parse_options(self.rules, options)
        with self._batch.undone_on_error():
            if seed is not None:
                self._batch.seed(0, parse_seed(seed))
                super().reset(seed=int(seed))
            elif not self._dealt:
                self._batch.seed(0, parse_seed(first_seed(self)))
            self._batch.deal(_THE_ROW, setup)
        self._batch.one_action[0] = NO_ACTION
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
        if self._gives_floats:
            observation = self._observation()
            if "distance" in self.planes:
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
        self._batch.restore(joined(self.rules, [state]))
        self._dealt, self._playing = True, not state.over
        return self._observe()

    def start_recording(self) -> None:
        """Keep each game's moves for `get_replay`, from the next `reset` on. It changes no game."""
        self._batch.start_recording()

    def get_replay(self) -> Replay:
        """The current game so far."""
        return replay_from_log(self._batch.log)

    def render(self) -> Any:
        """By `render_mode`: text, a `(rows, columns, 3)` uint8 picture, or None once the game is printed."""
        return rendering.render(self.get_state(), self.render_mode)

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        return self._observation(), {"action_mask": self._view.int8_mask.copy()}

    def _observation(self) -> Array:
        return self._batch.observations()[0].astype(self._dtype, copy=False)

    def _last_action(self) -> int | None:
        """What was really played, whatever a wrapper was given. None at the start of a game."""
        action = int(self._batch.one_action[0])
        return None if action == NO_ACTION else action
