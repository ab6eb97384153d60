"""How the shipped agents fare under rules that they never trained on."""

from typing import Any

from battleship_agents import compare, evaluate
from battleship_env import Rules

UNSEEN: dict[str, dict[str, Any]] = {
    "6×6; 4,3,2": {"height": 6, "width": 6, "ships": (4, 3, 2)},
    "8×8": {"height": 8, "width": 8},
    "7×12; 5,4,4,2": {"height": 7, "width": 12, "ships": (5, 4, 4, 2)},
    "12×12; 6,4,4,3,3,2,2": {"height": 12, "width": 12, "ships": (6, 4, 4, 3, 3, 2, 2)},
    "15×15": {"height": 15, "width": 15},
    '`reveal="cells"`': {"reveal": "cells"},
    '`reveal="nothing"`': {"reveal": "nothing"},
    "No touching": {"touching": False},
    "Russian: 4,3,3,2,2,2,1,1,1,1, no touching": {"ships": (4, 3, 3, 2, 2, 2, 1, 1, 1, 1), "touching": False},
}
_SALVO_SHARE = 0.1


def report(games: int) -> None:
    for place, changes in UNSEEN.items():
        results = compare(["ppo/general", "salvo-hard"], Rules(**changes), games=games)
        own, gap = results["ppo/general"].score, results["ppo/general"].behind(results["salvo-hard"])
        print(f"| {place} | {own.value:.2f} ± {own.margin:.2f} | {gap.value:+.2f} ± {gap.margin:.2f} |", flush=True)
    for side in (8, 12):
        won = evaluate("ppo", game="salvo", height=side, width=side, games=max(round(games * _SALVO_SHARE), 2)).score
        print(f"Salvo, {side}×{side}: ppo wins {won.value:.1%} ± {100 * won.margin:.1f}", flush=True)
