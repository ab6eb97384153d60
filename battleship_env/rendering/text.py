"""A scene as plain text."""

from itertools import zip_longest

from battleship_env.cells import column_name
from battleship_env.rendering.scene import Board, Scene

_GUTTER = 4


def draw_text(scene: Scene) -> str:
    panels = [_panel(board) for board in scene.boards]
    widths = [max(map(len, panel)) + _GUTTER for panel in panels]
    rows = [
        "".join(part.ljust(width) for part, width in zip(parts, widths, strict=True)).rstrip()
        for parts in zip_longest(*panels, fillvalue="")
    ]
    entries = [f"{mark.symbol} {mark.meaning}" for mark in scene.legend]
    legend = ["  ".join(entries[first : first + 4]) for first in range(0, len(entries), 4)]
    return "\n".join([scene.headline, "", *rows, "", *legend, ""])


def _panel(board: Board) -> list[str]:
    letters = " ".join(column_name(column) for column in range(board.marks.shape[1]))
    rows = [f"{number:>2} {' '.join(mark.symbol for mark in row)}" for number, row in enumerate(board.marks, 1)]
    return [f"   {board.title}", f"   {letters}", *rows, *(f"   {note}" for note in board.notes)]
