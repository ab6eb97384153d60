"""Telling a table's labels from its numbers."""

from collections.abc import Iterable
from string import ascii_uppercase
from typing import NamedTuple

from battleship_agents.tables.cells import Row, is_figure, label_of, quoted, span_in


class Header(NamedTuple):
    row: Row
    columns: list[int]  # where its labels stand

    @property
    def labels(self) -> list[str]:
        return [label_of(self.row.at(column)) for column in self.columns]


def with_columns_in_order(rows: list[Row]) -> list[Row]:
    """Put lettered columns that were moved about back in order, after any column without a letter."""
    for index, row in enumerate(rows):
        labels = [label_of(cell) for cell in row.cells]
        letters = [label for label in labels if label.isalpha()]
        if len(letters) > 2 and sorted(letters) == _sequence("A", len(letters)):
            below = [each for each in rows[index + 1 :] if not each.is_blank and not each.is_prose]
            if letters == sorted(letters) or any(len(each.cells) != len(labels) for each in below):
                break
            order = sorted(range(len(labels)), key=labels.__getitem__)
            moved = {each.number: [each.cells[column] for column in order] for each in (row, *below)}
            return [Row(each.number, moved.get(each.number, each.cells)) for each in rows]
    return rows


def in_label_order(rows: list[Row], label_column: int) -> list[Row]:
    """Each row must have a label of its own, and none may be skipped."""
    labels = [label_of(row.at(label_column)) for row in rows]
    due = _sequence("0" if "0" in labels else labels[0], len(labels))
    if sorted(labels) == sorted(due):
        return [rows[labels.index(label)] for label in due]
    _require_in_order("row", labels, [row.number for row in rows], [row.at(label_column) for row in rows])
    return rows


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
        return max(reversed(left), key=lambda column: sum(bool(label_of(row.at(column))) for row in filled))
    cells = [row.at(used[0]) for row in filled]
    mostly_letters = 2 * len({label for label in map(label_of, cells) if label.isalpha()}) > len(cells)
    rest = [cell for row in filled for cell in row.cells[used[0] + 1 :]]
    return used[0] if mostly_letters or (all(cells) and _counts(cells) and not _carries_on(cells, rest)) else None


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
