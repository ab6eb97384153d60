import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from battleship_train import load_recipe, sweep, train
from battleship_train.training import run as training

TINY = {"steps": 32, "envs": 2, "minibatch": 32, "channels": 4, "validation_games": 2}
FLAGS = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in TINY.items()) + " --threads 1"


def test_each_run_has_the_weights_that_train_gives(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        runs = sweep("demo", tmp_path / "sweep", seeds=[3, 4], executor=pool, **TINY)
    assert [(run.folder.name, run.error) for run in runs] == [("demo-seed-3", None), ("demo-seed-4", None)]
    folders = [*(run.folder for run in runs), train(load_recipe("demo", seed=4, **TINY), tmp_path / "alone")]
    three, four, alone = ((folder / "weights.safetensors").read_bytes() for folder in folders)
    assert three != four == alone


def test_one_failure_loses_no_other_run_and_nothing_is_overwritten(run, tmp_path, monkeypatch):
    learner = training.Learner
    monkeypatch.setattr(training, "Learner", lambda recipe, inputs: 1 / recipe.seed and learner(recipe, inputs))
    status, output, errors = run(f"sweep demo --seeds 0-1 {FLAGS}")
    assert (status, errors.count("\n")) == (1, 1)
    assert "demo-seed-0 failed: ZeroDivisionError" in errors
    assert "Trained 1 of 2 runs" in output
    status, _, errors = run(f"sweep demo --seeds 2,1 --out runs/sweep-1 {FLAGS}")
    assert (status, [path.name for path in (tmp_path / "runs/sweep-1").iterdir()]) == (2, ["demo-seed-1"])
    assert "already exists" in errors


def test_a_worker_that_cannot_clear_up_leaves_no_folder(tmp_path, monkeypatch):
    def killed(run, folder):
        (folder.parent / "left").mkdir()
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("battleship_train.training.sweep.train_with", killed)
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        sweep("demo", tmp_path / "sweep", executor=pool, **TINY)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo --seeds 3-1", "--seeds takes"),
        ("demo --seeds 1,1", "seeds must differ"),
        ("demo demo", "a name of its own"),
        ("demo huntt", "did you mean 'hunt'"),
        ("duel --opponent nobody", "unknown agent"),
        (f"demo --out '{__file__}/runs'", "cannot be used as a folder"),
    ],
)
def test_a_mistake_is_refused_before_any_training(run, tmp_path, arguments, message):
    status, output, errors = run(f"sweep {arguments}")
    assert (status, output, errors.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in errors
