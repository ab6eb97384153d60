"""Chains: TOML files that say which table to use as ships sink. Also the built-in agents' plans."""

import os
import re
import tomllib
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from battleship_agents.tables.plan import BLANK, CountedStage, FiringPlan, Stage
from battleship_agents.tables.reading import read_table
from battleship_env import Rules, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.arrays import Array
from battleship_env.checks import only_known, whole_number
from battleship_env.files.reading import MAX_TYPED_BYTES, prefixing_errors, read_lines, read_toml, require_version

FORMAT_VERSION = 1
_KEYS = ("format_version", "ships", "stage")
_STAGE_KEYS = ("table", "sheet", "sunk")


def is_chain(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def read_plan(path: str | os.PathLike[str], rules: Rules | None = None) -> FiringPlan:
    """The stages of a chain, or the one stage of a table."""
    path, rules = Path(path).expanduser(), rules or Rules()
    if not is_chain(path):
        return [Stage(read_table(path, rules))]
    with prefixing_errors(path):
        plan: FiringPlan = []
        conditions: list[Counter[int]] = []
        for number, stage in enumerate(_stages(path, rules), 1):
            with prefixing_errors(f"stage {number}"):
                only_known("key", stage, _STAGE_KEYS)
                conditions.append(_condition(stage, conditions, rules))
                plan.append(_stage(_table(stage, path, rules), conditions[-1], rules))
        return plan


def tables_used(chain: Path) -> set[Path]:
    """The files that a chain names, as far as can be told even if it is broken."""
    try:
        text = re.sub(r"(?m)^[ \t]*#.*", "", "\n".join(read_lines(chain, MAX_TYPED_BYTES, "a chain")))
    except (OSError, ValueError):
        return set()
    names = re.findall(r"""=[ \t]*(?:"([^"\n]+)|'([^'\n]+)|[“”‘]?([^\n#“”’]+))""", text)  # noqa: RUF001
    return {Path(os.path.realpath(_beside(chain, "".join(name).strip()))) for name in names}


def _stages(path: Path, rules: Rules) -> list[dict[str, Any]]:
    try:
        chain = read_toml(path)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f'it is not valid TOML: {error}. A line reads like table = "opening.csv"') from None
    # The version comes first, as a newer chain may well have keys that are unknown here.
    require_version("it", whole_number("format_version", chain.get("format_version", 1), 1), FORMAT_VERSION)
    only_known("key", chain, _KEYS)
    if "ships" in chain and (ships := _lengths("ships", chain["ships"])) != Counter(rules.ships):
        raise UnsuitedRulesError(f"it cannot play ships {rules.ships}: it was made for {tuple(ships.elements())}")
    stages = chain.get("stage")
    if not isinstance(stages, list) or not stages or not all(isinstance(stage, dict) for stage in stages):
        raise UserError('a chain needs a [[stage]], in double brackets, with table = "opening.csv" under it')
    return stages


def _lengths(key: str, value: object) -> Counter[int]:
    lengths = value if isinstance(value, list) else [value]
    return Counter(whole_number(f"each ship's length in {key}", length, 1) for length in lengths)


def _condition(stage: dict[str, Any], earlier: list[Counter[int]], rules: Rules) -> Counter[int]:
    sunk, fleet = _lengths("sunk", stage.get("sunk", [])), Counter(rules.ships)
    if sunk and not earlier:
        raise UserError("the first stage opens the game, so it cannot wait for a ship: put one without sunk before it")
    if not sunk <= fleet:
        raise UnsuitedRulesError(
            f"sunk = {list(sunk.elements())} names more than the fleet has: its ships are {rules.ships}"
        )
    if sunk == fleet:
        raise UnsuitedRulesError("it would never be used, as the game is over once all those ships are sunk")
    for number, other in enumerate(earlier, 1):
        if sunk <= other:
            raise UserError(
                f"it would always be used instead of stage {number}, as the last stage that applies wins: "
                "list in sunk all the ships that it waits for, such as sunk = [2, 3, 3], or move it up"
            )
    return sunk


def _table(stage: dict[str, Any], chain: Path, rules: Rules) -> Array:
    name, sheet = stage.get("table"), stage.get("sheet")
    if not isinstance(name, str) or not name or not isinstance(sheet, str | None):
        raise UserError('it needs a table, and names go in quotes: table = "opening.csv"')
    path = _beside(chain, name)
    if not path.is_file():
        close = get_close_matches(path.name, os.listdir(path.parent) if path.parent.is_dir() else [], n=1)
        raise UserError(f"there is no table at {path}" + (f" (did you mean {close[0]!r}?)" if close else ""))
    if is_chain(path):
        raise UserError(f"{path} is a chain, and a stage takes one table")
    return read_table(path, rules, sheet)


def _stage(table: Array, sunk: Counter[int], rules: Rules) -> Stage:
    if all(count == rules.ships.count(length) for length, count in sunk.items()):
        return Stage(table, tuple(sunk))
    return CountedStage(table, tuple(sunk.elements()))


def _beside(chain: Path, name: str) -> Path:
    return chain.parent / name.replace("\\", "/")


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
        raise UnsuitedRulesError(
            f"{path.stem} cannot play a {rules.height}×{rules.width} board: its firing table is {size}"
        )
    if len(plan) > 1 and sorted(rules.ships) != sorted(standard.ships):
        raise UnsuitedRulesError(
            f"{path.stem} cannot play ships {rules.ships}: it changes table as ships {standard.ships} sink"
        )
    return plan
