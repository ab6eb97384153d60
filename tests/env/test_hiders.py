"""Fleets from names, lists, files and users' objects, in every env."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from battleship_env import Rules, UserError, make_hider, two_player
from battleship_env.fleets.hiders import FleetList, weighted_hider
from battleship_env.geometry import fleet_places
from scripts.fit_people import SHARES, shares
from tests import model
from tests.env.test_fleet_files import FLEETS, SAMPLE
from tests.env.test_vector import assert_equal_rollouts
from tests.helpers import CLASSIC, DUEL, HUNT, RANGEFINDER, ROWS_FLEET, play_out

SMALL = {"height": 3, "width": 4, "ships": (3, 2)}
SMALL_FLEETS = [[(0, 0, "h"), (1, 0, "v")], [(0, 3, "v"), (2, 0, "h")], [(1, 1, "h"), (0, 0, "v")]]


class Choosing:
    def __init__(self, fleets):
        self.fleets, self.seeds = fleets, []

    def hide(self, seeds):
        self.seeds += seeds.tolist()
        return [self.fleets[seed % len(self.fleets)] for seed in seeds.tolist()]


def tally(fleets):
    return Counter(map(tuple, fleets))


@pytest.mark.parametrize("name", ["uniform", "sequential", "edges"])
def test_a_placements_name_deals_that_placements_games(name):
    envs = [
        gym.make_vec(DUEL, 20, **options) for options in ({"placement": name}, {"fleets": name, "own_fleets": name})
    ]
    np.testing.assert_equal(*(each.reset(seed=0) for each in envs))
    assert len({str([state.fleet for state in each.get_states()]) for each in envs}) == 1


def test_people_covers_each_cell_as_often_as_people_do():
    found = shares(make_hider("people", Rules()), Rules(), np.arange(60_000))
    assert abs(found - SHARES).max() < 0.01
    assert 1 - found[1:-1, 1:-1].sum() / 17 == pytest.approx(0.398, abs=0.005)


@pytest.mark.parametrize("rules", [{"height": 2, "width": 26}, {"height": 13, "ships": (1, 4, 1), "touching": False}])
def test_people_hides_legally_on_other_boards_and_alike_for_a_seed(rules):
    hider = make_hider("people", Rules(**rules))
    fleets = hider.hide(np.arange(200))
    assert len(make_hider(fleets, Rules(**rules)).listed) == 200 > len(tally(fleets)) - 10 > 150
    assert hider.hide([7, 3]) == [fleets[7], fleets[3]]


def test_weights_give_each_fleet_its_share():
    rules, seeds = Rules(height=2, width=3, ships=(2, 1)), np.arange(40_000)
    weights = np.random.default_rng(0).random((2, 12))
    layouts = list(model.layouts(rules))
    places = fleet_places(rules, layouts, str)
    chances = weights[[0, 1], places].prod(1)
    for hider in (weighted_hider(rules, weights, "weighted"), FleetList(rules, places, chances)):
        drawn = tally(hider.hide(seeds))
        assert [drawn[each] / len(seeds) for each in layouts] == pytest.approx(chances / chances.sum(), abs=0.005)


@pytest.mark.parametrize(
    "hider", [FLEETS, SAMPLE, str(SAMPLE), Choosing(FLEETS)], ids=["list", "path", "text", "object"]
)
def test_every_env_deals_the_same_series_from_a_hider(hider):
    single, pair, envs = (
        gym.make(HUNT, fleets=hider).unwrapped,
        two_player.env(fleets=hider),
        gym.make_vec(HUNT, 300, fleets=hider),
    )
    series = [
        [(env.reset(seed=seed), env.unwrapped.get_state().fleet)[1] for seed in (5, *[None] * 20)]
        for env in (single, pair, pickle.loads(pickle.dumps(single)))
    ]
    assert series[0] == series[1] == series[2]
    assert tally(series[0]).keys() == tally(FLEETS).keys()
    assert pair.unwrapped.get_state().own_fleet not in FLEETS
    envs.reset(seed=0)
    fleets = [state.fleet for state in envs.get_states()]
    assert fleets[5] == series[0][0]
    assert min(tally(fleets).values()) > 75


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("make", [list, Choosing])
@pytest.mark.parametrize("env_id", [HUNT, DUEL, CLASSIC])
def test_hiders_last_through_autoreset_and_the_vector_env_equals_single_ones(env_id, make, mode):
    options = SMALL | {"fleets": make(SMALL_FLEETS[:2])} | ({"reposition": False} if env_id == DUEL else {})
    options |= {} if env_id == HUNT else {"own_fleets": make(SMALL_FLEETS[2:])}
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, threads=2, **options)
    assert_equal_rollouts(native, gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **options), 0, 35)
    for state in native.get_states():
        assert state.games.status["games_dealt"][0] > 1
        assert state.fleet in SMALL_FLEETS[:2]
        assert state.own_fleet == (None if env_id == HUNT else SMALL_FLEETS[2])


def test_a_hider_changes_only_its_own_fleet_and_a_reset_option_wins_for_one_game():
    plain, env = (gym.make(DUEL, reposition=False, fleets=each).unwrapped for each in (None, FLEETS))
    np.testing.assert_equal(env.reset(seed=3), plain.reset(seed=3))
    env.reset(options={"fleet": ROWS_FLEET})
    assert env.get_state().fleet == ROWS_FLEET
    env.reset()
    assert env.get_state().fleet in FLEETS


def test_a_users_hider_gets_new_seeds_that_are_nobody_elses_however_the_games_go():
    given = []
    for own, play in ((Choosing(FLEETS), 0), (Choosing([ROWS_FLEET]), 1)):
        env, engines = gym.make(DUEL, fleets=(hider := Choosing(FLEETS)), own_fleets=own).unwrapped, {7}
        for seed in (7, None, None):
            env.reset(seed=seed)
            games = env.get_state().games
            engines |= {*games.players["seed"][0].tolist(), *games.fleets["rng"][0].tolist()}
            play_out(env, np.random.default_rng(play))
        assert len({*hider.seeds, *own.seeds} - engines) == 6
        given.append(hider.seeds)
    assert given[0] == given[1]


def test_the_vector_env_takes_a_fleet_for_each_row():
    envs = gym.make_vec(DUEL, 3, reposition=False, fleets="people")
    envs.reset(seed=0, options={"fleets": FLEETS, "own_fleets": FLEETS[::-1]})
    assert [(state.fleet, state.own_fleet) for state in envs.get_states()] == [*zip(FLEETS, FLEETS[::-1], strict=True)]
    envs.reset(options={"fleets": [None, FLEETS[0], ROWS_FLEET], "reset_mask": np.array([False, False, True])})
    assert [state.fleet for state in envs.get_states()] == [*FLEETS[:2], ROWS_FLEET]
    before = envs.get_states()
    for options, message in (
        ({"fleets": FLEETS[:2]}, "one for each of the 3 envs"),
        ({"fleets": "people"}, "must list a fleet for each env"),
        ({"fleets": FLEETS, "fleet": ROWS_FLEET}, "goes without 'fleet'"),
        ({"fleets": [*FLEETS[:2], [(0, 0, "h")] * 5]}, r"fleets\[2\]: ship 0 \(A1-E1\) and ship 1"),
    ):
        with pytest.raises(UserError, match=message):
            envs.reset(seed=1, options=options)
    assert envs.get_states() == before


@pytest.mark.parametrize(
    ("fleet", "message"),
    [
        ([(0, 0, "h"), (0, 2, "v")], r"hid for seed \d+: ship 0 \(A1-C1\) and ship 1 \(C1-C2\) overlap"),
        ([(0, 0, "h"), (2, 3, "v")], "ship 1, of length 2, runs off the board from D3"),
        ([(0, 0, "h"), (-1, 0, "h")], "ship 1's row must be a whole number from 0 to 2"),
        ([(0, 0, "h"), (1, 0, "diagonal")], 'ship 1 must lie "h" or "v"'),
        ([(0, 0, "h")], "for each of the 2 ships"),
        ({(0, 0, "h"), (1, 0, "h")}, "for each of the 2 ships"),
        (None, "for each of the 2 ships, not None"),
    ],
)
def test_a_bad_fleet_from_a_users_hider_is_named_and_changes_no_game(fleet, message):
    envs = gym.make_vec(HUNT, 2, fleets=(hider := Choosing(SMALL_FLEETS)), max_episode_steps=1, **SMALL)
    envs.reset(seed=0), envs.step([0, 0])
    hider.fleets, before = [fleet], envs.get_states()
    for call in (lambda: envs.step([1, 1]), lambda: envs.reset(seed=1)):
        with pytest.raises(UserError, match=f"the fleet that Choosing .*{message}"):
            call()
        assert envs.get_states() == before


@pytest.mark.parametrize("returned", [None, [], FLEETS[0]])
def test_a_hider_must_return_a_fleet_for_each_seed(returned):
    env = two_player.env(own_fleets=(hider := Choosing(FLEETS)))
    env.reset(seed=0)
    hider.hide, before = lambda seeds: returned, env.unwrapped.get_state()
    with pytest.raises(UserError, match=r"Choosing\.hide must return one fleet for each of 1 seeds"):
        env.reset(seed=1)
    assert env.unwrapped.get_state() == before


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (HUNT, {"fleets": "peeple"}, "did you mean 'people'"),
        (HUNT, {"fleets": "missing.csv"}, "missing.csv: No such file"),
        (HUNT, {"fleets": "fleets.xlsx"}, "save the sheet as CSV"),
        (HUNT, {"fleets": []}, "needs at least one"),
        (HUNT, {"fleets": ROWS_FLEET}, "fleet 0 must list one .* for each of the 5 ships"),
        (HUNT, {"fleets": Choosing}, "an object with hide"),
        (HUNT, {"fleets": FLEETS, "touching": False}, "fleet 0: .* touch"),
        (HUNT, {"fleets": make_hider("people", Rules()), "width": 9}, "they differ in width"),
        (HUNT, {"own_fleets": "people"}, "Hunt has none"),
        (RANGEFINDER, {"fleets": "people"}, "Rangefinder has none"),
    ],
)
def test_what_is_no_hider_for_the_game_is_refused_at_once(env_id, options, message):
    with pytest.raises(UserError, match=message):
        gym.make(env_id, **options)


@pytest.mark.parametrize("hider", ["people", "hardest"])
def test_the_own_fleet_does_not_depend_on_the_other_sides_hider(hider):
    dealt = []
    for other in ("uniform", "people", "hardest"):
        envs = gym.make_vec("Battleship/Salvo-v0", 50, own_fleets=hider, fleets=other)
        envs.reset(seed=0)
        dealt.append([state.own_fleet for state in envs.get_states()])
    assert dealt[0] == dealt[1] == dealt[2]
