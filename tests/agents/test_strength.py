"""The agents are as strong as the manual says, on the evaluation fleets."""

import numpy as np
import pytest

from battleship_agents import compare, evaluate, exploit
from battleship_env import Rules, SalvoAI


@pytest.mark.slow
def test_the_competitions_strategies_reach_their_published_figures():
    results = compare(["hunt-target", "j2fk2", "spiral"], competition=True, games=10_000)
    for name, published in {"hunt-target": 59.82, "j2fk2": 49.47, "spiral": 50.30}.items():
        assert results[name].mean_turns == pytest.approx(published, abs=0.5)


def test_random_fire_takes_the_shots_that_theory_gives():
    score = evaluate("random", games=4000).score
    assert score.low < 17 * 101 / 18 < score.high


def test_the_levels_are_clearly_in_order_and_hard_is_hard():
    hard, medium, easy = compare(["salvo-easy", "salvo-medium", "salvo-hard"], games=4000).results
    assert (hard.agent, medium.agent) == ("salvo-hard", "salvo-medium")
    assert min(medium.behind(hard).low, easy.behind(medium).low) > 2
    assert hard.score.high <= 45.0
    assert evaluate("salvo-hard", sonar=True, games=4000).score.high <= 25.5


@pytest.mark.parametrize("name", ["hunt-target", "parity"])
def test_the_line_routine_never_fires_where_a_ship_would_touch_another(name):
    rules = Rules(ships=(4, 3, 3, 2, 2, 2, 1, 1, 1, 1), touching=False)
    result = evaluate(name, rules, games=200)
    assert result.score.high < 64
    for game in result.recorded_games()[:20]:
        hits = []
        for move in game.replay(rules).moves():
            row, column = divmod(move.action, rules.width)
            assert not any(abs(row - hit[0]) == abs(column - hit[1]) == 1 for hit in hits)
            hits = np.argwhere(move.state.planes()["hit"].reshape(rules.height, rules.width))


@pytest.mark.slow
def test_robust_costs_little_on_uniform_fleets_and_stands_up_to_an_attack():
    attack = exploit("robust", games=10_000)
    assert attack.uniform_turns < 47
    assert attack.mean_turns < 49.5


def test_robust_is_not_far_behind_hard_on_uniform_fleets():
    results = compare(["robust", "salvo-hard"], games=1000)
    assert results["robust"].behind(results["salvo-hard"]).high < 3.5


@pytest.mark.slow
def test_hards_dodge_wins_duels_and_two_hards_finish_quickly():
    rules = Rules(game="duel")
    assert evaluate("salvo-hard", rules, opponent=SalvoAI(rules, dodges=False), games=6000).score.low >= 0.72
    assert evaluate("salvo-hard", rules, games=2000).mean_turns <= 29


@pytest.mark.parametrize(
    ("name", "shots", "salvo_wins"),
    [
        ("salvo-hard", 44.14, 0.495),
        ("spiral-switch", 47.09, 0.398),
        ("j2fk2", 49.54, 0.309),
        ("spiral", 50.31, 0.273),
        ("parity", 51.09, 0.279),
        ("salvo-medium", 51.12, 0.356),
        ("salvo-easy", 54.83, 0.207),
        ("hunt-target", 59.74, 0.224),
    ],
)
def test_the_heuristics_reach_their_figures(name, shots, salvo_wins):
    assert evaluate(name, games=2000).mean_turns == pytest.approx(shots, abs=0.9)
    assert evaluate(name, game="salvo", games=1000).win_rate == pytest.approx(salvo_wins, abs=0.05)
