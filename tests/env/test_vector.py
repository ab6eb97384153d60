import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

from battleship_env import ENV_IDS, BattleshipVectorEnv, IllegalActionError, Rules, SalvoAI
from battleship_env.arrays import BufferPool
from tests.helpers import DUEL, HUNT, ROWS_FLEET, any_rules, random_action, seeds


def comparable(result):
    *arrays, info = result
    if "final_obs" in info:
        info = info | {"final_obs": list(info["final_obs"])}
    return arrays, [array.dtype for array in arrays], info


def assert_equal_rollouts(native, singles, seed, steps):
    rng = np.random.default_rng(seed)
    assert_equal(native.reset(seed=seed), singles.reset(seed=seed))
    for _ in range(steps):
        actions = np.array([random_action(rng, native.rules, mask, 0.1) for mask in native.action_masks()])
        result = native.step(actions)
        assert_equal(comparable(result), comparable(singles.step(actions)))
        ended = result[2] | result[3]
        if native.autoreset_mode == AutoresetMode.DISABLED and ended.any():
            assert_equal(native.reset(options={"reset_mask": ended}), singles.reset(options={"reset_mask": ended}))


@settings(max_examples=55)
@given(
    any_rules, seeds, st.sampled_from(AutoresetMode), st.none() | st.integers(1, 12), st.sampled_from([None, "float32"])
)
def test_the_vector_env_equals_single_envs_step_for_step(rules, seed, mode, limit, dtype):
    env_id, options = ENV_IDS[rules.game], rules.to_dict() | {"reward": "misses" if rules.traits.fires else "turns"}
    options |= {"max_episode_steps": limit, "observation_dtype": dtype}
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **options)
    singles = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, BattleshipVectorEnv)
    assert native.metadata["autoreset_mode"] == mode
    assert (native.observation_space, native.action_space) == (singles.observation_space, singles.action_space)
    assert_equal_rollouts(native, singles, seed, 70)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("options", [{}, {"sonar": True}, {"game": "duel"}, {"max_episode_steps": 5}], ids=str)
def test_without_copying_it_plays_the_same_games(mode, options):
    options = options | {"height": 4, "width": 4, "ships": (3, 2), "autoreset_mode": mode}
    assert_equal_rollouts(BattleshipVectorEnv(3, copy=False, **options), BattleshipVectorEnv(3, **options), 0, 60)


def test_without_copying_a_step_overwrites_the_last_and_no_caller_can_spoil_the_game():
    envs = gym.make_vec(HUNT, 2, copy=False)
    envs.reset(seed=0)
    observations, *_, info = envs.step([0, 0])
    envs.step([1, 1])
    assert (observations[:, :2].sum(), info["action_mask"].sum()) == (4, 196)
    for array in (observations, info["action_mask"]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("level", ["salvo-easy", "salvo-medium", "salvo-hard"])
def test_salvo_ai_plays_alike_as_an_object_and_inside_the_engine(level):
    native = gym.make_vec(DUEL, 4, opponent=SalvoAI(Rules(game="duel"), level))
    assert_equal_rollouts(native, gym.make_vec(DUEL, 4, "sync", opponent=level), 0, 120)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_step_limit_holds_against_an_opponent_object(mode):
    options = {"max_episode_steps": 5, "height": 2, "width": 3, "ships": (2,)}
    opponent = SalvoAI(Rules(game="duel", height=2, width=3, ships=(2,)))
    native = gym.make_vec(DUEL, 4, autoreset_mode=mode, opponent=opponent, **options)
    assert_equal_rollouts(native, gym.make_vec(DUEL, 4, "sync", {"autoreset_mode": mode}, **options), 0, 40)


def test_a_game_that_ran_out_of_steps_outlives_a_refused_action_and_must_be_reset():
    envs, by_hand = (
        gym.make_vec(HUNT, 2, max_episode_steps=1, autoreset_mode=mode) for mode in ("NextStep", "Disabled")
    )
    for each in (envs, by_hand):
        each.reset()
        assert each.step([0, 0])[3].all()
    before = envs.get_states()
    with pytest.raises(ValueError, match="outside the action space"):
        envs.step([0, 100])
    assert envs.get_states() == before
    with pytest.raises(gym.error.ResetNeeded):
        by_hand.step([1, 1])
    with pytest.raises(ValueError, match="max_episode_steps must be a whole number"):
        gym.make_vec(HUNT, 2, max_episode_steps=0)


def test_an_opponent_with_begin_keeps_each_game_in_its_row():
    rules = Rules(game="duel", reposition=False)

    class Remembering:
        def __init__(self):
            self.fleets, self.games = {}, 0

        def begin(self, rows, seeds):
            self.games += len(seeds)
            self.fleets |= dict.fromkeys(rows.tolist())

        def act(self, observations, masks):
            for row, observation in enumerate(observations):
                carrier = observation[rules.planes.index("own_0")].tobytes()
                assert self.fleets[row] in (None, carrier)
                self.fleets[row] = carrier
            return masks.argmax(1)

    opponent = Remembering()
    envs = gym.make_vec(DUEL, 5, opponent=opponent, reposition=False)
    envs.reset(seed=0)
    for _ in range(250):
        envs.step(envs.action_masks().argmax(1))
    assert opponent.games >= 15


@pytest.mark.parametrize("env_id", ENV_IDS.values())
def test_gymnasiums_vector_wrappers_treat_it_as_they_treat_single_envs(env_id):
    def rollout(mode):
        envs = wrappers.RecordEpisodeStatistics(gym.make_vec(env_id, 3, mode))
        envs = wrappers.DtypeObservation(wrappers.FlattenObservation(envs), np.float32)
        envs = wrappers.NormalizeReward(wrappers.ClipReward(wrappers.NormalizeObservation(envs), -0.5, 0.5))
        _, info = envs.reset(seed=0)
        steps, lengths = [], []
        for _ in range(130):
            *arrays, info = envs.step(info["action_mask"].argmax(1))
            lengths += list(info["episode"]["l"][info["_episode"]]) if "episode" in info else []
            steps.append(arrays)
        return steps, lengths

    native = rollout("vector_entry_point")
    assert len(native[1]) >= 3
    assert_equal(native, rollout("sync"))


def test_infos_convert_to_a_list():
    envs = wrappers.DictInfoToList(gym.make_vec(HUNT, 2, height=2, width=2, ships=(1,)))
    envs.reset(options={"fleet": [(0, 0, "h")]})
    assert [set(info) for info in envs.step([0, 1])[4]] == [
        {"action_mask", "illegal", "turns"},
        {"action_mask", "illegal"},
    ]


def test_seeds_come_as_a_list_and_options_reach_every_row():
    envs = gym.make_vec(HUNT, 3)
    envs.reset(seed=[5, 2**63, 5])
    first, second, third = envs.get_states()
    assert first == third != second
    envs.reset(options={"fleet": ROWS_FLEET})
    assert [state.fleet for state in envs.get_states()] == [ROWS_FLEET] * 3


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ([1, 100], ValueError, "action 100 in row 1 is outside"),
        ([1, 0], IllegalActionError, "in row 1 .fire A1"),
        ([1], ValueError, "shape"),
        ([1.0, 2.0], ValueError, "whole numbers"),
    ],
)
def test_one_bad_action_changes_no_game(actions, error, message):
    envs = gym.make_vec(HUNT, 2, illegal="raise")
    envs.reset(seed=0)
    envs.step([0, 0])
    before = envs.get_states()
    with pytest.raises(error, match=message):
        envs.step(actions)
    assert envs.get_states() == before


def everything_in(result):
    *arrays, info = result
    return [*arrays, *info.values()]


@pytest.mark.parametrize(
    "part", [lambda array: array, lambda array: array[1:], memoryview], ids=["all", "view", "buffer"]
)
@pytest.mark.parametrize("env_id", [HUNT, DUEL])
def test_what_a_caller_keeps_is_never_written_again(env_id, part):
    envs, rng, kept = gym.make_vec(env_id, 3), np.random.default_rng(0), []
    envs.reset(seed=0)
    for _ in range(200):
        arrays = everything_in(envs.step(envs.action_masks().argmax(1)))
        kept = [pair for pair in kept if rng.random() < 0.6]
        kept += [(part(array), np.array(part(array))) for array in arrays if rng.random() < 0.2]
        del arrays
        assert all(np.array_equal(held, as_it_was) for held, as_it_was in kept)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("env_id", ENV_IDS.values())
def test_a_caller_may_spoil_what_it_gets_and_a_copy_plays_on_alike(env_id, mode):
    envs = gym.make_vec(env_id, 3, autoreset_mode=mode)
    envs.reset(seed=0)
    envs.step([0, 1, 2])
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(120):
        actions = envs.action_masks().argmax(1)
        result = envs.step(actions)
        assert_equal(comparable(result), comparable(twin.step(actions)))
        arrays = [array for array in everything_in(result) if isinstance(array, np.ndarray)]
        assert not any(np.shares_memory(*pair) for pair in itertools.combinations(arrays, 2))
        for array in arrays:
            array[...] = 1
            array.flags.writeable = False


def test_memory_is_used_again_once_it_is_let_go():
    recycler = BufferPool((4, 5), np.dtype(np.int64))
    address = recycler.take().ctypes.data
    held = [recycler.take() for _ in range(6)]
    assert len({array.ctypes.data for array in held}) == 6
    assert held[0].ctypes.data == address
    assert held[0].base is not None


@pytest.mark.parametrize(
    "form", [list, np.int8, lambda actions: np.repeat(actions, 2)[::2], lambda actions: actions.astype(">i8")]
)
def test_actions_of_any_whole_type_and_layout_play_alike(form):
    envs, twin = (gym.make_vec(HUNT, 3) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    for actions in np.arange(30).reshape(10, 3):
        assert_equal(envs.step(form(actions)), twin.step(actions))
