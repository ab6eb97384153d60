import numpy as np
import pytest

from battleship_env import OPPONENT, GameBatch, Rules
from battleship_env.geometry import (
    clash,
    describe_fleets,
    fleet_places,
    geometry_of,
    legal_places,
    ship_cells,
    symmetries,
)
from tests import model

BOARDS = [
    Rules(height=4, width=4, ships=(3, 2)),
    Rules(height=3, width=5, ships=(4, 1, 1), touching=False),
    Rules(height=5, width=3, ships=(2, 2, 1), touching=False),
]
pytestmark = pytest.mark.parametrize("rules", BOARDS)


def test_every_fleet_is_listed_once_unless_there_are_too_many(rules):
    expected = sorted(map(tuple, model.layouts(rules)))
    fleets = geometry_of(rules).every_fleet(len(expected))
    assert sorted(map(tuple, describe_fleets(rules, fleets))) == expected
    assert geometry_of(rules).every_fleet(len(expected) - 1) is None


def test_the_tables_agree_with_each_place_taken_alone(rules):
    geometry = geometry_of(rules)
    for ship, length in enumerate(rules.ships):
        places = legal_places(rules, length)
        assert np.flatnonzero(geometry.on_board[ship]).tolist() == list(places.values())
        assert not geometry.blocks[ship, ~geometry.on_board[ship]].any()
        for place, number in places.items():
            points = ship_cells(length, place)
            cells = [row * rules.width + column for row, column in points]
            assert (
                geometry.cells[ship][number].tolist() == np.flatnonzero(geometry.covers[ship, number]).tolist() == cells
            )
            blocked = [bool(clash(rules, (length, place), (1, dot))) for dot in legal_places(rules, 1)]
            assert geometry.blocks[ship, number].tolist() == blocked
            gap = min(min(row, column, rules.height - 1 - row, rules.width - 1 - column) for row, column in points)
            assert geometry.border_gaps[ship, number] == gap


def test_the_symmetries_differ_and_take_places_to_places(rules):
    geometry, turned = geometry_of(rules), symmetries(rules)
    assert len(np.unique(turned, axis=0)) == (8 if rules.height == rules.width else 4)
    covers = geometry.covers[geometry.on_board]
    assert (covers[:, None, None] == covers[:, turned]).all(3).any(0).all()


def test_a_batch_gives_its_fleets_as_place_numbers(rules):
    batch, rows = GameBatch(rules, 20), np.arange(20)
    batch.seed(rows, rows)
    batch.deal(rows)
    states = [batch.state(row) for row in rows]
    assert np.array_equal(batch.places(OPPONENT), fleet_places(rules, [state.fleet for state in states], str))
    covered = geometry_of(rules).covered(batch.places(OPPONENT))
    assert np.array_equal(covered, [state.hidden_board.ravel() >= 0 for state in states])
