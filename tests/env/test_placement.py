import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from battleship_env import Rules
from battleship_env.batch.opponent import OpponentBatch
from tests import model
from tests.helpers import ROOT

EXACT = json.loads((ROOT / "seeds/exact-counts.json").read_text())
UNLIKELY = 1e-4


def deal(rules, count):
    match, rows = OpponentBatch(rules, count), np.arange(count)
    match.seed(rows, rows)
    match.deal(rows)
    return match.games


def fit(rules, weights, count=40_000):
    """The p-value of the dealt fleets under these weights by layout."""
    dealt = Counter(
        tuple((fleet["row"][n], fleet["column"][n], "hv"[fleet["vertical"][n]]) for n in range(len(rules.ships)))
        for fleet in deal(rules, count).fleets[:, 1]
    )
    assert set(dealt) <= set(weights)
    expected = np.array(list(weights.values()), float)
    return stats.chisquare([dealt[layout] for layout in weights], count * expected / expected.sum()).pvalue


def test_the_model_counts_the_known_number_of_layouts():
    assert sum(1 for _ in model.layouts(Rules(height=5, width=5))) == EXACT["layouts"]["5x5"]


@pytest.mark.parametrize("touching", [True, False])
def test_uniform_makes_every_legal_fleet_equally_likely(touching):
    rules = Rules(height=3, width=5, ships=(2, 3, 1), touching=touching)
    equal = dict.fromkeys(model.layouts(rules), 1)
    assert fit(rules, equal) > UNLIKELY
    assert fit(rules.changed(placement="sequential"), equal) < UNLIKELY


@pytest.mark.parametrize("touching", [True, False])
def test_sequential_places_the_largest_first_and_starts_again_at_a_dead_end(touching):
    rules = Rules(height=3, width=4, ships=(1, 3, 2), placement="sequential", touching=touching)

    def chance(layout):
        placed, chance = [], 1.0
        for ship in (1, 2, 0):
            denied = model.keep_out(rules, placed)
            chance /= sum(not cells & denied for cells in model.places(rules, rules.ships[ship]).values())
            placed.append(model.ship_cells(rules.ships[ship], *layout[ship]))
        return chance

    assert fit(rules, {layout: chance(layout) for layout in model.layouts(rules)}) > UNLIKELY


def test_edges_makes_each_ship_on_the_border_four_times_likelier():
    rules = Rules(height=4, width=5, ships=(2, 1), placement="edges")

    def weight(layout):
        ships = [model.ship_cells(length, *place) for length, place in zip(rules.ships, layout, strict=True)]
        return 4 ** sum(any(row in (0, 3) or column in (0, 4) for row, column in ship) for ship in ships)

    assert fit(rules, {layout: weight(layout) for layout in model.layouts(rules)}) > UNLIKELY


def test_the_standard_board_matches_the_exact_counts():
    count = 200_000
    covered = (deal(Rules(), count).boards[:, 1] >= 0).sum(0)
    for name, cell in (("A1", 0), ("E5", 44)):
        chance = EXACT["covering_on_10x10"][name] / EXACT["layouts"]["10x10"]
        assert stats.binomtest(int(covered[cell]), count, chance).pvalue > UNLIKELY


@pytest.mark.parametrize(("placement", "share"), EXACT["carrier_wholly_on_border_10x10"].items())
def test_the_carrier_lies_on_the_border_as_often_as_it_should(placement, share):
    boards = deal(Rules(placement=placement), 100_000).boards[:, 1].reshape(-1, 10, 10)
    assert 1 - (boards[:, 1:-1, 1:-1] == 0).any((1, 2)).mean() == pytest.approx(share, abs=0.005)
