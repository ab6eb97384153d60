"""The Battleship Commander Competition (W. Casper's Math 180 course, autumn 2022): its rules and published results."""

import csv
from importlib.resources import files
from typing import NamedTuple

from battleship_env import Rules


class Entry(NamedTuple):
    team: str
    mean_shots: str  # as published, to the digit
    agent: str | None  # our agent for the team's strategy, where that was published


def competition_rules() -> Rules:
    return Rules(placement="sequential")


def published_results() -> list[Entry]:
    text = files("battleship_agents").joinpath("data", "competition-results.csv").read_text(encoding="utf-8")
    rows = csv.DictReader(text.splitlines())
    return [Entry(row["team"], row["mean_shots"], row["strategy_published"] or None) for row in rows]
