"""The heuristic agents under the salvo rule."""

import numpy as np
import pytest

from battleship_agents import evaluate, make_agent
from battleship_env import Rules
from tests.helpers import ROWS_FLEET, make_env

HEURISTICS = ("hunt-target", "parity", "j2fk2", "spiral", "spiral-switch", "salvo-easy", "salvo-medium", "salvo-hard")


def next_volley(name, rules, opening=(), seed=0):
    env, agent, picks = make_env(rules), make_agent(name, rules, seed=seed), []
    observation, _ = env.reset(options={"fleet": ROWS_FLEET})
    for cell in opening:
        observation, *_ = env.step(cell)
    for _ in range(rules.salvo):
        chosen = agent.act(observation[None], env.action_masks()[None])[0]
        observation, *_ = env.step(chosen)
        picks.append(divmod(int(chosen), 10))
    return picks


@pytest.mark.parametrize("name", HEURISTICS)
def test_each_beats_random_fire_at_salvo_from_either_seat(name):
    assert evaluate(name, game="salvo", opponent="random", games=60, illegal="raise").win_rate > 0.85
    assert evaluate("random", game="salvo", opponent=name, games=60, illegal="raise").win_rate < 0.15


@pytest.mark.parametrize("name", ["parity", "j2fk2", "spiral", "spiral-switch", "salvo-hard"])
def test_a_hunting_volley_has_no_two_shots_side_by_side(name):
    for seed in range(10):
        picks = np.array(next_volley(name, Rules(salvo=5), seed=seed))
        assert not (abs(picks[:, None] - picks).sum(2) == 1).any()


@pytest.mark.parametrize("name", HEURISTICS)
def test_a_volley_extends_a_line_at_both_ends_before_it_tries_beside_it(name):
    picks = next_volley(name, Rules(salvo=4), opening=(21, 22, 99, 77))
    if name == "salvo-easy":  # it tries neighbours in any order
        assert all(abs(row - 2) + min(abs(column - 1), abs(column - 2)) == 1 for row, column in picks)
    else:
        assert {(2, 0), (2, 3)} <= set(picks)
        assert not {(1, 1), (1, 2), (3, 1), (3, 2)} & set(picks)


def test_the_levels_stay_in_order():
    assert evaluate("salvo-medium", game="salvo", opponent="salvo-easy", games=1500).score.low > 0.5
    assert evaluate("salvo-hard", game="salvo", opponent="salvo-medium", games=1500).score.low > 0.55
