"""Evaluation under a user's wrapper, and the env that training shares with it."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.vector import VectorObservationWrapper, VectorWrapper

from battleship_agents import OpponentFaultError, UnsuitedRulesError, compare, evaluate, evaluation_seed, make_agent
from battleship_agents.loading.wrappers import WrappedEnv, WrapperError, load_wrapper
from battleship_env import Rules, UserError, make_hider

SMALL = {"height": 5, "width": 5, "ships": (3, 2)}
HUNT = Rules(**SMALL)
NOISY = """
import gymnasium as gym

class Noisy(gym.RewardWrapper):
    def reward(self, reward):
        return reward + self.np_random.normal()
"""


class Noisy(gym.RewardWrapper):
    def reward(self, reward):
        return reward + self.np_random.normal()


class NoisyVector(VectorWrapper):
    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return observations, rewards + self.np_random.normal(size=self.num_envs), *rest


class Forgetful(gym.Wrapper):
    def reset(self, **_):
        return self.env.reset()


class ForgetfulVector(VectorWrapper):
    def reset(self, **_):
        return self.env.reset()


class FirstHitEnds(VectorWrapper):
    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        hits = observations[:, self.unwrapped.planes.index("hit")].any(axis=(1, 2))
        return observations, rewards, terminated | hits, truncated, info


class Doubled(VectorObservationWrapper):
    def observations(self, observations):
        return observations * 2


class RowAndColumn(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = MultiDiscrete([5, 5])
        self.observation_space = Dict({"planes": env.observation_space, "one": Box(1, 1, (1,), np.uint8)})

    def reset(self, **how):
        planes, info = self.env.reset(**how)
        return {"planes": planes, "one": np.ones(1, np.uint8)}, info

    def step(self, action):
        planes, *rest = self.env.step(action[0] * 5 + action[1])
        return {"planes": planes, "one": np.ones(1, np.uint8)}, *rest


class Backwards(gym.ActionWrapper):
    def action(self, action):
        return 24 - action

    def action_masks(self):
        return self.unwrapped.action_masks()[::-1]


def sweep(observation, mask):
    return mask.argmax()


@pytest.mark.parametrize("wrapper", [Forgetful, ForgetfulVector])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fleets": "edges"},
        {"fleets": make_hider("uniform", HUNT).hide([1, 2, 3])},
        {"game": "duel"},
        {"game": "duel", "opponent": "parity", "own_fleets": "edges"},
        {"game": "duel", "opponent": sweep},
        {"game": "classic"},
    ],
)
def test_a_wrapper_that_changes_nothing_gives_the_plain_games_though_it_drops_the_seed(wrapper, options):
    plain, wrapped = (evaluate("random", games=12, wrapper=each, **SMALL, **options) for each in (None, wrapper))
    assert (wrapped.turns.tolist(), wrapped.won.tolist()) == (plain.turns.tolist(), plain.won.tolist())
    assert plain.returns is plain.mean_return is None
    if "game" not in options:
        assert wrapped.returns.tolist() == (-plain.turns).tolist()


def test_returns_are_those_of_the_wrapped_env_on_each_games_seed():
    result, env = evaluate(sweep, HUNT, games=4, seed=3, wrapper=Noisy), Noisy(gym.make("Battleship/Hunt-v0", **SMALL))
    for game, expected in enumerate(result.returns):
        env.reset(seed=evaluation_seed(game, 3))
        assert sum(env.step(cell)[1] for cell in range(result.turns[game])) == pytest.approx(expected)
    assert result.mean_return == result.score.value == result.to_dict()["mean_return"]
    assert (json.loads(json.dumps(result.to_dict()))["wrapper"], "wrapper=Noisy" in str(result)) == ("Noisy", True)


def by_global_noise(env):
    return gym.wrappers.vector.TransformReward(env, lambda rewards: rewards + np.random.normal())  # noqa: NPY002


def by_early_noise(env):
    bias = env.np_random.normal()
    return gym.wrappers.TransformReward(env, lambda reward: reward + bias)


@pytest.mark.parametrize("wrapper", [Noisy, NoisyVector, by_global_noise, by_early_noise])
@pytest.mark.slow
def test_workers_change_no_return(wrapper):
    play = partial(evaluate, "parity", games=502, wrapper=wrapper, height=3, width=3, ships=(2,))
    with ThreadPoolExecutor(2) as pool:
        assert play(executor=pool).returns.tolist() == play().returns.tolist()


def test_agents_are_ranked_by_return_and_paired_only_under_the_same_code(tmp_path, monkeypatch):
    def paid_to_miss(env):
        return gym.wrappers.TransformReward(env, lambda reward: -reward)

    assert compare(["salvo-hard", "random"], HUNT, games=20, wrapper=paid_to_miss).agents == ["random", "salvo-hard"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noisy_game.py").write_text(NOISY)
    play = partial(evaluate, "parity", HUNT, games=6)
    first, again = play(wrapper="noisy_game.py:Noisy"), play(wrapper="./noisy_game.py:Noisy")
    assert first.behind(again).value == 0
    (tmp_path / "noisy_game.py").write_text(NOISY.replace("normal()", "normal() + 1"))
    edited = play(wrapper="noisy_game.py:Noisy")
    assert edited.returns == pytest.approx(first.returns + first.turns)
    limits = [play(wrapper=partial(gym.wrappers.TimeLimit, max_episode_steps=steps)) for steps in (3, 4)]
    for one, other in [(first, edited), (first, play()), limits]:
        with pytest.raises(UserError, match="needs the same"):
            one.behind(other)
    assert (limits[0].turns.tolist(), limits[0].mean_return) == ([3] * 6, -3)


def test_a_wrappers_own_ending_ends_the_game():
    fleets = [[(0, 2, "h"), (4, 0, "h")], [(1, 1, "v"), (4, 3, "h")]]

    class Sweep:
        def act(self, observations, masks):
            return masks.argmax(1)

    result = evaluate(Sweep(), HUNT, fleets=fleets, wrapper=FirstHitEnds)
    assert (result.turns.tolist(), result.returns.tolist(), result.won.any()) == ([3, 7], [-3, -7], False)


def test_other_spaces_are_for_the_users_own_policies():
    class Rows:
        def act(self, observations, masks):
            assert observations["planes"].shape[0] == len(masks)
            return np.stack(np.divmod(masks.argmax(1), 5), axis=1)

    def function(observation, mask):
        return mask.argmax() * observation["one"][0]

    comparison = compare([Rows(), function], HUNT, games=5, wrapper=RowAndColumn)
    expected = evaluate(sweep, HUNT, games=5).turns.tolist()
    assert [each.turns.tolist() for each in comparison.results] == [expected, expected]
    with pytest.raises(UnsuitedRulesError, match=r"salvo-hard cannot .* FlattenObservation, which changes the obs"):
        evaluate("salvo-hard", HUNT, wrapper=gym.wrappers.FlattenObservation)


def test_a_wrappers_own_masks_are_the_policys():
    result = evaluate(sweep, HUNT, games=5, wrapper=Backwards)
    backwards = evaluate(lambda _, mask: np.flatnonzero(mask)[-1], HUNT, games=5)
    assert (result.turns.tolist(), result.illegal_actions) == (backwards.turns.tolist(), 0)


def test_a_policy_gains_nothing_by_failing_early():
    def quits(observation, mask):
        assert not observation[HUNT.planes.index("hit"), 0, 0]
        return mask.argmax()

    result = evaluate(quits, HUNT, games=20, wrapper=VectorWrapper)
    assert {result.returns[fault.game] for fault in result.faults} == {-HUNT.turn_limit}


@pytest.mark.parametrize("wrapper", [Noisy, NoisyVector])
@pytest.mark.parametrize("game", ["duel", "classic"])
def test_an_opponents_failure_is_not_laid_on_the_wrapper(wrapper, game):
    play = partial(evaluate, "parity", games=4, wrapper=wrapper, game=game, opponent=lambda _, __: 999, **SMALL)
    with pytest.raises(OpponentFaultError, match=r"its opponent, <lambda>, failed in game 0.*action 999"):
        play()
    with pytest.raises(UserError, match=r"^the opponent <lambda> in game 0.*action 999"):
        play(illegal="raise")


def test_a_wrapper_cannot_move_the_callers_folder(tmp_path):
    def wanders(env):
        return gym.wrappers.TransformReward(env, lambda reward: os.chdir(tmp_path) or reward)

    before = Path.cwd()
    evaluate("parity", HUNT, games=1, wrapper=wanders)
    assert Path.cwd() == before


class Raises(gym.RewardWrapper):
    def reward(self, reward):
        return 1 / 0


class Continuous(gym.Wrapper):
    action_space = Box(0, 1)


class Endless(VectorWrapper):
    def step(self, actions):
        observations, rewards, terminated, _, info = self.env.step(actions)
        return observations, rewards, terminated & False, terminated & False, info


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (Raises, r"the wrapper Raises failed: ZeroDivisionError: division by zero \(test_wrappers.py, line \d+\)$"),
        (gym.wrappers.TimeLimit, "the wrapper TimeLimit cannot be made: TypeError: .*max_episode_steps"),
        (lambda env: None, "must return its env, wrapped, and not None"),
        (lambda env: gym.wrappers.TransformReward(env, lambda _: np.nan), "not a finite number"),
        (lambda env: gym.wrappers.vector.TransformReward(env, np.atleast_2d), "not a finite number"),
        (Continuous, "needs Discrete or MultiDiscrete actions"),
        (Endless, "a game went on for"),
        ("Noisy", "such as mine.py:Noisy, and not 'Noisy'"),
        ("nowhere.py:Noisy", "there is no Python file at nowhere.py"),
    ],
)
def test_a_bad_wrapper_gets_one_clear_error(wrapper, message):
    with pytest.raises(UserError, match=message):
        compare([sweep, sweep], games=2, wrapper=wrapper, height=2, width=2, ships=(2,))


@pytest.mark.parametrize("options", [{"competition": True}, {"exploit": True}, {"benchmark": "pobax"}])
def test_a_wrapper_is_refused_where_it_would_do_nothing(options):
    with pytest.raises(UserError, match="wrapper"):
        compare(["parity"], wrapper=Noisy, **options)


@pytest.mark.parametrize("wrapper", [Doubled, lambda env: gym.Wrapper(env)])
def test_for_training_a_game_that_ends_is_dealt_anew_in_the_same_step(wrapper):
    options = {"game": "duel", "opponent": make_agent("parity", Rules(game="duel", **SMALL)), **SMALL}
    env, scale = WrappedEnv(load_wrapper(wrapper), "Battleship/Duel-v0", 3, **options), 1 + (wrapper is Doubled)
    options["opponent"] = make_agent("parity", env.rules)
    plain = gym.make_vec("Battleship/Duel-v0", 3, autoreset_mode="SameStep", **options)
    env.reset(seed=1), plain.reset(seed=1)
    for _ in range(60):
        (observations, *outcome, info), (expected, *same, told) = (
            each.step(each.action_masks().argmax(1)) for each in (env, plain)
        )
        assert np.array_equal(observations, expected * scale)
        assert np.array_equal(outcome, same)
        for row in np.flatnonzero(outcome[1]):
            assert np.array_equal(info["final_obs"][row], told["final_obs"][row] * scale)
            assert info["final_info"]["won"][row] == told["final_info"]["won"][row]


def test_for_training_a_game_that_only_the_wrapper_ends_is_dealt_anew_too():
    env = WrappedEnv(load_wrapper(FirstHitEnds), HUNT, 4)
    env.reset(seed=0)
    endings, hit = 0, HUNT.planes.index("hit")
    for _ in range(30):
        observations, _, ended, _, info = env.step(env.action_masks().argmax(1))
        assert not observations[:, hit].any()
        assert env.action_masks()[ended].all()
        endings += sum(info["final_obs"][row][hit].any() for row in np.flatnonzero(ended))
    assert endings > 8
    assert env.single_action_space == Discrete(25)
    with pytest.raises(WrapperError, match="outside the action space"):
        env.step(np.full(4, 99))
