import numpy as np
import pytest

from battleship_env import Rules
from battleship_env.geometry import describe_fleets, geometry_of, ship_cells, symmetries
from battleship_train.training.learning_hider import LearningHider

BOARDS = [Rules(height=3, width=4, ships=(3, 2)), Rules(height=4, width=4, ships=(2, 2, 1), touching=False)]


def opinionated(rules, count):
    rng = np.random.default_rng(0)
    hider, every = LearningHider(rules, count, rng), geometry_of(rules).every_fleet()
    hider.logs[:] = rng.normal(0, 0.4, len(hider.logs))
    chances = np.exp(hider.logs[hider.groups_of(every)].sum(1))
    return hider, every, chances / chances.sum(), rng


@pytest.mark.parametrize("rules", BOARDS)
def test_its_sample_is_of_legal_fleets_and_follows_its_chances(rules):
    hider, every, chances, rng = opinionated(rules, 20_000)
    for _ in range(20):
        hider.redraw(rng)
    numbers = {fleet.tobytes(): number for number, fleet in enumerate(every.astype(np.int32))}
    counts = np.bincount([numbers[fleet.tobytes()] for fleet in hider.fleets], minlength=len(every))
    expected = 20_000 * chances
    assert ((counts - expected) ** 2 / expected).mean() < 1.4
    assert chances.max() > 4 * chances.min()


@pytest.mark.parametrize("rules", BOARDS)
def test_turned_and_mirrored_fleets_are_as_likely(rules):
    _, every, chances, _ = opinionated(rules, 1)
    by_form = {}
    for fleet, chance in zip(describe_fleets(rules, every), chances, strict=True):
        ships = [
            [row * rules.width + column for row, column in ship_cells(*each)]
            for each in zip(rules.ships, fleet, strict=True)
        ]
        form = min(sorted(sorted(turned[ship].tolist()) for ship in ships) for turned in symmetries(rules))
        assert by_form.setdefault(repr(form), chance) == pytest.approx(chance)
    assert len(by_form) < len(every) / 3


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
