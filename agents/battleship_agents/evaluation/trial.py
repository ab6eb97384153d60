"""Which games an evaluation plays, what their seeds deal, and their moves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.statistics import Metric, metric_for
from battleship_env import FIRST_RESERVED_SEED, Replay, Rules, __version__
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.checks import whole_number
from battleship_env.engine.state import AGENT, OPPONENT
from battleship_env.fleets.options import Setup

MAX_SEED = 2**32 - 1
_SEEDS_IN_A_SET = 2**30


def evaluation_seed(game: int, seed: int = 0) -> int:
    """The seed with which `env.reset` deals evaluation game number `game`, counted from 0, of the set `seed`."""
    seed, game = whole_number("seed", seed, 0, MAX_SEED), whole_number("game", game, 0, _SEEDS_IN_A_SET - 1)
    return FIRST_RESERVED_SEED + seed * _SEEDS_IN_A_SET + game


RECORDED_GAMES = 500
_MOVE = np.dtype([("side", np.int8), ("action", np.int16)])
_NO_MOVES = np.zeros(0, _MOVE)
_NO_ACTION = -1
RESULTS_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Trial:
    """Which games are played. Two results of one trial are paired game by game."""

    rules: Rules
    games: int
    seed: int
    opponent: str | None
    recorded: int = field(default=RECORDED_GAMES, compare=False, repr=False)  # the first games, whose moves are kept

    @property
    def metric(self) -> Metric:
        return metric_for(self.rules)

    @cached_property
    def seeds(self) -> range:
        """By game: the seed with which `env.reset` deals it."""
        first = evaluation_seed(0, self.seed)
        return range(first, first + self.games)

    @staticmethod
    def openers(games: Array) -> Array:
        """The side that moves first in each of these games. Where one plays alone, the engine ignores it."""
        return np.where(games % 2, OPPONENT, AGENT)

    def deal(self, batch: GameBatch, games: Array) -> None:
        """Start these games in the batch's rows, with their fleets, seats and players' seeds."""
        batch.seed(np.arange(batch.count), games.astype(np.uint64) + np.uint64(self.seeds.start))
        for opener in (AGENT, OPPONENT):
            if (rows := np.flatnonzero(self.openers(games) == opener)).size:
                batch.deal(rows, Setup(first=opener))

    def to_dict(self) -> dict[str, Any]:
        header = {"format_version": RESULTS_FORMAT_VERSION, "version": __version__}
        return header | {
            "rules": self.rules.to_dict(),
            "games": self.games,
            "seed": self.seed,
            "opponent": self.opponent,
        }


class RecordedGame(NamedTuple):
    """An evaluation game as one side played it."""

    trial: Trial
    number: int
    moves: Array  # both sides', in order
    side: int = AGENT

    @property
    def seed(self) -> int:
        return self.trial.seeds[self.number]

    def shots(self, rules: Rules) -> list[int]:
        """The cells at which the side fired, in order."""
        return list(dict.fromkeys(rules.actions.shots(self.moves["action"][self.moves["side"] == self.side]).tolist()))

    def replay(self, rules: Rules) -> Replay:
        """With this side in the agent's seat."""
        self.trial.deal(batch := GameBatch(rules), np.array([self.number]))
        return Replay(rules, batch.state().start(self.side), tuple(self.moves["action"].tolist()))


@dataclass(frozen=True, eq=False)
class Recording:
    """The moves of the first games, end to end."""

    moves: Array = field(default_factory=_NO_MOVES.copy)
    lengths: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # by game

    @classmethod
    def of(cls, moves: Mapping[int, Array], games: int) -> "Recording":
        """From the moves by game. A game that was given up unplayed has none."""
        by_game = [moves.get(game, _NO_MOVES) for game in range(games)]
        return cls(np.concatenate([_NO_MOVES, *by_game]), np.array([len(each) for each in by_game], np.int64))

    def games(self, trial: Trial, side: int = AGENT) -> list[RecordedGame]:
        by_game = np.split(self.moves, self.lengths.cumsum())[:-1]
        return [RecordedGame(trial, number, moves, side) for number, moves in enumerate(by_game)]


class MoveRecorder:
    """Plays the moves of one deal, and keeps each row's."""

    def __init__(self, batch: GameBatch) -> None:
        self._batch = batch
        self._sides: list[int] = []
        self._steps: list[Array] = []

    def move(self, side: int, actions: Array) -> None:
        self._sides.append(side)
        self._steps.append(np.where(self._batch.games.status["to_move"] == side, actions, _NO_ACTION).astype(np.int16))
        self._batch.move(side, actions)

    def moves_by_row(self) -> list[Array]:
        moves = np.empty((self._batch.count, len(self._steps)), _MOVE)
        moves["side"], moves["action"] = self._sides, np.transpose(self._steps)
        return [row[row["action"] != _NO_ACTION] for row in moves]
