"""Finding the board among a file's titles, labels, notes and blank rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile
from string import ascii_uppercase
from typing import NamedTuple

from battleship_agents.tables.cells import Row, Sheet, is_figure, label_of, quoted, span_in
from battleship_env import UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.rules import MAX_SIDE

_BACKWARDS = re.compile(r"(?i)(?:high|large|bigg?)(?:est|er)?(?: \w+){0,2} first|high\w* to low\w*|descending")


class TableGrid(NamedTuple):
    rows: list[Row]  # cut down to the board's cells
    letters_down: bool  # its rows are lettered, as in the boxed game

    def name(self, row: int, column: int) -> str:
        """A cell as the file's own labels name it."""
        letter, number = (row, column) if self.letters_down else (column, row)
        return f"{ascii_uppercase[letter]}{number + 1}" if letter < MAX_SIDE else f"row {row + 1}, column {column + 1}"


def find_board(sheet: Sheet, height: int, width: int) -> TableGrid:
    """Labels say which rows and columns are the board. Where there are none, only its size can."""
    for row in sheet.rows:
        if found := _BACKWARDS.search(" ".join(row.cells)):
            raise UserError(f"line {row.number} says {found[0]!r}, but a table is played from its lowest number up")
    header, columns, body = _header_and_body(sheet.rows, height, width)
    rows = [row for row in body if not row.is_blank and not row.is_prose]
    labels = _label_column(rows, columns)
    if columns[:1] == [labels]:  # either the header lacks its corner, or the first column is part of the board
        if any(len(row.cells) > len(header.cells) or row.at(columns[-1] + 1) for row in rows):
            header, columns = Row(header.number, ["", *header.cells]), [column + 1 for column in columns]
        elif header.at(labels).isalpha() and not all(row.at(columns[-1]) for row in rows):
            raise UserError("column A counts the rows, so it may be their labels: give those a column of their own")
        else:
            labels = -1
    if labels < 0:
        rows = [body[index] for index in _fitting([not row.is_blank for row in body], height)]
    else:
        _require_in_order("row", [(row, labels) for row in rows])
    is_used = [any(row.at(column) for row in rows) for column in range(max(len(row.cells) for row in rows))]
    columns = columns or [labels + 1 + index for index in _fitting(is_used[labels + 1 :], width)]
    letters_down = labels >= 0 and label_of(rows[0].at(labels)).isalpha()
    board = TableGrid([Row(row.number, [row.at(column) for column in columns]) for row in rows], letters_down)

    _require_a_column_for_each_number(board, rows, header, columns, labels)
    if sheet.separator and columns:
        _require_even_rows(board, rows, columns, sheet.separator)
    if (len(rows), len(columns)) != (height, width):
        lacks_labels = (len(rows) < height and labels < 0) or (len(columns) < width and header.is_blank)
        raise UnsuitedRulesError(
            f"the table is {len(rows)}×{len(columns)} and the board is {height}×{width}: it ends at cell "
            f"{board.name(len(rows) - 1, max(len(columns) - 1, 0))}, not {board.name(height - 1, width - 1)}"
            + ". If it has a blank row or column, or one that counts from 1, label its rows and columns"
            * lacks_labels
        )
    return board


def _header_and_body(rows: list[Row], height: int, width: int) -> tuple[Row, list[int], list[Row]]:
    """The row of labels (blank if there is none), the columns that it labels, and the rows under it."""
    lettered = [index for index, row in enumerate(rows) if _letters(row, width)]
    if not lettered:
        body = _without_notes(rows, height, width)
        first, *below = (row for row in body if not row.is_blank)
        columns = _numbers(first, below, width)
        return (first, columns, body[body.index(first) + 1 :]) if columns else (Row(0, []), [], body)
    top, foot = [*lettered, len(rows)][:2]  # the labels may stand along the foot too
    if sum(not row.is_prose and sum(map(is_figure, row.cells)) > 1 for row in rows[:top]) > 1:
        raise UserError(f"there are rows of numbers above the labels in line {rows[top].number}: keep one table")
    if not all(row.is_blank or row.is_prose or row.is_caption(height * width) for row in rows[foot + 1 :]):
        raise UserError(f"a second table starts in line {rows[foot].number}: give each a file, and chain them")
    columns = _letters(rows[top], width)
    _require_in_order("column", [(rows[top], column) for column in columns])
    return rows[top], columns, _without_notes(rows[top + 1 : foot], height, width)


def _without_notes(rows: list[Row], height: int, width: int) -> list[Row]:
    """A title or a note that holds a number is dropped only if the board has enough rows without it."""
    filled = [row for row in rows if not row.is_blank]
    notes = [row for row in filled if row.is_prose or row.is_caption(height * width)]
    kept = [row for row in filled if row not in notes or _counts(row.cells[1:])]  # a header may start with a word
    kept = list(dropwhile(lambda row: len(row.cells) == 1 and not row.at(0).isalpha(), kept))  # such as a team's number
    if not kept or rows.index(kept[-1]) - rows.index(kept[0]) + 1 < height:
        kept = [row for row in filled if row not in notes or (len(row.cells) > 1 and any(map(is_figure, row.cells)))]
    if all(row.is_prose for row in kept):
        raise UserError("it holds no firing table: that is a grid with a number in each cell to fire at")
    start = 0 if kept[0] == filled[0] else rows.index(kept[0])
    if start and rows[start - 1].is_blank:  # blank rows set this board off from its title, so they are no part of it
        return rows[start : rows.index(kept[-1]) + 1]
    return rows[start : next((rows.index(row) for row in filled if row > kept[-1]), None)]


def _letters(row: Row, width: int) -> list[int]:
    """The columns that this row labels with letters, if it is such a header."""
    letters = {column: label for column, label in enumerate(map(label_of, row.cells)) if label.isalpha()}
    if len(set(letters.values())) < min(width, 3) or sum(map(is_figure, row.cells)) > 1:
        return []
    has_corner = len(letters) > width and [*letters.values()][1] == "A"
    return [*letters][has_corner:]


def _numbers(row: Row, below: list[Row], width: int) -> list[int]:
    """The columns that this row labels with numbers, if it is such a header."""
    columns = [column for column, cell in enumerate(row.cells) if is_figure(cell)]
    cells = [row.at(column) for column in columns]
    if not below or not _counts(cells) or columns[-1] - columns[0] >= len(columns):
        return []
    if len(columns) == width + 1 and label_of(cells[0]) == "0" and _counts([each.at(columns[0]) for each in below]):
        return columns[1:]  # a 0 in the corner
    has_row_labels = columns[0] > 0 and label_of(below[0].at(columns[0] - 1)) in ("A", "0", "1")
    is_whole = len(columns) >= width and _are_labels(cells, [cell for each in below for cell in each.cells])
    return columns if has_row_labels or is_whole else []


def _label_column(rows: list[Row], columns: list[int]) -> int:
    """Where the rows' labels stand, or -1. `columns` are those of the header."""
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    if left := [column for column in used if columns and column < columns[0]]:
        return left[-1]
    rest = [cell for row in rows for cell in row.cells[used[0] + 1 :]]
    return used[0] if _are_labels([row.at(used[0]) for row in rows], rest) else -1


def _are_labels(cells: list[str], rest: list[str]) -> bool:
    """Letters are. So are 1 to 10, unless the rest of the table goes on from 11."""
    if 2 * len({label for label in map(label_of, cells) if label.isalpha()}) > len(cells):
        return True
    lowest = min((span.low for span in map(span_in, rest) if span), default=None)
    return _counts(cells) and lowest != int(label_of(cells[-1])) + 1


def _counts(cells: list[str]) -> bool:
    """Whether they count up from 0 or from 1."""
    labels = [label_of(cell) for cell in cells]
    return len(labels) > 1 and labels[0] in ("0", "1") and labels == _sequence(labels[0], len(labels))


def _sequence(first: str, count: int) -> list[str]:
    if first.isalpha():
        return [*ascii_uppercase, *["none"] * count][:count]
    return [str(number + (first != "0")) for number in range(count)]


def _fitting(is_filled: list[bool], size: int) -> Sequence[int]:
    """Of rows or columns without labels. The blank ones belong to the board only if that makes its size right."""
    filled = [index for index, each in enumerate(is_filled) if each]
    inner = range(filled[0], filled[-1] + 1) if filled else filled
    return next((each for each in (inner, range(len(is_filled))) if len(each) == size), filled)


def _require_in_order(what: str, places: list[tuple[Row, int]]) -> None:
    """Of the labels that stand in these rows and columns."""
    labels = [label_of(row.at(column)) for row, column in places]
    for label, due, (row, column) in zip(labels, _sequence(labels[0], len(labels)), places, strict=True):
        if label != due:
            found = quoted(row.at(column)) if row.at(column) else "no label"
            raise UserError(
                f"line {row.number} has {found} where the label of {what} {due} is due: each {what} needs one, in order"
            )


def _require_a_column_for_each_number(
    board: TableGrid, rows: list[Row], header: Row, columns: list[int], labels: int
) -> None:
    """Beside the board there may be notes, columns with a heading of their own, and the rows' labels again."""
    for index, row in enumerate(rows):
        for column, cell in enumerate(row.cells[labels + 1 :], labels + 1):
            if not cell or column in columns:
                continue
            repeats_label = labels >= 0 and all(each.at(column) == each.at(labels) for each in rows)
            if column < columns[-1] or (is_figure(cell) and not header.at(column) and not repeats_label):
                place = f"past {board.name(index, len(columns) - 1)}" if column > columns[-1] else "under no label"
                raise UserError(f"line {row.number} has {quoted(cell)} {place}: each cell needs a labelled column")


def _require_even_rows(board: TableGrid, rows: list[Row], columns: list[int], separator: str) -> None:
    """A separator too few or too many would shift its row, unless every row just stops at its last number."""
    filled = {index: row.cells for index, row in enumerate(rows) if not board.rows[index].is_blank}
    has_blanks = any("" in cells[columns[0] : columns[-1] + 1] for cells in filled.values())
    if not filled or (has_blanks and all(cells[-1] for cells in filled.values())):
        return
    usual = max(Counter(map(len, filled.values())).most_common(1)[0][0], columns[-1] + 1)
    for index, cells in filled.items():
        line, ends_in_note = rows[index].number, cells[-1] and not is_figure(cells[-1])
        if len(cells) > usual and not ends_in_note:
            last = board.name(index, len(columns) - 1)
            raise UserError(f"line {line} runs past {last}, further than the other rows: remove the extra separator")
        lost_final_tabs = separator == "\t" and index == len(rows) - 1 and cells[-1]
        if len(cells) <= columns[-1] and not lost_final_tabs:
            missing = board.name(index, sum(column < len(cells) for column in columns))
            raise UserError(f"line {line} stops before cell {missing}: give each row all its cells, blank ones too")
