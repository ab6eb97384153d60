"""A plan as a chain and its tables."""

from pathlib import Path
from string import ascii_uppercase

from battleship_agents.tables import BLANK, FiringPlan
from battleship_agents.tables.chain import FORMAT_VERSION
from battleship_env.arrays import Array
from scripts.spiral_switch.games import RULES


def save_chain(plan: FiringPlan, folder: Path, name: str) -> Path:
    lines = ["# Written by `python -m scripts.spiral_switch`.", f"format_version = {FORMAT_VERSION}"]
    lines.append(f"ships = {list(RULES.ships)}")
    for number, stage in enumerate(plan, 1):
        file = folder / f"{name}-{number}.csv"
        file.write_text(_as_csv(stage.table), encoding="utf-8")
        sunk = sorted(length for length in RULES.ships if length in stage.once_sunk)
        lines += ["", "[[stage]]", *([f"sunk = {sunk}"] if sunk else []), f'table = "{file.name}"']
    chain = folder / f"{name}.toml"
    chain.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return chain


def _as_csv(table: Array) -> str:
    rows = [["", *ascii_uppercase[: table.shape[1]]]]
    rows += [[str(label), *("" if cell == BLANK else str(cell) for cell in row)] for label, row in enumerate(table, 1)]
    return "".join(",".join(row) + "\n" for row in rows)
