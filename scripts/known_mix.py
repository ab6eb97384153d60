"""What `hardest` costs a seeker that is tuned for it, and one that is trained. The lesser bounds the game's value.

python -m scripts.known_mix
"""

import math

import numpy as np
from safetensors.torch import load_file

from battleship_agents import evaluate
from battleship_agents.exploitability.tuning import draw_seeds, shots_taken
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_agents.players.heuristics.weighted_counting import Tuning, WeightedCounter
from battleship_agents.players.neural.agents import NetworkAgent
from battleship_agents.players.neural.card import WEIGHTS_FILE
from battleship_agents.statistics import turns_text
from battleship_env import Agent
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import mix_hider
from battleship_env.fleets.mixes import SHIPPED, Mix, read_mix
from battleship_train import load_recipe
from battleship_train.training.inputs import load_inputs
from battleship_train.training.learner import Learner
from battleship_train.training.learning_hider import LearningHider
from battleship_train.training.torch_utils import torch_settings

CHANGES = {"inland": (0, -0.05), "length_discount": (0.3,), "colour": (0.4,), "hunt_worth": (2,)}


class FixedMix(LearningHider):
    """In the learning hider's seat, as only there does the fleet critic ask for each fleet's odds."""

    def __init__(self, mix: Mix, count: int) -> None:
        super().__init__(mix.rules, count, rng := np.random.default_rng(0))
        self.mix, self.logs = mix, self.model.logs(mix.pairs)
        self.redraw(rng)

    def learn(self, fleets: Array, costs: Array, rate: float = 1.0) -> None:
        pass

    def redraw(self, rng: np.random.Generator) -> None:
        self.fleets = mix_hider(self.mix, "hardest").places(draw_seeds(rng, len(self.fleets)))

    def weights(self, fleets: Array) -> Array:
        pairs, ceiling = super().weights(fleets), self.mix.ceiling ** math.comb(fleets.shape[1], 2)
        own = np.exp(self.model.sums(self.logs, fleets))
        pairs *= own[:, None, None] / np.take_along_axis(pairs, fleets[..., None], 2)
        return np.asarray(self.mix.weights * np.minimum(pairs, ceiling))


def trained(mix: Mix, steps: int) -> Agent:
    """`ppo`, shown the wrecks too, and trained further on the mix."""
    changes = {"design": "wrecks", "fleets": "learning", "entropy": 0.02, "learning_rate": 2e-3, "warm_up": steps // 10}
    recipe = load_recipe("hunt-fast", steps=steps, **changes)
    with torch_settings(recipe):
        learner = Learner(recipe, load_inputs(recipe, LoadOptions()))
        learner.network.take_weights(load_file(SHIPPED_WEIGHTS / "hunt-lattice" / WEIGHTS_FILE), mix.rules)
        learner.collectors[0].hider = FixedMix(mix, recipe.envs)
        for _ in learner.run():
            pass
    return NetworkAgent(learner.network)


def tuned(mix: Mix, tuning_games: int) -> Agent:
    """Each setting is changed in turn on training seeds, and kept if that saves shots."""
    rng = np.random.default_rng(0)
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
    return seeker


def report(tuning_games: int, steps: int, games: int) -> None:
    mix = read_mix(SHIPPED)
    for name, seeker in (("Tuned", tuned(mix, tuning_games)), ("Trained", trained(mix, steps))):
        print(f"{name}: {turns_text(evaluate(seeker, fleets='hardest', games=games).score)}")


if __name__ == "__main__":
    report(30_000, 2_000_000, 100_000)
