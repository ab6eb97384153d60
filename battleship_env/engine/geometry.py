"""Where ships and sonar blocks lie on the board."""

import numpy as np

from battleship_env.jit import Record, kernel


@kernel
def row_and_column(spec: Record, cell: int) -> tuple[int, int]:
    """Looked up, as a division is slow. Rangefinder's ocean is too large for this."""
    return np.int64(spec.row_of[cell]), np.int64(spec.column_of[cell])  # type: ignore[return-value]


@kernel
def last_cell(length: int, row: int, column: int, vertical: int) -> tuple[int, int]:
    return row + (length - 1) * vertical, column + (length - 1) * (1 - vertical)


@kernel
def stride(spec: Record, vertical: int) -> int:
    """How far apart a ship's cells are in a flat plane."""
    return spec.width if vertical else 1


@kernel
def starts(spec: Record, length: int, vertical: int) -> tuple[int, int]:
    """How many rows and columns a ship lying this way can start in. A ship of length 1 only lies across."""
    if not vertical:
        return spec.height, max(spec.width - length + 1, 0)
    return (max(spec.height - length + 1, 0) if length > 1 else 0), spec.width


@kernel
def block(spec: Record, cell: int) -> tuple[range, range]:
    """The rows and columns of the 3×3 block round a cell, clipped at the border."""
    row, column = row_and_column(spec, cell)
    return range(max(row - 1, 0), min(row + 2, spec.height)), range(max(column - 1, 0), min(column + 2, spec.width))


@kernel
def neighbour(spec: Record, cell: int, way: int) -> int:
    """The next cell up, right, down or left for `way` 0 to 3, or -1 past the border."""
    if way == 0:
        return cell - spec.width if cell >= spec.width else -1
    if way == 2:
        return cell + spec.width if cell + spec.width < spec.cells else -1
    if way == 1:
        return cell + 1 if spec.column_of[cell] + 1 < spec.width else -1
    return cell - 1 if spec.column_of[cell] else -1


@kernel
def clashes(spec: Record, fleet: Record, other: int, length: int, row: int, column: int, vertical: int) -> bool:
    """Would a ship here overlap the fleet's `other` ship, or touch it where that is forbidden?"""
    bottom, right = last_cell(length, row, column, vertical)
    top, left = fleet.row[other], fleet.column[other]
    other_bottom, other_right = last_cell(spec.lengths[other], top, left, fleet.vertical[other])
    gap = spec.gap
    # `&` rather than `and`: the processor cannot guess these, and a wrong guess is dear.
    return (row <= other_bottom + gap) & (top <= bottom + gap) & (column <= other_right + gap) & (left <= right + gap)
