"""Finding the board among a file's titles, labels, notes and spacers."""

from collections import Counter
from typing import NamedTuple

from battleship_agents.tables.cells import Row, Sheet, is_figure, label_of, quoted
from battleship_agents.tables.labels import (
    Header,
    find_header,
    find_label_column,
    in_label_order,
    letter_header,
    with_columns_in_order,
)
from battleship_agents.tables.plan import MisfitError
from battleship_env.coordinates import column_name
from battleship_env.engine.spec import MAX_SIDE


class Board(NamedTuple):
    rows: list[Row]  # cut down to the board's cells
    letters_down: bool  # its rows are lettered, as in the boxed game

    def name(self, row: int, column: int) -> str:
        """A cell as the file's own labels name it."""
        letter, number = (row, column) if self.letters_down else (column, row)
        return f"{column_name(letter)}{number + 1}" if letter < MAX_SIDE else f"row {row + 1}, column {column + 1}"


def find_board(sheet: Sheet, height: int, width: int) -> Board:
    sheet = sheet._replace(rows=with_columns_in_order(sheet.rows))
    header = find_header(sheet.rows, width)
    body = _body(sheet.rows, header, height, width)
    label_column = find_label_column(body, header)
    if header is not None and label_column == header.columns[0]:
        header, label_column = _settle_corner(header, body)
    if label_column is None:
        rows = _unlabelled_rows(body, height, after_title=header is None and body[0] != sheet.rows[0])
    else:
        rows = in_label_order([row for row in body if not row.is_blank and not row.is_prose], label_column)
    first = 0 if label_column is None else label_column + 1
    columns = header.columns if header else _unlabelled_columns(rows, first, width)
    letters_down = label_column is not None and label_of(rows[0].at(label_column)).isalpha()
    board = Board([Row(row.number, [row.at(column) for column in columns]) for row in rows], letters_down)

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
            raise ValueError(f"there are rows of numbers above the labels in line {header.row.number}: keep one table")
        for index, row in enumerate(rows):
            if letter_header(row, width):
                if any(not each.is_blank and not each.is_prose for each in rows[index + 1 :]):
                    raise ValueError(f"a second table starts in line {row.number}: give each a file, and chain them")
                rows = rows[:index]  # the labels again, along the foot
                break
    grid = [index for index, row in enumerate(rows) if not row.is_blank and not row.is_prose]
    if not grid:
        raise ValueError("it holds no firing table: that is a grid with a number in each cell to fire at")
    if grid[-1] - grid[0] + 1 < height:  # the missing row may be one that starts with a word
        beside = (index for index in (grid[0] - 1, grid[-1] + 1) if 0 <= index < len(rows))
        grid = sorted(grid + [index for index in beside if any(map(is_figure, rows[index].cells))])
    prose = [index for index, row in enumerate(rows) if row.is_prose]
    start = max((index + 1 for index in prose if index < grid[0]), default=0)
    return rows[start : min((index for index in prose if index > grid[-1]), default=len(rows))]


def _settle_corner(header: Header, body: list[Row]) -> tuple[Header, int | None]:
    """The first column counts the rows, yet stands under a label. Either the header lacks its corner, or it is data."""
    grid = [row for row in body if not row.is_blank and not row.is_prose]
    if any(len(row.cells) > len(header.row.cells) or row.at(header.columns[-1] + 1) for row in grid):
        shifted = Row(header.row.number, ["", *header.row.cells])
        return Header(shifted, [column + 1 for column in header.columns]), header.columns[0]
    if header.labels[0] == "A" and not all(row.at(header.columns[-1]) for row in grid):
        raise ValueError(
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


def _require_a_column_for_each_number(board: Board, rows: list[Row], header: Header, first: int) -> None:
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
            raise ValueError(f"line {row.number} has {quoted(cell)} {place}: each cell needs a labelled column")


def _require_even_rows(board: Board, rows: list[Row], columns: list[int], separator: str) -> None:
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
            raise ValueError(
                f"line {row.number} runs past {board.name(index, len(columns) - 1)}, further than the other rows: "
                "remove the extra separator"
            )
        if length <= columns[-1] and not lost_final_tabs:
            missing = sum(column < length for column in columns)
            raise ValueError(
                f"line {row.number} stops before cell {board.name(index, missing)}: "
                "give each row all its cells, blank ones too"
            )


def _require_size(board: Board, height: int, width: int, rows_labelled: bool, columns_labelled: bool) -> None:
    size = len(board.rows), len(board.rows[0].cells)
    if size == (height, width):
        return
    message = (
        f"the table is {size[0]}×{size[1]} and the board is {height}×{width}: "
        f"it ends at cell {board.name(size[0] - 1, max(size[1] - 1, 0))}, not {board.name(height - 1, width - 1)}"
    )
    if (size[0] < height and not rows_labelled) or (size[1] < width and not columns_labelled):
        message += ". If it has a blank row or column, or one that counts from 1, label its rows and columns"
    raise MisfitError(message)
