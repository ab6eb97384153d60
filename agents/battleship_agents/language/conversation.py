"""One game as a conversation that states the rules once."""

from typing import Any

from battleship_agents.diagnosis.review import Shot, judge_shots
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, BattleshipEnv, Rules
from battleship_env.rendering.scene import headline
from battleship_env.text.dialogue import Dialogue


class Conversation:
    """Send `opening` to the model, and pass its reply to `hear`. A bad reply costs no turn, and pays as a miss does."""

    def __init__(self, env: BattleshipEnv, seed: int, first: str | None, board: bool, tools: bool = False) -> None:
        self.env, self.dialogue, self._style = env, Dialogue(env.rules), (board, tools)
        env.start_recording()
        observation, _ = env.reset(seed=seed, options={"first": first} if first else None)
        self.dialogue.show(observation, env.action_masks())
        self.opening, self.reward = self.dialogue.message(*self._style), 0.0
        self.score: dict[str, Any] | None = None  # the env's last info, once the game is over

    def hear(self, reply: str) -> str:
        """Returns the next message."""
        if self.score is not None:
            return "The game is over."
        if (action := self.dialogue.read(reply)) is None:
            self.reward += self.env.miss_reward
        else:
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.dialogue.show(observation, self.env.action_masks())
            self.reward, self.score = self.reward + reward, info if terminated or truncated else None
        if self.score is not None:
            return self.dialogue.closing(headline(self.env.get_state()))
        return self.dialogue.message(*self._style)

    @property
    def turns_forfeited(self) -> int:
        """By stopping now: those that are left before the turn limit."""
        turns = int(self.env.get_state().games.players["turns"][0, AGENT])
        return self.env.rules.turn_limit - turns if self.score is None else 0

    def shots(self, odds: OddsCache) -> list[Shot]:
        return judge_shots(self.env.get_replay(), odds)[0]


def odds_for(rules: Rules) -> OddsCache | None:
    """None in the games that have no shots at a fleet to judge."""
    return OddsCache(rules) if rules.traits.fires and not rules.is_rangefinder else None
