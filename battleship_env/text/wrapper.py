"""The single env with `Text` spaces."""

import string
from collections.abc import Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, Text
from gymnasium.vector.utils import read_from_shared_memory

from battleship_env.checks import UserError
from battleship_env.engine.state import AGENT
from battleship_env.env import BattleshipEnv
from battleship_env.fleets.options import one_way
from battleship_env.rendering.scene import headline
from battleship_env.text.dialogue import DEFAULT_RETRIES, Dialogue, checked_retries, total_counts
from battleship_env.text.prompt import longest_prompt

_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"
_LONGEST_SAMPLE = 4096


class _Prompt(Text):
    """An async vector env reads its shared memory once, and expects a view of it. For `Text` it gets a copy."""


class _SharedPrompts(Sequence[str]):
    def __init__(self, space: _Prompt, memory: Any, n: int = 1) -> None:
        self._arguments, self._count = (space, memory, n), n

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__({})[index]

    def __deepcopy__(self, memo: object) -> Any:
        return read_from_shared_memory.dispatch(Text)(*self._arguments)


read_from_shared_memory.register(_Prompt, _SharedPrompts)  # type: ignore[arg-type]


class TextGame(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations are prompts and actions are replies, as a language model writes them.

    A reply that is unreadable, ambiguous or illegal leaves the game as it is, and the next prompt says why.
    Once a move's retries are spent, a random legal one is played. A bad reply pays what a miss pays, even if that
    move hits. `step` takes any text, in the space or not.

    After a step `info` also has `reply` ("played", "unreadable", "ambiguous" or "illegal"), its `reason`, and
    `random_move`. At the end, `replies` has the game's counts.

    Args:
        env: A single Battleship env of any game, with its own observations and actions.
        retries: How many more replies a move may take after a bad one. With None, no move is ever made at random.
    """

    def __init__(self, env: gym.Env, retries: int | None = DEFAULT_RETRIES) -> None:
        self._retries = None if retries is None else checked_retries(retries)
        gym.utils.RecordConstructorArgs.__init__(self, retries=self._retries)
        if not isinstance(game := getattr(env, "unwrapped", env), BattleshipEnv):
            raise UserError(f"TextGame needs a single Battleship env, not {type(game).__name__}")
        gym.Wrapper.__init__(self, env)
        self._game, self.rules = game, game.rules
        if env.observation_space != game.observation_space or env.action_space != Discrete(self.rules.action_count):
            raise UserError("TextGame reads the env's planes and actions: apply it before wrappers that change them")
        self.observation_space = _Prompt(longest_prompt(self.rules), charset=_CHARACTERS)
        self.action_space = Text(_LONGEST_SAMPLE, min_length=0, charset=_CHARACTERS)
        self.dialogue, self.in_play = Dialogue(self.rules), False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        # The seed that an evaluation gives its agent, so that the two make the same random moves.
        (own_seed,) = one_way(self._game.get_state().games.players["seed"][:, AGENT]).tolist()
        self.dialogue, self.in_play = Dialogue(self.rules, self._retries, own_seed), True
        self.dialogue.show(observation, self._game.action_masks())
        return self.dialogue.prompt(), info

    def step(self, action: Any) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self.in_play:
            raise ResetNeeded("the game is over, or has not begun: call reset() before step()")
        dialogue = self.dialogue
        chosen, refused = dialogue.read(action), dialogue.refused
        verdict = {
            "reply": refused.kind if refused else "played",
            "reason": refused.reason if refused else "",
            "random_move": refused is not None and chosen is not None,
        }
        if chosen is None:
            info = {"action_mask": self._game.action_masks().astype("int8"), "illegal": False}
            return dialogue.prompt(), self._game.miss_reward, False, False, info | verdict
        observation, reward, terminated, truncated, info = self.env.step(chosen)
        if refused and self.rules.traits.fires:  # in Hide, the last placing pays for the whole fleet
            reward = min(float(reward), self._game.miss_reward)
        dialogue.show(observation, self._game.action_masks())
        if not (terminated or truncated):
            return dialogue.prompt(), reward, terminated, truncated, info | verdict
        self.in_play, state = False, self._game.get_state()
        closing = dialogue.closing(headline(state) if state.over else "Cut short")
        return closing, reward, terminated, truncated, info | verdict | {"replies": total_counts([dialogue.log])}
