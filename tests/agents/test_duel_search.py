"""The odds after the enemy's reposition, and the agent that pings and dodges."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_agents import advise, diagnose, evaluate, make_agent
from battleship_agents.players.odds.counter import Counter
from battleship_agents.players.odds.moved import MovedCounter, has_moved
from battleship_env import Rules
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.geometry import describe_fleets, ship_cells
from tests.helpers import odd_rules, seeds

SMALL = Rules(game="duel", height=7, width=7, ships=(3, 2))


def positions_after_a_move(rules, opponent, games):
    """Each one's view, and the cells that hold a ship."""
    batch, rows, agent = OpponentBatch(rules, games, opponent), np.arange(games), make_agent("salvo-hard", rules, 0)
    batch.seed(rows, rows)
    batch.deal(rows)
    while not batch.over().all():
        for row in np.flatnonzero(~batch.over()):
            if has_moved(rules, view := batch.games.views[row, 0]):
                yield view.copy(), batch.games.boards[row, 1] >= 0
        batch.play(agent.act(batch.observations(), batch.masks()))


def test_the_odds_hold_after_a_reposition_and_foretell_better_than_with_stale_readings_dropped():
    """As in the model, three dodgers in five seek out water that was read as empty, and the others go anywhere."""
    moved, plain = MovedCounter(SMALL), Counter(SMALL)
    positions = [*positions_after_a_move(SMALL, "salvo-hard", 150), *positions_after_a_move(SMALL, "salvo-medium", 100)]
    views, ships = map(np.array, zip(*positions[::2], strict=True))
    odds = np.array([moved.odds(view) for view in views])
    dropped = np.array([plain.count(view, 0).odds.ravel() for view in views])
    assert odds.sum(1) == pytest.approx(5)
    assert odds[ships].min() > 0
    assert ((odds - ships) ** 2).mean() < 0.97 * ((dropped - ships) ** 2).mean()
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.5), (0.5, 1)):
        chosen = (low < odds) & (odds <= high)
        assert ships[chosen].mean() == pytest.approx(odds[chosen].mean(), abs=0.06)


def test_sampled_layouts_have_those_odds():
    moved = MovedCounter(SMALL)
    for view, _ in list(positions_after_a_move(SMALL, "salvo-hard", 6))[::5]:
        fleets, covered = describe_fleets(SMALL, moved.layouts(view, 2000, np.random.default_rng(0))), np.zeros((7, 7))
        for fleet in fleets:
            for ship in zip(SMALL.ships, fleet, strict=True):
                covered[*zip(*ship_cells(*ship), strict=True)] += 1 / len(fleets)
        assert covered.ravel() == pytest.approx(moved.odds(view), abs=0.07)


def test_only_the_ship_that_moved_can_be_in_water_that_was_read_as_empty():
    rules = {"game": "duel", "height": 3, "width": 6, "ships": (3, 2)}
    odds = advise(["ping B2 empty", "enemy moved"], **rules).odds
    assert 1 < odds[:, :3].sum() <= 3


def test_a_duel_is_diagnosed_to_its_end():
    diagnosis = diagnose("salvo-hard", SMALL, games=10)
    assert sum(len(game.shots) + game.pings for game in diagnosis.reviews) == round(10 * diagnosis.turns.value)
    assert diagnosis.estimated_shots > 0
    assert "Where the enemy has moved a ship" in str(diagnosis)


@pytest.mark.slow
def test_it_pings_and_dodges_well_enough_to_beat_hard():
    assert evaluate("search-duel", SMALL, games=100).score.low > 0.5


@settings(max_examples=8)
@given(odd_rules(games=("hunt", "duel", "duel", "classic")), seeds)
def test_it_plays_any_rules_legally_and_a_copy_plays_alike(rules, seed):
    agent = make_agent("search-duel", rules)
    first, second = (
        evaluate(each, rules, games=2, seed=seed % 100) for each in (agent, pickle.loads(pickle.dumps(agent)))
    )
    assert (first.illegal_actions, first.turns.tolist()) == (0, second.turns.tolist())
