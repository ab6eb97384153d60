"""The agents are as strong as the manual says, on the evaluation fleets."""

import pytest

from battleship_agents import compare, evaluate
from battleship_agents.registry import SHIPPED_WEIGHTS
from battleship_env import Rules, SalvoAI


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


def test_hards_dodge_wins_duels_and_two_hards_finish_quickly():
    rules = Rules(game="duel")
    assert evaluate("salvo-hard", rules, opponent=SalvoAI(rules, dodges=False), games=6000).score.low >= 0.72
    assert evaluate("salvo-hard", rules, games=2000).mean_turns <= 29


def test_the_shipped_agents_reach_their_figures():
    assert evaluate("ppo", games=1000).score.high <= 45.0
    assert evaluate("ppo", sonar=True, games=300).score.high <= 25.1
    assert evaluate("ppo", game="duel", games=300).score.low >= 0.62
    assert evaluate("ppo", game="salvo", games=300).score.low >= 0.36


def test_each_shipped_agent_is_under_a_megabyte():
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in SHIPPED_WEIGHTS.iterdir()]
    assert len(sizes) >= 3
    assert max(sizes) < 1_000_000
