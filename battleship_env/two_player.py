"""The duel as a PettingZoo AEC env."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space

from battleship_env import rendering
from battleship_env.agent import checked_action
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.batch.snapshot import GameState
from battleship_env.checks import only_known, require_extra
from battleship_env.engine.state import NOBODY, SIDES
from battleship_env.env import observation_space, with_mask
from battleship_env.fleets import draw_seed, parse_options, parse_seed
from battleship_env.replay import Replay
from battleship_env.rules import RULE_NAMES, Rules

require_extra("pettingzoo", "the two-player env")

from pettingzoo import AECEnv  # noqa: E402
from pettingzoo.utils import OrderEnforcingWrapper  # noqa: E402

PLAYERS = ("player_0", "player_1")


def env(**options: Any) -> AECEnv:
    """The duel as `pettingzoo.make` gives it. `options` are `reward`, `render_mode` and any fields of `Rules`."""
    return OrderEnforcingWrapper(TwoPlayerEnv(**options))


class TwoPlayerEnv(AECEnv):
    """`player_0` has the seat of the Gymnasium env's agent, and one seed deals the same game in both.

    A player stays selected after a reposition, and until the last pick of a volley.
    Observations are `{"observation": planes, "action_mask": int8}`; the waiting player's mask is all zeros.
    """

    metadata = rendering.METADATA | {"name": "battleship_duel_v0", "is_parallelizable": False}

    def __init__(self, *, reward: str | None = None, render_mode: str | None = None, **rules: Any) -> None:
        super().__init__()
        only_known("option", rules, (*RULE_NAMES, "reward", "render_mode"))
        self.rules = Rules.from_dict({"game": "duel"} | rules)
        self.rules.require_duel("two players need")
        self.planes, self.action_planes = self.rules.planes, self.rules.action_planes
        self.render_mode = rendering.checked_mode(render_mode, self.metadata)
        self.possible_agents = list(PLAYERS)
        self.action_spaces = {player: Discrete(self.rules.action_count) for player in PLAYERS}
        self.observation_spaces = {
            player: with_mask(observation_space(self.rules), self.rules.action_count) for player in PLAYERS
        }
        self._batch = GameBatch(self.rules, 1, reward)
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
        if seed is not None:
            self._batch.seed(0, parse_seed(seed))
        self._batch.deal(np.arange(1), setup)
        self.agents = list(PLAYERS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0), dict.fromkeys(PLAYERS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, False)
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}
        self._skip_agent_selection = None
        self.agent_selection = PLAYERS[self._batch.to_move()]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        side = PLAYERS.index(agent)
        mask = self._batch.masks(side)[0] & (self._batch.to_move() in (side, NOBODY))
        return {"observation": self._batch.observations(side)[0], "action_mask": mask.view(np.int8)}

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        batch, side = self._batch, PLAYERS.index(mover)
        actions = np.array([checked_action(self.rules, action)], np.int64)
        batch.move(side, actions)
        batch.mark_paid(1 - side)
        self._cumulative_rewards[mover] = 0.0
        for seat, player in enumerate(PLAYERS):
            self.rewards[player], self.terminations[player], self.truncations[player], illegal = batch.outcome(0, seat)
            self.infos[player] = {"illegal": illegal}
            if batch.to_move() == NOBODY:
                self.infos[player] |= batch.score(0, seat)
        self._accumulate_rewards()
        self.agent_selection = PLAYERS[1 - side if batch.to_move() == NOBODY else batch.to_move()]
        if self.render_mode == "human":
            self.render()

    def get_state(self) -> GameState:
        return self._batch.state()

    def get_replay(self) -> Replay:
        """The current game so far."""
        return Replay.of(self._batch)

    def render(self) -> Any:
        """From player_0's seat."""
        return rendering.render(self._batch.state(), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""
