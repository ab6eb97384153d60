import json
import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_agents import compare, evaluate, locate, make_agent
from battleship_env import Rules
from tests.helpers import ROOT, make_env, oceans

FACTS = json.loads((ROOT / "seeds/rangefinder.json").read_text())
standard_oceans = pytest.mark.parametrize("best", FACTS["best_play"], ids=["small", "large"])


def guesses_by_point(name, rules):
    env, agent, games = make_env(rules.changed(illegal="raise")), make_agent(name, rules), {}
    for ship in product(*(range(low, high + 1) for low, high in zip(rules.low, rules.high, strict=True))):
        observation, info = env.reset(options={"ship": ship})
        games[ship] = []
        while "turns" not in info:
            games[ship].append(int(agent.act(observation[None], info["action_mask"][None])[0]))
            observation, *_, info = env.step(games[ship][-1])
    return list(games.values())


@standard_oceans
def test_heron_opens_with_the_lower_corners_and_never_needs_a_fourth_guess(best):
    rules = Rules(game="rangefinder", low=best["low"])
    games = guesses_by_point("heron", rules)
    assert sorted(map(len, games)) == [1, 2] + [3] * (best["points"] - 2)
    assert {tuple(game[:2]) for game in games} == {(0,), (0, rules.width - 1)}


@standard_oceans
def test_lattice_plays_optimally(best):
    games = guesses_by_point("lattice", Rules(game="rangefinder", low=best["low"]))
    assert (len(games), sum(map(len, games))) == (best["points"], best["guesses"])


@standard_oceans
def test_the_shipped_agent_lies_between_lattice_and_heron(best):
    games = guesses_by_point("ppo", Rules(game="rangefinder", low=best["low"]))
    assert best["guesses"] <= sum(map(len, games)) < 1.02 * best["guesses"]


@settings(max_examples=25)
@given(oceans())
def test_they_play_any_ocean_and_rounding_legally(rules):
    for name in ("heron", "lattice", "random"):
        assert evaluate(name, rules, games=10, illegal="raise").won.all()


@pytest.mark.parametrize("name", ["heron", "lattice", "ppo", "random"])
def test_they_keep_to_a_narrower_mask(name):
    env, rng = make_env(Rules(game="rangefinder")), np.random.default_rng(0)
    agent = make_agent(name, env.rules, seed=0)
    observation, _ = env.reset(options={"ship": (8, 3)})
    for guess in (0, 10, 60):
        masks = env.action_masks() & (rng.random((20, 121)) < 0.3)
        assert masks[np.arange(20), agent.act(np.repeat(observation[None], 20, 0), masks)].all()
        observation, *_ = env.step(guess)


def test_compare_fields_the_agents_of_this_game():
    ranked = [result.agent for result in compare(game="rangefinder", games=200).results]
    assert (set(ranked[:2]), ranked[2:]) == ({"lattice", "ppo"}, ["heron", "random"])


@pytest.mark.parametrize("corners", [((-10, -10), (10, -10)), ((10, 10), (-10, -10)), ((3, 1), (-2, 4))])
def test_locate_finds_every_point_and_only_points_that_fit(corners):
    for ship in product(range(-10, 11), repeat=2):
        distances = [round(math.dist(corner, ship), 4) for corner in corners]
        points = locate(corners[0], distances[0], corners[1], distances[1])
        assert ship in points
        assert all([round(math.dist(corner, point), 4) for corner in corners] == distances for point in points)
