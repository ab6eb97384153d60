"""An agent object on one side of a batch of games."""

from typing import Any

import numpy as np

from battleship_env.agent import Agent, checked_actions, takes_rows
from battleship_env.arrays import Array
from battleship_env.engine.state import AGENT, Games
from battleship_env.observations import observe
from battleship_env.rules import Rules


class Seat:
    """Shows the agent copies of its own side's observations and masks, and nothing else."""

    def __init__(self, agent: Agent, rules: Rules, side: int) -> None:
        role = "agent" if side == AGENT else "opponent"
        if not callable(getattr(agent, "act", None)):
            raise ValueError(f"an {role} must be a name or have an act(observations, masks) method, not {agent!r}")
        self._agent, self._rules, self._side = agent, rules, side
        self._whose = f"the {role}'s actions"
        self.keeps_rows = hasattr(agent, "begin")
        self._takes_rows = takes_rows(agent)

    def begin(self, games: Games, rows: Array) -> None:
        if self.keeps_rows:
            self._agent.begin(rows.copy(), games.players["seed"][rows, self._side])  # type: ignore[attr-defined]

    def choose(self, games: Games) -> Array | None:
        """An action for every game, 0 where it is not this side's move; or None if it is nowhere."""
        rows = self.rows_to_move(games)
        if not rows.size:
            return None
        actions = np.zeros(len(games.status), np.int64)
        actions[rows] = self.ask(games, rows)
        return actions

    def rows_to_move(self, games: Games) -> Array:
        return np.flatnonzero(games.status["to_move"] == self._side)

    def ask(self, games: Games, rows: Array) -> Array:
        """The agent's actions in these rows, which are whole numbers but may be out of range."""
        # An agent with `begin` was promised that each game stays in its row, so it sees the other games too.
        sees_all = self.keeps_rows and not self._takes_rows
        shown = np.arange(len(games.status)) if sees_all else rows
        batch = observe(self._rules, games, self._side, shown), games.masks[shown, self._side]
        agent: Any = self._agent
        answers = agent.act_in_rows(rows.copy(), *batch) if self._takes_rows else agent.act(*batch)
        actions = checked_actions(answers, len(shown), self._whose)
        return actions[rows] if sees_all else actions
