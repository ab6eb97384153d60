"""What `hardest` costs the best seeker that we can tune for it. That is the measured lower bound on the game's value.

python -m scripts.known_mix
"""

import numpy as np

from battleship_agents import evaluate
from battleship_agents.exploitability.tuning import draw_seeds, shots_taken
from battleship_agents.players.heuristics.weighted_counting import Tuning, WeightedCounter
from battleship_agents.statistics import turns_text
from battleship_env.fleets.hiders import mix_hider
from battleship_env.fleets.mixes import SHIPPED, read_mix

CHANGES = {"inland": (0, -0.05), "length_discount": (0.3,), "colour": (0.4,), "hunt_worth": (2,)}


def report(tuning_games: int, games: int) -> None:
    """Each setting is changed in turn on training seeds, and kept if that saves shots."""
    mix, rng = read_mix(SHIPPED), np.random.default_rng(0)
    seeker, batches = WeightedCounter(mix.rules), draw_seeds(rng, 2 * tuning_games).reshape(-1, 2, 1000)
    logs, hider = seeker.model.logs(mix.pairs), mix_hider(mix, "hardest")

    def cost(tuning: Tuning) -> float:
        seeker.expect(mix.weights, logs, tuning)
        return float(np.mean([shots_taken(seeker, mix.rules, hider.places(own), seeds) for own, seeds in batches]))

    best = cost(Tuning()), Tuning()
    for name, values in CHANGES.items():
        tried = [best[1]._replace(**{name: value}) for value in values]
        best = min(best, *((cost(each), each) for each in tried))
    seeker.expect(mix.weights, logs, best[1])
    print(f"{best[1]}: {turns_text(evaluate(seeker, fleets='hardest', games=games).score)}")


if __name__ == "__main__":
    report(30_000, 100_000)
