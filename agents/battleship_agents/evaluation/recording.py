"""The moves of an evaluation's first games: keeping them, and playing them again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from battleship_agents.evaluation.fleets import Fleets
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_env import AGENT, NO_ACTION, OPPONENT, GameBatch, Replay, Rules
from battleship_env.arrays import Array
from battleship_env.geometry import fleet_places

_MOVE = np.dtype([("side", np.int8), ("action", np.int16)])
_NO_MOVES = np.zeros(0, _MOVE)


class RecordedGame(NamedTuple):
    """An evaluation game as one side played it."""

    spec: EvaluationSpec
    number: int
    moves: Array  # both sides', in order
    side: int = AGENT

    @property
    def seed(self) -> int:
        return self.spec.seeds[self.number]

    def shots(self, rules: Rules) -> list[int]:
        """The cells at which the side fired, in order."""
        return list(dict.fromkeys(rules.actions.shots(self.moves["action"][self.moves["side"] == self.side]).tolist()))

    def replay(self, rules: Rules) -> Replay:
        """With this side in the agent's seat."""
        self.spec.deal(batch := GameBatch(rules), np.array([self.number]))
        return Replay(rules, batch.state().start(self.side), tuple(self.moves["action"].tolist()))

    def hunt(self) -> "RecordedGame":
        """In Hide, the seeker's part, as a game of Hunt. The agent must have placed its whole fleet."""
        rules, shots = self.spec.rules, self.moves[self.moves["side"] == OPPONENT]
        *_, placed = self._replace(moves=self.moves[self.moves["side"] == AGENT]).replay(rules).moves()
        fleets = Fleets("", listed=fleet_places(rules, [placed.state.own_fleet], str))
        shots["side"] = AGENT
        return RecordedGame(replace(self.spec, rules=rules.opponent_rules, fleets=fleets), self.number, shots)


@dataclass(frozen=True, eq=False)
class Recording:
    """The moves of the first games, end to end."""

    moves: Array = field(default_factory=_NO_MOVES.copy)
    lengths: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # by game
    ships: list[Array] = field(default_factory=list)  # where players place them: `(sides, cells)` bools for each game

    @classmethod
    def of(cls, moves: Mapping[int, Array], ships: Mapping[int, Array], games: int) -> "Recording":
        """From the moves and the ships by game. A game that was given up unplayed has neither."""
        by_game = [moves.get(game, _NO_MOVES) for game in range(games)]
        lengths = np.array([len(each) for each in by_game], np.int64)
        return cls(np.concatenate([_NO_MOVES, *by_game]), lengths, [ships[game] for game in sorted(ships)])

    def games(self, spec: EvaluationSpec, side: int) -> list[RecordedGame]:
        by_game = np.split(self.moves, self.lengths.cumsum())[:-1]
        return [RecordedGame(spec, number, moves, side) for number, moves in enumerate(by_game)]


class MoveRecorder:
    """Plays the moves of one deal, and keeps each row's, after any that the agent has `played` already."""

    def __init__(self, batch: GameBatch, played: Array | None = None) -> None:
        self._batch, self._steps = batch, [] if played is None else list(played.T)
        self._sides = [AGENT] * len(self._steps)

    def move(self, side: int, actions: Array) -> None:
        self._sides.append(side)
        self._steps.append(np.where(self._batch.games.status["to_move"] == side, actions, NO_ACTION).astype(np.int16))
        self._batch.move(side, actions)

    def moves_by_row(self) -> list[Array]:
        moves = np.empty((self._batch.count, len(self._steps)), _MOVE)
        moves["side"], moves["action"] = self._sides, np.transpose(self._steps)
        made = moves["action"] != NO_ACTION
        kept, ends = moves[made], made.sum(1).cumsum().tolist()
        return [kept[start:end] for start, end in pairwise([0, *ends])]
