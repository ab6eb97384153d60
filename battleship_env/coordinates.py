"""Cells named as on paper: column letter, row number, A1 top left."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from battleship_env.arrays import Array
from battleship_env.checks import whole_number

if TYPE_CHECKING:
    from battleship_env.rules import Rules


def column_name(column: int) -> str:
    return ascii_uppercase[column]


def cell_name(row: int, column: int) -> str:
    return f"{column_name(column)}{row + 1}"


Point: TypeAlias = tuple[int, int]
MAX_SPAN = 100
_FARTHEST = 10**6


def checked_point(name: str, point: object, low: Point = (-_FARTHEST,) * 2, high: Point = (_FARTHEST,) * 2) -> Point:
    if isinstance(point, np.ndarray):
        point = point.tolist()
    if not isinstance(point, Sequence) or isinstance(point, str) or len(point) != 2:
        raise ValueError(f"{name} must be a point (x, y), not {point!r}")
    return whole_number(f"{name}'s x", point[0], low[0], high[0]), whole_number(
        f"{name}'s y", point[1], low[1], high[1]
    )


def checked_ocean(low: object, high: object) -> tuple[Point, Point]:
    corners = checked_point("low", low), checked_point("high", high)
    if not all(1 <= end - start <= MAX_SPAN for start, end in zip(*corners, strict=True)):
        raise ValueError(f"high {corners[1]} must lie 1 to {MAX_SPAN} above low {corners[0]} in both x and y")
    return corners


def point_cell(rules: "Rules", point: object, name: str = "the point") -> int:
    """The cell, which is also the action, of a point in the ocean."""
    x, y = checked_point(name, point, rules.low, rules.high)
    return (y - rules.low[1]) * rules.width + x - rules.low[0]


@lru_cache(maxsize=16)
def distances(rules: "Rules") -> Array:
    """Read-only, indexed `[row, column, other_row, other_column]`: the rounded distance between two points."""
    rows, columns = range(1 - rules.height, rules.height), range(1 - rules.width, rules.width)
    by_offset = np.array([[round(math.sqrt(dy * dy + dx * dx), rules.decimals) for dx in columns] for dy in rows])
    return sliding_window_view(by_offset, (rules.height, rules.width))[::-1, ::-1]


def plain_minus(text: str) -> str:
    """Numbers pasted from a page often have a typeset minus."""
    return text.replace("−", "-").replace("–", "-")


def parse_point(text: str) -> tuple[int, int]:
    """`3,-4`, `3 -4` or `(3, -4)`."""
    whole = r"([-+]?\d{1,9})(?:\.0*)?"
    if not (found := re.fullmatch(rf"{whole}[,\s]+{whole}", plain_minus(text).strip("()[] "))):
        raise ValueError(f"{text!r} is not a point of whole numbers such as 3,4")
    return int(found[1]), int(found[2])
