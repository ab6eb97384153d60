"""A file's cells and rows, before it is known which of them are the board."""

import html
import re
from typing import NamedTuple

_LONGEST_CELL = 60
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u00ad"))
_DASH = r"[-\u2010-\u2015\u2212]"
# How people draw a blank, and how NumPy, pandas and R print one.
_BLANK = re.compile(rf"(?:{_DASH}|[._·•])*|nan|na|<na>", re.IGNORECASE)
_WHOLE = r"\+?(\d{1,9})(?:[.,]0*)?"
_SPAN = re.compile(rf"{_WHOLE}(?: ?(?:{_DASH}{{1,2}}|\.\.\.?|…|~|to) ?{_WHOLE})?", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?e\+?0?\d", re.IGNORECASE)
_OTHER_NUMBER = re.compile(rf"{_DASH}?\d*[.,]?\d+")
_FORMULA = re.compile(r"=[^= ]")
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    rf"\d+[-/.]\d+[-/.]\d+(?:[ T][\d:.]+)?|\d+/\d+|\d+[-. ]+{_MONTH}(?:[- ]\d+)?|{_MONTH}[- ]\d+", re.IGNORECASE
)


class Span(NamedTuple):
    """A range such as 44-50. A single number is the range from itself to itself."""

    low: int
    high: int


def tidy(cell: str) -> str:
    """The cell without its spacing, emphasis and quotes. Whatever stands for a blank becomes an empty string."""
    text = " ".join(html.unescape(cell).translate(_INVISIBLE).split())
    text = text[1:] if text.startswith('="') else text  # how exports keep a spreadsheet from reading a date
    text = text.strip("*_`'\" ")
    if len(text) > _LONGEST_CELL:  # the patterns here are slow on long text
        return f"{text[:_LONGEST_CELL]}…"
    return "" if _BLANK.fullmatch(text) else text


def span_in(cell: str) -> Span | None:
    if match := _SPAN.fullmatch(cell):
        return Span(int(match[1]), int(match[2] or match[1]))
    if _SCIENTIFIC.fullmatch(cell) and float(cell).is_integer():
        return Span(int(float(cell)), int(float(cell)))
    return None


def is_figure(cell: str) -> bool:
    """Whether the cell was meant as a number, even if it cannot be read as one."""
    return bool(span_in(cell) or _OTHER_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell) or _FORMULA.match(cell))


def is_word(cell: str) -> bool:
    return bool(cell) and not is_figure(cell)


def why_unreadable(cell: str) -> str:
    """For a cell that is neither a blank, a whole number nor a range that runs upwards."""
    if span := span_in(cell):
        return f"a range that runs backwards: write {span.high}-{span.low}"
    if _DATE.fullmatch(cell):
        return "a date: if a spreadsheet made that of a range, format the cell as text and type the range again"
    if _FORMULA.match(cell):
        return "a formula with no saved value: open the file in a spreadsheet, and save it from there"
    return "which is not a whole number, a range such as 44-50 or a blank"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 24 else f"{cell[:24]}…")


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

    def is_caption(self, cells: int) -> bool:
        """A date or a student's number, perhaps beside a name: nothing that counts or labels so many cells."""
        filled = [cell for cell in self.cells if cell]
        counts = any(span.high <= cells for span in map(span_in, filled) if span)
        return 0 < len(filled) <= 3 and not counts and not any(label_of(cell).isalpha() for cell in filled)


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
