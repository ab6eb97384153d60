"""What a memory benchmark's returns are read against."""

import json
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.statistics import Estimate
from battleship_env import MemoryRules

MEASURED = files("battleship_agents").joinpath("data", "memory-references.json")


class ReferenceScores(NamedTuple):
    """Mean returns, in the benchmark's own units. The first two are exact, wherever the ships lie."""

    memoryless: float
    """Of firing at any cell with equal chance, whatever came before, and whatever a mask says."""
    never_repeating: float
    """Of firing at the cells in a random order."""
    perfect_memory: Estimate | None
    """Of our best agent, which sees every shot so far. It was measured only on each benchmark's own board."""
    agent: str | None
    """That agent's name."""

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | (self.perfect_memory.figures("perfect_memory") if self.perfect_memory else {})


def reference_scores(benchmark: str | MemoryRules) -> ReferenceScores:
    """The scale of a memory benchmark, given by its name or as an env's `rules`."""
    rules = benchmark if isinstance(benchmark, MemoryRules) else MemoryRules(benchmark=benchmark)
    exact = _memoryless(rules), _never_repeating(rules)
    if rules.changed(illegal="forfeit") != MemoryRules(benchmark=rules.benchmark):
        return ReferenceScores(*exact, None, None)
    best = json.loads(MEASURED.read_text(encoding="utf-8"))[rules.benchmark]
    return ReferenceScores(*exact, Estimate(best["mean_return"], *best["mean_return_interval"]), best["agent"])


def _memoryless(rules: MemoryRules) -> float:
    """Follows the chance of each number of hits, shot by shot."""
    hits = np.arange(sum(rules.ships) + 1)
    chances, hit_chances, turns = (hits == 0).astype(float), hits[::-1] / rules.cells, 0.0
    for _ in range(rules.turn_limit):
        turns += 1 - chances[-1]
        hitting = chances * hit_chances
        chances += np.roll(hitting, 1) - hitting
    return float(rules.returns(turns, chances @ hits, chances[-1]))


def _never_repeating(rules: MemoryRules) -> float:
    """The last of k cells in a random order of n comes, on average, at k (n + 1) / (k + 1)."""
    hits = sum(rules.ships)
    return float(rules.returns(hits * (rules.cells + 1) / (hits + 1), hits, True))
