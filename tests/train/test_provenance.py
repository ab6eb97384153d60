"""A run knows the user's files by their content, and can be shared."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from battleship_agents import compare, evaluate
from battleship_agents.players.neural.card import read_card
from battleship_train import resume, sweep, train
from tests.train.small import plays_properly, small, stop_at, weights
from tests.train.test_own_network import NETWORK

SHORT = {"envs": 8, "minibatch": 32, "steps": 128, "validation_games": 2}
PLAYER = "def first(observation, mask):\n    return int(mask.argmax())\n"
HIDER = "def hide(seeds):\n    return [[(0, 0, 'h'), (2, 0, 'h')]] * len(seeds)\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "alices-project").mkdir()
    monkeypatch.chdir(folder)
    Path("player.py").write_text(PLAYER)
    Path("hider.py").write_text(HIDER)
    return folder


def stopped(recipe, folder="run"):
    with pytest.raises(KeyboardInterrupt):
        train(recipe, folder, stop_at(64))
    return Path(folder)


def test_a_run_holds_its_code_and_neither_an_absolute_path_nor_the_computers_name(project, tmp_path, monkeypatch):
    Path("nets").mkdir()
    Path("nets/shared_layers.py").write_text(NETWORK)
    Path("nets/mine.py").write_text("import shared_layers\n\nclass Net(shared_layers.Net):\n    pass\n")
    monkeypatch.setattr(socket, "gethostname", lambda: "alices.laptop")
    named = {"opponent": f"{project}/player.py:first", "fleets": f"{project}/hider.py:hide"}
    first = train(small("duel", design=f"{project}/nets/mine.py:Net", **SHORT), project / "first")
    shutil.rmtree("nets")
    run = train(small("duel", start=str(first), **SHORT, **named), project / "run", allow_code=True)
    files = [path for folder in (first, run) for path in folder.rglob("*") if path.is_file()]
    assert [path for path in files if "alices" in path.name or b"alices" in path.read_bytes()] == []
    assert sorted(path.name for path in run.glob("*.py")) == ["mine.py", "shared_layers.py"]
    shared = shutil.move(run, tmp_path / "shared")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    assert plays_properly(evaluate(shared, games=4, allow_code=True))


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"opponent": "player.py:first"}, "opponent"),
        ({"pool": ["random", "player:first"]}, r"pool\[1\]"),
        ({"teacher": "player.py:first", "imitation_steps": 64}, "teacher"),
        ({"own_fleets": "hider.py:hide"}, "own_fleets"),
    ],
)
def test_a_resumed_run_refuses_code_that_has_changed(options, key):
    run = stopped(small("duel", **SHORT, **options))
    Path("player.py").write_text(PLAYER.replace("mask.argmax()", "mask.nonzero()[0][-1]"))
    Path("hider.py").write_text(HIDER.replace("2, 0", "3, 0"))
    with pytest.raises(ValueError, match=f"the run's {key} came from .*, which has changed"):
        resume(run)


def test_a_resumed_run_refuses_an_opponent_that_was_trained_again():
    train(small("duel", steps=0, validation_games=0), "rival")
    run = stopped(small("duel", opponent="rival", **SHORT))
    shutil.rmtree("rival")
    train(small("duel", steps=0, validation_games=0, seed=1), "rival")
    with pytest.raises(ValueError, match=r"the run's opponent came from .*rival, which has changed"):
        resume(run)


@pytest.mark.parametrize("key", ["opponent", "start"])
def test_runs_from_before_and_after_a_file_was_rewritten_are_not_one_recipe(key):
    def run(folder, seed, **options):
        return train(small("duel", steps=0, validation_games=0, envs=16, seed=seed, **options), folder)

    named = {key: str(run("rival", 0))}
    runs = [run(f"run-{seed}", seed, **named) for seed in (0, 1)]
    shutil.rmtree("rival")
    run("rival", 1)
    groups = compare([*runs, run("run-2", 2, **named)], games=2).groups
    assert sorted(len(group.runs) for group in groups) == [1, 2]


@pytest.mark.slow
def test_a_run_that_has_moved_finds_its_players_in_the_current_folder(project, tmp_path):
    recipe = small("duel", opponent=f"{project}/player.py:first", fleets="hider.py:hide", **SHORT)
    moved = shutil.move(stopped(recipe), tmp_path / "moved")
    assert weights(resume(moved)) == weights(train(recipe, "whole"))


@pytest.mark.parametrize("start", [train, lambda recipe, folder: sweep(recipe, folder)[0].folder])
def test_a_player_that_changes_the_current_folder_cannot_move_the_run(project, tmp_path, start):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    wander = f"    import os; os.chdir({str(elsewhere)!r})\n    return"
    Path("player.py").write_text(PLAYER.replace("    return", wander))
    Path("hider.py").write_text(HIDER.replace("    return", wander))
    run = start(small("duel", opponent="player.py:first", fleets="hider.py:hide", **SHORT), "out")
    assert (Path.cwd(), os.listdir(elsewhere), read_card(run).steps) == (project, [], 128)
