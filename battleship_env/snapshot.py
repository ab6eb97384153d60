"""A saved game, as `get_state` returns it."""

from dataclasses import dataclass

import numpy as np

from battleship_env.arrays import Array
from battleship_env.coordinates import Point
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, Games
from battleship_env.fleets import Place, describe_fleet
from battleship_env.rules import Rules


@dataclass(frozen=True, eq=False)
class GameState:
    """One whole game, hidden fleet and generators included. It can be copied, pickled and restored many times."""

    rules: Rules
    games: Games

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GameState):
            return NotImplemented
        return self.rules == other.rules and all(map(np.array_equal, self.games, other.games))

    @property
    def over(self) -> bool:
        return bool(self.games.status["to_move"][0] == NOBODY)

    @property
    def fleet(self) -> list[Place]:
        """Where the hidden fleet lies now, in the form that `reset` takes."""
        return describe_fleet(self.rules, self.games.fleets[0, OPPONENT])

    @property
    def own_fleet(self) -> list[Place] | None:
        """The agent's fleet in a duel."""
        return describe_fleet(self.rules, self.games.fleets[0, AGENT]) if self.rules.is_duel else None

    @property
    def ship(self) -> Point | None:
        """The hidden point in Rangefinder."""
        row, column, _ = self.fleet[0]
        return (self.rules.low[0] + column, self.rules.low[1] + row) if self.rules.is_rangefinder else None

    @property
    def hidden_board(self) -> Array:
        """`(height, width)`: the index of the hidden ship on each cell, or -1 for water."""
        return self.games.boards[0, OPPONENT].reshape(self.rules.height, self.rules.width).copy()


def snapshot(rules: Rules, games: Games, game: int) -> GameState:
    return GameState(rules, Games(*(array[game : game + 1].copy() for array in games)))
