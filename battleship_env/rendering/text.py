"""A scene as text. Every mark has a character of its own, so colour is never the only cue."""

from string import ascii_uppercase

from battleship_env.rendering.scene import BoardView, Mark, Scene

_GUTTER = 4
_ANSI_STYLES = {
    Mark.UNKNOWN: "2",
    Mark.HIT: "1;31",
    Mark.SUNK: "31",
    Mark.READ_EMPTY: "36",
    Mark.CONTACT: "1;33",
    Mark.STALE_EMPTY: "2;36",
    Mark.STALE_CONTACT: "33",
    Mark.PENDING: "1;35",
    Mark.SHIP: "1",
    Mark.STALE_SHIP: "1",
}


def draw_text(scene: Scene, colour: bool) -> str:
    panels, notes = [], max(len(board.notes) for board in scene.boards)
    for board in scene.boards:
        plain = draw_board(board, notes, colour=False)
        width = max(map(len, plain)) + _GUTTER
        lines = draw_board(board, notes, colour)
        panels.append([line + " " * (width - len(bare)) for line, bare in zip(lines, plain, strict=True)])
    rows = ["".join(parts).rstrip() for parts in zip(*panels, strict=True)]
    keyed = scene.legend + [Mark.STALE_SHIP] * (Mark.STALE_CONTACT in scene.legend)
    entries = [f"{_symbol(mark, colour)} {mark.meaning}" for mark in keyed]
    legend = ["  ".join(entries[first : first + 4]) for first in range(0, len(entries), 4)]
    return "\n".join([scene.headline, "", *rows, "", *legend, ""])


def draw_board(board: BoardView, note_lines: int, colour: bool) -> list[str]:
    letters = " ".join(ascii_uppercase[: board.marks.shape[1]])
    marks = board.marks.copy()
    marks[(board.ships >= 0) & ((marks == Mark.STALE_EMPTY) | (marks == Mark.STALE_CONTACT))] = Mark.STALE_SHIP
    rows = [f"{number:>2} {' '.join(_symbol(mark, colour) for mark in row)}" for number, row in enumerate(marks, 1)]
    notes = board.notes + [""] * (note_lines - len(board.notes))
    return [f"   {board.title}", f"   {letters}", *rows, *(f"   {note}" for note in notes)]


def _symbol(mark: Mark, colour: bool) -> str:
    return f"\x1b[{_ANSI_STYLES[mark]}m{mark.symbol}\x1b[0m" if colour and mark in _ANSI_STYLES else mark.symbol
