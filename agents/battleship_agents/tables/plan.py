"""A firing plan: its tables, when each applies, and where a ship could hide from one."""

import warnings
from typing import NamedTuple, TypeAlias

from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.geometry import describe_fleets, geometry_of, ship_text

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


class FiringTableWarning(UserWarning):
    """A firing table can run out while a ship still floats."""


def warn_of_gaps(name: str, plan: FiringPlan, rules: Rules) -> None:
    """One warning for each table that a ship still afloat could hide from."""
    for number, stage in enumerate(plan[:1] if rules.reveal == "nothing" else plan, 1):
        if hiding := _hiding_ships(stage, rules):
            (longest, place), *shorter = hiding.items()
            others = " and ".join(f"the {length}-ship" for length, _ in shorter)
            warnings.warn(
                f"{name}{f': stage {number}' if len(plan) > 1 else ''} can run out, and then goes on at random: "
                f"the {longest}-ship could hide from it at {place}" + (f", and so could {others}" if others else ""),
                FiringTableWarning,
                stacklevel=2,
            )


def _hiding_ships(stage: Stage, rules: Rules) -> dict[int, str]:
    """A hiding place by length, longest first."""
    geometry, hiding = geometry_of(rules), {}
    for ship, length in sorted(enumerate(rules.ships), key=lambda each: -each[1]):
        hidden = geometry.on_board[ship] & (stage.table.ravel()[geometry.cells[ship]] == BLANK).all(1)
        if hidden.any() and stage.must_sink(length, rules.ships) < rules.ships.count(length):
            hiding[length] = ship_text(length, describe_fleets(rules, hidden.argmax().reshape(1, 1))[0][0])
    return hiding
