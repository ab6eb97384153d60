"""Asking the person for a line, or for their fleet ship by ship."""

import contextlib
import io
import sys

import numpy as np

from battleship_env import Rules
from battleship_env.engine.state import WATER
from battleship_env.fleets import Place
from battleship_env.rendering.scene import Board, Mark, Scene
from battleship_env.rendering.text import draw_text
from battleship_train.play.orders import check_place, parse_place


def ask(question: str) -> str:
    """The next line that is not blank. Raises `EOFError` at the end of input, and when the person quits."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (gives `input` arrow keys and history)
    while True:
        line = input(f"{question} > ").strip()
        if not sys.stdin.isatty():
            print(line)
        if line.lower() in ("quit", "exit", "q"):
            raise EOFError
        if line:
            return line


def tolerate_any_bytes() -> None:
    """Stray bytes in a line must read as a typo rather than end the game."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            with contextlib.suppress(io.UnsupportedOperation):  # it has been read from already
                stream.reconfigure(errors="replace")


def place_fleet(rules: Rules) -> list[Place] | None:
    """The fleet, or None for a random one."""
    print("Give each ship's top-left cell, then h for across or v for down, as in A1 h.")
    print("Type undo to take a ship back, or random to leave the whole fleet to chance.")
    fleet: list[Place] = []
    print(_drawn(rules, fleet))
    while len(fleet) < len(rules.ships):
        length = rules.ships[len(fleet)]
        line = ask(f"Ship of length {length}")
        if line.lower() == "random":
            return None
        if line.lower() == "undo":
            fleet = fleet[:-1]
        else:
            try:
                place = parse_place(rules, line, length)
                check_place(rules, list(zip(rules.ships, fleet, strict=False)), length, place)
            except ValueError as error:
                print(f"{error}.")
                continue
            fleet.append(place)
        print(_drawn(rules, fleet))
    return fleet


def _drawn(rules: Rules, fleet: list[Place]) -> str:
    ships = np.full((rules.height, rules.width), WATER)
    for ship, (row, column, way) in enumerate(fleet):
        rows, columns = (rules.ships[ship], 1) if way == "v" else (1, rules.ships[ship])
        ships[row : row + rows, column : column + columns] = ship
    board = Board("Your fleet", np.where(ships == WATER, np.array(Mark.UNKNOWN), np.array(Mark.SHIP)), ships, [])
    return draw_text(Scene(f"\n{len(fleet)} of {len(rules.ships)} ships placed", [board], []), colour=False)
