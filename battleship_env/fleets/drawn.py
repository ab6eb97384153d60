"""Fleets that are drawn on a grid, with one mark for water and any others for ships."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from string import ascii_lowercase

from battleship_env.checks import UserError
from battleship_env.files.reading import prefixing_errors
from battleship_env.geometry import Place, ship_text
from battleship_env.rules import Rules

Ship = tuple[int, Place]  # with its length
_WORD = re.compile(r"([a-z])(?!\1)([a-z])(?!\1|\2)[a-z]")
_LABEL = r"(\d\d?|[a-z])[:)]?"


def drawn_fleets(rules: Rules, lines: list[str]) -> dict[int, list[Ship]]:
    """By the line on which each starts. Empty if the text has no grid."""
    headers = ["".join(labels[: rules.width]) for labels in _labellings(max(rules.height, rules.width))]
    rows = {number: _marks(line) for number, line in enumerate(lines, 1)}
    rows = {number: row for number, row in rows.items() if row.strip("._#") not in headers and _is_content(rules, row)}
    fleets, strays = {}, []
    for kind, group in groupby(rows, lambda number: _kind(rules, lines[number - 1], rows[number])):
        numbers = list(group)
        if kind in ("bare", "labelled") and len(numbers) % rules.height == 0:
            for start in range(0, len(numbers), rules.height):
                with prefixing_errors(f"the grid in line {numbers[start]}"):
                    grid = [rows[number] for number in numbers[start : start + rules.height]]
                    fleets[numbers[start]] = _ships(rules, grid)
        elif kind != "title" and len({mark for number in numbers for mark in rows[number]}) > 1:
            strays += numbers
    if strays and (fleets or sum(bool(re.search(r"(.)\1\1", rows[number])) for number in strays) > 2):
        raise UserError(
            f"line {strays[0]} starts no grid of {rules.height} rows with {rules.width} marks in each: "
            "give each cell one character, and label the rows if some are empty"
        )
    return fleets


def _marks(line: str) -> str:
    """One character for each cell, with a dot for an empty one."""
    cells = re.split(r"[,;|\t\u2502]", line.strip(" ").strip("|\u2502") if line.strip() else "")
    return "".join(cell.strip(' "') or "." for cell in cells).replace(" ", "")


def _is_content(rules: Rules, row: str) -> bool:
    """As opposed to a blank line, or one of the grid's own lines."""
    return row != "." and (len(row) == rules.width or not re.fullmatch(r"[-.:+=_\u2500-\u257f]+", row))


def _kind(rules: Rules, line: str, row: str) -> str:
    kind = "bare" if len(row) == rules.width else "labelled" if re.fullmatch(_LABEL, row[: -rules.width]) else "other"
    has_words = _WORD.search(line) and (kind == "other" or not re.search(r"([^,;|\s])\1\1", line))
    return "title" if has_words or (kind == "other" and len(row.rstrip(".")) < 4 and row[0] != ".") else kind


def _labellings(count: int) -> list[list[str]]:
    return [[*ascii_lowercase], *([str(number + first) for number in range(count)] for first in (0, 1))]


def _ships(rules: Rules, grid: list[str]) -> list[Ship]:
    labels = [row[: -rules.width].rstrip(":)") for row in grid]
    if any(labels) and all(labels != each[: rules.height] for each in _labellings(rules.height)):
        raise UserError("its rows must be labelled in order, from the top")
    marks = "".join(row[-rules.width :] for row in grid)
    water = [mark for mark, count in Counter(marks).items() if count == rules.cells - sum(rules.ships)]
    if len(water) != 1:
        raise UserError(f"it needs {sum(rules.ships)} cells of ships, and another mark on all the other cells")
    hulls = {divmod(cell, rules.width): mark for cell, mark in enumerate(marks) if mark != water[0]}
    readings = list(islice(_readings(hulls, Counter(rules.ships)), 2))
    if not readings:
        raise UserError(f"its marks do not make straight ships of lengths {', '.join(map(str, rules.ships))}")
    if len(readings) > 1:
        one, other = next(pair for pair in zip(*readings, strict=True) if pair[0] != pair[1])
        raise UserError(f"a ship may be {ship_text(*one)} or {ship_text(*other)}: give each ship a letter of its own")
    return readings[0]


def _readings(hulls: dict[tuple[int, int], str], lengths: Counter[int]) -> Iterator[list[Ship]]:
    """Each way to split the marks into these ships. The first mark that is left must be the top left of one."""
    if not hulls:
        yield []
        return
    row, column = min(hulls)
    for length in lengths:
        for way in "hv"[:length]:
            cells = [(row, column + step) if way == "h" else (row + step, column) for step in range(length)]
            if all(hulls.get(cell) == hulls[row, column] for cell in cells):
                rest = {cell: mark for cell, mark in hulls.items() if cell not in cells}
                for others in _readings(rest, lengths - Counter([length])):
                    yield [(length, (row, column, way)), *others]
