"""Memory-v0 against the installed POPGym, against pobax's rules, and as a vector env against single ones."""

import copy
import itertools
import os
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal
from scipy import stats

from battleship_env import (
    BENCHMARKS,
    OPPONENT,
    GameBatch,
    MemoryRules,
    MemoryVectorEnv,
    Replay,
    Rules,
    UserError,
    make_hider,
)
from battleship_env.geometry import geometry_of
from tests.helpers import MEMORY, ROOT, seeds

POPGYMS = {"popgym-easy": "BattleshipEasy", "popgym-medium": "BattleshipMedium", "popgym-hard": "BattleshipHard"}
SMALL = {"height": 2, "width": 3, "ships": (2,)}


@pytest.fixture(scope="module")
def popgym():
    if not os.environ.get("CI"):  # where a skip would hide a broken install
        pytest.importorskip("popgym")
    from popgym.envs import battleship

    return battleship


def scripts(board, rng):
    """Random fire, which repeats; a shuffled order; only hits; and a win at the very last step."""
    ships, water = np.argwhere(board), np.argwhere(~board)
    yield rng.integers(len(board), size=(board.size, 2))
    yield rng.permutation([*ships, *water])
    yield ships
    yield [*ships[:-1], *rng.choice([*ships[:-1], *water], len(water)), ships[-1]]


@pytest.mark.parametrize("name", POPGYMS)
def test_popgyms_own_env_has_the_same_spaces_rewards_and_endings(name, popgym):
    theirs, ours = getattr(popgym, POPGYMS[name])(), gym.make(MEMORY, benchmark=name)
    vector, rng, endings = gym.make_vec(MEMORY, 1, benchmark=name), np.random.default_rng(0), set()
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert list(ours.unwrapped.rules.ships) == theirs.ship_sizes
    for seed in range(4):
        ours.reset(seed=seed)
        board = ours.unwrapped.get_state().hidden_board >= 0
        for script in scripts(board, rng):
            assert ours.reset(seed=seed) == theirs.reset()
            vector.reset(seed=seed)
            theirs.board = board.astype(np.int8)
            for action in script:
                expected = theirs.step(action)[:4]
                assert ours.step(action)[:4] == expected == tuple(each[0] for each in vector.step([action])[:4])
                if any(expected[2:]):
                    break
            endings.add(expected[2:])
    assert endings == {(True, False), (False, True), (True, True)}


def test_more_threads_than_one_are_refused():
    assert gym.make_vec(MEMORY, 4, threads=1).reset(seed=0)[0].shape == (4,)
    with pytest.raises(UserError, match=r"steps on one thread.*threads=2"):
        gym.make_vec(MEMORY, 4, threads=2)


def drawn_boards(count, fleets=None, **options):
    rules, rows = MemoryRules(**options), np.arange(count)
    batch = GameBatch(rules, count, hiders=fleets and {OPPONENT: make_hider(fleets, rules)})
    batch.seed(rows, rows)
    batch.deal(rows)
    return geometry_of(rules).covered(batch.places(OPPONENT))


@pytest.mark.parametrize(("ships", "other_way"), [([3, 4], "sequential"), ([4, 3], "uniform")])
def test_fleets_are_drawn_as_popgym_draws_them(ships, other_way, popgym):
    theirs, board = popgym.Battleship(4, ships), {"height": 4, "width": 4, "ships": ships}
    theirs.reset(seed=0)
    expected = Counter(theirs.reset() and (theirs.board > 0).tobytes() for _ in range(1500))

    def likeness(**options):
        found = Counter(map(np.ndarray.tobytes, drawn_boards(8000, **board, **options)))
        return stats.chi2_contingency([[each[key] for key in found | expected] for each in (found, expected)]).pvalue

    assert likeness() > 0.01
    assert likeness(fleets=other_way) < 1e-4


def test_pobax_tosses_a_coin_for_each_ships_direction():
    """On this board three of the seven places lie down a column."""
    down = {name: drawn_boards(8000, benchmark=name, **SMALL).reshape(-1, 2, 3).all(1).any(1) for name in BENCHMARKS}
    assert down["pobax"].mean() == pytest.approx(1 / 2, abs=0.02)
    assert down["popgym-easy"].mean() == pytest.approx(3 / 7, abs=0.02)


def test_pobax_shows_the_last_answer_and_action_with_a_mask_and_pays_101_less_the_shots():
    env = gym.make(MEMORY, benchmark="pobax")
    assert (env.observation_space, env.action_space) == (Box(0, 1, (101,), np.float32), Discrete(100))
    observation, info = env.reset(options={"fleet": [(row, 0, "h") for row in range(4)]})
    assert not observation.any()
    assert info["action_mask"].all()
    cells = [99, 0, 0, 1, 2, 3, 4, 10, 11, 12, 13, 20, 21, 22, 30, 31]
    observations, rewards, terminated, _, infos = zip(*map(env.step, cells), strict=True)
    assert [np.flatnonzero(each).tolist() for each in observations[:3]] == [[100], [0, 1], [1]]
    assert np.flatnonzero(infos[2]["action_mask"] == 0).tolist() == [0, 99]
    assert [info["illegal"] for info in infos[:4]] == [False, False, True, False]
    assert (rewards, terminated) == ((-1,) * 15 + (100,), (False,) * 15 + (True,))


def test_previous_action_adds_the_row_and_the_column():
    env = gym.make(MEMORY, previous_action=True, **SMALL)
    assert not env.reset(options={"fleet": [(0, 0, "h")]})[0].any()
    assert [env.step(action)[0].tolist() for action in ([0, 1], [1, 2])] == [[1, 1, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1]]


@pytest.mark.parametrize("name", BENCHMARKS)
def test_gymnasiums_checker_passes(name):
    check_env(gym.make(MEMORY, benchmark=name).unwrapped, skip_render_check=name != "pobax")


class Corner:
    def hide(self, seeds):
        return [[(0, 0, "hv"[int(seed) % 2])] for seed in seeds]


def comparable(result):
    *arrays, info = result
    final = {"final_obs": list(info["final_obs"])} if "final_obs" in info else {}
    return arrays, [array.dtype for array in arrays], info | final


@settings(max_examples=30)
@given(
    st.sampled_from(["popgym-easy", "pobax"]),
    st.sampled_from([SMALL, SMALL | {"fleets": Corner()}, {"height": 9, "width": 8, "ships": (1,)}, {"width": 13}]),
    st.booleans(),
    st.sampled_from(AutoresetMode),
    st.none() | st.integers(1, 8),
    seeds,
)
def test_the_vector_env_equals_single_envs_step_for_step(name, board, previous_action, mode, limit, seed):
    options = board | {"benchmark": name, "previous_action": previous_action, "max_episode_steps": limit}
    native = gym.make_vec(MEMORY, 3, autoreset_mode=mode, **options)
    singles = gym.make_vec(MEMORY, 3, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, MemoryVectorEnv)
    assert (native.observation_space, native.action_space) == (singles.observation_space, singles.action_space)
    assert_equal(native.reset(seed=seed), singles.reset(seed=seed))
    native.action_space.seed(seed)
    for step in range(80):
        result = native.step(actions := native.action_space.sample())
        assert_equal(comparable(result), comparable(singles.step(actions)))
        assert step % 5 or native.get_states() == singles.call("get_state")
        if mode == AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            assert_equal(native.reset(options={"reset_mask": ended}), singles.reset(options={"reset_mask": ended}))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_plays_on_alike_and_kept_arrays_do_not_change(duplicate):
    envs, kept = gym.make_vec(MEMORY, 8, **SMALL), []
    envs.reset(seed=0)
    envs.action_space.seed(0)
    envs.step(envs.action_space.sample())
    twin = duplicate(envs)
    for _ in range(20):
        actions = envs.action_space.sample()
        kept.append((envs.step(actions), copy.deepcopy(twin.step(actions))))
    assert_equal(*zip(*kept, strict=True))


def test_a_saved_state_brings_back_its_observation():
    env = gym.make(MEMORY, benchmark="pobax").unwrapped
    env.reset(seed=0)
    observation, state = env.step(7)[0], env.get_state()
    env.step(8)
    assert_equal(env.set_state(state)[0], observation)


@pytest.mark.parametrize("fleets", [None, Corner()])
@pytest.mark.parametrize(
    ("name", "actions", "message"),
    [
        ("popgym-easy", [[0, 0], [0, 3]], r"row 1: action \[0, 3\] is outside .* a column from 0 to 2"),
        ("popgym-easy", [[-1, 0], [0, 0]], "row 0: .* a row from 0 to 1"),
        ("popgym-easy", [0, 1], r"each a row and a column, must be whole numbers of shape \(2, 2\)"),
        ("popgym-easy", [[0, 0.5], [0, 0]], "must be whole numbers"),
        ("pobax", [0, 6], "row 1: action 6 is outside"),
    ],
)
def test_a_refused_action_changes_no_game(name, actions, message, fleets):
    envs = gym.make_vec(MEMORY, 2, benchmark=name, max_episode_steps=1, fleets=fleets, **SMALL)
    envs.reset(seed=0)
    envs.step(np.zeros(envs.action_space.shape, int))
    before = envs.get_states()
    with pytest.raises(UserError, match=message):
        envs.step(actions)
    assert envs.get_states() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"benchmark": "popgym_easy"}, "popgym-easy"),
        ({"sonar": True}, "unexpected keyword argument 'sonar'"),
        ({"previous_action": "yes"}, "previous_action"),
        ({"height": 2, "width": 2, "ships": (2, 2)}, "leave none"),
        ({"height": 3, "width": 3}, "cannot fit"),
    ],
)
def test_bad_options_are_refused(options, message):
    for make in (gym.make, gym.make_vec):
        with pytest.raises((UserError, TypeError), match=message):
            make(MEMORY, **options)


def test_popgyms_give_no_mask():
    for env in (gym.make(MEMORY).unwrapped, gym.make_vec(MEMORY, 2)):
        assert env.reset(seed=0)[1] == {}
        with pytest.raises(UserError, match="popgym-medium has no action mask"):
            env.action_masks()


def test_changed_rules_keep_the_benchmark_only_while_it_can_be_kept():
    rules = MemoryRules(benchmark="popgym-easy", height=5)
    assert rules.changed(width=6) == MemoryRules(benchmark="popgym-easy", height=5, width=6)
    assert rules.changed(benchmark="pobax") == MemoryRules(benchmark="pobax")
    assert type(rules.changed(sonar=True)) is Rules
    with pytest.raises(UserError, match="not sonar"):
        rules.changed(benchmark="popgym-easy", sonar=True)


def test_a_replay_keeps_its_benchmark_and_time_limit(tmp_path):
    env = gym.make(MEMORY, benchmark="popgym-easy", **SMALL).unwrapped
    env.start_recording()
    env.reset(options={"fleet": [(0, 0, "h")]})
    for action in itertools.islice(itertools.cycle([(0, 0), (1, 2)]), 6):
        env.step(action)
    env.get_replay().save(tmp_path / "game.json")
    for path in (tmp_path / "game.json", ROOT / "tests/samples/memory-replay-v1.json"):
        assert Replay.load(path) == env.get_replay()
        assert list(Replay.load(path).moves())[-1].state.over
