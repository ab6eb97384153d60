"""`battleship replay`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from battleship_env import GameState

_KEYS = "Enter: next, b: back, a number: that move, q: quit"


def replay(
    file: Annotated[Path, typer.Argument(help="A saved game.", show_default=False)],
    *,
    gif: Annotated[Path | None, typer.Option(help="Write the game to this new GIF file instead.")] = None,
    reveal: Annotated[bool, typer.Option("--reveal", help="Show the enemy fleet from the start.")] = False,
) -> None:
    """Step through a saved game, or write it as a GIF."""
    from battleship_env import Replay
    from battleship_env.files.text import printable

    game = Replay.load(file)
    if gif is not None:
        game.save_gif(gif, reveal)
        print(f"Wrote {len(game.actions)} moves to {printable(str(gif))}.")
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _step_through(game.frames(reveal), reveal)
    else:
        for number, frame in enumerate(game.frames(reveal)):
            _show(*frame, number, len(game.actions), reveal)


def _step_through(frames: list[tuple[str, "GameState"]], reveal: bool) -> None:
    number, last = 0, len(frames) - 1
    with suppress(EOFError):
        while number <= last:
            _show(*frames[number], number, last, reveal)
            targets = {str(move): move for move in range(last + 1)}
            targets |= {"": number + 1, "n": number + 1, "b": max(number - 1, 0), "q": last + 1, "quit": last + 1}
            while (key := input(f"{_KEYS} > ").strip().lower()) not in targets:
                print(f"{key!r} is neither one of those keys nor a move from 0 to {last}.")
            number = targets[key]
    print()


def _show(caption: str, state: "GameState", number: int, last: int, reveal: bool) -> None:
    from battleship_env.rendering import show

    print(f"\nMove {number} of {last}. {caption}")
    show(state, reveal)
