"""Training under a user's wrapper."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from battleship_agents import diagnose, evaluate
from battleship_agents.players.neural.card import read_card
from battleship_env import UserError
from battleship_train import load_recipe, resume, sweep, train
from examples.noisy_sonar import NoisySonar
from tests.train.small import small, stop_at, weights

SHORT = {"envs": 8, "minibatch": 32, "steps": 256, "validation_games": 4}
VARIANTS = """
import os
import gymnasium as gym
import numpy as np
from torch import nn

class Moody(gym.Wrapper):
    def reset(self, **options):
        shown = self.env.reset(**options)
        self.mood = self.np_random.random()
        return shown

    def step(self, action):
        if os.path.exists("broken"):
            raise KeyError("out of order")
        observation, reward, *rest = self.env.step(action)
        self.mood += self.np_random.normal()
        return observation, reward + self.mood, *rest

class VectorNoise(gym.vector.VectorWrapper):
    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return observations, rewards + self.np_random.normal(size=self.num_envs), *rest

class Corner(gym.vector.VectorWrapper):
    def step(self, actions):
        observations, _, *rest = self.env.step(actions)
        is_first = observations[:, :2].sum((1, 2, 3)) == 1
        return observations, 1.0 * (is_first & (actions == 24)), *rest

def brief(env):
    return gym.wrappers.TimeLimit(env, 3)

def flat(env):
    return gym.wrappers.FlattenObservation(env)

class Mlp(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.head = nn.LazyLinear(rules.action_count + 1)

    def forward(self, vectors):
        outputs = self.head(vectors)
        return outputs[:, 1:], outputs[:, 0]
"""


@pytest.fixture(autouse=True)
def variants(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("variants.py").write_text(VARIANTS)


def test_a_run_learns_the_wrappers_reward_and_is_evaluated_by_it():
    """It pays only for opening in the last cell, which no hunter would."""
    run = train(small(wrapper="variants.py:Corner", steps=8000, learning_rate=0.02), "run")
    assert [point.score for point in read_card(run).validation] == [0, 1]
    assert evaluate(run, games=10, allow_code=True).mean_return == 1
    with pytest.raises(UserError, match="allow_code=True"):
        evaluate(run, games=10)
    with pytest.raises(UserError, match="no diagnosis under the wrapper"):
        diagnose(run, games=2)
    assert diagnose(run, games=2, wrapper="none").turns.value == evaluate(run, games=2, wrapper="none").turns.mean()


@pytest.mark.parametrize(
    ("recipe", "wrapper", "options"),
    [
        ("demo", "Moody", {"warm_up": 0, "imitation_steps": 64}),
        ("hunt", "VectorNoise", {}),
        ("duel-scratch", "Moody", {"pool": ["parity"], "own_fleets": "edges"}),
        ("hunt", "brief", {}),
        ("hunt", "flat", {"design": "variants.py:Mlp"}),
    ],
)
def test_a_stopped_run_resumes_from_its_copy_to_the_same_weights(recipe, wrapper, options):
    recipe = small(recipe, wrapper=f"variants.py:{wrapper}", **SHORT | options)
    whole = train(recipe, "whole")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, "stopped", stop_at(128))
    Path("variants.py").unlink()
    with pytest.raises(UserError, match="allow_code=True"):
        resume("stopped")
    assert weights(resume("stopped", allow_code=True)) == weights(whole)
    assert not evaluate("stopped", games=4, allow_code=True).faults


def test_a_wrapper_that_raises_gets_one_line_and_the_run_keeps_its_checkpoint(run):
    recipe = small(wrapper="variants.py:Moody", **SHORT)
    with pytest.raises(UserError, match=r"wrapper variants.py:Moody failed: KeyError.*\(variants.py, line 15\)"):
        train(recipe, "stopped", lambda done, _: done == 128 and Path("broken").touch())
    status, _, errors = run("train --resume stopped --allow-code")
    assert (status, errors.count("\n"), read_card(Path("stopped")).steps) == (2, 1, 128)
    Path("broken").unlink()
    assert weights(resume("stopped", allow_code=True)) == weights(train(recipe, "whole"))
    Path("stopped/variants.py").write_text(VARIANTS.replace("reward + self.mood", "reward"))
    with pytest.raises(UserError, match=r"copy of its wrapper, variants\.py:Moody, has changed"):
        resume("stopped", allow_code=True)


@pytest.mark.slow
def test_a_sweep_sends_its_wrapper_to_the_workers():
    recipe = small(rules={"sonar": True}, wrapper=NoisySonar, **SHORT)
    with ThreadPoolExecutor(1) as pool:
        (run,) = sweep(recipe, "sweep", executor=pool)
    assert weights(run.folder) == weights(train(recipe, "alone"))
    assert (read_card(run.folder).wrapper, (run.folder / "noisy_sonar.py").is_file()) == (
        "noisy_sonar.py:NoisySonar",
        True,
    )


def test_a_sweep_keeps_the_checkpoint_of_a_run_whose_wrapper_raised():
    Path("broken").touch()
    recipe = small(wrapper="variants.py:Moody", **SHORT | {"steps": 64})
    (run,) = sweep(recipe, "sweep")
    assert run.error.endswith(f"(variants.py, line 15). The run so far is in {run.folder}")
    Path("broken").unlink()
    assert weights(resume(run.folder, allow_code=True)) == weights(train(recipe, "whole"))


def test_aids_that_assume_the_plain_game_turn_themselves_off():
    recipe = load_recipe("duel-scratch", wrapper="variants.py:Moody")
    assert (recipe.critic, recipe.value_weight, recipe.snapshots) == ("network", 0.5, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--wrapper variants.py", "wrapper must be file.py:attribute"),
        ("--wrapper variants.py:Moddy", "did you mean 'Moody'"),
        ("--wrapper variants.py:Mlp", "cannot be made"),
        ("--wrapper variants.py:flat", "the network lines cannot play under the wrapper variants.py:flat"),
        ("--wrapper variants.py:flat --design variants.py:Mlp --sample", "use make_sb3_env"),
        ("--wrapper variants.py:Moody --fleets learning", "nor a learning hider"),
    ],
)
def test_a_bad_wrapper_gets_one_line_before_anything_is_made(run, flags, message):
    status, _, errors = run(f"train --envs 16 {flags}")
    assert (status, errors.count("\n"), Path("runs").exists()) == (2, 1, False)
    assert message in errors


def test_starting_from_a_wrapped_run_needs_a_word_on_its_wrapper(run):
    train(small(wrapper="variants.py:Moody", steps=0, validation_games=0), "first")
    command = "train --start first --steps 0 --validation-games 0"
    assert "give --wrapper first/variants.py:Moody, or --wrapper none" in run(command)[2]
    assert run(f"{command} --wrapper first/variants.py:Moody")[0] == run(f"{command} --wrapper none")[0] == 0
