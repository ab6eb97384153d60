"""`robust`, which expects a hider and draws afresh in each game how it will search, and the agent of a mix file."""

from functools import cache

import numpy as np

from battleship_agents.players.heuristics.weighted_counting import Tuning, WeightedCounter
from battleship_env import Rules
from battleship_env.agent import built_in
from battleship_env.fleets.hiders import FleetList, mix_hider
from battleship_env.fleets.mixes import SHIPPED, Mix, read_mix

# Less blur saves shots on uniform fleets, and on those of training, but leaves a long attack more to find.
ROBUST = Tuning(1.6, 0.3, 1.8, 0.22, 0, 0.7, 1.0, 0.205, 0.125, 0.08)


@built_in
class RobustAgent(WeightedCounter):
    """Only fires. It gives up a little on uniform fleets, so that no fleet costs it much more than they do."""

    name = "robust"

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed=seed)
        self.logs = self.model.logs(_shipped().seeker)  # whose names serve on any board
        self.expect(None, self.logs, ROBUST)


@built_in
class MixAgent(WeightedCounter):
    """Seeks as the mix's robust seeker, or without one expects the mix. It hides by the mix, or as its reply."""

    def __init__(self, rules: Rules, mix: Mix, seed: int | None = None) -> None:
        super().__init__(rules, seed=seed)
        if mix.seeker:
            self.expect(None, self.model.logs(mix.seeker), ROBUST)
        else:
            self.expect(mix.weights, self.model.logs(mix.pairs))
        self.hider = FleetList(rules, np.array(mix.reply_fleets)) if mix.reply_fleets else mix_hider(mix, "mix")


@cache
def _shipped() -> Mix:
    return read_mix(SHIPPED)
