"""The firing plans of the built-in agents."""

from pathlib import Path

import numpy as np

from battleship_agents.tables.chain import read_plan
from battleship_agents.tables.plan import BLANK, FiringPlan, MisfitError, Stage
from battleship_env import Rules

SHIPPED_TABLES = Path(__file__).parent.parent / "data" / "tables"


def anywhere(rules: Rules) -> FiringPlan:
    return [Stage(np.full((rules.height, rules.width), BLANK))]


def checkerboard(rules: Rules) -> FiringPlan:
    """The colour that A1 is not: on a board with an odd number of cells, it has one fewer."""
    return [Stage(np.indices((rules.height, rules.width)).sum(0) % 2)]


def spiral(rules: Rules) -> FiringPlan:
    return _shipped("spiral.csv", rules)


def j2fk2(rules: Rules) -> FiringPlan:
    return _shipped("j2fk2.toml", rules)


def spiral_switch(rules: Rules) -> FiringPlan:
    return _shipped("spiral-switch.toml", rules)


def _shipped(file: str, rules: Rules) -> FiringPlan:
    """Shipped plans are made for the default board and fleet. They refuse others by the agent's name."""
    path, standard = SHIPPED_TABLES / file, Rules()
    plan = read_plan(path, standard)
    if plan[0].table.shape != (rules.height, rules.width):
        size = f"{standard.height}×{standard.width}"
        raise MisfitError(f"{path.stem} cannot play a {rules.height}×{rules.width} board: its firing table is {size}")
    if len(plan) > 1 and sorted(rules.ships) != sorted(standard.ships):
        raise MisfitError(
            f"{path.stem} cannot play ships {rules.ships}: it changes table as ships {standard.ships} sink"
        )
    return plan
