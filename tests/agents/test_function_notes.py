"""A function that keeps notes plays each game as if it were the only one."""

import functools
import sys

import gymnasium as gym
import numpy as np
import pytest

from battleship_agents import as_agent, evaluate
from battleship_env import Rules
from battleship_train import train
from tests.helpers import DUEL
from tests.train.small import small, weights

RULES = Rules(game="duel", height=4, width=4, ships=(2,), sonar=False, reposition=False)
last_cell = -1


def is_fresh(observation):
    return not observation[:2].any()


def without_notes(observation, mask):
    return int(mask.argmax())


def in_a_global(observation, mask):
    global last_cell
    last_cell = 0 if is_fresh(observation) else last_cell + 1
    return last_cell


@np.errstate(all="raise")
def in_a_librarys_decorator(observation, mask):
    return in_a_global(observation, mask)


def in_a_module(observation, mask):
    THIS_MODULE.in_a_global(observation, mask)
    return THIS_MODULE.last_cell


def in_a_list(observation, mask, shots=[]):  # noqa: B006
    if is_fresh(observation):
        shots.clear()
    shots.append(len(shots))
    return shots[-1]


def in_a_closure():
    cells = None

    def policy(observation, mask):
        nonlocal cells
        cells = (cell for cell in range(16)) if is_fresh(observation) else cells
        return next(cells)

    return policy


class InAnObject:
    def __init__(self):
        self.fired = {"cells": np.zeros(16, bool)}

    def __call__(self, observation, mask):
        self.fired["cells"] &= not is_fresh(observation)
        self.fired["cells"][cell := int(self.fired["cells"].argmin())] = True
        return cell


class Counter:
    count = -1

    @classmethod
    def next(cls, observation):
        cls.count = 0 if is_fresh(observation) else cls.count + 1
        return cls.count


def in_a_class(observation, mask):
    return Counter.next(observation)


class Log:
    shots = []  # noqa: RUF012


class InABaseClass(Log):
    def __call__(self, observation, mask):
        assert isinstance(self, Log)
        return in_a_list(observation, mask, self.shots)


class InAMethodsGlobal:
    def __call__(self, observation, mask):
        return in_a_global(observation, mask)


THIS_MODULE = sys.modules[__name__]
FUNCTIONS = [in_a_global, in_a_module, in_a_list, in_a_closure(), InAnObject(), InAnObject().__call__]
FUNCTIONS += [in_a_class, InABaseClass(), InAMethodsGlobal()]
each_function = pytest.mark.parametrize(
    "function", [*FUNCTIONS, in_a_librarys_decorator, functools.partial(in_a_list, shots=[])]
)


def observations_in_a_vector_env(function, mode):
    """It plays both seats, through several games in each row."""
    envs = gym.make_vec(DUEL, 3, mode, opponent=as_agent(function, RULES), **RULES.to_dict())
    agent, (observations, info), seen = as_agent(function, RULES), envs.reset(seed=0), []
    over = np.zeros(3, bool)
    for _ in range(40):
        actions, rows = np.zeros(3, np.int64), np.flatnonzero(~over)
        actions[rows] = agent.act_in_rows(rows, observations[rows], info["action_mask"][rows].astype(bool))
        observations, _, over, _, info = envs.step(actions)
        seen.append(observations.copy())
    return seen


@each_function
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_in_a_vector_env(function, mode):
    np.testing.assert_equal(*(observations_in_a_vector_env(each, mode) for each in (function, without_notes)))


@each_function
def test_in_both_seats_of_an_evaluation(function):
    wanted = evaluate(without_notes, RULES, opponent=without_notes, games=4)
    for policy in (function, as_agent(function, RULES)):
        result = evaluate(policy, RULES, opponent=policy, games=4)
        assert (result.turns.tolist(), result.illegal_actions) == (wanted.turns.tolist(), 0)


def test_what_changes_between_games_is_seen_and_a_table_is_not_copied():
    settings, table = {"cell": 3}, np.zeros(100_000)

    def policy(observation, mask):
        assert id(table) == first_table
        return settings["cell"]

    first_table, agent = id(table), as_agent(policy, RULES)
    shown = np.zeros((2, *RULES.observation_shape), np.uint8), np.ones((2, 16), bool)
    assert agent.act(*shown).tolist() == [3, 3]
    settings["cell"] = 5
    agent.begin([0, 1], [0, 1])
    assert agent.act(*shown).tolist() == [5, 5]


@pytest.mark.slow
def test_as_a_teacher_and_in_a_pool(tmp_path):
    def trained(function):
        name = f"{__name__}:{function.__name__}"
        players = {"opponent": name, "pool": ("random", name), "teacher": name, "imitation_steps": 512}
        recipe = small("duel", **players, rules={"sonar": False, "reposition": False})
        return weights(train(recipe, tmp_path / function.__name__))

    assert trained(in_a_global) == trained(without_notes)
