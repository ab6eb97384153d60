"""Firing tables: where to hunt, lowest number first. Cells that share a number are taken in random order."""

import csv
from importlib.resources import files
from typing import NamedTuple, TypeAlias

import numpy as np

from battleship_env import Rules
from battleship_env.engine.jit import Array

BLANK = 0
_STANDARD_SHIPS = (5, 4, 3, 3, 2)


class Stage(NamedTuple):
    table: Array  # (height, width)
    once_sunk: tuple[int, ...] = ()  # it applies once every ship of these lengths is sunk


FiringPlan: TypeAlias = list[Stage]


def anywhere(rules: Rules) -> FiringPlan:
    return [Stage(np.full((rules.height, rules.width), BLANK))]


def checkerboard(rules: Rules) -> FiringPlan:
    """The colour that A1 is not: on a board with an odd number of cells, it has one fewer."""
    return [Stage(np.indices((rules.height, rules.width)).sum(0) % 2)]


def spiral(rules: Rules) -> FiringPlan:
    return [Stage(_published_table("spiral", "spiral", rules))]


def j2fk2(rules: Rules) -> FiringPlan:
    stages = {"1-opening": (), "2-destroyer-sunk": (2,), "3-threes-sunk": (2, 3), "4-carrier-left": (2, 3, 4)}
    plan = [Stage(_published_table("j2fk2", f"j2fk2-{name}", rules), sunk) for name, sunk in stages.items()]
    if sorted(rules.ships) != sorted(_STANDARD_SHIPS):
        raise ValueError(f"j2fk2 cannot play ships {rules.ships}: it changes table as ships {_STANDARD_SHIPS} sink")
    return plan


def _published_table(agent: str, name: str, rules: Rules) -> Array:
    text = files("battleship_agents").joinpath("data", "tables", f"{name}.csv").read_text(encoding="utf-8")
    _, *rows = csv.reader(text.splitlines())
    table = np.array([[int(cell or BLANK) for cell in row[1:]] for row in rows])
    if table.shape != (rules.height, rules.width):
        size = "×".join(map(str, table.shape))
        raise ValueError(f"{agent} cannot play a {rules.height}×{rules.width} board: its firing table is {size}")
    return table
