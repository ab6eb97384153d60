"""The engine against the slow model of the rules."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from battleship_env import Rules
from tests import model
from tests.helpers import Recorder, make_env, odd_rules, placing_rules, play_out, random_action, seeds


def check_game(rules, seed, illegal_chance):
    is_hide = rules.game == "hide"
    opponent = Recorder(rules.opponent_rules, seed + 1, illegal_chance) if rules.is_duel or is_hide else None
    first = seed % 2 if rules.is_duel else 0
    # In Classic, a side that has a hider does not place by hand.
    hiders = dict.fromkeys([[], ["fleets"], [], ["own_fleets"], ["fleets", "own_fleets"]][seed % 5], rules.placement)
    hiders = hiders if rules.game == "classic" else {}
    dealer = make_env(rules, opponent=opponent and Recorder(rules.opponent_rules, 0), **hiders)
    dealer.reset(seed=seed, options={"first": "agent"} if rules.is_duel else None)
    dealt = dealer.get_state()
    oracle = model.Model(
        rules, dealt.fleet if "fleets" in hiders or not rules.traits.places else None, dealt.own_fleet, first
    )
    for side in oracle.sides:
        assert not any(ship & model.keep_out(rules, side.ships[:index]) for index, ship in enumerate(side.ships))

    env = make_env(rules, opponent=opponent, reward=None if opponent else "hits", **hiders)
    rng = np.random.default_rng(seed)
    observation, info = env.reset(seed=seed, options={"first": ["agent", "opponent"][first]} if rules.is_duel else None)
    step = None
    while True:
        while opponent and opponent.log:
            seen, mask, reply = opponent.log.pop(0)
            assert (oracle.to_move, oracle.over) == (1, False)
            assert_array_equal(seen, oracle.observation(1))
            assert_array_equal(mask, oracle.mask(1))
            oracle.play(reply)
        assert_array_equal(observation, oracle.observation(0))
        assert_array_equal(env.action_masks(), oracle.mask(0))
        assert_array_equal(info["action_mask"], env.action_masks())
        if step:
            (legal, hits), reward, terminated, truncated = step
            survived = oracle.sides[1].turns if is_hide else 0
            assert reward == ({0: 1, 1: -1, None: 0}[oracle.winner] if rules.is_duel else hits + survived)
            assert (terminated, truncated) == (oracle.winner is not None, oracle.over and oracle.winner is None)
            assert info["illegal"] == (not legal)
        if oracle.over and not step:  # lost in the opening turn, which the first step reports
            assert env.step(0)[1:4] == (-1, True, False)
            return
        if oracle.over:
            assert info["turns"] == oracle.sides[is_hide].turns
            assert info.get("won") == (oracle.winner == 0 if rules.is_duel else None)
            return
        assert oracle.to_move == 0
        assert set(info) <= {"action_mask", "illegal"}
        action = random_action(rng, rules, env.action_masks(), illegal_chance)
        observation, *outcome, info = env.step(action)
        step = oracle.play(action), *outcome


@settings(max_examples=200)
@given(odd_rules(), seeds, st.sampled_from([0, 0.2]))
def test_both_sides_see_and_may_do_what_the_model_says(rules, seed, illegal_chance):
    check_game(rules, seed, illegal_chance)


@settings(max_examples=60)
@given(placing_rules, seeds, st.sampled_from([0, 0.2, 0.95]))
def test_placing_and_the_play_after_it_follow_the_model(rules, seed, illegal_chance):
    check_game(rules, seed, illegal_chance if rules.cells < 17 else min(illegal_chance, 0.2))


def test_the_standard_and_the_extreme_boards_follow_the_model():
    check_game(Rules(game="duel"), 1, 0.05)
    check_game(Rules(game="duel", height=2, width=26, ships=(26, 3, 1)), 2, 0.05)
    check_game(Rules(game="salvo"), 4, 0.05)
    check_game(Rules(game="hide"), 7, 0.05)
    check_game(Rules(game="classic"), 5, 0.05)
    check_game(Rules(game="duel", shoot_again=True), 6, 0.05)
    check_game(Rules(height=3, width=3, ships=(2,), salvo=1000), 5, 0.2)
    check_game(Rules(height=26, width=3, ships=(1, 2) * 8, sonar=True), 3, 0.05)


@settings(max_examples=40)
@given(odd_rules() | odd_rules() | placing_rules, seeds)
def test_exactly_the_masked_actions_are_illegal(rules, seed):
    env, rng = make_env(rules), np.random.default_rng(seed)
    env.reset(seed=seed)
    for _ in range(seed % 6):
        state = env.get_state()
        if env.step(random_action(rng, rules, env.action_masks()))[2]:
            env.set_state(state)
    state, mask = env.get_state(), env.action_masks()
    for action, legal in enumerate(mask):
        env.set_state(state)
        assert env.step(action)[4]["illegal"] == (not legal)


@settings(max_examples=60)
@given(odd_rules(), seeds)
def test_legal_play_ends_even_when_it_stalls_as_long_as_it_can(rules, seed):
    env = make_env(rules, opponent=Recorder(rules, seed) if rules.is_duel else None)
    env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, info = env.step(
            np.flatnonzero(env.action_masks())[-1]
        )  # moves, then pings, then shots
    assert not truncated
    assert info["turns"] <= 3 * rules.cells
    env.reset()
    assert play_out(env, np.random.default_rng(seed))[-1][2]
