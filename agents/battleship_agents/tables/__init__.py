"""Firing tables: where to hunt, lowest number first. Cells that share a number are taken in random order."""

from battleship_agents.tables.chain import anywhere, checkerboard, j2fk2, read_plan, spiral, spiral_switch
from battleship_agents.tables.plan import BLANK, CountedStage, FiringPlan, FiringTableWarning, Stage
from battleship_agents.tables.reading import read_table

__all__ = [
    "BLANK",
    "CountedStage",
    "FiringPlan",
    "FiringTableWarning",
    "Stage",
    "anywhere",
    "checkerboard",
    "j2fk2",
    "read_plan",
    "read_table",
    "spiral",
    "spiral_switch",
]
