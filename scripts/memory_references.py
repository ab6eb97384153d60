"""Measure the perfect-memory score of each memory benchmark again: python -m scripts.memory_references

The agent is chosen on one set of fleets, and then measured on the usual set, so that choosing does not flatter it.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from battleship_agents import compare, evaluate
from battleship_agents.players.heuristics.memory import MEASURED
from battleship_env import BENCHMARKS

CANDIDATES = ("search", "posterior", "salvo-hard")
_KEPT = ("agent", "games", "mean_return", "mean_return_interval", "mean_turns")


def measure(benchmark: str, games: int, workers: int | None = None) -> dict[str, Any]:
    heats = compare(CANDIDATES, games=games // 4, seed=1, workers=workers, benchmark=benchmark)
    print(heats, flush=True)
    figures = evaluate(heats.results[0].agent, games=games, workers=workers, benchmark=benchmark).to_dict()
    return {name: figures[name] for name in _KEPT}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    measured = {name: measure(name, arguments.games, arguments.workers) for name in BENCHMARKS}
    Path(str(MEASURED)).write_text(json.dumps(measured, indent=1) + "\n", encoding="utf-8")
