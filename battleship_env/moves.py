"""What an action was told in reply, worked out from the player's observations before and after it."""

from dataclasses import dataclass

import numpy as np

from battleship_env.arrays import Array
from battleship_env.rules import Rules


@dataclass(frozen=True)
class Answer:
    """Cells are numbered `row * width + column`. Only the last pick of a volley has hits and misses."""

    illegal: bool
    hits: list[int]
    misses: list[int]
    sunk: list[int]  # ships, by index
    contacts: list[int] | None  # for a ping, the cells of its block that hold a ship
    distance: float | None

    def words(self, rules: Rules) -> str:
        """Such as `miss`, `hit, sunk ship 4 (length 2)` or `contact at B2 C2`; empty where nothing is told."""
        sinkings = [f"sunk ship {ship} (length {rules.ships[ship]})" for ship in self.sunk]
        return ", ".join(["illegal"] * self.illegal + self.findings(rules) + sinkings)

    def findings(self, rules: Rules) -> list[str]:
        """What was learnt, sinkings aside. Replay files hold these words, so they must not change."""
        parts = []
        if self.contacts is not None:
            parts.append(f"contact at {_names(rules, self.contacts)}" if self.contacts else "no contact")
        if self.distance:
            parts.append(f"distance {self.distance:.{min(rules.decimals, 4)}f}")
        elif rules.has_volleys and (self.hits or self.misses):
            parts.append(f"hit at {_names(rules, self.hits)}" if self.hits else "all miss")
        elif self.hits or self.misses:
            parts.append("hit" if self.hits else "miss")
        return parts


def answer_to(rules: Rules, action: int, illegal: bool, before: Array, after: Array) -> Answer:
    planes = dict(zip(rules.planes, after.reshape(len(rules.planes), -1), strict=True))
    new = dict(zip(rules.planes, (after > before).reshape(len(rules.planes), -1), strict=True))
    kind, cell, *_ = rules.action_parts(action)
    contacts = None
    if kind == "sonar" and not illegal:
        # If the enemy's reply was a reposition, the reading is already stale.
        overtaken = "enemy_moved" in new and new["enemy_moved"].any()
        contacts = [
            near
            for near in block_cells(rules, cell)
            if near >= 0 and planes["stale_ship" if overtaken else "sonar_ship"][near]
        ]
    return Answer(
        illegal=illegal,
        hits=np.flatnonzero(new["hit"]).tolist(),
        misses=np.flatnonzero(new["miss"]).tolist(),
        sunk=[ship for ship in range(len(rules.ships)) if f"sunk_{ship}" in new and new[f"sunk_{ship}"].any()],
        contacts=contacts,
        distance=float(planes["distance"][cell]) if rules.is_rangefinder else None,
    )


def block_cells(rules: Rules, centre: int) -> list[int]:
    """The nine cells round a cell in reading order, with -1 for those past the border."""
    row, column = divmod(centre, rules.width)
    return [
        near_row * rules.width + near_column if 0 <= near_row < rules.height and 0 <= near_column < rules.width else -1
        for near_row in range(row - 1, row + 2)
        for near_column in range(column - 1, column + 2)
    ]


def _names(rules: Rules, cells: list[int]) -> str:
    return " ".join(map(rules.cell_name, cells))
