import multiprocessing
import os
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal

from battleship_env import ENV_IDS, IllegalActionError, Rules
from battleship_env.batch.threads import share_out, thread_count
from tests.env.test_vector import assert_equal_rollouts
from tests.helpers import DUEL


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("env_id", ENV_IDS.values())
def test_threads_change_no_game(env_id, mode):
    shared, alone = (gym.make_vec(env_id, 13, autoreset_mode=mode, threads=threads) for threads in (3, 1))
    assert_equal_rollouts(shared, alone, 0, 130)
    assert shared.get_states() == alone.get_states()


def test_a_batch_of_many_shares_plays_as_on_one_thread():
    shared, alone = (gym.make_vec(DUEL, 700, threads=threads) for threads in (2, 1))
    shared.reset(seed=0), alone.reset(seed=0)
    for _ in range(40):
        actions = alone.action_masks().argmax(1)
        assert_equal(shared.step(actions), alone.step(actions))


@pytest.mark.parametrize(("last", "error"), [(1200, ValueError), (-1, ValueError), (0, IllegalActionError)])
def test_a_bad_action_in_the_last_share_changes_no_game_in_the_first(last, error):
    envs = gym.make_vec(DUEL, 6, threads=2, illegal="raise")
    envs.reset(seed=0)
    envs.step([0] * 6)
    before = envs.get_states()
    with pytest.raises(error, match="in row 5"):
        envs.step([1] * 5 + [last])
    assert envs.get_states() == before


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True, 10**6])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(ValueError, match="threads must be"):
        gym.make_vec(DUEL, 2, threads=threads)


def test_by_default_only_large_batches_get_threads_and_only_as_many_as_are_allowed(monkeypatch):
    duel = Rules(game="duel")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert [thread_count(None, duel, games) for games in (1, 256, 512, 65_536)] == [1, 1, 2, 8]
    assert [thread_count(None, Rules(), games) for games in (1024, 8192, 65_536)] == [1, 1, 8]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (thread_count(None, duel, 65_536), thread_count(5, duel, 65_536), thread_count(5, duel, 2)) == (3, 5, 2)


def test_the_threads_work_at_the_same_time():
    meeting = threading.Barrier(3, timeout=30)
    shares = share_out(lambda thread, *share: (meeting.wait() >= 0, thread, share), 10, 100, 3)
    assert sorted(thread for _, thread, _ in shares) == [0, 1, 2]
    assert sorted(share for *_, share in shares) == [(0, 4), (4, 8), (8, 10)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    envs = gym.make_vec(DUEL, 4, threads=2)
    envs.reset(seed=0)
    envs.step(np.zeros(4, int))
    child = multiprocessing.get_context("fork").Process(target=envs.step, args=(np.ones(4, int),), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("may_abandon", [True, False])
def test_after_ctrl_c_the_other_threads_finish_the_work_unless_they_may_abandon_it(may_abandon):
    done = []

    def work(thread, first, stop):
        if not thread:
            raise KeyboardInterrupt
        time.sleep(0.002)
        done.append(first)

    with pytest.raises(KeyboardInterrupt):
        share_out(work, 200, 1, 2, may_abandon)
    assert (len(done) == 199) != may_abandon
