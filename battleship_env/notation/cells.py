"""Cells and points, as people name them. In code a cell is the number `row * width + column`."""

import math
import re
import unicodedata
from collections.abc import Sequence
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


def cell_name(row: int, column: int) -> str:
    """A cell as on paper, such as `B7` for row 6 and column 1. Both count from 0 at the top left."""
    return f"{ascii_uppercase[column]}{row + 1}"


def split_words(text: str) -> list[str]:
    """Runs of letters and of digits, so that `b7`, `B 7` and `b-7` read alike."""
    return re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", text).lower())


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

    def parse(self, text: str) -> list[int]:
        """One or more cells, each written like `B7`, `b 7` or `7b`."""
        words, cells = split_words(text), []
        pairs = [sorted(words[first : first + 2], key=str.isdecimal) for first in range(0, len(words), 2)]
        if not pairs or not all(re.fullmatch(r"[a-z] \d{1,6}", " ".join(pair)) for pair in pairs):
            raise UserError(f"{text.strip()!r} is not an order: name a cell such as B2")
        for letter, digits in pairs:
            row, column = int(digits) - 1, ord(letter) - ord("a")
            if not (0 <= row < self.height and column < self.width):
                last = cell_name(self.height - 1, self.width - 1)
                raise UserError(f"{cell_name(row, column)} is off the board, which runs from A1 to {last}")
            cells.append(row * self.width + column)
        return cells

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

    def parse(self, text: str) -> list[int]:
        return [self.cell(parse_point(text.strip()))]


def plain_minus(text: str) -> str:
    """Numbers pasted from a page often have a typeset minus."""
    return text.replace("−", "-").replace("–", "-")


def parse_point(text: str) -> tuple[int, int]:
    """`3,-4`, `3 -4` or `(3, -4)`."""
    whole = r"([-+]?\d{1,9})(?:\.0*)?"
    if not (found := re.fullmatch(rf"{whole}[,\s]+{whole}", plain_minus(text).strip("()[] "))):
        raise UserError(f"{text!r} is not a point of whole numbers such as 3,4")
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
