"""How `battleship evaluate` grows with the games: its time, and the peak memory of its largest process.

Needs psutil, which comes with the dask extra.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil

MEGABYTE = 10**6
_LOOK_EVERY_SECONDS = 0.1


class Measurement(NamedTuple):
    seconds: float
    command_peak: int  # resident bytes
    worker_peak: int
    mean_turns: float


def measure(agent: str, games: int, workers: int) -> Measurement:
    """The whole command is timed, start-up included."""
    arguments = f"-m battleship_train evaluate {agent} --games {games} --workers {workers} --json".split()
    peaks: dict[int, int] = {}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        command = psutil.Popen([sys.executable, *arguments], stdout=output)
        while command.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):  # a process may end while we look
                for process in (command, *command.children(recursive=True)):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), _peak(process))
            time.sleep(_LOOK_EVERY_SECONDS)
        seconds = time.perf_counter() - started
        if command.returncode:
            raise subprocess.CalledProcessError(command.returncode, command.args)
        output.seek(0)
        return Measurement(
            seconds, peaks.pop(command.pid), max(peaks.values(), default=0), json.load(output)["mean_turns"]
        )


def _peak(process: psutil.Process) -> int:
    """Linux keeps the high-water mark. Elsewhere, this is the size now."""
    if not psutil.LINUX:
        return int(process.memory_info().rss)
    with open(f"/proc/{process.pid}/status") as status:
        return next((1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM")), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="salvo-hard")
    parser.add_argument("--games", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    measure(options.agent, 2, 1)  # fills Numba's cache
    print("| Games | Seconds | Times the first | Command, MB | Largest worker, MB | Mean turns |")
    print("|--:|--:|--:|--:|--:|--:|")
    first_seconds = 0.0
    for games in options.games:
        seconds, command, worker, turns = measure(options.agent, games, options.workers)
        first_seconds = first_seconds or seconds
        memory = f"{command / MEGABYTE:.0f} | {worker / MEGABYTE:.0f}"
        print(f"| {games:,} | {seconds:.1f} | {seconds / first_seconds:.1f} | {memory} | {turns:.3f} |", flush=True)


if __name__ == "__main__":
    main()
