import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_equal

from battleship_env import FIRST_RESERVED_SEED, Rules, SalvoAI
from battleship_env.engine.rng import branch
from tests.helpers import DUEL, HUNT, any_rules, make_env, play_out, random_action, seeds


def rest_and_next_game(env, seed):
    rng = np.random.default_rng(seed)
    return play_out(env, rng, 0.1), env.reset(), play_out(env, rng)


@settings(max_examples=50)
@given(any_rules, seeds)
def test_a_restored_pickled_or_copied_game_plays_on_identically(rules, seed):
    env = make_env(rules)
    env.reset(seed=seed)
    stepped, _, over, _, _ = env.step(random_action(np.random.default_rng(seed), rules, env.action_masks()))
    seen = env.reset(seed=seed)[0] if over else stepped
    state, clones = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = rest_and_next_game(env, seed)
    assert env.get_state() != state
    for target, saved in ((env, state), (env, state), (make_env(rules), pickle.loads(pickle.dumps(state)))):
        assert_equal(target.set_state(saved)[0], seen)
        assert target.get_state() == state
        assert_equal(rest_and_next_game(target, seed), expected)
    for clone in clones:
        assert_equal(rest_and_next_game(clone, seed), expected)


@settings(max_examples=50)
@given(any_rules, seeds)
def test_a_reused_env_equals_a_fresh_one(rules, seed):
    used, fresh = make_env(rules), make_env(rules)
    used.reset(seed=seed + 1)
    rest_and_next_game(used, seed)
    assert_equal(used.reset(seed=seed), fresh.reset(seed=seed))
    assert used.get_state() == fresh.get_state()
    assert_equal(rest_and_next_game(used, seed), rest_and_next_game(fresh, seed))


def test_a_state_restores_an_opponent_objects_randomness_into_a_new_env():
    rules = Rules(game="duel")
    env, new = (gym.make(DUEL, opponent=SalvoAI(rules, "salvo-medium")) for _ in range(2))
    env.reset(seed=3)
    new.unwrapped.set_state(env.unwrapped.get_state())
    assert_equal(play_out(env, np.random.default_rng(0)), play_out(new.unwrapped, np.random.default_rng(0)))


def test_a_state_from_other_rules_is_refused():
    env = make_env(Rules(height=8))
    env.reset(seed=0)
    with pytest.raises(ValueError, match="differ in height"):
        make_env(Rules()).set_state(env.get_state())


def test_fleets_and_seat_depend_on_the_seed_alone():
    rules, deals = Rules(game="duel", reposition=False), []
    for level, rng in (("salvo-easy", np.random.default_rng(0)), ("salvo-hard", np.random.default_rng(1))):
        env, games = make_env(rules, opponent=level), []
        for seed in (7, *[None] * 11):
            observation, _ = env.reset(seed=seed)
            second = observation[rules.planes.index("enemy_shots") :].any()
            games.append((env.get_state().fleet, env.get_state().own_fleet, second))
            play_out(env, rng)
        deals.append(games)
    assert deals[0] == deals[1]
    assert len({str(fleet) for game in deals[0] for fleet in game[:2]}) == 24
    assert {game[2] for game in deals[0]} == {True, False}
    hunt = gym.make(HUNT)
    hunt.reset(seed=7)
    assert hunt.unwrapped.get_state().fleet == deals[0][0][0]


def test_the_coin_is_fair():
    envs = gym.make_vec(DUEL, 4000, opponent="salvo-easy")
    observations, _ = envs.reset(seed=0)
    assert observations[:, envs.planes.index("enemy_shots")].sum() == pytest.approx(2000, abs=110)


def test_later_games_never_get_an_evaluation_seed():
    later = [branch(np.uint64(seed), label) for seed in (0, 5, FIRST_RESERVED_SEED, 2**64 - 1) for label in range(2000)]
    assert FIRST_RESERVED_SEED // 2 < max(later) < FIRST_RESERVED_SEED
    assert len(set(later)) == len(later)


def test_unseeded_envs_differ_and_their_own_huge_seeds_are_taken():
    envs = [make_env(Rules()) for _ in range(2)]
    for env in envs:
        env.reset()
    assert envs[0].get_state().fleet != envs[1].get_state().fleet
    for env in envs:
        env.reset(seed=2**100)
    assert envs[0].get_state() == envs[1].get_state()
