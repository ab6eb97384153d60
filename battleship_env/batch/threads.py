"""Sharing a large batch of games among threads. Kernels release the GIL, and no game touches another."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from battleship_env.checks import whole_number
from battleship_env.rules import Rules

Result = TypeVar("Result")

# About half a millisecond of work, in cells of observations. Waking a thread for less would not pay.
_CELLS_IN_A_SHARE = 2_500_000
_SALVO_AI_COST = 10
_MOST_THREADS = 256


def share_size(rules: Rules) -> int:
    """How many games a thread takes at a time."""
    cost = len(rules.planes) * rules.cells * _SALVO_AI_COST ** (rules.traits.sides - 1)
    return max(_CELLS_IN_A_SHARE // cost, 1)


def thread_count(threads: int | None, rules: Rules, games: int) -> int:
    """With None, as many as there are cores for and the batch has work for."""
    if threads is not None:
        return min(whole_number("threads", threads, 1, _MOST_THREADS), games)
    return threads_for(games // (2 * share_size(rules)))


def threads_for(shares: int) -> int:
    """One for each, as far as the process's cores and OMP_NUM_THREADS allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(cores, int(limit) if limit.isdecimal() else _MOST_THREADS, shares), 1)


def share_out(
    work: Callable[[int, int, int], Result], games: int, size: int, threads: int, may_abandon: bool = False
) -> list[Result]:
    """Call `work(thread, first, stop)` for each share of the games. A thread that is free takes the next.

    After an error or Ctrl-C in the caller's thread, the others do the rest, unless they `may_abandon` it.
    """
    size = min(size, -(-games // threads))
    firsts = iter(range(0, games, size))

    def take_shares(thread: int) -> list[Result]:
        return [work(thread, first, min(first + size, games)) for first in firsts]

    helpers = [_pool(os.getpid()).submit(take_shares, thread) for thread in range(1, threads)]
    try:
        results = take_shares(0)
    finally:
        if may_abandon:
            list(firsts)
        wait(helpers)  # even after Ctrl-C, or they would play on behind the caller's back
    return results + [result for helper in helpers for result in helper.result()]


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, as a forked child inherits no threads. They start only when needed."""
    return ThreadPoolExecutor(_MOST_THREADS, "battleship")
