"""The seeker that counts by the fleet model, and `robust`, which is one."""

import numpy as np
import pytest

from battleship_agents import compare, evaluate, make_agent
from battleship_agents.exploitability.tuning import shots_taken
from battleship_agents.players.heuristics.robust import ROBUST
from battleship_agents.players.heuristics.weighted_counting import Tuning, WeightedCounter
from battleship_env import Rules
from battleship_env.fleets.hiders import mix_hider, weighted_hider
from battleship_env.fleets.mixes import Mix
from battleship_env.geometry import geometry_of

SEEDS = np.arange(400, dtype=np.uint64)
OTHER_RULES = [
    {"reveal": "nothing"},
    {"touching": False, "reveal": "nothing"},
    {"salvo": 3},
    {"height": 6, "width": 12, "ships": (6, 2, 2, 1)},
    {"height": 7, "width": 7, "ships": (3, 3, 3, 3, 2, 2, 2, 2)},
]


class Cold:
    """Is shown each position in another row than before, and keeps nothing from earlier ones."""

    def __init__(self, rules):
        self.agent, self.turn = make_agent("robust", rules), 0

    def begin(self, rows, seeds):
        self.seeds = seeds

    def act(self, observations, masks):
        self.turn += 1
        self.agent.expect(None, self.agent.logs, ROBUST)
        self.agent.begin(np.arange(len(masks)), np.roll(self.seeds, self.turn))
        return np.roll(self.agent.act(*(np.roll(each, self.turn, 0) for each in (observations, masks))), -self.turn)


class Warm(Cold):
    def act(self, observations, masks):
        self.agent.begin(np.arange(len(masks)), self.seeds)
        return self.agent.act(observations, masks)


def test_it_uses_what_it_knows_of_places():
    rules = Rules()
    weights = np.where(geometry_of(rules).border_gaps == 0, 30.0, 1.0)
    fleets = weighted_hider(rules, weights, "border").places(SEEDS)
    knowing, unknowing = (shots_taken(WeightedCounter(rules, each), rules, fleets, SEEDS) for each in (weights, None))
    assert knowing.mean() < 38 < 48 < unknowing.mean()


def test_it_uses_what_it_knows_of_pairs():
    rules = Rules(ships=(4, 2))
    mix, seeker = Mix(rules, np.ones((2, 200)), {"pair like 2: gap 0, facing 1": 300}, 300), WeightedCounter(rules)
    fleets = mix_hider(mix, "touching").places(SEEDS)
    unknowing = shots_taken(seeker, rules, fleets, SEEDS).mean()
    seeker.expect(None, seeker.model.logs(mix.pairs), Tuning())
    assert shots_taken(seeker, rules, fleets, SEEDS).mean() < unknowing - 5


@pytest.mark.parametrize("changes", [{}, *OTHER_RULES])
def test_robust_gives_the_same_move_when_it_is_shown_a_position_cold(changes):
    rules = Rules(**changes)
    cold, warm = (evaluate(kind(rules), rules, games=12) for kind in (Cold, Warm))
    assert not cold.faults
    assert np.array_equal(cold.recording.moves, warm.recording.moves)


@pytest.mark.parametrize("changes", [{}, {"reveal": "cells"}, *OTHER_RULES])
def test_robust_plays_the_same_games_inside_one_kernel_as_move_by_move(changes, monkeypatch):
    inside = evaluate("robust", games=40, **changes)
    monkeypatch.delattr(WeightedCounter, "play_out")
    stepped = evaluate("robust", games=40, **changes)
    assert inside.turns.tolist() == stepped.turns.tolist()
    assert np.array_equal(inside.recording.moves, stepped.recording.moves)
    assert inside.recording.lengths.tolist() == stepped.recording.lengths.tolist() != []


@pytest.mark.parametrize("changes", OTHER_RULES)
def test_robust_is_near_salvo_hard_under_rules_that_it_was_not_tuned_for(changes):
    results = compare(["robust", "salvo-hard"], games=300, **changes)
    assert results["robust"].illegal_actions == 0
    assert results["robust"].mean_turns < 1.07 * results["salvo-hard"].mean_turns


@pytest.mark.slow
def test_robust_sinks_the_most_and_longest_ships_on_the_largest_board():
    rules = Rules(height=26, width=26, ships=(26, *range(1, 9), *[3] * 7), reveal="nothing")
    results = compare(["robust", "salvo-hard"], rules, games=20)
    assert results["robust"].illegal_actions == 0
    assert results["robust"].mean_turns < 1.2 * results["salvo-hard"].mean_turns
