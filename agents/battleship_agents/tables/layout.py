"""Finding the board among a file's titles, labels, notes and spacers."""

import re
from collections import Counter
from collections.abc import Iterable
from string import ascii_uppercase
from typing import NamedTuple

from battleship_agents.tables.cells import Row, Sheet, is_figure, label_of, quoted, span_in
from battleship_env import UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.rules import MAX_SIDE

_BACKWARDS = re.compile(
    r"(?:high|large|bigg?)(?:est|er)?(?: \w+){0,2} first|high\w* to low\w*|descending", re.IGNORECASE
)


class Header(NamedTuple):
    row: Row
    columns: list[int]  # where its labels stand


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
    _require_in_order("column", [(row, column) for column in columns])
    return Header(row, columns)


def find_label_column(rows: list[Row], header: Header | None) -> int | None:
    """Where the labels of these rows stand, if they have any."""
    filled = _filled(rows)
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


def _require_in_order(what: str, places: list[tuple[Row, int]]) -> None:
    """Of the labels that stand in these rows and columns."""
    labels = [label_of(row.at(column)) for row, column in places]
    for label, due, (row, column) in zip(labels, _sequence(labels[0], len(labels)), places, strict=True):
        if label != due:
            found = quoted(row.at(column)) if row.at(column) else "no label"
            raise UserError(
                f"line {row.number} has {found} where the label of {what} {due} is due: each {what} needs one, in order"
            )


def _filled(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.is_blank and not row.is_prose]


class TableGrid(NamedTuple):
    rows: list[Row]  # cut down to the board's cells
    letters_down: bool  # its rows are lettered, as in the boxed game

    def name(self, row: int, column: int) -> str:
        """A cell as the file's own labels name it."""
        letter, number = (row, column) if self.letters_down else (column, row)
        return f"{ascii_uppercase[letter]}{number + 1}" if letter < MAX_SIDE else f"row {row + 1}, column {column + 1}"


def find_board(sheet: Sheet, height: int, width: int) -> TableGrid:
    """A row such as `2022` above or below the others is a caption only if the board cannot be read with it."""
    for row in sheet.rows:
        if found := _BACKWARDS.search(" ".join(row.cells)):
            raise UserError(f"line {row.number} says {found[0]!r}, but a table is played from its lowest number up")
    try:
        return _find_board(sheet, height, width)
    except UserError as error:
        if (rows := _without_captions(sheet.rows, height, width)) == sheet.rows:
            raise
        try:
            return _find_board(sheet._replace(rows=rows), height, width)
        except UserError:
            if isinstance(error, UnsuitedRulesError):  # its size is that of the whole file
                raise error from None
            raise


def _without_captions(rows: list[Row], height: int, width: int) -> list[Row]:
    """Each caption becomes a title or a note in words."""
    filled = _filled(rows)
    grid = [row for row in filled if not row.is_caption(height * width)]
    if len(grid) > 1 and len(grid[0].cells) == 1 and all(len(row.cells) >= width for row in grid[1:]):
        del grid[0]  # even a small number, as it alone has no separators
    captions = {row.number for row in filled if grid and not grid[0].number <= row.number <= grid[-1].number}
    return [Row(row.number, ["caption"]) if row.number in captions else row for row in rows]


def _find_board(sheet: Sheet, height: int, width: int) -> TableGrid:
    header = find_header(sheet.rows, width)
    body = _body(sheet.rows, header, height, width)
    label_column = find_label_column(body, header)
    if header is not None and label_column == header.columns[0]:
        header, label_column = _settle_corner(header, body)
    if label_column is None:
        rows = _unlabelled_rows(body, height, after_title=header is None and body[0] != sheet.rows[0])
    else:
        rows = _filled(body)
        _require_in_order("row", [(row, label_column) for row in rows])
    first = 0 if label_column is None else label_column + 1
    columns = header.columns if header else _unlabelled_columns(rows, first, width)
    letters_down = label_column is not None and label_of(rows[0].at(label_column)).isalpha()
    board = TableGrid([Row(row.number, [row.at(column) for column in columns]) for row in rows], letters_down)

    if header is not None:
        _require_a_column_for_each_number(board, rows, header, first)
    if sheet.separator and columns:
        _require_even_rows(board, rows, columns, sheet.separator)
    _require_size(board, height, width, rows_labelled=label_column is not None, columns_labelled=header is not None)
    return board


def _body(rows: list[Row], header: Header | None, height: int, width: int) -> list[Row]:
    """The rows between the title or the header and any notes, with the blank ones at either end."""
    if header is not None:
        above = [row for row in rows if row.number < header.row.number and not row.is_prose]
        rows = [row for row in rows if row.number > header.row.number]
        if sum(sum(map(is_figure, row.cells)) > 1 for row in above) > 1:
            raise UserError(f"there are rows of numbers above the labels in line {header.row.number}: keep one table")
        for index, row in enumerate(rows):
            if letter_header(row, width):
                if any(not each.is_blank and not each.is_prose for each in rows[index + 1 :]):
                    raise UserError(f"a second table starts in line {row.number}: give each a file, and chain them")
                rows = rows[:index]  # the labels again, along the foot
                break
    grid = [index for index, row in enumerate(rows) if not row.is_blank and not row.is_prose]
    if not grid:
        raise UserError("it holds no firing table: that is a grid with a number in each cell to fire at")
    if grid[-1] - grid[0] + 1 < height:  # the missing row may be one that starts with a word
        beside = (index for index in (grid[0] - 1, grid[-1] + 1) if 0 <= index < len(rows))
        grid = sorted(grid + [index for index in beside if any(map(is_figure, rows[index].cells))])
    prose = [index for index, row in enumerate(rows) if row.is_prose]
    start = max((index + 1 for index in prose if index < grid[0]), default=0)
    return rows[start : min((index for index in prose if index > grid[-1]), default=len(rows))]


def _settle_corner(header: Header, body: list[Row]) -> tuple[Header, int | None]:
    """The first column counts the rows, yet stands under a label. Either the header lacks its corner, or it is data."""
    grid = _filled(body)
    if any(len(row.cells) > len(header.row.cells) or row.at(header.columns[-1] + 1) for row in grid):
        shifted = Row(header.row.number, ["", *header.row.cells])
        return Header(shifted, [column + 1 for column in header.columns]), header.columns[0]
    if label_of(header.row.at(header.columns[0])) == "A" and not all(row.at(header.columns[-1]) for row in grid):
        raise UserError(
            "column A counts the rows, so it may be their labels: "
            "number the rows in a column of their own, and leave the corner above it blank"
        )
    return header, None


def _unlabelled_rows(body: list[Row], height: int, after_title: bool) -> list[Row]:
    """Blank rows belong to the board if that makes it the right height, and only one reading does."""
    filled = [row for row in body if not row.is_blank]
    inner = body[body.index(filled[0]) : body.index(filled[-1]) + 1]
    if len(inner) == height:
        return inner
    if len(body) == height and not (after_title and body[0].is_blank):
        return body
    return filled


def _unlabelled_columns(rows: list[Row], first: int, width: int) -> list[int]:
    """Likewise for blank columns."""
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell and column >= first})
    written = range(first, max(len(row.cells) for row in rows))
    inner = range(used[0], used[-1] + 1) if used else written
    return list(next((columns for columns in (written, inner, used) if len(columns) == width), inner))


def _require_a_column_for_each_number(board: TableGrid, rows: list[Row], header: Header, first: int) -> None:
    """Beside the board there may be notes, columns with a heading of their own, and the row labels again."""
    last = header.columns[-1]
    for index, row in enumerate(rows):
        for column, cell in enumerate(row.cells[first:], first):
            if not cell or column in header.columns:
                continue
            repeats_label = first > 0 and all(each.at(column) == each.at(first - 1) for each in rows)
            if column > last and (header.row.at(column) or not is_figure(cell) or repeats_label):
                continue
            place = f"past {board.name(index, len(header.columns) - 1)}" if column > last else "under no label"
            raise UserError(f"line {row.number} has {quoted(cell)} {place}: each cell needs a labelled column")


def _require_even_rows(board: TableGrid, rows: list[Row], columns: list[int], separator: str) -> None:
    """A separator too few or too many would shift its row, unless every row just stops at its last number."""
    lengths = {index: len(row.cells) for index, row in enumerate(rows) if not board.rows[index].is_blank}
    has_blanks = any("" in rows[index].cells[columns[0] : columns[-1] + 1] for index in lengths)
    if not lengths or (has_blanks and all(rows[index].cells[-1] for index in lengths)):
        return
    usual = max(Counter(lengths.values()).most_common(1)[0][0], columns[-1] + 1)
    for index, length in lengths.items():
        row = rows[index]
        lost_final_tabs = separator == "\t" and index == len(rows) - 1 and row.cells[-1]
        has_note = length > usual and row.cells[-1] and not is_figure(row.cells[-1])
        if length > usual and not has_note:
            raise UserError(
                f"line {row.number} runs past {board.name(index, len(columns) - 1)}, further than the other rows: "
                "remove the extra separator"
            )
        if length <= columns[-1] and not lost_final_tabs:
            missing = sum(column < length for column in columns)
            raise UserError(
                f"line {row.number} stops before cell {board.name(index, missing)}: "
                "give each row all its cells, blank ones too"
            )


def _require_size(board: TableGrid, height: int, width: int, rows_labelled: bool, columns_labelled: bool) -> None:
    size = len(board.rows), len(board.rows[0].cells)
    if size == (height, width):
        return
    message = (
        f"the table is {size[0]}×{size[1]} and the board is {height}×{width}: "
        f"it ends at cell {board.name(size[0] - 1, max(size[1] - 1, 0))}, not {board.name(height - 1, width - 1)}"
    )
    if (size[0] < height and not rows_labelled) or (size[1] < width and not columns_labelled):
        message += ". If it has a blank row or column, or one that counts from 1, label its rows and columns"
    raise UnsuitedRulesError(message)
