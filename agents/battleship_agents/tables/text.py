"""Text as cells: separated values, Markdown, and what is pasted from a page."""

import csv
import re

from battleship_agents.tables.cells import is_figure, is_word, tidy
from battleship_agents.tables.sheet import Row, Sheet
from battleship_agents.tables.spacing import Lines, split_on_spaces

_MAX_LINES, _MAX_LINE_LENGTH = 1200, 4000
_SEPARATORS = "\t|;,"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)
_UPRIGHTS = str.maketrans("│┃║", "|||")
_RULE = re.compile(r"[-=:+| \t\u2500-\u257f]+")
_STROKE = re.compile(r"---|===|-\+|:-|-:|[\u2500-\u257f]")


def read_text(text: str, height: int, width: int) -> Sheet:
    """The board's size only tells apart the ways in which spaces can separate cells."""
    lines = {number: line for number, line in enumerate(text.translate(_UPRIGHTS).split("\n"), 1) if line.strip(" ")}
    if len(lines) > _MAX_LINES or any(len(line) > _MAX_LINE_LENGTH for line in lines.values()):
        raise ValueError("it has too many lines, or too long a line, to be a table: save the table by itself")
    if declared := _DECLARED_SEPARATOR.fullmatch(lines.get(1, "")):
        del lines[1]
    lines = _without_rules(lines)
    separator = declared[1] if declared else max([*_SEPARATORS, " "], key=lambda each: _fitness(lines, each))
    if separator == " " or not any(separator in line for line in lines.values()):
        return Sheet(split_on_spaces(lines, height, width))
    rows = [Row(number, _split(line, separator)) for number, line in lines.items()]
    # A line with nothing on it, not even separators, is never a row of the board.
    return Sheet([row for row in rows if len(row.cells) > 1 or not row.is_blank], separator)


def _split(line: str, separator: str) -> list[str]:
    """One line at a time, so that a stray quote in a title cannot swallow the table."""
    return [tidy(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _fitness(lines: Lines, separator: str) -> int:
    """How many more figures than words the separator yields. Counting commas would mistake `12,0;14,0`."""
    rows = (_split(line, separator) for line in lines.values() if separator in line)
    return sum(max(sum(map(is_figure, cells)) - sum(map(is_word, cells)), 0) for cells in rows if len(cells) > 1)


def _without_rules(lines: Lines) -> Lines:
    """Drop the lines of Markdown or of a drawn grid, and then its outer frame."""
    barred = [number for number, line in lines.items() if line.count("|") > 1]
    rules = {number for number, line in lines.items() if _RULE.fullmatch(line) and _STROKE.search(line)}
    # Under Markdown's header one dash a cell is enough. Anywhere else, that is a row of blanks.
    rules |= {number for number in barred[1:2] if _RULE.fullmatch(lines[number]) and "-" in lines[number]}
    kept = {number: line for number, line in lines.items() if number not in rules}
    framed = {number: kept[number].strip() for number in barred if number in kept}
    if rules and all(line.startswith("|") for line in framed.values()):
        kept |= {number: line[1:].removesuffix("|") for number, line in framed.items()}
    return kept
