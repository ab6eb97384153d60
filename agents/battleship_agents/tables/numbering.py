"""A board's numbers and ranges as an order of fire."""

import itertools
import re

import numpy as np

from battleship_agents.tables.cells import Span, objection, quoted, span_in
from battleship_agents.tables.layout import Board
from battleship_agents.tables.plan import BLANK
from battleship_env.engine.jit import Array

_Cell = tuple[int, int]


def firing_order(board: Board) -> Array:
    """1 for the cells fired at first, 2 for the next, and so on."""
    texts = {
        (row, column): cell for row, each in enumerate(board.rows) for column, cell in enumerate(each.cells) if cell
    }

    def holds(cell: _Cell) -> str:
        return f"cell {board.name(*cell)} (line {board.rows[cell[0]].number}) holds {quoted(texts[cell])}"

    groups: dict[Span, list[_Cell]] = {}
    for cell, text in texts.items():
        span = span_in(text)
        if (fault := objection(text)) or span is None:
            raise ValueError(f"{holds(cell)}, {fault}")
        groups.setdefault(span, []).append(cell)

    table = np.full((len(board.rows), len(board.rows[0].cells)), BLANK)
    thousands = [cell for cell, text in texts.items() if re.fullmatch(r"\d+[.,]000", text)]
    if thousands and 2 * len(thousands) < len(texts):
        raise ValueError(f"{holds(thousands[0])}, which may be thousands or decimals: write it in digits alone")
    zeros = groups.get(Span(0, 0), [])
    if len(zeros) > 1 and len(texts) == table.size:
        raise ValueError(
            f"{holds(zeros[0])}, as do {len(zeros) - 1} more, which may mean first or never: "
            "clear the cells that are never fired at, and number the rest from 1"
        )
    spans = sorted(groups)
    for earlier, later in itertools.pairwise(spans):
        if later.low < earlier.high:
            raise ValueError(
                f"{holds(groups[later][0])} and {holds(groups[earlier][0])}, which overlap: "
                "give them one range, or let one end before the other starts"
            )
    for rank, span in enumerate(spans, 1):
        for cell in groups[span]:
            table[cell] = rank
    return table
