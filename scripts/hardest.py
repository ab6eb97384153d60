"""The figures in docs/results.md: `python -m scripts.hardest counting`, and the same with `search`.

Each sets a seeker that knows the shipped mix against it. The counting seeker is tuned for it, and for uniform fleets.
"""

import argparse

import numpy as np

from battleship_agents import evaluate
from battleship_agents.exploitability.hardest import draw_seeds, shots_taken
from battleship_agents.players.heuristics.weighted_counting import Tuning, WeightedCounter
from battleship_agents.players.odds.agent import PosteriorAgent
from battleship_agents.players.odds.places import cells_of, slots_of, sum_odds
from battleship_agents.players.search.agent import SearchAgent, score_cells
from battleship_agents.statistics import turns_text
from battleship_env import Rules
from battleship_env.agent import built_in
from battleship_env.engine.spec import MAX_SHIPS
from battleship_env.fleets.hiders import weighted_hider
from battleship_env.fleets.mixes import SHIPPED, mix_weights
from battleship_env.jit import Array, Record, kernel

NUDGES = np.array([0.15, 0.08, 0.2, 0.5, 0.8, 0.4, 0.5])  # to the logs of the first constants; the rest stay 0
GAMES_IN_A_STEP, STEP = 1000, 0.15
SCALINGS = 8


def tuned(rules: Rules, weights: Array, games: int) -> Tuning:
    """By simultaneous perturbation: nudge all the constants at once, play the same fleets both ways, and step."""
    rng, hider = np.random.default_rng(0), weighted_hider(rules, weights, "mix")
    path = [np.log(Tuning()[: len(NUDGES)])]
    for _ in range(games // (2 * GAMES_IN_A_STEP)):
        fleets, seeds = hider.places(draw_seeds(rng, GAMES_IN_A_STEP)), draw_seeds(rng, GAMES_IN_A_STEP)
        nudge = NUDGES * rng.choice([-1, 1], len(NUDGES))
        seekers = (WeightedCounter(rules, weights, Tuning(*np.exp(path[-1] + way))) for way in (nudge, -nudge))
        ahead, back = (shots_taken(seeker, rules, fleets, seeds).mean() for seeker in seekers)
        path.append(path[-1] - STEP * nudge * (ahead - back))
    return Tuning(*np.exp(np.mean(path[len(path) // 2 :], 0)).round(3).tolist())


@built_in
class WeightedSearch(SearchAgent):
    """`search`, with its exact odds for uniform fleets bent to a mix. Its endgames still take layouts as equal."""

    def __init__(self, rules: Rules, weights: Array) -> None:
        super().__init__(rules)
        self._weights = weights

    def _score_each(self, boxes: tuple[Array, ...], views: Array, scores: Array) -> bool:
        for view, odds in zip(views, scores, strict=True):
            if not PosteriorAgent._score_each(self, boxes, view[None], odds[None]):
                return False
            sure = odds == 1
            _reweigh(boxes[0], boxes[1], self._weights, odds)
            odds[:] = np.where(sure, 1, odds.clip(max=0.999))
            score_cells(boxes, tuple(self._effort), view, odds)
        return True


@kernel
def _reweigh(boxed_spec: Array, boxed_counts: Array, weights: Array, odds: Array) -> None:
    """Weight each place's share, then scale until each hit is under one ship and each ship is in one place."""
    spec, counts = boxed_spec[0], boxed_counts[0]
    places = counts.first_place[spec.ship_count]
    for place in range(places):
        number = counts.vertical[place] * spec.cells + cells_of(spec, counts, place).start
        counts.share[place] *= weights[counts.ship[place], number]
    for _ in range(SCALINGS if counts.known_count else 1):
        for cell in counts.known_cells[: counts.known_count]:
            _scale_over(spec, counts, cell)
        for ship in range(spec.ship_count):
            total = 0.0
            for place in range(counts.first_place[ship], counts.first_place[ship + 1]):
                total += counts.share[place]
            for place in range(counts.first_place[ship], counts.first_place[ship + 1]):
                counts.share[place] *= counts.total / total
    sum_odds(spec, counts, odds)


@kernel
def _scale_over(spec: Record, counts: Record, cell: int) -> None:
    """The places of ships afloat share what the wrecks leave of a known cell."""
    total = 0.0
    for slot in slots_of(counts, MAX_SHIPS + cell):
        total += counts.share[counts.options[slot]]
    left = counts.total
    for ship in range(spec.ship_count):
        for slot in slots_of(counts, ship) if counts.sunk[ship] else range(0):
            for covered in cells_of(spec, counts, counts.options[slot]):
                left -= counts.share[counts.options[slot]] * (covered == cell)
    if total > 0 and left > 0:
        for slot in slots_of(counts, MAX_SHIPS + cell):
            counts.share[counts.options[slot]] *= left / total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeker", choices=["counting", "search"])
    parser.add_argument("--games", type=int, default=100_000, help="to measure in")
    parser.add_argument("--tuning-games", type=int, default=400_000)
    arguments, rules = parser.parse_args(), Rules()
    weights = mix_weights(SHIPPED, rules)
    if arguments.seeker == "search":  # on uniform fleets it is `search` itself
        result = evaluate(WeightedSearch(rules, weights), fleets="hardest", games=arguments.games)
        print("hardest", turns_text(result.score))
        return
    for name, prior in (("hardest", weights), ("uniform", np.ones_like(weights))):
        for tuning in (Tuning(), tuned(rules, prior, arguments.tuning_games)):
            result = evaluate(WeightedCounter(rules, prior, tuning), fleets=name, games=arguments.games)
            print(name, turns_text(result.score), tuning, flush=True)


if __name__ == "__main__":
    main()
