"""The moves of an evaluation's first games: keeping them, and playing them again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from battleship_env import GameBatch
from battleship_env.arrays import Array

_MOVE = np.dtype([("side", np.int8), ("action", np.int16)])
_NO_MOVES = np.zeros(0, _MOVE)
_NO_ACTION = -1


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
