import gymnasium as gym
import numpy as np
import pytest

from battleship_env import Rules
from battleship_env.wrappers import LastResult, MaskedDict
from tests.helpers import DUEL, HUNT, RANGEFINDER, ROWS_FLEET, Scripted, action


def shown(env, chosen):
    """The marked entries of each part of the observation."""
    observation = env.step(chosen)[0]
    assert observation in env.observation_space
    parts = {name: np.flatnonzero(observation[where]).tolist() for name, where in env.fields.items()}
    return {name: marked for name, marked in parts.items() if marked}


def test_it_shows_the_last_action_and_its_answer_and_nothing_earlier():
    env = LastResult(gym.make(HUNT, sonar=True, reveal="cells"))
    assert not env.reset(options={"fleet": ROWS_FLEET})[0].any()
    assert shown(env, 99) == {"action": [99], "miss": [0]}
    assert shown(env, 80) == {"action": [80], "hit": [0]}
    assert shown(env, 80) == {"action": [80], "illegal": [0]}
    assert shown(env, 81) == {"action": [81], "hit": [0], "sunk": [4], "wreck": [80, 81]}
    assert shown(env, 110) == {"action": [110], "contacts": [1, 2, 7, 8]}
    assert shown(env, 111) == {"action": [111], "contacts": [0, 1, 2, 6, 7, 8]}


def test_a_ping_is_answered_even_when_the_enemy_moves_at_once():
    rules = Rules(game="duel")
    env = LastResult(gym.make(DUEL, opponent=Scripted(rules, [action(rules, "move_4_h", 9, 5)])))
    env.reset(options={"fleet": ROWS_FLEET, "first": "agent"})
    assert shown(env, 181) == {"action": [181], "contacts": [3, 4], "enemy_moved": [0]}
    assert shown(env, 181) == {"action": [181]}


def test_a_volley_is_answered_as_it_lands():
    env = LastResult(gym.make(HUNT, salvo=2))
    env.reset(options={"fleet": ROWS_FLEET})
    assert shown(env, 0) == {"action": [0]}
    assert shown(env, 99) == {"action": [99], "miss": [0], "hit": [0], "volley_hits": [0]}


def test_a_guess_is_answered_with_its_distance():
    env = LastResult(gym.make(RANGEFINDER))
    env.reset(options={"ship": (3, 4)})
    assert env.step(0)[0][env.fields["distance"]] == [5]


def test_it_must_come_before_other_observation_wrappers():
    with pytest.raises(ValueError, match="before other observation wrappers"):
        LastResult(MaskedDict(gym.make(HUNT)))
