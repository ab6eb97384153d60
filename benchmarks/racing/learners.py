"""The trainers that are raced. All have the demo recipe's network, rollouts and minibatches."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from battleship_agents import evaluate
from battleship_agents.statistics import mean_of
from battleship_env import ENV_IDS, OpponentBatch
from battleship_train import BattleshipPolicy, load_recipe, train
from battleship_train.training.rollouts import Collector
from benchmarks.racing.starting import run_python
from benchmarks.racing.turns import Burst

_DEMO = load_recipe("demo")


def ours(steps: int, focus: float = _DEMO.focus) -> Burst:
    """A burst is a whole run, with its setting up and its saving."""
    return partial(_train, steps, focus=focus)


def stock(steps: int) -> Burst:
    torch.set_num_threads(_DEMO.threads)
    model = MaskablePPO(
        BattleshipPolicy,
        DummyVecEnv([partial(gym.make, ENV_IDS["hunt"], reward=_DEMO.reward)] * _DEMO.envs),
        n_steps=_DEMO.rollout_steps,
        batch_size=_DEMO.minibatch,
        n_epochs=_DEMO.epochs,
        gamma=_DEMO.gamma,
        policy_kwargs={"rules": _DEMO.rules, **vars(_DEMO.shape)},
        seed=0,
        device="cpu",
    )

    def burst() -> int:
        model.learn(steps, reset_num_timesteps=False)
        return _DEMO.whole(steps)

    return burst


def env_shares(steps: int) -> list[float]:
    """For each rollout but the first, the share of its time, update included, that went on the games."""
    in_env, marks = 0.0, []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal in_env
            started = time.perf_counter()
            result = method(*arguments, **keywords)
            in_env += time.perf_counter() - started
            return result

        return call

    looks: dict[str, Any] = {name: timed(getattr(OpponentBatch, name)) for name in ("observations", "masks")}
    with patch.object(Collector, "step", timed(Collector.step)), patch.multiple(OpponentBatch, **looks):
        _train(steps, lambda *_: marks.append((in_env, time.perf_counter())))
    return [(after[0] - before[0]) / (after[1] - before[1]) for before, after in pairwise(marks)]


def train_and_judge(seed: int, games: int) -> tuple[str, str, str]:
    """Seconds, shots and the paired gain on j2fk2, with 95% intervals on the evaluation fleets."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        flags = f"--seed {seed} --device cpu --out".split()
        seconds = run_python("-m", "battleship_train", "train", "demo", *flags, str(folder)).seconds
        turns, table_turns = (evaluate(agent, games=games).turns for agent in (folder, "j2fk2"))
    shots, gain = mean_of(turns), mean_of(table_turns.astype(float) - turns)
    return f"{seconds:.1f}", f"{shots.value:.2f} ± {shots.margin:.2f}", f"{gain.value:.2f} ± {gain.margin:.2f}"


def _train(steps: int, progress: Any = None, **changes: Any) -> int:
    recipe = load_recipe("demo", steps=steps, validation_games=0, device="cpu", **changes)
    with tempfile.TemporaryDirectory() as folder:
        train(recipe, folder, progress)
    return recipe.total_steps
