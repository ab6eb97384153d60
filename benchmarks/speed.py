"""Steps a second on one core under random legal play, with resets, observations and masks included.

Run on an idle machine: python benchmarks/speed.py
"""

import os
import platform
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from battleship_env.engine.jit import Array

BOARDS = 1024
FLOOR = 5_000_000
ROUNDS, SECONDS_A_ROUND = 15, 0.4

# Does a burst of work, and returns how many steps that was.
Workload = Callable[[], int]


@numba.njit
def random_legal(masks: Array, state: Array) -> Array:
    """Draws until the mask agrees, from an inline generator, so that choosing costs little beside the env."""
    actions = np.empty(len(masks), np.int64)
    bits = state[0]
    for row in range(len(masks)):
        while True:
            bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            actions[row] = ((bits >> np.uint64(32)) * np.uint64(masks.shape[1])) >> np.uint64(32)
            if masks[row, actions[row]]:
                break
    state[0] = bits
    return actions


def vector_env(env_id: str) -> Workload:
    envs, state = gym.make_vec(env_id, BOARDS), np.zeros(1, np.uint64)
    _, info = envs.reset(seed=0)

    def burst() -> int:
        nonlocal info
        steps = 0
        for _ in range(20):
            *_, info = envs.step(random_legal(info["action_mask"], state))
            steps += int(np.count_nonzero(info.get("_illegal", 0)))  # a row that only resets has taken no step
        return steps

    return burst


def single_env(env_id: str) -> Workload:
    env, state = gym.make(env_id), np.zeros(1, np.uint64)
    env.reset(seed=0)

    def one_game() -> int:
        _, info = env.reset()
        steps = 0
        while "turns" not in info:
            *_, info = env.step(random_legal(info["action_mask"][None], state)[0])
            steps += 1
        return steps

    return one_game


def only_copying(env_id: str) -> Workload:
    observations, info = gym.make_vec(env_id, BOARDS).reset(seed=0)

    def burst() -> int:
        for _ in range(20):
            observations.copy(), info["action_mask"].copy()
        return 20 * BOARDS

    return burst


def rate(workload: Workload) -> float:
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < SECONDS_A_ROUND:
        steps += workload()
    return steps / elapsed


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    return names[0].split(":")[1].strip() if names else platform.processor()


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    copying, headline = f"Only copying {BOARDS:,} Hunt observations and masks", f"Hunt, {BOARDS:,} boards"
    workloads = {
        copying: only_copying("Battleship/Hunt-v0"),
        headline: vector_env("Battleship/Hunt-v0"),
        f"Duel, {BOARDS:,} boards, salvo-hard replying": vector_env("Battleship/Duel-v0"),
        "Hunt, gym.make": single_env("Battleship/Hunt-v0"),
        "Duel, gym.make, salvo-hard replying": single_env("Battleship/Duel-v0"),
    }
    for workload in workloads.values():
        workload()  # compiles
    # In turns, so that a slow spell of the machine falls on all alike.
    rounds = [{name: rate(workload) for name, workload in workloads.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in workloads}

    table = Table("", "Steps/s, median", "Range", "Of copying", box=box.SIMPLE_HEAD)
    for name, median in medians.items():
        rates = [each[name] for each in rounds]
        table.add_row(
            name, f"{median:,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}", f"{median / medians[copying]:.2%}"
        )
    console = Console(width=120)
    console.print(f"One core of {processor()}, Python {platform.python_version()}, Numba {numba.__version__}", table)
    console.print(f"{headline}: {medians[headline] / FLOOR:.1f}× the floor of {FLOOR:,} steps/s")


if __name__ == "__main__":
    main()
