"""Every example that trains beats random play within seconds. Their own defaults train for longer."""

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from battleship_agents import evaluate
from battleship_env import Replay
from battleship_env.rendering import as_picture
from examples import (
    hider,
    no_masks,
    noisy_sonar,
    ppo,
    record_a_duel,
    recurrent,
    sb3_masked,
    sb3_subprocesses,
    self_play,
)
from tests.helpers import HUNT

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_turns(env, masked):
    """The mean length of the env's games at random, with the masks only if the example's learner has them."""
    env.action_space.seed(0)
    turns = []
    for seed in range(400):
        _, info = env.reset(seed=seed)
        while "turns" not in info:
            info = env.step(env.action_space.sample(info["action_mask"] if masked else None))[4]
        turns.append(info["turns"])
    return np.mean(turns)


def test_sb3_learns_on_the_native_vector_env():
    assert sb3_masked.main(12_000) < 0.8 * random_turns(gym.make(HUNT, **sb3_masked.BOARD), masked=True)


def test_sb3_learns_through_subprocesses_and_stacked_wrappers():
    """A mask that got lost on the way would raise."""
    assert sb3_subprocesses.main(4096) < 0.9 * random_turns(sb3_subprocesses.make_env(), masked=True)


def test_the_single_file_ppo_learns():
    board = gym.make(HUNT, height=6, width=6, ships=(3, 2))
    assert ppo.main(ppo.Args(total_steps=30_000)) < 0.7 * random_turns(board, masked=True)


def test_ppo_beats_salvo_hard_on_noisy_sonar(tmp_path):
    results = noisy_sonar.main(tmp_path / "run", games=500)
    assert results["salvo-hard"].behind(results["ppo"]).low > 5
    assert results["ppo"].mean_return < -results["ppo"].mean_turns  # so it pays for pings


def test_dqn_learns_without_masks():
    assert no_masks.main(12_000) < 0.6 * random_turns(gym.make(HUNT, **no_masks.BOARD), masked=False)


def test_recurrent_ppo_learns_from_the_last_result_alone():
    """Never repeating a shot takes 20/3 turns on this board."""
    assert recurrent.main(3, (2,), 50_000, games=200).turns.mean() < 6


def test_self_play_learns():
    assert self_play.main(120) > evaluate("random", self_play.RULES, opponent="random", games=1000).win_rate + 0.15


def test_a_stock_hider_learns_fleets_that_cost_more_than_random_ones():
    assert hider.main(25_000, games=200).score.low > 50


def test_the_recorded_duel_replays_and_its_gif_shows_each_move(tmp_path):
    record_a_duel.main(tmp_path)
    states = [state for _, state in Replay.load(tmp_path / "duel.json").frames()]
    assert states[-1].over
    with Image.open(tmp_path / "duel.gif") as gif:
        for frame, state in zip(ImageSequence.Iterator(gif), states, strict=True):
            picture = as_picture(state, False)
            assert np.abs(np.asarray(frame.convert("RGB"), int)[: len(picture)] - picture).max() < 40  # by its palette
