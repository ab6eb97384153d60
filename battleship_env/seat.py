"""An agent object on one side of a batch of games."""

import numpy as np

from battleship_env.agent import Agent, checked_actions
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, Games
from battleship_env.observing import observe
from battleship_env.rules import Rules


class Seat:
    """Shows the agent copies of its own side's observations and masks, and nothing else."""

    def __init__(self, agent: Agent, rules: Rules, side: int) -> None:
        role = "agent" if side == AGENT else "opponent"
        if not callable(getattr(agent, "act", None)):
            raise ValueError(f"an {role} must be a name or have an act(observations, masks) method, not {agent!r}")
        self._agent, self._rules, self._side = agent, rules, side
        self._whose = f"the {role}'s actions"
        self._keeps_rows = hasattr(agent, "begin")

    def begin(self, games: Games, rows: Array) -> None:
        if self._keeps_rows:
            self._agent.begin(rows.copy(), games.players["seed"][rows, self._side])  # type: ignore[attr-defined]

    def choose(self, games: Games) -> Array | None:
        """An action for every game, 0 where it is not this side's move; or None if it is nowhere."""
        to_move = games.status["to_move"] == self._side
        if not to_move.any():
            return None
        # An agent with `begin` was promised that each game stays in its row, so it sees the other games too.
        rows = np.arange(len(to_move)) if self._keeps_rows else np.flatnonzero(to_move)
        observations = observe(self._rules, games, self._side, rows)
        actions = np.zeros(len(to_move), np.int64)
        answers = self._agent.act(observations, games.masks[rows, self._side])
        actions[rows] = checked_actions(answers, len(rows), self._whose)
        return actions * to_move
