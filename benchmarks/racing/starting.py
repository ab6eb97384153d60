"""How long a new process takes to get going."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rich.console import RenderableType

from benchmarks.racing.machine import megabytes_of
from benchmarks.racing.sections import new_table
from benchmarks.racing.turns import median_and_spread, package_folders

_FIRST_STEP = "import battleship_env, gymnasium; env = gymnasium.make({!r}); env.reset(seed=0); env.step(0)"
GAMES: dict[str, tuple[str, ...]] = {
    game: ("-c", _FIRST_STEP.format(f"Battleship/{game}-v0")) for game in ("Hunt", "Duel")
}
_WARM = {
    "Importing only gymnasium and numba": ("-c", "import gymnasium, numba"),
    **{f"{game}, to the first step": arguments for game, arguments in GAMES.items()},
    "battleship --help": ("-m", "battleship_train", "--help"),
}


def start_up(rounds: int = 5) -> list[RenderableType]:
    """Whole processes are timed, Python's own start and exit included."""
    seconds: dict[str, list[float]] = {}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            for game, arguments in GAMES.items():
                cache = os.path.join(scratch, game)
                seconds.setdefault(f"{game}, compiling first", []).append(run_python(*arguments, cache=cache).seconds)
            for name, arguments in 3 * list(_WARM.items()):
                cache = os.path.join(scratch, "Duel" if name.startswith("Duel") else "Hunt")
                seconds.setdefault(name, []).append(run_python(*arguments, cache=cache).seconds)
    table = new_table("A new process", "Seconds, median", "Middle half")
    for name, each in seconds.items():
        table.add_row(name, *median_and_spread(each, "{:.2f}"))
    return [table]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak


def run_python(*arguments: str, cache: str | None = None, tree: Path | None = None) -> Cost:
    """With the packages of this `tree`, if one is given. It may keep its bytecode, as an installed copy does."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables |= {"NUMBA_CACHE_DIR": cache} if cache else {}
    variables |= {"PYTHONPATH": os.pathsep.join(package_folders(tree))} if tree else {}
    started, command = time.perf_counter(), [sys.executable, *arguments]
    with subprocess.Popen(command, env=variables, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        assert child.stderr is not None
        errors, (_, status, usage) = child.stderr.read(), os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"python {' '.join(arguments)} failed: {errors.decode()}")
    return Cost(time.perf_counter() - started, megabytes_of(usage))
