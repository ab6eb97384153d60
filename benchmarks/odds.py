"""The cost of exact odds and of the agents built on them, on one core.

Run on an idle machine: python benchmarks/odds.py
"""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from battleship_agents import evaluate, posterior
from battleship_env import Rules

ROUNDS = 15
GAMES = (200, 2000)
AGENTS = ("posterior", "search-fast", "search")
SCATTERED = ((4, 4), (1, 2), (7, 8), (8, 1), (2, 7))
POSITIONS = {
    "Empty board": (Rules(), ()),
    "Empty board, no touching": (Rules(touching=False), ()),
    "One hit": (Rules(), SCATTERED[:1]),
    "Four scattered hits": (Rules(), SCATTERED[:4]),
    "Empty 12×12 board": (Rules(height=12, width=12), ()),
    "Empty 26×26 board, estimated": (Rules(height=26, width=26), ()),
}


def time_position(rules: Rules, hits: tuple[tuple[int, int], ...]) -> float:
    """The median, in seconds. `posterior` remembers nothing from one call to the next."""
    observation = np.zeros(rules.observation_shape, np.uint8)
    for row, column in hits:
        observation[rules.planes.index("hit"), row, column] = 1
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        posterior(rules, observation, estimate=True)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def time_agent(name: str, games: int) -> tuple[float, float]:
    """Seconds a game for a new agent, which remembers nothing yet, and this process's peak memory in MB."""
    evaluate(name, games=1)  # loads the kernels
    started = time.perf_counter()
    evaluate(name, games=games, seed=1)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds / games, peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"  # or the agents would count on every core
    positions = Table("Position", "ms", "Of the empty board", box=box.SIMPLE_HEAD)
    seconds = {name: time_position(*position) for name, position in POSITIONS.items()}
    for name, each in seconds.items():
        positions.add_row(name, f"{1000 * each:.1f}", f"{each / seconds['Empty board']:.2f}×")

    agents = Table("Agent", "Games", "ms a game", "Of posterior", "Peak MB", box=box.SIMPLE_HEAD)
    # Each run has a process of its own, for its peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(time_agent, AGENTS[-1], 1).result()  # compiling takes memory of its own
        for games in GAMES:
            runs = {name: pool.submit(time_agent, name, games).result() for name in AGENTS}
            for name, (each, peak) in runs.items():
                ratio = each / runs[AGENTS[0]][0]
                agents.add_row(name, f"{games:,}", f"{1000 * each:.1f}", f"{ratio:.2f}×", f"{peak:.0f}")
    Console().print(positions, agents)


if __name__ == "__main__":
    main()
