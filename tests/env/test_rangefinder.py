import math
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_array_equal
from scipy.stats import chisquare

from tests.helpers import RANGEFINDER, make_env, oceans, seeds


@settings(max_examples=60)
@given(oceans(), seeds)
def test_each_guess_is_told_its_rounded_distance_until_it_finds_the_ship(rules, seed):
    env, rng = make_env(rules), np.random.default_rng(seed)
    xs, ys = (range(low, high + 1) for low, high in zip(rules.low, rules.high, strict=True))
    points = [(x, y) for y, x in product(ys, xs)]  # in the order of the actions
    ship = points[rng.integers(len(points))]
    observation, _ = env.reset(options={"ship": ship})
    expected, mask = np.zeros((3, len(points)), np.float32), np.ones(len(points), bool)
    assert not observation.any()
    for turn, guess in enumerate(rng.permutation(len(points)), 1):
        observation, reward, terminated, truncated, info = env.step(guess)
        found = points[guess] == ship
        assert info["distance"] == pytest.approx(round(math.dist(points[guess], ship), rules.decimals), abs=1e-12)
        assert (reward, terminated, truncated) == (-1, found, False)
        expected[:, guess], mask[guess] = (not found, found, info["distance"]), False
        assert_array_equal(observation.reshape(3, -1), expected)
        assert observation in env.observation_space
        assert_array_equal(env.action_masks(), mask | found)
        if found:
            assert info["turns"] == turn
            return


def test_a_repeated_guess_is_illegal_and_tells_nothing_new():
    env = gym.make(RANGEFINDER)
    env.reset(options={"ship": (8, 3)})
    first, second = env.step(0), env.step(0)
    assert_array_equal(first[0], second[0])
    assert (second[1], second[4]["illegal"], second[4]["distance"]) == (-1, True, 8.544)


def test_ships_at_one_distance_look_the_same():
    seen = []
    for ship in ((3, 4), (5, 0)):
        env = gym.make(RANGEFINDER, render_mode="rgb_array")
        env.reset(seed=0, options={"ship": ship})
        seen.append((env.step(0), env.render()))
    np.testing.assert_equal(*seen)


def test_the_ship_is_equally_likely_on_every_point():
    envs = gym.make_vec(RANGEFINDER, 6000)
    envs.reset(seed=0)
    _, counts = np.unique([state.ship for state in envs.get_states()], axis=0, return_counts=True)
    assert len(counts) == 121
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ship": (11, 0)}, "ship's x must be a whole number from 0 to 10"),
        ({"ship": (1.5, 0)}, "ship's x must be a whole number"),
        ({"ship": 3}, "ship must be a point"),
        ({"fleet": [(0, 0, "h")]}, "unknown reset option 'fleet'"),
    ],
)
def test_a_ship_that_is_not_on_a_point_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(RANGEFINDER).reset(options=options)
