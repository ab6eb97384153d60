"""Cells and points, as people name them. In code a cell is the number `row * width + column`."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_uppercase
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from battleship_env.arrays import Array
from battleship_env.checks import UserError, whole_number

Point: TypeAlias = tuple[int, int]
MAX_SPAN = 100
_FARTHEST = 10**6

# The one grammar of a cell, for `plain_text`: b7, b 7, b-7 or 7b. A ship, or any line of cells, is its two ends.
CELL = r"(?:[a-z][ -]?\d{1,6}|\d{1,6}[a-z](?![a-z\d]))"
TO = r" *(?:[-:>\u2192]+|\.\.+|to) *"
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u200b\u2060\ufeff", "")
    | {"\u2019": "'"}
)
_SPLIT_CELLS = [
    re.compile(pattern)
    for pattern in (
        r"\brow:? (?P<number>\d+),? (?:and )?col(?:umn)?:? (?P<letter>[a-z])\b",
        r"\bcol(?:umn)?:? (?P<letter>[a-z]),? (?:and )?row:? (?P<number>\d+)\b",
        r"(?<![\w'])(?P<letter>[a-z])[ ,;\t\"-]{1,3}(?P<number>\d+)\b",
        r"\b(?P<number>\d+)[ ,-]{1,2}(?!a [a-z]{3})(?P<letter>[a-z])\b",  # but not "sunk 2, a miss"
    )
]


class UnreadableError(UserError):
    """The text is not in the notation at all, as opposed to naming something that cannot be."""


def cell_name(row: int, column: int) -> str:
    """A cell as on paper, such as `B7` for row 6 and column 1. Both count from 0 at the top left."""
    return f"{ascii_uppercase[column]}{row + 1}"


def plain_text(text: str) -> str:
    """In lower case, without the typeset dashes, wide letters and invisible marks that pasted text brings."""
    return unicodedata.normalize("NFKC", text).lower().translate(_PLAIN)


def join_cells(text: str) -> str:
    """With `b,7`, `7 b` and `row 7, column b` as `b7`. This is not for text in which other columns may stand."""
    for pattern in _SPLIT_CELLS:
        text = pattern.sub(r"\g<letter>\g<number>", text)
    return text


@dataclass(frozen=True)
class Grid:
    """A board's cells: column letter and row number, with A1 at the top left."""

    height: int
    width: int
    origin: ClassVar[str] = "upper"  # where row 0 is drawn
    example: ClassVar[tuple[str, str]] = "b2", "fire at B2 (B 2 and 2b work too)"  # what to type, and what it does

    @property
    def labels(self) -> tuple[list[str], list[str]]:
        """Of the rows, and of the columns."""
        return [str(row + 1) for row in range(self.height)], list(ascii_uppercase[: self.width])

    def name(self, cell: int) -> str:
        return cell_name(*divmod(int(cell), self.width))

    def names(self, cells: Iterable[int]) -> str:
        return " ".join(map(self.name, cells))

    def parse(self, text: str) -> int:
        if not re.fullmatch(CELL, cell := plain_text(text).strip()):
            raise UnreadableError(f"{text!r} is not a cell such as B2")
        row, column = int(re.sub(r"\D", "", cell)) - 1, ord(re.sub("[^a-z]", "", cell)) - ord("a")
        if not (0 <= row < self.height and column < self.width):
            last = cell_name(self.height - 1, self.width - 1)
            raise UserError(f"{cell_name(row, column)} is off the board, which runs from A1 to {last}")
        return row * self.width + column

    def line(self, first: str, last: str | None) -> list[int]:
        """The cells from one end to the other, as of the ship `A1-E1`. With no `last`, the one cell."""
        start, end = self.parse(first), self.parse(last or first)
        is_across = start // self.width == end // self.width
        if not is_across and (end - start) % self.width:
            raise UserError(
                f"{self.name(start)}-{self.name(end)} lies diagonally: its ends must share a row or a column"
            )
        step = (1 if is_across else self.width) * (1 if start <= end else -1)
        return list(range(start, end + step, step))

    def way(self, line: Sequence[int]) -> str:
        """How a line of cells lies: "h" for across, as a single cell does, or "v" for down."""
        return "h" if line[0] // self.width == line[-1] // self.width else "v"

    def block(self, centre: int) -> list[int]:
        """The nine cells round a cell in reading order, with -1 for those past the border."""
        row, column = divmod(centre, self.width)
        return [
            down * self.width + across if 0 <= down < self.height and 0 <= across < self.width else -1
            for down in range(row - 1, row + 2)
            for across in range(column - 1, column + 2)
        ]


@dataclass(frozen=True)
class Ocean(Grid):
    """Rangefinder's points `(x, y)`. Row 0 is the lowest y, and column 0 the lowest x."""

    low: Point
    decimals: int
    origin: ClassVar[str] = "lower"
    example: ClassVar[tuple[str, str]] = "3,4", "guess the point x=3, y=4"

    @property
    def labels(self) -> tuple[list[str], list[str]]:
        return [str(self.low[1] + y) for y in range(self.height)], [str(self.low[0] + x) for x in range(self.width)]

    @property
    @lru_cache(maxsize=16)  # noqa: B019 (equal oceans share it)
    def distances(self) -> Array:
        """Read-only, indexed `[row, column, other_row, other_column]`: the rounded distance between two points."""
        rows, columns = range(1 - self.height, self.height), range(1 - self.width, self.width)
        by_offset = np.array([[round(math.sqrt(dy * dy + dx * dx), self.decimals) for dx in columns] for dy in rows])
        return sliding_window_view(by_offset, (self.height, self.width))[::-1, ::-1]

    def point(self, cell: int) -> Point:
        row, column = divmod(int(cell), self.width)
        return self.low[0] + column, self.low[1] + row

    def cell(self, point: object, name: str = "the point") -> int:
        x, y = checked_point(name, point, self.low, self.point(self.height * self.width - 1))
        return (y - self.low[1]) * self.width + x - self.low[0]

    def name(self, cell: int) -> str:
        return str(self.point(cell))

    def parse(self, text: str) -> int:
        return self.cell(parse_point(text))


def parse_point(text: str) -> Point:
    """`3,-4`, `3 -4`, `(3, -4)` or `x=3, y=-4`."""
    whole = r"([-+]?\d{1,9})(?:\.0*)?"
    if not (found := re.fullmatch(rf"(?:x[ =]+)?{whole}[,\s]+(?:y[ =]+)?{whole}", plain_text(text).strip("()[] "))):
        raise UnreadableError(f"{text!r} is not a point of whole numbers such as 3,4")
    return int(found[1]), int(found[2])


def checked_point(name: str, point: object, low: Point = (-_FARTHEST,) * 2, high: Point = (_FARTHEST,) * 2) -> Point:
    if isinstance(point, np.ndarray):
        point = point.tolist()
    if not isinstance(point, Sequence) or isinstance(point, str) or len(point) != 2:
        raise UserError(f"{name} must be a point (x, y), not {point!r}")
    x, y = (whole_number(f"{name}'s {axis}", *each) for axis, *each in zip("xy", point, low, high, strict=True))
    return x, y


def checked_ocean(low: object, high: object) -> tuple[Point, Point]:
    corners = checked_point("low", low), checked_point("high", high)
    if not all(1 <= end - start <= MAX_SPAN for start, end in zip(*corners, strict=True)):
        raise UserError(f"high {corners[1]} must lie 1 to {MAX_SPAN} above low {corners[0]} in both x and y")
    return corners
