"""A user's own network trains, resumes and plays as ours do, and its code runs only when it is allowed to."""

import json
import shutil
import subprocess
import sys

import pytest

from battleship_agents import evaluate
from battleship_env import UserError
from battleship_train import resume, train
from tests.helpers import ROOT
from tests.train.small import plays_properly, small, stop_at, weights

SAMPLE = ROOT / "tests/samples/agent-v3"
QUICK = "--height 5 --width 5 --ships 3,2 --steps 128 --envs 8 --minibatch 64 --validation-games 2"
NETWORK = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(len(rules.planes) * rules.cells, 16), nn.BatchNorm1d(16), nn.Dropout(0.1)
        )
        self.actor, self.critic = nn.Linear(16, rules.action_count), nn.Linear(16, 1)

    def forward(self, planes):
        assert planes.dtype == torch.float32
        hidden = self.body(planes)
        logits, values = self.actor(hidden), self.critic(hidden)[:, 0]
        return logits, values
"""


@pytest.fixture
def design(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(returning="logits, values"):
        (tmp_path / "net.py").write_text(NETWORK.replace("return logits, values", f"return {returning}"))
        return f"{tmp_path / 'net.py'}:Net"

    return write


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("hunt", {"critic": "fleet", "gamma": 1.0, "reward": "turns", "imitation_steps": 512}),
        ("duel", {"snapshots": 1, "snapshot_every": 512}),
        ("classic", {}),
    ],
)
def test_a_stopped_run_resumes_to_the_same_weights_and_plays(design, tmp_path, recipe, options):
    recipe = small(recipe, design=design(), **options)
    whole = train(recipe, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "stopped", stop_at(512))
    with pytest.raises(UserError, match="allow_code=True"):
        resume(tmp_path / "stopped")
    assert weights(resume(tmp_path / "stopped", allow_code=True)) == weights(whole)
    assert plays_properly(evaluate(whole, games=10, allow_code=True))


@pytest.mark.parametrize(
    ("returning", "message"),
    [
        ("logits[:, 1:], values", r"logits .* \(7, 25\) .* not float32 of shape \(7, 24\)"),
        ("logits, values[:, None]", r"values .* \(7,\) .* not float32 of shape \(7, 1\)"),
        ("logits, values.squeeze()", r"values .* \(1,\) .* not float32 of shape \(\)"),
        ("logits", "must return two tensors"),
        ("logits.detach(), values", "cannot learn"),
        ("logits / 0 * 0, values", "NaN"),
        ("self.actor(planes), values", r"failed on float32 observations of shape \(7, 4, 5, 5\)"),
    ],
)
def test_a_broken_contract_is_named_before_anything_is_written(design, tmp_path, returning, message):
    with pytest.raises(UserError, match=message):
        train(small(design=design(returning)), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_no_command_imports_a_runs_network_without_the_flag(run, design, tmp_path):
    design()
    status, out, _ = run(f"train --design net.py:Net --out mine {QUICK}")
    assert (status, "--allow-code" in out) == (0, True)
    (tmp_path / "net.py").write_text(f"{NETWORK}\nopen('imported', 'w').close()\n")
    for command in (
        *(f"{name} mine" for name in ("evaluate", "compare", "diagnose", "exploit", "record", "play --hint")),
        *("export mine mine.onnx", "train --resume mine", "train --start mine"),
    ):
        status, _, error = run(command)
        assert (status, "--allow-code" in error) == (2, True), command
    assert not (tmp_path / "imported").exists()


def test_a_run_whose_copy_of_its_network_has_changed_is_refused(design, tmp_path):
    run = train(small(design=design(), steps=0, validation_games=0), tmp_path / "run")
    (run / "net.py").write_text(NETWORK.replace("Dropout(0.1)", "Dropout(0.5)"))
    with pytest.raises(UserError, match="has changed since"):
        resume(run, allow_code=True)


def test_a_changed_neighbour_of_its_file_is_refused_too(design, tmp_path):
    design()
    (tmp_path / "outer.py").write_text("import net\n\nclass Net(net.Net):\n    pass\n")
    run = train(small(design="outer.py:Net", steps=0, validation_games=0), tmp_path / "run")
    assert plays_properly(evaluate(run, games=2, allow_code=True))
    (run / "net.py").write_text(NETWORK.replace("return logits", "return -logits"))
    with pytest.raises(UserError, match="or one that it imports, has changed"):
        evaluate(run, games=2, allow_code=True)


def test_an_older_run_opens_though_it_knew_only_the_defining_file(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "older")
    (folder / "sample_network.py").rename(folder / "moved_network.py")
    (folder / "sample_network.py").write_text("from moved_network import *\n")
    assert plays_properly(evaluate(folder, games=2, allow_code=True))


@pytest.mark.slow
def test_a_sweep_trains_it_on_workers_as_it_trains_alone(run, design, tmp_path):
    design()
    assert run(f"sweep hunt --design net.py:Net --seeds 0,1 --workers 2 --out swept {QUICK}")[0] == 0
    assert run(f"train hunt --design net.py:Net --seed 1 --out alone {QUICK}")[0] == 0
    assert [weights(folder) == weights(tmp_path / "alone") for folder in sorted(tmp_path.glob("swept/*/"))] == [
        False,
        True,
    ]


def test_the_stored_sample_plays_from_the_copy_of_its_code(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "shared")
    assert json.loads((folder / "agent.json").read_text())["format_version"] == 3
    result = evaluate(folder, games=200, allow_code=True)
    assert plays_properly(result)
    assert result.score.high < evaluate("random", result.trial.rules, games=200).score.low


@pytest.mark.slow
def test_a_run_whose_code_is_nowhere_says_where_to_put_it(tmp_path):
    (shutil.copytree(SAMPLE, tmp_path / "shared") / "sample_network.py").unlink()
    command = [sys.executable, "-m", "battleship_train", "evaluate", "shared", "--allow-code"]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (refused.returncode, "put that file in the run's folder" in refused.stderr) == (2, True)
