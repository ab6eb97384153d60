"""`robust`: weighted counting that expects a hider, and draws afresh in each game how it will search."""

from typing import NamedTuple

import numpy as np

from battleship_agents.players.heuristics.weighted_counting import Tuning, WeightedCounter
from battleship_env import Rules
from battleship_env.agent import built_in
from battleship_env.arrays import Array
from battleship_env.geometry import geometry_of


class PlaceFactors(NamedTuple):
    """A place's weight is multiplied by each of these that is true of it."""

    along_border: float
    end_on_border: float
    in_corner: float  # as well as both of those
    along_second_line: float


class Constants(NamedTuple):
    """Tuned against `exploit` under the standard rules, on training seeds, by scripts/robust.py."""

    tuning: Tuning = Tuning(1, 1, 0.415, 1.13, 0.14, 2.22, 11.7, 0.146, 0.081, 1.85, 1.1, 0.237, 0.143)
    short: PlaceFactors = PlaceFactors(1.35, 1.12, 1.22, 0.98)  # for ships of up to 2 cells
    long: PlaceFactors = PlaceFactors(1.55, 1.19, 1.21, 1.24)  # for a ship of 4, and to the power length / 4


@built_in
class RobustAgent(WeightedCounter):
    """Only fires. It gives up a little on uniform fleets, so that no fleet costs it much more than they do."""

    name = "robust"

    def __init__(self, rules: Rules, seed: int | None = None, constants: Constants | None = None) -> None:
        constants = constants or Constants()
        super().__init__(rules, _weights(rules, constants), constants.tuning, seed)


def _weights(rules: Rules, constants: Constants) -> Array:
    lengths, (side, end) = np.array(rules.ships)[:, None], geometry_of(rules).side_and_end_gaps
    factors = np.where(lengths <= 2, constants.short, np.array(constants.long) ** (lengths / 4))
    holds = np.stack([side == 0, end == 0, (side == 0) & (end == 0), side == 1], 2)
    return np.where(holds, factors[:, None], 1).prod(2)
