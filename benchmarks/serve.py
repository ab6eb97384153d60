"""How long `battleship serve` takes to answer a move, with the opponent's reply and the write to disk.

Run on an idle machine: python benchmarks/serve.py
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from battleship_env import Rules

MOVES = 150
# Game, opponent, and the seconds that the person takes over a move. Counting agents think during that time.
CASES = (
    *(("hunt", None, 0), ("rangefinder", None, 0)),
    *((game, opponent, 0) for game in ("classic", "duel", "salvo") for opponent in ("salvo-hard", "ppo")),
    *(("classic", opponent, pause) for opponent in ("posterior", "search") for pause in (0, 0.5)),
    *(("salvo", opponent, 0.5) for opponent in ("posterior", "search")),
)
Ask = Callable[..., tuple[dict[str, Any], float]]


@contextmanager
def server() -> Iterator[tuple[str, Ask]]:
    """The command itself, in a process of its own. It gives its address, and a function that times a request."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "battleship_train", "serve", "--port", "0", "--folder", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            address = process.stdout.readline().split()[-1]
            connection = HTTPConnection(urlsplit(address).netloc)

            def ask(path: str, **body: Any) -> tuple[dict[str, Any], float]:
                method, content = ("POST", json.dumps(body).encode()) if body else ("GET", None)
                started = time.perf_counter()
                connection.request(method, f"/api/{path}", content, {"Content-Type": "application/json"})
                answer = json.load(connection.getresponse())
                assert "error" not in answer, answer
                return answer, time.perf_counter() - started

            try:
                yield address, ask
            finally:
                connection.close()
                process.terminate()


def time_game(ask: Ask, rules: Rules, opponent: str | None, pause: float) -> list[float]:
    """Seconds for each turn of a whole game, in which the person fires at random."""
    game, _ = ask("games", rules=rules.to_dict(), opponent=opponent)
    path, seconds = f"games/{game['id']}", []
    if game["phase"] == "placing":
        game, _ = ask(path, command="begin", revision=game["revision"])
    cells = random.sample(range(rules.cells), rules.cells)
    while game["phase"] == "playing":
        time.sleep(pause)
        order = " ".join(rules.cell_name(cells.pop()) for _ in range(game["shots_left"]))
        game, taken = ask(path, command="play", order=order, revision=game["revision"])
        seconds.append(taken)
    return seconds


def main() -> None:
    columns = ("Pause, s", "Moves", "Median, ms", "95%", "Slowest", "Median over an empty request's")
    table = Table("Game", "Opponent", *columns, box=box.SIMPLE_HEAD)
    with server() as (_, ask):
        for game, opponent, pause in CASES:
            rules, seconds = Rules(game=game), list[float]()
            time_game(ask, rules, opponent, 0)  # loads the kernels
            while len(seconds) < MOVES:
                seconds += time_game(ask, rules, opponent, pause)
            ratio = np.median(seconds) / np.median([ask("status")[1] for _ in range(MOVES)])
            shown = (f"{1000 * each:.0f}" for each in np.percentile(seconds, (50, 95, 100)))
            table.add_row(game, opponent, f"{pause:g}", str(len(seconds)), *shown, f"{ratio:.0f}×")
    Console().print(table)


if __name__ == "__main__":
    main()
