"""Telling a table's labels from its numbers."""

from collections.abc import Iterable
from string import ascii_uppercase
from typing import NamedTuple

from battleship_agents.tables.cells import is_figure, quoted, span_in
from battleship_agents.tables.sheet import Row, label_of


class Header(NamedTuple):
    row: Row
    columns: list[int]  # where its labels stand

    @property
    def labels(self) -> list[str]:
        return [label_of(self.row.at(column)) for column in self.columns]


def find_header(rows: list[Row], width: int) -> Header | None:
    """A row of letters anywhere, or else a first row that counts the columns."""
    for row in rows:
        if header := letter_header(row, width):
            return header
    grid = [row for row in rows if not row.is_blank and (not row.is_prose or _counts(row.cells[1:]))]
    return _number_header(grid[0], grid[1:], width) if grid else None


def letter_header(row: Row, width: int) -> Header | None:
    letters = {column: label_of(cell) for column, cell in enumerate(row.cells) if label_of(cell).isalpha()}
    if len(set(letters.values())) < min(width, 3) or sum(map(is_figure, row.cells)) > 1:
        return None
    columns = list(letters)
    if letters[columns[0]] != "A" and letters[columns[1]] == "A" and len(columns) > width:
        del columns[0]  # a letter in the corner
    header = Header(row, columns)
    _require_in_order("column", header.labels, [row.number] * len(columns), [row.at(each) for each in columns])
    return header


def find_label_column(rows: list[Row], header: Header | None) -> int | None:
    """Where the labels of these rows stand, if they have any."""
    filled = [row for row in rows if not row.is_blank and not row.is_prose]
    used = sorted({column for row in filled for column, cell in enumerate(row.cells) if cell})
    if not used:
        return None
    if header is not None and used[0] < header.columns[0]:
        left = [column for column in used if column < header.columns[0]]
        column = max(reversed(left), key=lambda column: sum(bool(label_of(row.at(column))) for row in filled))
    else:
        column = used[0]
        cells = [row.at(column) for row in filled]
        labels = [label_of(cell) for cell in cells]
        if 2 * len({label for label in labels if label.isalpha()}) <= len(labels):
            rest = [cell for row in filled for cell in row.cells[column + 1 :]]
            if not _counts(cells) or not all(cells) or _carries_on(cells, rest):
                return None
    cells = [row.at(column) for row in filled]
    _require_in_order("row", list(map(label_of, cells)), [row.number for row in filled], cells)
    return column


def _number_header(row: Row, below: list[Row], width: int) -> Header | None:
    columns = [column for column, cell in enumerate(row.cells) if is_figure(cell)]
    cells = [row.at(column) for column in columns]
    if not _counts(cells) or columns[-1] - columns[0] >= len(columns):
        return None
    under_first = [each.at(columns[0]) for each in below]
    if len(columns) == width + 1 and label_of(cells[0]) == "0" and _counts(under_first):
        return Header(row, columns[1:])  # a 0 in the corner
    beside = [each.at(columns[0] - 1) for each in below] if columns[0] else []
    has_row_labels = all(beside) and (_counts(beside) or any(label_of(cell) == "A" for cell in beside[:1]))
    rest = [cell for each in below for cell in each.cells]
    if has_row_labels or (len(columns) >= width and not _carries_on(cells, rest)):
        return Header(row, columns)
    return None


def _counts(cells: Iterable[str]) -> bool:
    """Whether the cells that are not blank count up from 0 or from 1."""
    labels = [label_of(cell) for cell in cells if cell]
    return len(labels) > 1 and labels[0] in ("0", "1") and labels == _sequence(labels[0], len(labels))


def _carries_on(count: list[str], rest: list[str]) -> bool:
    """A row or a column that counts 1 to 10 is part of the table if the other cells go on from 11."""
    lows = [span.low for span in map(span_in, rest) if span]
    return min(lows, default=None) == int(label_of(count[-1])) + 1


def _sequence(first: str, count: int) -> list[str]:
    if first.isalpha():
        return [*ascii_uppercase, *["none"] * count][:count]
    return [str(number + (first != "0")) for number in range(count)]


def _require_in_order(what: str, labels: list[str], lines: list[int], cells: list[str]) -> None:
    for label, due, line, cell in zip(labels, _sequence(labels[0], len(labels)), lines, cells, strict=True):
        if label != due:
            found = quoted(cell) if cell else "no label"
            raise ValueError(
                f"line {line} has {found} where the label of {what} {due} is due: each {what} needs one, in order"
            )
