"""A file's cells, before it is known which of them are the board."""

import re
from typing import NamedTuple

from battleship_agents.tables.cells import is_figure, is_word, span_in


class Row(NamedTuple):
    number: int  # the line of the file, or the row of the spreadsheet
    cells: list[str]  # tidied

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def is_blank(self) -> bool:
        return not any(self.cells)

    @property
    def is_prose(self) -> bool:
        """A title or a note, such as `Shots, 50`, rather than a row of the board with a stray word."""
        filled = [cell for cell in self.cells if cell]
        figures = sum(map(is_figure, filled))
        if not filled or not is_word(filled[0]) or label_of(filled[0]):
            return False
        return figures <= max(2, len(filled) // 2)


class Sheet(NamedTuple):
    rows: list[Row]
    separator: str = ""  # empty where a cell's place does not depend on counting separators


def label_of(cell: str) -> str:
    """The letter or the number by which a cell could label a row or a column, or an empty string."""
    text = re.sub(r"(?i)^row ?|[.:)]$", "", cell)
    if re.fullmatch("[A-Za-z]", text):
        return text.upper()
    span = span_in(text)
    return str(span.low) if span and span.low == span.high else ""
