"""Every example runs. Those that learn within seconds are also held to it; their own defaults train for longer."""

import pytest

from battleship_env import Replay
from examples import no_masks, record_a_duel, recurrent, sb3_masked, sb3_subprocesses, self_play, torch_loop
from tests.helpers import ROOT


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_sb3_learns_on_the_native_vector_env():
    assert sb3_masked.main(8000) < 25


def test_masks_reach_sb3_through_subprocesses_and_stacked_wrappers():
    assert 5 <= sb3_subprocesses.main(512) <= 16  # a repeated shot would have raised


def test_the_torch_loop_learns():
    assert torch_loop.main(20_000) < 25


@pytest.mark.parametrize("example", [no_masks, recurrent])
def test_algorithms_without_masks_train_and_their_games_end(example):
    assert 2 <= example.main(600) <= 36


def test_self_play_learns():
    assert self_play.main(120) > 0.6


def test_the_recorded_duel_replays_and_the_readme_shows_its_gif(tmp_path):
    record_a_duel.main(tmp_path)
    assert list(Replay.load(tmp_path / "duel.json").moves())[-1].state.over
    assert (tmp_path / "duel.gif").read_bytes()[:10] == (ROOT / "docs/duel.gif").read_bytes()[:10]  # the kind and size
