"""The moves of evaluation games, kept so that they can be looked into afterwards."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from battleship_env import Agent, Replay, Rules
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, OPPONENT
from battleship_env.match import Match
from battleship_env.options import SIDES
from battleship_env.table import Table

RECORDED_GAMES = 500
_MOVE = np.dtype([("side", np.int8), ("action", np.int16)])
_NO_ACTION = -1


class RecordedGame(NamedTuple):
    """An evaluation game as one side played it."""

    number: int
    seed: int  # with which `env.reset` deals it
    moves: Array  # both sides', in order
    side: int = AGENT

    def shots(self, rules: Rules) -> list[int]:
        """The cells at which the side fired, in order."""
        actions = self.moves["action"][self.moves["side"] == self.side]
        return list(dict.fromkeys(actions[actions < rules.cells].tolist()))

    def replay(self, rules: Rules) -> Replay:
        """With this side in the agent's seat."""
        first = OPPONENT if rules.is_duel and self.number % 2 else AGENT
        table = Table(rules)
        table.start_recording()
        table.seed(0, self.seed)
        table.deal(np.arange(1), make_setup(first=first))
        start = Replay.of(table).start
        if self.side == OPPONENT:
            start = {"fleet": start["own_fleet"], "own_fleet": start["fleet"], "first": SIDES[1 - first]}
        return Replay(rules, start, tuple(self.moves["action"].tolist()))


@dataclass(frozen=True, eq=False)
class Recording:
    """The moves of consecutive games, end to end."""

    moves: Array = field(default_factory=lambda: np.zeros(0, _MOVE))
    lengths: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # by game

    def __add__(self, later: "Recording") -> "Recording":
        return Recording(np.concatenate([self.moves, later.moves]), np.concatenate([self.lengths, later.lengths]))

    def games(self, first_seed: int, side: int = AGENT) -> list[RecordedGame]:
        by_game = np.split(self.moves, self.lengths.cumsum())[:-1]
        return [RecordedGame(number, first_seed + number, moves, side) for number, moves in enumerate(by_game)]


class RecordedMatch(Match):
    """A match of one deal that keeps both sides' moves in every row."""

    def __init__(self, rules: Rules, count: int, opponent: str | Agent | None = None) -> None:
        super().__init__(rules, count, opponent)
        self.seat_opponent()
        self._sides: list[int] = []
        self._steps: list[Array] = []

    def move(self, side: int, actions: Array) -> None:
        to_move = self.games.status["to_move"] == side
        super().move(side, actions)
        self._sides.append(side)
        self._steps.append(np.where(to_move, actions, _NO_ACTION).astype(np.int16))

    def recording(self) -> Recording:
        moves = np.empty((self.count, len(self._steps)), _MOVE)
        moves["side"], moves["action"] = self._sides, np.transpose(self._steps)
        played = moves["action"] != _NO_ACTION
        return Recording(moves[played], played.sum(axis=1))
