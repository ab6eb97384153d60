"""The other side of a duel: SalvoAI inside the engine, or any agent object."""

import numpy as np

from battleship_env.agent import Agent, checked_actions
from battleship_env.checks import unknown
from battleship_env.engine.jit import Array, Record
from battleship_env.engine.state import OPPONENT, Games
from battleship_env.moves import play_or_raise
from battleship_env.rules import Rules
from battleship_env.salvo_ai.mind import LEVELS, make_mind
from battleship_env.salvo_ai.player import reply_all

DEFAULT_OPPONENT = "salvo-hard"


class SalvoOpponent:
    """SalvoAI, replying without a trip through Python. It plays exactly as the agent of the same name does."""

    can_fail = False

    def __init__(self, name: str) -> None:
        self._mind = make_mind(name)

    def begin(self, games: Games, rows: Array) -> None:
        """It has no memory, and its seed is in the game's state."""

    def reply(self, rules: Rules, spec: Record, games: Games) -> None:
        reply_all(spec, self._mind, games)


class AgentOpponent:
    """Any agent object, shown only its own side's observation and mask."""

    can_fail = True

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._keeps_rows = hasattr(agent, "begin")

    def begin(self, games: Games, rows: Array) -> None:
        if self._keeps_rows:
            self._agent.begin(rows.copy(), games.players["seed"][rows, OPPONENT])  # type: ignore[attr-defined]

    def reply(self, rules: Rules, spec: Record, games: Games) -> None:
        count = len(games.status)
        while (to_move := games.status["to_move"] == OPPONENT).any():
            # An agent with `begin` was promised that each game stays in its row, so it sees the waiting games too.
            rows = np.arange(count) if self._keeps_rows else np.flatnonzero(to_move)
            observations = games.views[rows, OPPONENT].reshape(len(rows), *rules.observation_shape)
            answers = self._agent.act(observations, games.masks[rows, OPPONENT])
            actions = np.zeros(count, np.int64)
            actions[rows] = checked_actions(answers, len(rows), "the opponent's actions")
            play_or_raise(rules, spec, games, OPPONENT, np.where(to_move, actions, 0))


def make_opponent(rules: Rules, opponent: str | Agent | None) -> SalvoOpponent | AgentOpponent | None:
    if not rules.is_duel:
        if opponent is not None:
            raise ValueError("an opponent needs a duel: Hunt is played alone")
        return None
    if opponent is None:
        opponent = DEFAULT_OPPONENT
    if isinstance(opponent, str):
        if opponent not in LEVELS:
            raise ValueError(f"{unknown('opponent', opponent, LEVELS)}, or pass an agent from battleship_agents.make_agent")
        return SalvoOpponent(opponent)
    if not callable(getattr(opponent, "act", None)):
        raise ValueError(f"opponent must be a SalvoAI level or have an act(observations, masks) method, not {opponent!r}")
    return AgentOpponent(opponent)
