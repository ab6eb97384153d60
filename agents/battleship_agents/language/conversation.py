"""One game as a conversation that states the rules once."""

from typing import Any

from battleship_agents.diagnosis.review import Shot, judge_shots
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, BattleshipEnv, Rules
from battleship_env.wrappers import TextGame


class Conversation:
    """Send `opening` to the model, and pass its reply to `hear`. A bad reply costs no turn, and pays as a miss does."""

    def __init__(self, env: BattleshipEnv, seed: int, first: str | None, board: bool, tools: bool = False) -> None:
        self.env, self._text, self._style = env, TextGame(env, retries=None), (board, tools)
        env.start_recording()
        self._text.reset(seed=seed, options={"first": first} if first else None)
        self.dialogue = self._text.dialogue
        self.opening, self.reward = self.dialogue.message(*self._style), 0.0
        self.score: dict[str, Any] | None = None  # the env's last info, once the game is over

    def hear(self, reply: str) -> str:
        """Returns the next message."""
        if self.score is not None:
            return "The game is over."
        prompt, reward, *_, info = self._text.step(reply)
        self.reward += float(reward)
        if self._text.in_play:
            return self.dialogue.message(*self._style)
        self.score = info
        return prompt

    @property
    def turns_forfeited(self) -> int:
        """By stopping now: those that are left before the turn limit."""
        turns = int(self.env.get_state().games.players["turns"][0, AGENT])
        return self.env.rules.turn_limit - turns if self.score is None else 0

    def shots(self, odds: OddsCache) -> list[Shot]:
        return judge_shots(self.env.get_replay(), odds)[0]


def odds_for(rules: Rules) -> OddsCache | None:
    """None in the games that have no shots at a fleet to judge."""
    return OddsCache(rules) if rules.has_odds else None
