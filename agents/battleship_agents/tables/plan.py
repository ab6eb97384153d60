"""A firing plan: tables, and when each applies."""

from typing import NamedTuple, TypeAlias

from battleship_env.engine.jit import Array

BLANK = 0


class Stage(NamedTuple):
    table: Array  # (height, width)
    once_sunk: tuple[int, ...] = ()  # it applies once every ship of these lengths is sunk

    def must_sink(self, length: int, ships: tuple[int, ...]) -> int:
        """How many of the fleet's ships of this length must be sunk for the stage to apply."""
        return ships.count(length) if length in self.once_sunk else 0


class CountedStage(Stage):
    """Here `once_sunk` has a length for each ship: (3,) waits for either 3-ship, and (3, 3) for both."""

    def must_sink(self, length: int, ships: tuple[int, ...]) -> int:
        return self.once_sunk.count(length)


FiringPlan: TypeAlias = list[Stage]


class MisfitError(ValueError):
    """A table or a chain was made for another board or fleet."""
