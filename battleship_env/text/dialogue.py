"""One game's prompts and replies: the retries, and the count of what went wrong."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from battleship_env.agent import IllegalActionError, checked_action
from battleship_env.arrays import Array
from battleship_env.checks import UserError, whole_number
from battleship_env.moves.legality import length_to_place, move_text, why_illegal
from battleship_env.rules import Rules
from battleship_env.text.prompt import describe_position, describe_request, describe_result, describe_rules
from battleship_env.text.reading import BAD_KINDS, ILLEGAL, BadReplyError, read_answer

DEFAULT_RETRIES = 2
REPLY_COUNTS = ("replies", *BAD_KINDS, "random_moves")
_QUOTED, _KEPT = 80, 4000  # characters, from the end of a reply


def checked_retries(retries: object) -> int:
    return whole_number("retries", retries, 0, 1000)


class BadReply(NamedTuple):
    kind: str
    reason: str
    ending: str  # of the reply

    @property
    def sentence(self) -> str:
        return f"Your reply was {self.kind}: {self.reason}."


@dataclass
class ReplyLog:
    """One game's."""

    counts: Counter[str] = field(default_factory=Counter)  # by the names in REPLY_COUNTS
    examples: dict[str, BadReply] = field(default_factory=dict)  # the first of each kind
    random_moves: list[int] = field(default_factory=list)  # among the player's own moves, counted from 0
    texts: dict[int, list[str]] = field(default_factory=dict)  # the replies to each of those moves


def total_counts(logs: Iterable[ReplyLog]) -> dict[str, int]:
    total = sum((log.counts for log in logs), Counter[str]())
    return {name: total[name] for name in REPLY_COUNTS}


class Dialogue:
    """`show` a position, then pass each reply to `prompt` to `read` until that gives an action.

    With no limit on `retries`, no move is ever made at random.
    """

    def __init__(self, rules: Rules, retries: int | None = None, seed: int | None = None) -> None:
        self.rules, self._retries, self._rng = rules, retries, np.random.default_rng(seed)
        self.log = ReplyLog()
        self.refused: BadReply | None = None  # the last reply, if it was not played
        self._played: tuple[int, Array] | None = None  # the last action, and the observation before it
        self.moves = self.tries = 0  # made so far, and spent on this move
        self._request = ""

    def show(self, observation: Array, mask: Array) -> None:
        self.observation, self._mask, self.tries = observation, mask, 0
        self._last_request, self._request, news = self._request, describe_request(self.rules, observation, mask), []
        if self._played is not None:
            if self.refused:
                news.append(f"{self.refused.sentence} So a move was made for you at random.")
            news.append(describe_result(self.rules, *self._played, observation))
        self._position = [describe_position(self.rules, observation), " ".join(filter(None, news))]

    def prompt(self) -> str:
        """It stands alone, so a model needs no memory of the earlier ones."""
        request = self._request
        if self.tries and self.refused and self._retries:
            left = self._retries + 1 - self.tries
            request = f"{self.refused.sentence} Tries left: {left}. {request}"
        return "\n\n".join(filter(None, [describe_rules(self.rules), *self._position, request]))

    def message(self, board: bool, tools: bool = False) -> str:
        """For a conversation, which need not repeat itself. The board is always drawn where news would not tell all."""
        if self.tries and self.refused:
            return self.refused.sentence + f" {self._request}" * (not tools)
        position, news = self._position
        is_first, length = not self.moves, length_to_place(self.rules, self.observation)
        board = board or is_first or self.rules.traits.sides == 2 or self.rules.reveal == "cells"
        if tools:
            request = f"Place your ship of length {length}." if length else ""
        else:
            request = self._request * (is_first or self._request != self._last_request)
        parts = [describe_rules(self.rules) * is_first, position * board, news, request]
        return "\n\n".join(filter(None, parts)) or "Your move."

    def closing(self, outcome: str) -> str:
        return "\n\n".join(filter(None, [*self._position, f"The game is over. {outcome}."]))

    def read(self, reply: Any) -> int | None:
        """The action to play, which is a random one once the retries are spent, or None to ask again."""
        reply = self._own_words(reply)
        try:
            action, self.refused = self._legal_action(reply), None
        except BadReplyError as error:
            if self.tries == (self._retries or 0) and self.rules.illegal == "raise":
                raise IllegalActionError(f"the reply {_ending(reply)!r} is {error.kind}: {error}") from None
            self.refused = BadReply(error.kind, str(error), _ending(reply))
        self.log.counts["replies"] += 1
        self.log.texts.setdefault(self.moves, []).append(_ending(reply, _KEPT))
        if self.refused:
            self.log.counts[self.refused.kind] += 1
            self.log.examples.setdefault(self.refused.kind, self.refused)
            self.tries += 1
            if self._retries is None or self.tries <= self._retries:
                return None
            action = self._random_action()
        self._played, self.moves = (action, self.observation), self.moves + 1
        return action

    def move_in(self, reply: Any) -> str | None:
        """The legal move that `read` would find, by name. Nothing is played."""
        with suppress(UserError):
            return move_text(self.rules, self._legal_action(self._own_words(reply)), self.observation)
        return None

    def _own_words(self, reply: Any) -> Any:
        """A client gives None for a refusal. Some libraries return the prompt too, and its examples are no answer."""
        return (reply or "").rpartition(self._request)[2] if isinstance(reply, str | None) else reply

    def _legal_action(self, reply: Any) -> int:
        action = checked_action(self.rules, read_answer(self.rules, reply, self.observation))
        if not self._mask[action]:
            raise BadReplyError(ILLEGAL, why_illegal(self.rules, action, self.observation))
        return action

    def _random_action(self) -> int:
        """A shot if there is one. Wasting the turn instead would let a model that repeats itself loop to the limit."""
        self.log.counts["random_moves"] += 1
        self.log.random_moves.append(self.moves)
        self.log.texts[self.moves].append("(This move was made at random.)")
        legal = np.flatnonzero(self._mask)
        shots = self.rules.actions.shots(legal)
        return int(self._rng.choice(shots if shots.size else legal))


def _ending(reply: object, length: int = _QUOTED) -> str:
    text = str(reply).strip()
    return "..." * (len(text) > length) + text[-length:]
