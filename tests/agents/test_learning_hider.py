import numpy as np

from battleship_env import Rules
from battleship_train.training.learning_hider import LearningHider


def test_it_learns_that_ships_cost_more_side_by_side():
    rules, rng = Rules(height=6, width=6, ships=(3, 3)), np.random.default_rng(0)
    hider, shares = LearningHider(rules, 500, rng), []
    for _ in range(40):
        low, high = np.sort(hider.fleets).T
        beside = high - low == np.where(low < rules.cells, rules.width, 1)
        hider.learn(hider.fleets, beside + rng.normal(0, 0.5, 500))
        hider.redraw(rng)
        shares.append(beside.mean())
    assert shares[0] < 0.1 < 0.4 < shares[-1]
