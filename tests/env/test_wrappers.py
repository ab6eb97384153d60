"""Our wrappers follow other libraries' conventions, and stack with Gymnasium's own in either order."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal

from battleship_env import ENV_IDS, Replay
from battleship_env.wrappers import LastResult, MaskedDict, RecordGames, UniformInfo
from tests.helpers import DUEL, HIDE, HUNT, MEMORY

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
    if ours == "LastResult" and name.endswith("Observation") and name != "MaxAndSkipObservation":
        with pytest.raises(ValueError, match=f"{name} would do nothing beneath it"):
            LastResult(theirs(game()))
    else:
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


def side_by_side(native, singles, mode):
    """Each's results of the same calls, with resets where they are not automatic."""
    yield native.reset(seed=0), singles.reset(seed=0)
    native.action_space.seed(0)
    for _ in range(25):
        actions = native.action_space.sample()
        yield (result := native.step(actions)), singles.step(actions)
        if mode == AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            yield native.reset(options={"reset_mask": ended}), singles.reset(options={"reset_mask": ended})


def wrapped_both_ways(env_id, mode, wrap_all, wrap_each, **options):
    options |= {"height": 2, "width": 3, "ships": (2,), "max_episode_steps": 8}
    native = wrap_all(gym.make_vec(env_id, 3, autoreset_mode=mode, **options))
    return native, gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, [wrap_each], **options)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env_id", "options"), [(HUNT, {}), (MEMORY, {"benchmark": "pobax"})])
def test_masked_dict_on_a_vector_env_equals_it_on_each_env(env_id, options, mode):
    def wrap(env):
        return MaskedDict(env, keys=("obs", "mask"), mask_dtype="bool")

    native, singles = wrapped_both_ways(env_id, mode, wrap, wrap, **options)
    assert native.observation_space == singles.observation_space
    for (shown, *_, info), (expected, *_, expected_info) in side_by_side(native, singles, mode):
        assert shown in native.observation_space
        assert_equal((shown, list(info.get("final_obs", ()))), (expected, list(expected_info.get("final_obs", ()))))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", [HUNT, DUEL, HIDE, MEMORY])
def test_record_games_on_a_vector_env_saves_what_it_saves_on_each_env(env_id, mode, tmp_path):
    recorders = (lambda env, name=name: RecordGames(env, tmp_path / name) for name in ("all", "each"))
    for result, expected in side_by_side(*wrapped_both_ways(env_id, mode, *recorders), mode):
        assert_equal(result[:-1], expected[:-1])
    saved, expected = (
        {path.name: path.read_text() for path in (tmp_path / each).iterdir()} for each in ("all", "each")
    )
    assert saved == expected
    assert len(saved) > 5


def test_record_games_sends_other_vector_envs_to_their_single_envs(tmp_path):
    with pytest.raises(ValueError, match="not SyncVectorEnv: wrap each"):
        RecordGames(gym.make_vec(HUNT, 2, "sync"), tmp_path)
