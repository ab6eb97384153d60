"""The duel as a PettingZoo AEC env."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from numpy.typing import DTypeLike
from pettingzoo import AECEnv
from pettingzoo.utils import OrderEnforcingWrapper

from battleship_env import rendering
from battleship_env.agent import checked_action
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.batch.snapshot import GameState, joined
from battleship_env.engine.state import MOVER, NOBODY, SIDES
from battleship_env.env_base import EnvBase, observation_space, with_mask
from battleship_env.fleets.hiders import HiderLike
from battleship_env.fleets.options import draw_seed, hiders_by_side, parse_options, parse_seed
from battleship_env.replay import Replay, replay_from_log

PLAYERS = ("player_0", "player_1")


class OrderEnforcing(OrderEnforcingWrapper):
    def set_state(self, state: GameState) -> None:
        """PettingZoo's wrapper would refuse a step after this on a new env."""
        self.env.set_state(state)
        self._has_reset = self._has_updated = True


class TwoPlayerEnv(EnvBase, AECEnv):
    """`player_0` has the seat of the Gymnasium env's agent, and one seed deals the same game in both.

    A player stays selected after a reposition, until its fleet is placed, and until the last pick of a volley.
    Observations are `{"observation": planes, "action_mask": int8}`; the waiting player's mask is all zeros.
    """

    metadata = rendering.METADATA | {"name": "battleship_duel_v0", "is_parallelizable": False}

    def __init__(
        self,
        *,
        reward: str | None = None,
        render_mode: str | None = None,
        observation_dtype: DTypeLike | None = None,
        fleets: HiderLike | None = None,
        own_fleets: HiderLike | None = None,
        **rules: Any,
    ) -> None:
        super().__init__()
        self._set_up(TwoPlayerEnv.__init__, rules, render_mode, observation_dtype)
        self.possible_agents = list(PLAYERS)
        self.action_spaces = {player: Discrete(self.rules.action_count) for player in PLAYERS}
        self.observation_spaces = {
            player: with_mask(observation_space(self.rules, self._dtype), self.rules.action_count) for player in PLAYERS
        }
        self.state_planes = tuple(f"{player}/{name}" for player in PLAYERS for name in (*self.planes, "to_move"))
        self.state_space = Box(0, 1, (len(self.state_planes), self.rules.height, self.rules.width), self._dtype)
        self._batch = GameBatch(self.rules, 1, reward, hiders_by_side(self.rules, fleets, own_fleets))
        self._batch.seed(0, draw_seed(np.random.default_rng()))
        self._batch.start_recording()

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """`own_fleet` is player_0's and `fleet` player_1's. Unknown options are ignored, as PettingZoo requires."""
        known = {name: value for name, value in (options or {}).items() if name in self.rules.traits.start}
        if known.get("first") in PLAYERS:
            known["first"] = SIDES[PLAYERS.index(known["first"])]
        setup = parse_options(self.rules, known)
        with self._batch.undone_on_error():
            if seed is not None:
                self._batch.seed(0, parse_seed(seed))
            self._batch.deal(np.arange(1), setup)
        self._begin()
        if self.render_mode == "human":
            self.render()

    def _begin(self) -> None:
        self.agents = list(PLAYERS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0), dict.fromkeys(PLAYERS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, False)
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}
        self._skip_agent_selection = None
        self.agent_selection = PLAYERS[self._batch.movers()[0]]

    def observe(self, agent: str) -> dict[str, Array]:
        side = PLAYERS.index(agent)
        mask = self._batch.masks(side)[0] & (self._batch.to_move() in (side, NOBODY))
        return {"observation": self._observation(side), "action_mask": mask.view(np.int8)}

    def state(self) -> Array:
        """For a centralised critic: both players' planes, and so both fleets. `state_planes` names them."""
        state = np.empty(self.state_space.shape, self._dtype)
        for side, planes in enumerate(np.split(state, len(PLAYERS))):
            planes[:-1], planes[-1] = self._observation(side), self._batch.to_move() == side
        return state

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        batch, side = self._batch, PLAYERS.index(mover)
        actions = np.array([checked_action(self.rules, action)], np.int64)
        batch.move(MOVER, actions)
        self._cumulative_rewards[mover] = 0.0
        for seat, player in enumerate(PLAYERS):
            self.rewards[player], self.terminations[player], self.truncations[player], illegal = batch.outcome(0, seat)
            self.infos[player] = {"illegal": illegal if seat == side else self.infos[player].get("illegal", False)}
            if batch.to_move() == NOBODY:
                self.infos[player] |= batch.score(0, seat)
        self._accumulate_rewards()
        self.agent_selection = PLAYERS[1 - side if batch.to_move() == NOBODY else batch.to_move()]
        if self.render_mode == "human":
            self.render()

    def get_state(self) -> GameState:
        return self._batch.state()

    def set_state(self, state: GameState) -> None:
        """Go on from a saved or sampled game. No reward is owed for the moves that led to it."""
        self._batch.restore(joined(self.rules, [state], for_both_sides=True))
        self._begin()
        for seat, player in enumerate(PLAYERS):
            _, self.terminations[player], self.truncations[player], _ = self._batch.outcome(0, seat)

    def get_replay(self) -> Replay:
        """The current game so far."""
        return replay_from_log(self._batch.log)

    def render(self) -> Any:
        """From player_0's seat."""
        return rendering.render(self._batch.state(), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _observation(self, side: int) -> Array:
        return self._batch.observations(side)[0].astype(self._dtype, copy=False)
