import errno
import hashlib
import json
import os
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

from battleship_agents import evaluate
from battleship_agents.loading.names import ALIASES
from battleship_agents.players.neural.card import read_card
from battleship_agents.players.neural.storage import checksum, read_tensors
from battleship_env import GameBatch, Rules
from battleship_train import resume, train
from battleship_train.training import monitor
from battleship_train.training.checkpoint import read_checkpoint, tensors_of, under
from tests.train.small import plays_properly, small, stop_at, weights

SAMPLE = Path(__file__).parent.parent / "samples" / "checkpoint-v1"
SHORT = {"envs": 16, "minibatch": 32, "steps": 512, "validate_every": 256}
EVERYTHING = SHORT | {
    "design": "lattice",
    "critic": "fleet",
    "focus": 0.5,
    "warm_up": 300,
    "imitation_steps": 256,
    "pool": ["parity"],
    "snapshots": 2,
    "snapshot_every": 256,
}
MANY_RULES = SHORT | {
    "design": "general",
    "critic": "fleet",
    "fleets": "learning",
    "envs": 8,
    "other_rules": [{"height": 3, "ships": [2]}],
}


class Killed(BaseException):
    """Nothing is saved on the way out."""


def last_state(folder):
    return hashlib.sha256(safetensors.torch.save(read_checkpoint(folder).tensors)).hexdigest()


@pytest.mark.parametrize(
    "recipe",
    [small("duel", **EVERYTHING), small(**SHORT), small(**MANY_RULES), small("learning-hider", **SHORT)],
    ids=["everything", "plain", "many rules", "soap and a magnet"],
)
@pytest.mark.slow
def test_a_run_stopped_again_and_again_ends_as_one_that_never_stopped(tmp_path, recipe):
    whole, pieces = train(recipe, tmp_path / "whole"), tmp_path / "pieces"
    with pytest.raises(KeyboardInterrupt):
        train(recipe, pieces, stop_at(128))
    for steps in sorted({384, recipe.total_steps}):
        with pytest.raises(KeyboardInterrupt):
            resume(pieces, stop_at(steps))
    resume(pieces, lambda *_: pytest.fail("a finished run trained on"))
    assert last_state(pieces) == last_state(whole)
    assert weights(pieces) == weights(whole)
    assert read_card(pieces).validation == read_card(whole).validation


def test_a_killed_run_goes_on_from_its_last_checkpoint_and_logs_each_step_once(tmp_path, monkeypatch):
    def kill_between_saves(done, figures):
        monkeypatch.setattr(monitor, "SAVE_EVERY_SECONDS", 0 if done == 128 else 10**6)
        stop_at(384, Killed)(done, figures)

    whole, killed = train(small(**SHORT), tmp_path / "whole"), tmp_path / "killed"
    with pytest.raises(Killed):
        train(small(**SHORT), killed, kill_between_saves)
    (log,) = (killed / "tensorboard").iterdir()
    log.rename(log.with_name("events.out.tfevents.0"))  # they are read in order of name, which holds whole seconds
    taken = []
    resume(killed, lambda done, figures: taken.append(done))
    assert (taken, last_state(killed)) == ([384, 512], last_state(whole))
    logs = EventAccumulator(str(killed / "tensorboard")).Reload()
    assert [point.step for point in logs.Scalars("train/approx_kl")] == [128, 256, 384, 512]


def test_a_full_disk_leaves_the_last_checkpoint_whole_and_says_how_to_go_on(run, tmp_path, monkeypatch):
    flags = "--height 5 --width 5 --ships 3,2 --envs 8 --minibatch 64 --steps 512 --validation-games 10"
    syncs = iter(range(100))

    def fill_up(file):
        if next(syncs) >= 6:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(monitor, "SAVE_EVERY_SECONDS", 0)
        patch.setattr(os, "fsync", fill_up)
        status, _, errors = run(f"train {flags} --out full")
    assert (status, errors.count("\n")) == (2, 1)
    assert "No space left on device" in errors
    assert errors.endswith("battleship train --resume full\n")
    assert read_card(tmp_path / "full").steps == 128
    assert run("train --resume full")[0] == run(f"train {flags} --out whole")[0] == 0
    assert weights(tmp_path / "full") == weights(tmp_path / "whole")


def test_a_disk_that_fills_under_tensorboards_thread_gets_one_line(run, monkeypatch):
    """pytest fails a test in which a thread's traceback would have been printed."""
    records = iter(range(10**6))

    def fill_up(writer, record):
        if next(records) >= 6:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(RecordWriter, "write", fill_up)
    with pytest.raises(OSError, match="No space left"):
        train(small(steps=10**6), "in-python")
    records = iter(range(10**6))
    status, _, errors = run("train --height 5 --width 5 --ships 3,2 --envs 8 --minibatch 64 --out full")
    assert (status, errors.count("\n")) == (2, 1)
    assert errors.endswith(
        "No space left on device. The run so far is in full. Go on with: battleship train --resume full\n"
    )


def test_a_run_killed_in_its_first_checkpoint_is_started_again_as_resume_advises(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda file: stop_at(0, Killed)(0, {}))
        patch.setattr("battleship_env.files.writing.remove", lambda draft: None)
        with pytest.raises(Killed):
            train(small(**SHORT), "cut")
    assert len(os.listdir("cut")) == 2
    assert "start it again with --out cut" in run("train --resume cut")[2]
    assert read_card(train(small(**SHORT), "cut")).steps > 0
    assert not list(Path("cut").glob("*.part*"))


def test_an_error_in_mid_run_keeps_the_steps_so_far(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(small(**SHORT), tmp_path, stop_at(256, ZeroDivisionError))
    assert read_checkpoint(tmp_path).tensors["steps"].tolist() == [0, 256]


def test_torch_running_out_of_memory_gets_one_line(run, monkeypatch):
    monkeypatch.setattr("battleship_train.training.learner.Learner.run", lambda *_: torch.empty(2**58))
    status, _, errors = run("train --height 5 --width 5 --ships 3,2 --envs 8 --minibatch 64")
    assert (status, errors.count("\n")) == (2, 1)
    assert "not enough memory: start a new run with less of envs (8)" in errors


def test_a_run_that_is_training_cannot_be_resumed_a_second_time(tmp_path):
    with pytest.raises(ValueError, match="another run is training in"):
        train(small(**SHORT), tmp_path, lambda *_: resume(tmp_path))


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_lock_that_outlives_its_run_says_how_to_free_it(tmp_path, monkeypatch):
    """The disk with no `flock` is a mock."""

    def no_flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    def keep_lock(*_):
        marker.append((tmp_path / ".lock").read_text())
        raise KeyboardInterrupt

    monkeypatch.setattr("fcntl.flock", no_flock)
    marker = []
    with pytest.raises(KeyboardInterrupt):
        train(small(**SHORT), tmp_path, keep_lock)
    (tmp_path / ".lock").write_text(marker[0].replace(socket.gethostname(), "another-host"))
    (tmp_path / ".lock").chmod(0o600)
    with pytest.raises(ValueError, match=r"If that run has been killed, delete .*\.lock$"):
        resume(tmp_path)
    (tmp_path / ".lock").unlink()
    assert read_checkpoint(resume(tmp_path)).tensors["steps"].tolist() == [0, 512]


def test_a_run_finds_its_opponent_from_another_folder_and_no_longer_needs_its_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(train(small("duel", steps=0), "rival"), "first")
    with pytest.raises(KeyboardInterrupt):
        train(small("duel", opponent="rival", start="first", **SHORT), "run", stop_at(128))
    shutil.rmtree("first")
    monkeypatch.chdir("run")
    assert read_card(resume(".")).recipe["start"] == "first"


@pytest.mark.parametrize(
    ("options", "name", "later"),
    [
        (
            {"teacher": "ppo", "imitation_steps": 256, "rules": {"ships": [5, 4, 3, 3, 2], "width": 8}},
            "ppo",
            "ppo/general",
        ),
        ({"teacher": "robust", "imitation_steps": 256}, "robust", "parity"),
        ({"fleets": "people"}, "people", "edges"),
    ],
)
def test_a_resumed_run_meets_what_a_name_stood_for_when_it_began(tmp_path, monkeypatch, options, name, later):
    recipe = small(envs=16, minibatch=32, steps=256, validation_games=0, **options)
    unbroken = train(recipe, tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "run", stop_at(128))
    monkeypatch.setitem(ALIASES, name, [later])
    assert weights(resume(tmp_path / "run")) == weights(unbroken) != weights(train(recipe, tmp_path / "later"))


@pytest.mark.parametrize("named", [{"teacher": "robust"}, {"teacher": "ppo/robust"}, {"fleets": "hardest"}])
def test_a_run_of_the_first_release_resumes_though_its_name_has_passed_to_a_better_player(tmp_path, named):
    rules = {"ships": [5, 4, 3, 3, 2], "height": 10, "width": 10}
    with pytest.raises(KeyboardInterrupt):
        train(small(rules=rules, imitation_steps=1024, validation_games=0, **named), tmp_path, stop_at(512))
    tensors, metadata = read_tensors(file := tmp_path / "checkpoint.safetensors")
    fields = {key: value for key, value in json.loads(metadata["record"]).items() if key not in ("aliases", "digests")}
    record = json.dumps(fields | {"format_version": 2})
    safetensors.torch.save_file(tensors, file, {"record": record, "sha256": checksum(record, tensors)})
    assert read_card(resume(tmp_path)).steps == 1024


def test_earlier_checkpoints_say_what_ppo_stood_for(tmp_path):
    tensors, metadata = read_tensors(SAMPLE.with_name("checkpoint-v2") / "checkpoint.safetensors")
    record = json.dumps(json.loads(metadata["record"]) | {"favourites": ["duel", "volleys"]})
    metadata = {"record": record, "sha256": checksum(record, tensors)}
    safetensors.torch.save_file(tensors, tmp_path / "checkpoint.safetensors", metadata)
    assert read_checkpoint(tmp_path).aliases == {"ppo": ["ppo/duel", "ppo/volleys"]}
    assert "ppo/salvo" in read_checkpoint(SAMPLE).aliases["ppo"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_checkpoint_of_each_version_is_resumed(tmp_path, version):
    folder = shutil.copytree(SAMPLE.with_name(f"checkpoint-v{version}"), tmp_path / "run")
    before, taken = read_checkpoint(folder).tensors, []
    resume(folder, lambda done, figures: taken.append(done))
    assert taken == [48, 64]
    steps = "critic-adam/direct.bias/step", "ppo-adam/critic.0.bias/step", "imitation-adam/critic.0.bias/step"
    assert [(before[name], read_checkpoint(folder).tensors[name]) for name in steps] == [(1, 3), (1, 3), (2, 2)]
    assert [point.steps for point in read_card(folder).validation] == [0] * (version > 2) + [16, 32, 64]
    assert plays_properly(evaluate(folder, games=5))


def test_a_version_1_checkpoint_gives_the_games_that_version_2_stores_by_name():
    """Both samples are one recipe, stopped at one step. Torch's rounding may vary, so only the deals are compared."""
    old, new = (under("games", read_checkpoint(SAMPLE.with_name(f"checkpoint-v{n}")).tensors) for n in (1, 2))
    assert old.keys() == new.keys()
    for name in ("status/series_seed", "players/seed", "fleets/row", "fleets/vertical", "fleets/rng", "boards"):
        assert old[name].flatten().tolist() == new[name].flatten().tolist(), name


def test_games_are_restored_by_name_whatever_fields_the_engine_has_gained_or_lost():
    batch, other = (GameBatch(Rules(game="duel"), 3) for _ in range(2))
    batch.seed(np.arange(3), [2**64 - 1, 1, 2])
    batch.deal(np.arange(3))
    saved = {name: tensor.numpy() for name, tensor in under("games", tensors_of("games", batch)).items()}
    del saved["players/hits"]
    other.games.players["hits"] = 7
    other.restore(dict(reversed(saved.items())) | {"players/retired": np.ones(3)})
    assert [other.state(row) for row in range(3)] == [batch.state(row) for row in range(3)]


def newer(content):
    return content.replace(rb"\"format_version\": 1", rb"\"format_version\": 7")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-100], "is damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum is wrong"),
        (lambda content: content.replace(rb"\"steps\": 48", rb"\"steps\": 96"), "checksum is wrong"),
        (lambda content: safetensors.torch.save({}), "not a checkpoint"),
        (newer, "has format version 7"),
    ],
)
def test_a_damaged_checkpoint_is_refused_and_left_as_it_is(tmp_path, damage, message):
    content = damage((SAMPLE / "checkpoint.safetensors").read_bytes())
    (tmp_path / "checkpoint.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        resume(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--resume nowhere", "not a run that can be resumed"),
        ("--resume old", "use --start old"),
        ("--resume old --steps 5", "keeps its recipe"),
        ("hunt --resume old", "keeps its recipe"),
    ],
)
def test_a_mistaken_resume_gets_one_line(run, tmp_path, arguments, message):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "agent.json").write_text(json.dumps({}))
    status, _, errors = run(f"train {arguments}")
    assert (status, errors.count("\n"), len(list(tmp_path.rglob("*")))) == (2, 1, 2)
    assert message in errors


GROWING = """
import random
import gymnasium as gym
import numpy as np

class Growing(gym.Wrapper):
    games = 0

    def reset(self, **options):
        self.games, self.mood = self.games + 1, random.random() + np.random.random()
        return self.env.reset(**options)

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward * self.games + self.mood, *rest
"""


def test_a_wrapper_keeps_its_memory_and_its_global_draws_through_a_stop(tmp_path):
    (tmp_path / "growing.py").write_text(GROWING)
    sizes = {"envs": 2, "rollout_steps": 32, "minibatch": 64, "steps": 256, "imitation_steps": 64}
    recipe = small(wrapper=f"{tmp_path}/growing.py:Growing", validation_games=2, validate_every=128, **sizes)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "stopped", stop_at(256))
    assert last_state(resume(tmp_path / "stopped", allow_code=True)) == last_state(train(recipe, tmp_path / "whole"))
