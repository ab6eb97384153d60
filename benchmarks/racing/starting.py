"""How long a new process takes to get going."""

import os
import subprocess
import sys
import tempfile
import time

from rich.console import RenderableType

from benchmarks.racing.sections import new_table
from benchmarks.racing.turns import median_and_spread

_FIRST_STEP = "import battleship_env, gymnasium; env = gymnasium.make({!r}); env.reset(seed=0); env.step(0)"
_GAMES: dict[str, tuple[str, ...]] = {
    game: ("-c", _FIRST_STEP.format(f"Battleship/{game}-v0")) for game in ("Hunt", "Duel")
}
_WARM = {
    "Importing only gymnasium and numba": ("-c", "import gymnasium, numba"),
    **{f"{game}, to the first step": arguments for game, arguments in _GAMES.items()},
    "battleship --help": ("-m", "battleship_train", "--help"),
}


def start_up(rounds: int = 5) -> list[RenderableType]:
    """Whole processes are timed, Python's own start and exit included."""
    seconds: dict[str, list[float]] = {}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            for game, arguments in _GAMES.items():
                cache = os.path.join(scratch, game)
                seconds.setdefault(f"{game}, compiling first", []).append(seconds_to_run(*arguments, cache=cache))
            for name, arguments in 3 * list(_WARM.items()):
                cache = os.path.join(scratch, "Duel" if name.startswith("Duel") else "Hunt")
                seconds.setdefault(name, []).append(seconds_to_run(*arguments, cache=cache))
    table = new_table("A new process", "Seconds, median", "Middle half")
    for name, each in seconds.items():
        table.add_row(name, *median_and_spread(each, "{:.2f}"))
    return [table]


def seconds_to_run(*arguments: str, cache: str | None = None) -> float:
    """Of Python with these arguments. It may keep its bytecode, as an installed copy does."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables |= {"NUMBA_CACHE_DIR": cache} if cache else {}
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} failed: {done.stderr}")
    return time.perf_counter() - started
