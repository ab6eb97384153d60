"""A hider that learns, from the games that it is told of, which places, pairs and walls cost a seeker most."""

import numpy as np

from battleship_agents.exploitability.tuning import draw_seeds
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import HIDERS
from battleship_env.fleets.model import fleet_model

_STEP = 6e-4  # in a log, for each game and each standard deviation of cost
_LARGEST_STEP = 0.1  # for the games that are learnt from together
_PULL = 0.03  # towards uniform fleets: in the end, a fleet that is e times as likely costs this many deviations more
_MOST_LOG = 2.0
_MOVES = 20  # Metropolis steps for each ship, in redrawing


class LearningHider:
    """A fleet's log-chance is its sum of `logs` in the `FleetModel`. `fleets` is a sample, as place numbers."""

    def __init__(self, rules: Rules, count: int, rng: np.random.Generator) -> None:
        self.model = fleet_model(rules)
        self.logs = np.zeros(len(self.model.names))
        self.fleets = HIDERS[rules.placement](rules).places(draw_seeds(rng, count))

    def learn(self, fleets: Array, costs: Array, rate: float = 1.0) -> None:
        """A step of mirror ascent: each name's log moves by how much more than the mean its games cost the seeker."""
        if len(costs) < 2:
            return
        excess = costs / (costs.std() or 1) - _PULL * self.model.sums(self.logs, fleets)
        rate /= min(fleets.shape[1], 2)  # with a second ship, many more terms move at once
        step = rate * min(_STEP * len(costs), _LARGEST_STEP) * self.model.means(fleets, excess - excess.mean(), 1)
        self.logs[:] = (self.logs + step).clip(-_MOST_LOG, _MOST_LOG)

    def redraw(self, rng: np.random.Generator) -> None:
        """Keep the sample up with the logs."""
        self.model.walk(self.logs, self.fleets, _MOVES * self.fleets.shape[1], rng)

    def weights(self, fleets: Array) -> Array:
        """`(fleets, ships, places)`: how likely each place is for each ship, given where the others lie."""
        return self.model.place_weights(self.logs, fleets)
