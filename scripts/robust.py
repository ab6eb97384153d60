"""Tunes the constants of `robust` by fictitious play: `python -m scripts.robust`.

Each round attacks the seeker and keeps the costliest fleets. The constants then move, by simultaneous perturbation,
to do better on the kept fleets that still cost most, and on uniform ones. No evaluation seed is used.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

from battleship_agents.evaluation.players import make_player
from battleship_agents.evaluation.runner import RunOptions
from battleship_agents.exploitability.attack import search_fleets
from battleship_agents.exploitability.hardest import draw_seeds, shots_taken
from battleship_agents.importing import LoadOptions
from battleship_agents.players.heuristics.robust import Constants, PlaceFactors, RobustAgent
from battleship_agents.players.heuristics.weighted_counting import Tuning
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.fleets.files import read_fleets
from battleship_env.fleets.hiders import HIDERS

RULES = Rules()
NUDGES = np.array(
    [0, 0, 0.2, 0.3, 0.4, 0.25, 0.3, 0.3, 0.5, 0.25, 0.2, 0.2, 0.3, *[0.07] * 8]
)  # to the constants' logs
STEPS, STEP, LARGEST_DIFFERENCE = 30, 0.04, 1.5
KEPT_GAMES, UNIFORM_GAMES = 500, 300  # in each step
MOST_ON_UNIFORM = 46.6  # with nudged constants; over it, uniform fleets count for more
GAMES_ON_EACH = 150  # to find the kept fleets that still cost most
TEMPERATURE = 1.0  # a kept fleet that costs this many shots more is drawn e times as often
MOST_KEPT = 150
FIRST_SEARCH = 1000  # the searches have other seeds than those that the manual reports


def constants_of(logs: Array) -> Constants:
    values = np.exp(logs).round(3).tolist()
    return Constants(Tuning(*values[:-8]), PlaceFactors(*values[-8:-4]), PlaceFactors(*values[-4:]))


def seeker(logs: Array) -> RobustAgent:
    return RobustAgent(RULES, constants=constants_of(logs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=24)
    parser.add_argument("--attack-games", type=int, default=40_000)
    parser.add_argument("--fleets", type=Path, help="A file of fleets that are known to be costly, to start with.")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    uniform, kept = HIDERS["uniform"](RULES), np.zeros((0, len(RULES.ships)), np.int32)
    kept = read_fleets(arguments.fleets, RULES) if arguments.fleets else kept
    logs, path, uniform_weight = np.log(np.concatenate(Constants())), [], 0.4
    for number in range(arguments.rounds):
        player, run = make_player(seeker(logs), RULES, LoadOptions()), RunOptions()
        found, _ = search_fleets(player, RULES, arguments.attack_games, FIRST_SEARCH + number, run)
        kept = np.concatenate([kept, found])[-MOST_KEPT:]
        fleets = kept.repeat(GAMES_ON_EACH, 0)
        costs = shots_taken(player.agent, RULES, fleets, draw_seeds(rng, len(fleets))).reshape(len(kept), -1).mean(1)
        on_uniform = []
        for _ in range(STEPS):
            drawn = rng.choice(kept, KEPT_GAMES, p=softmax(costs / TEMPERATURE))
            fleets = np.concatenate([drawn, uniform.places(draw_seeds(rng, UNIFORM_GAMES))])
            seeds, nudge = draw_seeds(rng, len(fleets)), NUDGES * rng.choice([-1, 1], len(NUDGES))
            ahead, back = (shots_taken(seeker(logs + way), RULES, fleets, seeds) for way in (nudge, -nudge))
            parts = [part.mean() for part in np.split(ahead - back, [KEPT_GAMES])]
            difference = np.average(parts, weights=[1 - uniform_weight, uniform_weight])
            logs = logs - STEP * nudge * np.clip(difference, -LARGEST_DIFFERENCE, LARGEST_DIFFERENCE)
            on_uniform.append((ahead + back)[KEPT_GAMES:].mean() / 2)
        path.append(logs)
        uniform_weight = float(np.clip(uniform_weight + (np.mean(on_uniform) - MOST_ON_UNIFORM) / 10, 0, 0.8))
        print(f"{number}: attacked {costs[-len(found) :].mean():.2f}, uniform {np.mean(on_uniform):.2f}")
        print(constants_of(np.mean(path[len(path) // 2 :], 0)), flush=True)


if __name__ == "__main__":
    main()
