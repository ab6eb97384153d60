"""The model of a fleet, against listings of every fleet of small boards."""

from itertools import product
from math import comb

import numpy as np
import pytest

from battleship_env import Rules
from battleship_env.fleets.costs import CostModel
from battleship_env.fleets.hiders import BuiltInHider
from battleship_env.fleets.mixes import Mix
from battleship_env.fleets.model import fleet_model
from battleship_env.geometry import describe_fleets, fleet_places, geometry_of, ship_cells, symmetries

BOARDS = [
    Rules(height=3, width=4, ships=(2, 3)),
    Rules(height=4, width=4, ships=(2, 2, 1), touching=False),
    Rules(height=3, width=3, ships=(1, 3, 1)),
]


def opinionated(rules):
    rng, model = np.random.default_rng(0), fleet_model(rules)
    return model, rng.normal(0, 0.15, len(model.names)), geometry_of(rules).every_fleet(), rng


def misfit(drawn, every, weights):
    """Chi-squared for each fleet, which is near 1 if they were drawn by these weights."""
    numbers = {fleet.tobytes(): number for number, fleet in enumerate(every)}
    counts = np.bincount([numbers[fleet.tobytes()] for fleet in drawn], minlength=len(every))
    expected = len(drawn) * weights / weights.sum()
    assert weights.max() > 2 * weights.min()
    return ((counts - expected) ** 2 / expected).mean()


@pytest.mark.parametrize("rules", BOARDS)
def test_just_the_legal_fleets_have_a_sum(rules):
    model, logs, every, _ = opinionated(rules)
    anything = np.array(list(product(range(2 * rules.cells), repeat=len(rules.ships))))
    assert np.array_equal(anything[np.isfinite(model.sums(logs, anything))], every)


@pytest.mark.parametrize("rules", BOARDS)
def test_fleets_have_the_same_sum_just_if_they_are_turned_or_mirrored(rules):
    model, logs, every, _ = opinionated(rules)
    by_form = {}
    for fleet, total in zip(describe_fleets(rules, every), model.sums(logs, every), strict=True):
        ships = [[r * rules.width + c for r, c in ship_cells(*each)] for each in zip(rules.ships, fleet, strict=True)]
        form = min(sorted(sorted(turned[ship].tolist()) for ship in ships) for turned in symmetries(rules))
        assert by_form.setdefault(repr(form), total) == pytest.approx(total)
    assert len(set(np.round(list(by_form.values()), 9))) > 0.9 * len(by_form)


def test_a_walled_in_ship_is_named_so():
    model = fleet_model(rules := Rules())
    fleet = fleet_places(rules, [[(2, 5, "h"), (0, 6, "h"), (4, 3, "v"), (4, 7, "h"), (1, 8, "h")]], str)
    names = {model.names[each] for each in model.parameters[model.terms(fleet)].ravel()}
    assert {"walls like 2: ships 4, borders 1", "pair like 4 2: gap 0, parallel 1, facing 1"} <= names


@pytest.mark.parametrize("rules", BOARDS)
def test_a_walk_and_a_ships_weights_follow_the_sums(rules):
    model, logs, every, rng = opinionated(rules)
    chances, fleets = np.exp(model.sums(logs, every)), every[rng.integers(len(every), size=10_000)]
    model.walk(logs, fleets, 150, rng)
    assert misfit(fleets, every, chances) < 1.4
    same = (every[:, 1:] == every[0, 1:]).all(1)
    weights = model.place_weights(logs, every[:1])[0, 0]
    assert weights[every[same, 0]] / weights.sum() == pytest.approx(chances[same] / chances[same].sum())


@pytest.mark.parametrize("rules", BOARDS)
def test_the_engine_draws_a_mix_by_its_places_and_its_pairs_up_to_the_ceiling(rules):
    model, logs, every, rng = opinionated(rules)
    pairs, weights = (
        model.factors(2 * logs * model.family("pair")),
        rng.uniform(1, 2, geometry_of(rules).on_board.shape),
    )
    products = np.exp(model.sums(model.logs(pairs), every))
    highest = np.quantile(products, 0.8)
    mix = Mix(rules, weights, pairs, highest ** (1 / comb(len(rules.ships), 2)))
    drawn = BuiltInHider(rules, "mix", mix.source()).places(np.arange(40_000))
    alone = weights[np.arange(len(rules.ships)), every].prod(1)
    assert misfit(drawn, every, alone * np.minimum(products, highest)) < 1.4 < misfit(drawn, every, alone * products)


def test_costs_are_learnt_from_noisy_games_even_where_they_are_not_symmetric():
    model, logs, every, rng = opinionated(Rules(height=5, width=5, ships=(3, 2)))
    true, costs = 20 + model.sums(logs, every) + (every[:, 1] == 0), CostModel(model)
    for played in rng.integers(len(every), size=(40, 2000)):
        costs.learn(every[played], true[played] + rng.normal(0, 3, len(played)), 0)
    errors = costs.predict(every) - true
    assert np.abs(errors).mean() < true.std() / 2
    left, right = (costs.predict(every[every[:, 1] == corner]).mean() for corner in (0, 3))
    assert left > right + 0.15
