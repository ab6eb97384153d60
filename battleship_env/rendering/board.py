"""A board as `assets/board.js` draws it, in the report or on any other page."""

from typing import Any

import numpy as np

from battleship_env.arrays import Array
from battleship_env.rendering.scene import BoardView

Area = tuple[int, int, int, int]  # row, column, height, width


def board_data(board: BoardView) -> dict[str, Any]:
    """What `Board.show` takes. It holds no ship that the scene does not show."""
    return {"marks": "".join(mark.symbol for mark in board.marks.ravel()), "ships": ship_areas(board.ships)}


def ship_areas(ships: Array) -> tuple[Area, ...]:
    """For `(height, width)` of each cell's ship or WATER: where each ship lies, in the order of their numbers."""
    ends = (np.argwhere(ships == ship)[[0, -1]].tolist() for ship in np.unique(ships[ships >= 0]))
    return tuple((top, left, bottom - top + 1, right - left + 1) for (top, left), (bottom, right) in ends)
