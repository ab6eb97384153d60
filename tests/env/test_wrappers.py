"""Our wrappers follow other libraries' conventions, and stack with Gymnasium's own in either order."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from numpy.testing import assert_equal

from battleship_env import ENV_IDS, Replay
from battleship_env.wrappers import LastResult, MaskedDict, RecordGames, UniformInfo
from tests.helpers import HUNT

OURS = {
    "LastResult": LastResult,
    "MaskedDict": MaskedDict,
    "RecordGames": lambda env: RecordGames(env, "games"),
    "UniformInfo": UniformInfo,
}
# Each with its arguments. Those left out need continuous actions, pictures, a screen or another array library.
THEIRS = {
    "Autoreset": (),
    "ClipReward": (-0.5, 0.5),
    "DelayObservation": (2,),
    "FlattenObservation": (),
    "FrameStackObservation": (2,),
    "NormalizeReward": (),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "RecordEpisodeStatistics": (),
    "RenderCollection": (),
    "RepeatAction": (2,),
    "StickyAction": (0.5,),
    "TimeAwareObservation": (),
    "TimeLimit": (3,),
    "TransformAction": (lambda action: 5 - action, None),
    "TransformObservation": (lambda observation: observation, None),
    "TransformReward": (abs,),
}
THEIRS_FOR_A_BOX = {
    "DtypeObservation": (np.float32,),
    "MaxAndSkipObservation": (2,),
    "NormalizeObservation": (),
    "RescaleObservation": (np.float32(-1), np.float32(1)),
}


def small_hunt(**options):
    return gym.make(HUNT, height=2, width=3, ships=(2,), **options)


@pytest.mark.filterwarnings("ignore:LastResult reads the env's own planes")
@pytest.mark.parametrize("ours", OURS)
@pytest.mark.parametrize("name", [name for name in THEIRS | THEIRS_FOR_A_BOX if name in wrappers.__all__])
def test_ours_work_above_and_below_gymnasiums(name, ours, tmp_path, monkeypatch):
    def theirs(env):
        return getattr(wrappers, name)(env, *(THEIRS | THEIRS_FOR_A_BOX)[name])

    def game():
        return small_hunt(observation_dtype="float32", render_mode="ansi", max_episode_steps=30)

    def rollout(env):
        env.reset(seed=0)
        for step in range(40):
            observation, reward, terminated, truncated, info = env.step(step % 6)
            assert observation in env.observation_space
            yield reward, terminated, truncated, info["action_mask"]
            if (terminated or truncated) and name != "Autoreset":
                env.reset()

    monkeypatch.chdir(tmp_path)
    expected = list(rollout(theirs(game())))
    assert_equal(list(rollout(OURS[ours](theirs(game())))), expected)
    if ours == "RecordGames":
        saved = [Replay.load(path) for path in tmp_path.glob("games/*")]
        assert len(saved) == sum(terminated or truncated for _, terminated, truncated, _ in expected) > 0
    if ours != "MaskedDict" or name in THEIRS:
        assert_equal(list(rollout(theirs(OURS[ours](game())))), expected)


@pytest.mark.parametrize("name", ["OrderEnforcing", "StickyAction", "TransformAction"])
def test_last_result_shows_what_was_really_played_and_nothing_after_an_autoreset(name):
    def shown(env):
        env.reset(seed=0)
        steps = [env.step(step % 6)[0] for step in range(20)]
        assert np.any(steps)
        return steps

    def theirs(env):
        return wrappers.Autoreset(getattr(wrappers, name)(env, *THEIRS[name]))

    assert_equal(shown(LastResult(theirs(small_hunt()))), shown(theirs(LastResult(small_hunt()))))


@pytest.mark.parametrize("name", ["DelayObservation", "FrameStackObservation"])
def test_last_result_warns_of_an_observation_wrapper_that_it_hides(name):
    with pytest.warns(UserWarning, match=f"{name} has no effect"):
        LastResult(getattr(wrappers, name)(small_hunt(), 2))


@pytest.mark.parametrize("wrapper", [LastResult, UniformInfo])
def test_another_game_is_refused(wrapper):
    with pytest.raises(ValueError, match="needs a single Battleship env, not CartPoleEnv"):
        wrapper(gym.make("CartPole-v1"))


def test_masked_dict_takes_other_keys_and_bools_and_is_made_again_from_its_spec():
    spec = MaskedDict(small_hunt(), keys=("obs", "mask"), mask_dtype=bool).spec
    env = gym.make(EnvSpec.from_json(spec.to_json()))
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    assert observation in env.observation_space
    assert observation["obs"].sum() == 1
    assert observation["mask"].tolist() == [False] + [True] * 5
    assert observation["mask"].dtype == info["action_mask"].dtype == np.bool_


@pytest.mark.parametrize("options", [{"keys": "om"}, {"keys": ("obs",)}, {"keys": ("a", "a")}, {"mask_dtype": float}])
def test_masked_dict_refuses_other_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MaskedDict(small_hunt(), **options)


@pytest.mark.parametrize("env_id", ENV_IDS.values())
def test_uniform_info_has_the_same_arrays_throughout_and_the_envs_own_values(env_id):
    env, plain = UniformInfo(gym.make(env_id)), gym.make(env_id)
    info, own = env.reset(seed=0)[1], plain.reset(seed=0)[1]
    layout = {name: (value.dtype, value.shape) for name, value in info.items()}
    while "turns" not in own:
        assert not info["turns"]
        action = own["action_mask"].argmax()
        info, own = env.step(action)[4], plain.step(action)[4]
        assert {name: (value.dtype, value.shape) for name, value in info.items()} == layout
        assert all(np.array_equal(info[name], value) for name, value in own.items())
    assert set(own) == set(layout)
