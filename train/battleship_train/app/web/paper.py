"""A game that is played elsewhere, as the server stores it and advises on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from battleship_agents import Advice, advise
from battleship_agents.advice import AnswerError, split_answers
from battleship_env import Rules, UserError
from battleship_env.checks import whole_number
from battleship_env.observations import by_plane
from battleship_env.rendering.board import board_data
from battleship_train.app.web.game import board_style
from battleship_train.app.web.menu import board_title, served_rules

_QUOTED = 60  # characters, in a refusal


@dataclass
class PaperGame:
    """An answer that cannot be true is kept too, as the mistake may be in an earlier one."""

    FORMAT, FORMAT_VERSION = "battleship-paper-game", 1
    rules: Rules
    answers: list[str]  # one for each shot, volley, ping or reposition
    revision: int = 0

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "PaperGame":
        revision = whole_number("revision", fields["revision"], 0)
        return cls(served_rules(fields["rules"]), _texts(fields["answers"]), revision)

    def to_fields(self) -> dict[str, Any]:
        return {"rules": self.rules.to_dict(), "answers": self.answers, "revision": self.revision}

    def enter(self, texts: object) -> None:
        """Replace all the answers. A text may hold several. One that cannot be read is refused only if it is new."""
        answers = []
        for text in _texts(texts):
            try:
                answers += split_answers(text, self.rules)
            except AnswerError as error:
                if text not in self.answers:
                    raise UserError(f"“{text[:_QUOTED]}”: {error.reason}") from None
                answers.append(text)
        # A shot that is sent again says nothing new. A ping can, once the enemy has moved.
        self.answers = [each for n, each in enumerate(answers) if each.startswith("ping") or each not in answers[:n]]

    def summary(self) -> dict[str, Any]:
        headline = f"{len(self.answers)} answer{'s' * (len(self.answers) != 1)}"
        board = board_title(self.rules, on_paper=True)
        return {"title": "On paper", "board": board, "phase": "advising", "headline": headline}

    def view(self) -> dict[str, Any]:
        """The advice rests on the first `counted` answers, and `refusal` says what is wrong with the next."""
        advice, counted, refusal = self._advice(len(self.answers))
        planes, board, ships = by_plane(self.rules.planes, advice.observation), advice.board, self.rules.ships
        return {
            **self.summary(),
            **self.to_fields(),
            **board_style(self.rules),
            "counted": counted,
            "refusal": refusal,
            "advice": advice.to_dict(),
            "enemy": board_data(board) | {"notes": board.notes},
            "sinkable": [length for ship, length in enumerate(ships) if not np.any(planes.get(f"sunk_{ship}", True))],
        }

    def _advice(self, count: int, refusal: str | None = None) -> tuple[Advice, int, str | None]:
        try:
            return advise(self.answers[:count], self.rules), count, refusal  # text is never taken for a file's name
        except AnswerError as error:
            return self._advice(min(error.index, count - 1), error.reason)


def _texts(answers: object) -> list[str]:
    if not isinstance(answers, list) or not all(isinstance(answer, str) for answer in answers):
        raise UserError('answers must be a list such as ["B7 miss", "C3 hit"]')
    return answers
