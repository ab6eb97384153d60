import os
import re
import subprocess
import sys
from contextlib import nullcontext
from importlib.metadata import version

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from battleship_env import Rules
from battleship_env.wrappers import LastResult, MaskedDict
from tests.helpers import DUEL, HIDE, HUNT, MEMORY, RANGEFINDER, ROOT, SALVO

EVERY_ID = [env_id for env_id in gym.registry if env_id.startswith("Battleship/")]
ENV_IDS = [env_id for env_id in EVERY_ID if env_id != MEMORY]  # which has no planes, and by default no mask


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_gymnasiums_checker_passes_without_a_warning(env_id):
    check_env(gym.make(env_id).unwrapped)


def test_the_ids_have_their_default_rules():
    assert gym.make(HUNT).unwrapped.rules == Rules(sonar=False, reposition=False)
    assert gym.make(DUEL).unwrapped.rules == Rules(game="duel", sonar=True, reposition=True)
    assert gym.make(SALVO).unwrapped.rules == Rules(game="duel", salvo="ships", sonar=False, reposition=False)
    assert gym.make(RANGEFINDER).unwrapped.rules == Rules(game="rangefinder", low=(0, 0), high=(10, 10), decimals=4)


def test_planes_and_actions_follow_from_the_rules():
    env = gym.make(DUEL, ships=[2, 1], max_pings=3).unwrapped
    assert " ".join(env.planes) == (
        "miss hit sunk_0 sunk_1 sonar_empty sonar_ship stale_empty stale_ship enemy_moved fired_before_move "
        "own_0 own_1 enemy_shots enemy_scan enemy_scan_stale own_moved pings_left enemy_pings_left"
    )
    assert env.action_planes == ("fire", "sonar", "move_0_h", "move_0_v", "move_1_h", "move_1_v")
    assert env.observation_space == gym.spaces.Box(0, 1, (18, 10, 10), np.uint8)
    assert env.action_space == gym.spaces.Discrete(600)
    assert gym.make(HUNT, reveal="nothing").unwrapped.planes == ("miss", "hit")
    assert gym.make(DUEL, ships=[2], sonar=False, reposition=False).unwrapped.planes[3:] == ("own_0", "enemy_shots")


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_both_masks_have_the_type_their_readers_need_and_nothing_returned_is_shared(env_id):
    env = gym.make(env_id)
    observation, info = env.reset(seed=0)
    mask, before = env.unwrapped.action_masks(), env.unwrapped.get_state()
    assert (mask.dtype, info["action_mask"].dtype) == (np.bool_, np.int8)
    assert mask[env.action_space.sample(info["action_mask"])]
    observation[:], info["action_mask"][:], mask[:] = 1, 0, False
    assert env.unwrapped.get_state() == before


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_masked_dict_puts_the_mask_in_the_observation(env_id):
    env = MaskedDict(gym.make(env_id))
    check_env(env)
    env.reset(seed=0)
    observation, *_, info = env.step(3)
    assert not observation["action_mask"][3]
    assert (observation["action_mask"] == info["action_mask"]).all()


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_last_result_passes_the_checker_also_under_masked_dict(env_id):
    with pytest.raises(ValueError, match="in Hide the agent fires none") if env_id == HIDE else nullcontext():
        check_env(MaskedDict(LastResult(gym.make(env_id))), skip_render_check=True)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_float_observations_are_the_same_planes(env_id):
    plain, floats = gym.make(env_id), gym.make(env_id, observation_dtype=np.float32)
    check_env(floats.unwrapped, skip_render_check=True)
    for play in (lambda env: env.reset(seed=0), lambda env: env.step(3)):
        expected, given = play(plain), play(floats)
        assert given[0].dtype == floats.observation_space.dtype == np.float32
        np.testing.assert_equal(given, expected)


@pytest.mark.parametrize(("env_id", "dtype"), [(HUNT, "float"), (HUNT, np.int8), (HUNT, 3), (RANGEFINDER, "uint8")])
def test_other_dtypes_are_refused(env_id, dtype):
    with pytest.raises(ValueError, match=r"unknown observation_dtype.*float32"):
        gym.make(env_id, observation_dtype=dtype)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_option_is_also_the_error_that_python_would_raise(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as raised:
        make(HUNT, frameskip=1)
    assert isinstance(raised.value, ValueError)


@pytest.mark.parametrize("count", [None, 3])
def test_np_random_seed_deals_unseeded_games_again(count):
    def two_deals(env, seed):
        states = env.get_states if count else env.get_state
        return [env.reset(seed=each) and states() for each in (seed, None)]

    envs = [gym.make_vec(DUEL, count) if count else gym.make(DUEL).unwrapped for _ in range(5)]
    unseeded = two_deals(envs[0], None)
    assert unseeded == two_deals(envs[1], envs[0].np_random_seed) != two_deals(envs[2], None)
    envs[3].np_random, envs[4].np_random = np.random.default_rng(1), np.random.default_rng(1)
    assert two_deals(envs[3], None) == two_deals(envs[4], None)


def test_gymnasium_is_the_version_that_this_run_asks_for():
    """`make test` runs the env tests again on the oldest gymnasium that pyproject.toml allows."""
    oldest = re.search(r'"gymnasium>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())[1]
    assert f"OLDEST_GYMNASIUM := {oldest}.0" in (ROOT / "Makefile").read_text()
    assert gym.__version__ == os.environ.get("EXPECT_GYMNASIUM", version("gymnasium"))


def test_the_env_registers_itself_and_imports_no_extra():
    script = (
        "import sys, gymnasium; env = gymnasium.make('battleship_env:Battleship/Duel-v0', render_mode='rgb_array');"
        "env.reset(); env.step(0); print({'torch', 'PIL', 'battleship_agents'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
