"""Text as cells: separated values, Markdown, and what is pasted from a page."""

import bisect
import re
from typing import TypeAlias

from battleship_agents.tables.cells import Row, Sheet, is_figure, is_word, label_of, tidy
from battleship_env import UserError
from battleship_env.files.text import DECLARED_SEPARATOR, SEPARATORS, split_cells
from battleship_env.rules import MAX_SIDE

Lines: TypeAlias = dict[int, str]  # by line number
_MAX_LINES, _MAX_LINE_LENGTH = 1200, 4000
_UPRIGHTS = str.maketrans("│┃║", "|||")
_RULE = re.compile(r"[-=:+| \t\u2500-\u257f]+")
_STROKE = re.compile(r"---|===|-\+|:-|-:|[\u2500-\u257f]")
_AT_EACH_SPACE = re.compile(r"(?:^| )([^ ]*)")
_AT_RUNS_OF_SPACES = re.compile(r"[^ \t]+")  # a no-break space between plain ones is a blank cell


def read_text(text: str, height: int, width: int) -> Sheet:
    """The board's size only tells apart the ways in which spaces can separate cells."""
    lines = {number: line for number, line in enumerate(text.translate(_UPRIGHTS).split("\n"), 1) if line.strip(" ")}
    if len(lines) > _MAX_LINES or any(len(line) > _MAX_LINE_LENGTH for line in lines.values()):
        raise UserError("it has too many lines, or too long a line, to be a table: save the table by itself")
    declared, lines = DECLARED_SEPARATOR.fullmatch(lines.get(1, "")), _without_rules(lines)
    separator = declared[1] if declared else max([*SEPARATORS, " "], key=lambda each: _fitness(lines, each))
    if separator == " " or not any(separator in line for line in lines.values()):
        return Sheet(_one_cell_a_line(lines, height, width) or _split_on_spaces(lines, width))
    return Sheet(_rows({number: split_cells(line, separator) for number, line in lines.items()}), separator)


def _rows(cells: dict[int, list[str]]) -> list[Row]:
    """A line with nothing on it, not even separators, is never a row of the board."""
    rows = (Row(number, list(map(tidy, each))) for number, each in cells.items())
    return [row for row in rows if len(row.cells) > 1 or not row.is_blank]


def _fitness(lines: Lines, separator: str) -> int:
    """How many more figures than words the separator yields. Counting commas would mistake `12,0;14,0`."""
    rows = (list(map(tidy, split_cells(line, separator))) for line in lines.values())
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


def _split_on_spaces(lines: Lines, width: int) -> list[Row]:
    """By counting where every row has all its cells, and otherwise by what stands under what."""
    grid = {number: line for number, line in lines.items() if not _is_note(line)}
    notes = _rows({number: [line] for number, line in lines.items() if number not in grid})
    for pattern in (_AT_EACH_SPACE, _AT_RUNS_OF_SPACES):
        rows = _rows({number: pattern.findall(line) for number, line in grid.items()})
        lengths = {len(row.cells) for row in rows[1:]}
        if lengths in ({width}, {width + 1}) and len(rows[0].cells) in (width, *lengths):  # the corner may be missing
            return sorted(rows + notes)
    return sorted(_by_alignment(grid) + notes)


def _is_note(line: str) -> bool:
    """It must not be split: `A plan for 5 ships` would start like a labelled row, and a date would spoil a column."""
    row = Row(0, list(map(tidy, line.split())))
    if len(row.cells) == 1 and not line[0].isspace() and row.is_caption(MAX_SIDE**2):
        return True
    letters = sum(label_of(cell).isalpha() for cell in row.cells)
    words = sum(map(is_word, row.cells)) - letters
    return letters <= max(words, 1) and (row.is_prose or words >= max(sum(map(is_figure, row.cells)), 1))


def _by_alignment(lines: Lines) -> list[Row]:
    tokens = {number: list(re.finditer(r"\S+", line.expandtabs())) for number, line in lines.items()}
    starts, end = [], 0
    for start, stop in sorted(token.span() for line in tokens.values() for token in line):
        if start >= end:
            starts.append(start)
        end = max(end, stop)
    rows = []
    for number, line in tokens.items():
        cells = {bisect.bisect(starts, token.start()) - 1: tidy(token[0]) for token in line}
        if len(cells) < len(line):
            raise UserError(
                f"line {number} neither lines up with the others nor has a cell for each column of the board: "
                "put commas between the cells, or a dot in each blank"
            )
        if cells:
            rows.append(Row(number, [cells.get(column, "") for column in range(max(cells) + 1)]))
    return rows


def _one_cell_a_line(lines: Lines, height: int, width: int) -> list[Row]:
    """Some pages paste like this. Only labels can show that no cell was lost, so it needs both kinds."""
    numbers, cells = list(lines), list(map(tidy, lines.values()))
    labels = list(map(label_of, cells))
    first = next((index for index, label in enumerate(labels) if label), len(labels))
    body = range(first + width, first + width + height * (width + 1), width + 1)
    if body.stop > len(cells) or not all(labels[index] for index in (*range(first, body.start), *body)):
        return []
    rows = {numbers[first]: ["", *cells[first : body.start]]}
    rows |= {numbers[index]: cells[index : index + width + 1] for index in body}
    rows |= {numbers[index]: [cells[index]] for index in range(body.stop, len(cells))}
    return _rows(rows) if "A" in (labels[first], labels[body.start]) else []
