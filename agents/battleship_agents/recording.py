"""The moves of evaluation games, kept so that they can be looked into afterwards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from battleship_env import Agent, Replay, Rules
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, OPPONENT
from battleship_env.match import Match
from battleship_env.table import Table

MOVE = np.dtype([("side", np.int8), ("action", np.int16)])


class RecordedGame(NamedTuple):
    seed: int  # with which `env.reset` deals it
    first: int  # the side that opened
    moves: Array  # of MOVE, both sides' in order

    def shots(self, rules: Rules) -> list[int]:
        """The cells at which the agent fired, in order."""
        actions = self.moves["action"][self.moves["side"] == AGENT]
        return list(dict.fromkeys(actions[actions < rules.cells].tolist()))

    def deal(self, rules: Rules) -> Table:
        table = Table(rules)
        table.start_recording()
        table.seed(0, self.seed)
        table.deal(np.arange(1), make_setup(first=self.first))
        return table

    def replay(self, rules: Rules) -> Replay:
        return Replay(rules, Replay.of(self.deal(rules)).start, tuple(self.moves["action"].tolist()))


class RecordedMatch(Match):
    """A match of one deal that keeps both sides' moves in every row."""

    def __init__(self, rules: Rules, count: int, opponent: str | Agent | None = None) -> None:
        super().__init__(rules, count, opponent)
        self.seat_opponent()
        self._sides: list[int] = []
        self._steps: list[Array] = []  # an action for each row, or -1 where the side was not to move

    def move(self, side: int, actions: Array) -> None:
        to_move = self.games.status["to_move"] == side
        super().move(side, actions)
        self._sides.append(side)
        self._steps.append(np.where(to_move, actions, -1).astype(np.int16))

    def recorded_games(self, seeds: Sequence[int], first: Sequence[int]) -> list[RecordedGame]:
        moves = np.empty((self.count, len(self._steps)), MOVE)
        moves["side"], moves["action"] = self._sides, np.transpose(self._steps)
        return [RecordedGame(*deal, row[row["action"] >= 0]) for *deal, row in zip(seeds, first, moves, strict=True)]
