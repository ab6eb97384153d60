import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as state_test
from pettingzoo.test.state_test import test_state_space as state_space_test

from battleship_env import IllegalActionError, Rules, two_player
from tests.helpers import CLASSIC, DUEL, ROWS_FLEET, SALVO, Scripted, action, make_env, odd_rules, random_action, seeds


# It warns of any observation that is a dict, unless the env is one of its own, and of a waiting player's empty mask.
@pytest.mark.filterwarnings("ignore:Observation (is not a|space for each agent probably)", "ignore:Action mask numpy")
@pytest.mark.parametrize("env_id", [DUEL, SALVO, CLASSIC])
def test_pettingzoos_own_tests_pass_on_the_registered_env(env_id):
    api_test(pettingzoo.make("aec", env_id), num_cycles=300)
    seed_test(lambda: pettingzoo.make("aec", env_id), num_cycles=100)
    state_space_test(pettingzoo.make("aec", env_id))
    state_test(pettingzoo.make("aec", env_id), num_cycles=50)
    render_test(lambda render_mode: pettingzoo.make("aec", env_id, render_mode=render_mode))


@settings(max_examples=60)
@given(odd_rules(games=("duel", "duel", "classic")), seeds, st.sampled_from(["win", "hits", "misses", "turns"]))
def test_each_player_sees_and_earns_what_the_gymnasium_agent_would(rules, seed, reward):
    env, rng = two_player.env(reward=reward, **rules.to_dict()), np.random.default_rng(seed)
    env.reset(seed=seed)
    start = env.unwrapped.get_replay().start
    first, logs = env.agent_selection, {player: [] for player in env.agents}
    for player in env.agent_iter():
        seen, paid, terminated, truncated, info = env.last()
        chosen = None if terminated or truncated else random_action(rng, rules, seen["action_mask"], 0.1)
        logs[player].append((seen, paid, terminated, info, chosen))
        env.step(chosen)

    fleets = {"player_0": start["own_fleet"], "player_1": start["fleet"]}
    for player, other in (("player_0", "player_1"), ("player_1", "player_0")):
        single = make_env(rules, reward=reward, opponent=Scripted(rules, [step[-1] for step in logs[other]]))
        seat = "agent" if player == first else "opponent"
        observation, _ = single.reset(options={"own_fleet": fleets[player], "fleet": fleets[other], "first": seat})
        expected = 0, False, {}
        if logs[player][0][2]:  # lost before its first move, which takes the Gymnasium env a step to report
            observation, paid, terminated, _, info = single.step(0)
            expected = paid, terminated, info
        for seen, paid, terminated, info, chosen in logs[player]:
            assert_array_equal(seen["observation"], observation)
            assert_array_equal(seen["action_mask"], single.action_masks())
            assert (paid, terminated) == (pytest.approx(expected[0]), expected[1])
            assert all(info[name] == value for name, value in expected[2].items() if name != "action_mask")
            if chosen is not None:
                observation, paid, terminated, _, info = single.step(chosen)
                expected = paid, terminated, info


def test_a_reposition_keeps_the_turn_and_the_waiting_player_may_do_nothing():
    env = two_player.env()
    env.reset(options={"own_fleet": ROWS_FLEET, "fleet": ROWS_FLEET, "first": "player_1"})
    env.step(action(Rules(game="duel"), "move_4_h", 9, 5))
    assert env.agent_selection == "player_1"
    assert not env.observe("player_0")["action_mask"].any()
    env.step(0)
    assert env.agent_selection == "player_0"


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_the_state_holds_both_players_planes_and_who_is_to_move(dtype):
    env = two_player.env(observation_dtype=dtype)
    env.reset(seed=0, options={"first": "player_0"})
    env.step(0)
    assert env.state().dtype == env.state_space.dtype == dtype
    state = dict(zip(env.unwrapped.state_planes, env.state(), strict=True))
    for player in env.agents:
        assert env.observe(player)["observation"].dtype == dtype
        assert_array_equal([state[f"{player}/{name}"] for name in env.planes], env.observe(player)["observation"])
        assert_array_equal(state[f"{player}/to_move"], player == "player_1")


def test_a_seed_deals_the_gymnasium_envs_game():
    env, single = two_player.env(reposition=False), make_env(Rules(game="duel", reposition=False))
    env.reset(seed=5)
    single.reset(seed=5)
    states = env.unwrapped.get_state(), single.get_state()
    assert (states[0].fleet, states[0].own_fleet) == (states[1].fleet, states[1].own_fleet)


def test_bad_input_is_refused_and_changes_nothing():
    with pytest.raises(ValueError, match="two players need a duel"):
        two_player.env(game="hunt")
    with pytest.raises(ValueError, match="unknown option 'opponent'"):
        two_player.env(opponent="salvo-hard")
    env = two_player.env(illegal="raise")
    env.reset(seed=0)
    env.step(0)
    env.step(0)
    before = env.unwrapped.get_state()
    for bad, error in ((1200, ValueError), (None, ValueError), (0, IllegalActionError)):
        with pytest.raises(error):
            env.step(bad)
    assert env.unwrapped.get_state() == before
