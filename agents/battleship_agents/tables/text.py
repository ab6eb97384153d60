"""Text as cells: separated values, Markdown, and what is pasted from a page."""

import bisect
import csv
import re
from collections.abc import Callable
from typing import TypeAlias

from battleship_agents.tables.cells import Row, Sheet, is_figure, is_word, label_of, tidy
from battleship_env import UserError
from battleship_env.files.text import DECLARED_SEPARATOR
from battleship_env.rules import MAX_SIDE

Lines: TypeAlias = dict[int, str]  # by line number
_MAX_LINES, _MAX_LINE_LENGTH = 1200, 4000
_SEPARATORS = "\t|;,"
_UPRIGHTS = str.maketrans("│┃║", "|||")
_RULE = re.compile(r"[-=:+| \t\u2500-\u257f]+")
_STROKE = re.compile(r"---|===|-\+|:-|-:|[\u2500-\u257f]")


def read_text(text: str, height: int, width: int) -> Sheet:
    """The board's size only tells apart the ways in which spaces can separate cells."""
    lines = {number: line for number, line in enumerate(text.translate(_UPRIGHTS).split("\n"), 1) if line.strip(" ")}
    if len(lines) > _MAX_LINES or any(len(line) > _MAX_LINE_LENGTH for line in lines.values()):
        raise UserError("it has too many lines, or too long a line, to be a table: save the table by itself")
    if declared := DECLARED_SEPARATOR.fullmatch(lines.get(1, "")):
        del lines[1]
    lines = _without_rules(lines)
    separator = declared[1] if declared else max([*_SEPARATORS, " "], key=lambda each: _fitness(lines, each))
    if separator == " " or not any(separator in line for line in lines.values()):
        return Sheet(split_on_spaces(lines, height, width))
    rows = [Row(number, _split(line, separator)) for number, line in lines.items()]
    # A line with nothing on it, not even separators, is never a row of the board.
    return Sheet([row for row in rows if len(row.cells) > 1 or not row.is_blank], separator)


def _split(line: str, separator: str) -> list[str]:
    """One line at a time, so that a stray quote in a title cannot swallow the table."""
    return [tidy(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _fitness(lines: Lines, separator: str) -> int:
    """How many more figures than words the separator yields. Counting commas would mistake `12,0;14,0`."""
    rows = (_split(line, separator) for line in lines.values() if separator in line)
    return sum(max(sum(map(is_figure, cells)) - sum(map(is_word, cells)), 0) for cells in rows if len(cells) > 1)


def _without_rules(lines: Lines) -> Lines:
    """Drop the lines of Markdown or of a drawn grid, and then its outer frame."""
    barred = [number for number, line in lines.items() if line.count("|") > 1]
    rules = {number for number, line in lines.items() if _RULE.fullmatch(line) and _STROKE.search(line)}
    # Under Markdown's header one dash a cell is enough. Anywhere else, that is a row of blanks.
    rules |= {number for number in barred[1:2] if _RULE.fullmatch(lines[number]) and "-" in lines[number]}
    kept = {number: line for number, line in lines.items() if number not in rules}
    framed = {number: kept[number].strip() for number in barred if number in kept}
    if rules and all(line.startswith("|") for line in framed.values()):
        kept |= {number: line[1:].removesuffix("|") for number, line in framed.items()}
    return kept


_TOKEN = re.compile(r"\S+")


def split_on_spaces(lines: Lines, height: int, width: int) -> list[Row]:
    """By counting where every row has all its cells, and otherwise by what stands under what."""
    if rows := _one_cell_a_line(lines, height, width):
        return rows
    words = _rows(lines, str.split)
    grid = {row.number: lines[row.number] for row in words if not _stands_apart(row, lines[row.number])}
    prose = [Row(row.number, [tidy(lines[row.number])]) for row in words if row.number not in grid]
    for split in (_at_each_space, _at_runs_of_spaces):
        rows = [row for row in _rows(grid, split) if len(row.cells) > 1 or not row.is_blank]
        if _is_whole(rows, width):
            return sorted(rows + prose)
    return sorted(_by_alignment(grid) + prose)


def _rows(lines: Lines, split: Callable[[str], list[str]]) -> list[Row]:
    return [Row(number, [tidy(cell) for cell in split(line)]) for number, line in lines.items()]


def _stands_apart(row: Row, line: str) -> bool:
    """A date or a long number on a line of its own would spoil the columns under it."""
    is_lone = len(row.cells) == 1 and not line[0].isspace()
    return _is_sentence(row) or (is_lone and row.is_caption(MAX_SIDE**2))


def _is_sentence(row: Row) -> bool:
    """Split at spaces, a title such as `A plan for 5 ships` starts like a labelled row."""
    letters = sum(label_of(cell).isalpha() for cell in row.cells)
    words = sum(map(is_word, row.cells)) - letters
    if letters > max(words, 1):
        return False
    return row.is_prose or words >= max(sum(map(is_figure, row.cells)), 1)


def _at_each_space(line: str) -> list[str]:
    return line.split(" ")


def _at_runs_of_spaces(line: str) -> list[str]:
    """A no-break space between plain ones is a blank cell."""
    return re.findall(r"[^ \t]+", line)


def _is_whole(rows: list[Row], width: int) -> bool:
    """Whether each row has a cell for every column, and perhaps a label. A header may lack its corner."""
    lengths = {len(row.cells) for row in rows[1:]}
    return lengths in ({width}, {width + 1}) and len(rows[0].cells) in (width, *lengths)


def _by_alignment(lines: Lines) -> list[Row]:
    tokens = {number: list(_TOKEN.finditer(line.expandtabs())) for number, line in lines.items()}
    starts, end = [], 0
    for start, stop in sorted(token.span() for line in tokens.values() for token in line):
        if start >= end:
            starts.append(start)
        end = max(end, stop)
    rows = []
    for number, line in tokens.items():
        cells = {bisect.bisect(starts, token.start()) - 1: tidy(token[0]) for token in line}
        if len(cells) < len(line):
            raise UserError(
                f"line {number} neither lines up with the others nor has a cell for each column of the board: "
                "put commas between the cells, or a dot in each blank"
            )
        if cells:
            rows.append(Row(number, [cells.get(column, "") for column in range(max(cells) + 1)]))
    return rows


def _one_cell_a_line(lines: Lines, height: int, width: int) -> list[Row]:
    """Some pages paste like this. Only labels can show that no cell was lost, so it needs both kinds."""
    cells = [(number, tidy(line)) for number, line in lines.items()]
    labels = [label_of(cell) for _, cell in cells]
    first = next((index for index, label in enumerate(labels) if label), len(labels))
    body = range(first + width, first + width + height * (width + 1), width + 1)
    if body.stop > len(cells) or not all(labels[first : body.start]) or not all(labels[index] for index in body):
        return []
    header = Row(cells[first][0], ["", *(cell for _, cell in cells[first : body.start])])
    rows = [Row(cells[index][0], [cell for _, cell in cells[index : index + width + 1]]) for index in body]
    if not any(label_of(cell).isalpha() for cell in (header.at(1), rows[0].at(0))):
        return []
    return [header, *rows, *(Row(number, [cell]) for number, cell in cells[body.stop :])]
