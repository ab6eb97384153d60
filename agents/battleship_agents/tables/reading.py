"""One firing table from a file, in whatever form it was saved."""

import itertools
import os
import re
from pathlib import Path

import numpy as np

from battleship_agents.tables.cells import Sheet, Span, quoted, span_in, why_unreadable
from battleship_agents.tables.layout import TableGrid, find_board
from battleship_agents.tables.plan import BLANK
from battleship_agents.tables.text import read_text
from battleship_agents.tables.workbook import MAX_WORKBOOK_BYTES, read_workbook
from battleship_env import Rules, UserError
from battleship_env.arrays import Array
from battleship_env.files.reading import MAX_TYPED_BYTES, prefixing_errors, read_bytes, require_size
from battleship_env.files.text import decode, plain_lines

_ZIP = b"PK\x03\x04"
_Cell = tuple[int, int]


def read_table(path: str | os.PathLike[str], rules: Rules | None = None, sheet: str | None = None) -> Array:
    """The order of fire, `(height, width)`: 1 for the first cells, 2 for the next, and `BLANK` for none.

    The file's content decides how it is read, not its name. `sheet` picks one of a workbook's.
    """
    path, rules = Path(path).expanduser(), rules or Rules()
    with prefixing_errors(path):
        return _firing_order(find_board(_cells(path, rules, sheet), rules.height, rules.width))


def _cells(path: Path, rules: Rules, sheet: str | None) -> Sheet:
    content = read_bytes(path, MAX_WORKBOOK_BYTES)
    if content.startswith(_ZIP):
        return read_workbook(content, sheet, str(path))
    if sheet is not None:
        raise UserError(f"it is not a workbook, so it has no sheet {sheet!r}")
    require_size(len(content), MAX_TYPED_BYTES)
    try:
        text = plain_lines(decode(content))
    except UserError as error:
        raise UserError(f"{error}, in CSV form, or as xlsx") from None
    return read_text(text, rules.height, rules.width)


def _firing_order(board: TableGrid) -> Array:
    """1 for the cells fired at first, 2 for the next, and so on."""
    texts = {
        (row, column): cell for row, each in enumerate(board.rows) for column, cell in enumerate(each.cells) if cell
    }

    def holds(cell: _Cell) -> str:
        return f"cell {board.name(*cell)} (line {board.rows[cell[0]].number}) holds {quoted(texts[cell])}"

    groups: dict[Span, list[_Cell]] = {}
    for cell, text in texts.items():
        if (span := span_in(text)) is None or span.low > span.high:
            raise UserError(f"{holds(cell)}, {why_unreadable(text)}")
        groups.setdefault(span, []).append(cell)

    table = np.full((len(board.rows), len(board.rows[0].cells)), BLANK)
    thousands = [cell for cell, text in texts.items() if re.fullmatch(r"\d+[.,]000", text)]
    if thousands and 2 * len(thousands) < len(texts):
        raise UserError(f"{holds(thousands[0])}, which may be thousands or decimals: write it in digits alone")
    zeros = groups.get(Span(0, 0), [])
    if len(zeros) > 1 and len(texts) == table.size:
        raise UserError(
            f"{holds(zeros[0])}, as do {len(zeros) - 1} more, which may mean first or never: "
            "clear the cells that are never fired at, and number the rest from 1"
        )
    spans = sorted(groups)
    for earlier, later in itertools.pairwise(spans):
        if later.low < earlier.high:
            raise UserError(
                f"{holds(groups[later][0])} and {holds(groups[earlier][0])}, which overlap: "
                "give them one range, or let one end before the other starts"
            )
    for rank, span in enumerate(spans, 1):
        for cell in groups[span]:
            table[cell] = rank
    return table
