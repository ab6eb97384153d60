"""What the costliest of the fleets in seeds/costly-fleets.txt costs each agent: the "Attacked" column of the results.

python -m scripts.costly_fleets robust salvo-hard --games 20000
"""

import argparse
from pathlib import Path

import numpy as np

from battleship_agents import evaluate
from battleship_agents.statistics import Estimate, turns_text
from battleship_env import Rules, make_hider
from battleship_env.geometry import describe_fleets, ship_text

FLEETS = Path(__file__).parents[1] / "seeds" / "costly-fleets.txt"


def costliest(agent: str, games: int) -> tuple[str, Estimate]:
    """The fleets are halved again and again, with these games in each round. The last then gets as many fresh ones."""
    rules, seed = Rules(), 1
    fleets = describe_fleets(rules, make_hider(FLEETS, rules).listed)  # type: ignore[attr-defined]
    totals = np.zeros(len(fleets))
    while len(fleets) > 1:
        turns = evaluate(agent, rules, fleets=fleets, games=-(-games // len(fleets)) * len(fleets), seed=seed).turns
        totals += turns.reshape(-1, len(fleets)).sum(0)
        kept = np.argsort(-totals)[: len(fleets) // 2]
        fleets, totals, seed = [fleets[each] for each in kept], totals[kept], seed + 1
    return ", ".join(map(ship_text, rules.ships, fleets[0])), evaluate(agent, rules, fleets=fleets, games=games).score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="+")
    parser.add_argument("--games", type=int, default=20_000)
    arguments = parser.parse_args()
    for name in arguments.agents:
        fleet, score = costliest(name, arguments.games)
        print(f"{name}: {turns_text(score)} on {fleet}", flush=True)
