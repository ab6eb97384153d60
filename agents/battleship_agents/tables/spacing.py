"""Text whose cells have only spaces or line breaks between them."""

import bisect
import re
from collections.abc import Callable
from typing import TypeAlias

from battleship_agents.tables.cells import is_figure, is_word, tidy
from battleship_agents.tables.sheet import Row, label_of

Lines: TypeAlias = dict[int, str]  # by line number
_TOKEN = re.compile(r"\S+")


def split_on_spaces(lines: Lines, height: int, width: int) -> list[Row]:
    """By counting where every row has all its cells, and otherwise by what stands under what."""
    if rows := _one_cell_a_line(lines, height, width):
        return rows
    words = _rows(lines, str.split)
    grid = {row.number: lines[row.number] for row in words if not _is_sentence(row)}
    prose = [Row(row.number, [tidy(lines[row.number])]) for row in words if row.number not in grid]
    for split in (_at_each_space, _at_runs_of_spaces):
        rows = [row for row in _rows(grid, split) if len(row.cells) > 1 or not row.is_blank]
        if _is_whole(rows, width):
            return sorted(rows + prose)
    return sorted(_by_alignment(grid) + prose)


def _rows(lines: Lines, split: Callable[[str], list[str]]) -> list[Row]:
    return [Row(number, [tidy(cell) for cell in split(line)]) for number, line in lines.items()]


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
            raise ValueError(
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
