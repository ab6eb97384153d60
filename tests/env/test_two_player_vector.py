import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given, settings
from hypothesis import strategies as st

from battleship_env import IllegalActionError, Rules, UserError, two_player
from battleship_env.two_player.aec import PLAYERS
from tests.helpers import CLASSIC, DUEL, HUNT, MEMORY, RANGEFINDER, SALVO, odd_rules, random_action, seeds

ROWS = 3


def assert_shows(single, observation, mask, player):
    seen = single.observe(PLAYERS[player])
    assert single.agent_selection == PLAYERS[player] or any(single.truncations.values())
    assert (seen["observation"] == observation).all()
    assert (seen["action_mask"] == mask).all()


@settings(max_examples=25)
@given(
    odd_rules(("duel", "classic")),
    seeds,
    st.sampled_from(["NextStep", "SameStep"]),
    st.sampled_from(["win", "hits", "turns"]),
)
def test_it_equals_pettingzoo_envs_step_for_step(rules, seed, mode, reward):
    envs = two_player.vector_env(ROWS, autoreset_mode=mode, reward=reward, **rules.to_dict())
    singles, rng = [two_player.env(reward=reward, **rules.to_dict()) for _ in range(ROWS)], np.random.default_rng(seed)
    (observations, info), waiting = envs.reset(seed=seed), np.zeros(ROWS, bool)
    for row, single in enumerate(singles):
        single.reset(seed=seed + row)
    for _ in range(60):
        for row, single in enumerate(singles):
            assert_shows(single, observations[row], info["action_mask"][row], info["player"][row])
        actions = [random_action(rng, rules, mask, illegal_chance=0.05) for mask in info["action_mask"]]
        observations, rewards, terminated, truncated, info = envs.step(actions)
        for row, single in enumerate(singles):
            if waiting[row]:
                single.reset()
                assert (rewards[row].tolist(), terminated[row], truncated[row]) == ([0, 0], False, False)
                continue
            mover = single.agent_selection
            single.step(actions[row])
            assert rewards[row].tolist() == [single.rewards[player] for player in PLAYERS]
            assert (terminated[row], truncated[row]) == (single.terminations[mover], single.truncations[mover])
            ended = terminated[row] or truncated[row]
            last = info["final_info"] if ended and mode == "SameStep" else info
            assert last["illegal"][row] == single.infos[mover]["illegal"]
            if ended:
                assert last["turns"][row].tolist() == [single.infos[player]["turns"] for player in PLAYERS]
                assert [last["winner"][row] == side for side in (0, 1)] == [single.infos[p]["won"] for p in PLAYERS]
            if ended and mode == "SameStep":
                assert_shows(single, info["final_obs"][row], last["action_mask"][row], last["player"][row])
                single.reset()
        waiting = (terminated | truncated) & (mode == "NextStep")


def test_a_refused_action_changes_no_game_and_options_that_mean_nothing_are_refused():
    envs = two_player.vector_env(2, illegal="raise", autoreset_mode="Disabled", max_episode_steps=3)
    envs.reset(seed=0, options=[{"first": "agent"}, {"first": "opponent"}])
    for _ in range(2):
        envs.step([0, 0])
    before = envs.get_states()
    with pytest.raises(IllegalActionError, match="row 1"):
        envs.step([1, 0])
    assert envs.get_states() == before
    assert envs.step([1, 1])[3].all()
    with pytest.raises(ResetNeeded):
        envs.step([2, 2])
    for options in ({"opponent": "salvo-hard"}, {"threads": 2}, {"game": "hunt"}):
        with pytest.raises(UserError):
            two_player.vector_env(2, **options)


def test_its_games_can_be_recorded():
    envs = two_player.vector_env(2)
    envs.start_recording()
    envs.reset(seed=0)
    for cell in (3, 4, 5):
        envs.step([cell, cell + 10])
    assert [list(envs.get_replay(row).actions) for row in range(2)] == [[3, 4, 5], [13, 14, 15]]


MAKERS = [
    *(lambda name=name: gym.make_vec(name, ROWS) for name in (HUNT, DUEL, SALVO, CLASSIC, RANGEFINDER)),
    lambda: gym.make_vec(MEMORY, ROWS, benchmark="popgym-easy", height=4, width=5, ships=(2,), previous_action=True),
    lambda: two_player.vector_env(ROWS, height=4, width=4, ships=(3, 2)),
]


@pytest.mark.parametrize("make", MAKERS)
def test_a_new_vector_env_goes_on_from_saved_states_as_the_old_one_does(make):
    envs, other = make(), make()
    envs.action_space.seed(0)
    observations, _ = envs.reset(seed=0)
    for step in range(60):
        if step % 3 == 0:
            assert (other.unwrapped.set_states(envs.unwrapped.get_states())[0] == observations).all()
        actions = envs.action_space.sample()
        (observations, *ours, _), (seen, *theirs, _) = envs.step(actions), other.step(actions)
        assert all(map(np.array_equal, (observations, *ours), (seen, *theirs)))
        assert other.unwrapped.get_states() == envs.unwrapped.get_states()


def test_states_that_do_not_suit_are_refused_and_change_nothing():
    envs, both = gym.make_vec(DUEL, 2), two_player.vector_env(2)
    envs.reset(seed=0)
    both.reset(seed=0, options={"first": "opponent"})
    hunts, own = gym.make_vec(HUNT, 2), envs.get_states()
    hunts.reset()
    for states, message in [
        (own[:1], "one for each of the 2 envs, not 1"),
        (own[0], "a list with a state for each env, not GameState"),
        ([own[0], None], "not NoneType"),
        (hunts.get_states(), "other rules: they differ in game"),
        (both.get_states(), "the opponent is to move"),
    ]:
        with pytest.raises(UserError, match=message):
            envs.set_states(states)
    assert envs.get_states() == own


def test_a_new_pettingzoo_env_goes_on_from_a_state():
    rules = Rules(game="duel", height=4, width=4, ships=(3, 2))
    env, other, rng = two_player.env(**rules.to_dict()), two_player.env(**rules.to_dict()), np.random.default_rng(0)
    env.reset(seed=0)
    while not any(env.terminations.values()):
        other.set_state(env.get_state())
        assert other.agent_selection == env.agent_selection
        chosen = random_action(rng, rules, env.last()[0]["action_mask"])
        for each in (env, other):
            each.step(chosen)
        assert (other.rewards, other.get_state()) == (env.rewards, env.get_state())
    other.set_state(env.get_state())
    assert all(other.terminations.values())
