"""The other side of a duel: SalvoAI inside the engine, or any agent object."""

from battleship_env.agent import Agent
from battleship_env.checks import unknown
from battleship_env.engine.jit import Array, Record
from battleship_env.engine.state import OPPONENT, Games
from battleship_env.moves import play_or_raise
from battleship_env.rules import Rules
from battleship_env.salvo_ai.mind import LEVELS, make_mind
from battleship_env.salvo_ai.player import reply_all
from battleship_env.seat import Seat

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


class AgentOpponent(Seat):
    """Any agent object."""

    can_fail = True

    def reply(self, rules: Rules, spec: Record, games: Games) -> None:
        while (actions := self.choose(games)) is not None:
            play_or_raise(rules, spec, games, OPPONENT, actions)


def make_opponent(rules: Rules, opponent: str | Agent | None) -> SalvoOpponent | AgentOpponent | None:
    if not rules.is_duel:
        if opponent is not None:
            raise ValueError("an opponent needs a duel: Hunt is played alone")
        return None
    if opponent is None:
        opponent = DEFAULT_OPPONENT
    if isinstance(opponent, str):
        if opponent not in LEVELS:
            raise ValueError(
                f"{unknown('opponent', opponent, LEVELS)}, or pass an agent from battleship_agents.make_agent"
            )
        return SalvoOpponent(opponent)
    return AgentOpponent(opponent, rules, OPPONENT)
