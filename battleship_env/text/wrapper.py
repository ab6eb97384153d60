"""The single env with `Text` spaces."""

import string
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, Text

from battleship_env.checks import UserError
from battleship_env.engine.state import AGENT
from battleship_env.env import BattleshipEnv
from battleship_env.fleets.options import one_way
from battleship_env.rendering.scene import headline
from battleship_env.text.dialogue import DEFAULT_RETRIES, Dialogue, checked_retries, total_counts
from battleship_env.text.prompt import longest_prompt

_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"
_LONGEST_SAMPLE = 4096


class TextGame(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations are prompts and actions are replies, as a language model writes them.

    A reply that is unreadable, ambiguous or illegal pays 0 and leaves the game as it is, and the next prompt says why.
    Once a move's retries are spent, a random legal one is played. `step` takes any text, in the space or not.

    After a step `info` also has `reply` ("played", "unreadable", "ambiguous" or "illegal"), its `reason`, and
    `random_move`. At the end, `replies` has the game's counts.

    Args:
        env: A single Battleship env of any game, with its own observations and actions.
        retries: How many more replies a move may take after a bad one.
    """

    def __init__(self, env: gym.Env, retries: int = DEFAULT_RETRIES) -> None:
        self._retries = checked_retries(retries)
        gym.utils.RecordConstructorArgs.__init__(self, retries=self._retries)
        if not isinstance(game := getattr(env, "unwrapped", env), BattleshipEnv):
            raise UserError(f"TextGame needs a single Battleship env, not {type(game).__name__}")
        gym.Wrapper.__init__(self, env)
        self._game, self.rules = game, game.rules
        if env.observation_space != game.observation_space or env.action_space != Discrete(self.rules.action_count):
            raise UserError("TextGame reads the env's planes and actions: apply it before wrappers that change them")
        self.observation_space = Text(longest_prompt(self.rules), charset=_CHARACTERS)
        self.action_space = Text(_LONGEST_SAMPLE, min_length=0, charset=_CHARACTERS)
        self._dialogue: Dialogue | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        # The seed that an evaluation gives its agent, so that the two make the same random moves.
        (own_seed,) = one_way(self._game.get_state().games.players["seed"][:, AGENT]).tolist()
        self._dialogue = Dialogue(self.rules, self._retries, own_seed)
        self._dialogue.show(observation, self._game.action_masks())
        return self._dialogue.prompt(), info

    def step(self, action: Any) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if (dialogue := self._dialogue) is None:
            raise ResetNeeded("the game is over, or has not begun: call reset() before step()")
        chosen, refused = dialogue.read(action), dialogue.refused
        verdict = {
            "reply": refused.kind if refused else "played",
            "reason": refused.reason if refused else "",
            "random_move": refused is not None and chosen is not None,
        }
        if chosen is None:
            info = {"action_mask": self._game.action_masks().astype("int8"), "illegal": False}
            return dialogue.prompt(), 0.0, False, False, info | verdict
        observation, reward, terminated, truncated, info = self.env.step(chosen)
        dialogue.show(observation, self._game.action_masks())
        if not (terminated or truncated):
            return dialogue.prompt(), reward, terminated, truncated, info | verdict
        self._dialogue, state = None, self._game.get_state()
        closing = dialogue.closing(headline(state) if state.over else "Cut short")
        return closing, reward, terminated, truncated, info | verdict | {"replies": total_counts([dialogue.log])}
