"""One training run, from a recipe to a saved agent."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from battleship_agents.ppo.card import Card
from battleship_agents.ppo.storage import save_network
from battleship_env import ENV_IDS
from battleship_train.imitation import imitate
from battleship_train.partners import Partners, make_partners
from battleship_train.policy import BattleshipPolicy
from battleship_train.recipe import MAX_ENVS, Recipe
from battleship_train.sb3_env import Sb3VecEnv, make_sb3_env

# Called after each rollout with the steps done, out of `recipe.total_steps`, and that rollout's statistics.
Progress = Callable[[int, dict[str, float]], None]

_SAVE_EVERY_SECONDS = 30


def train(recipe: Recipe, folder: str | os.PathLike[str], progress: Progress | None = None) -> Path:
    """Train into a new or empty folder, and return it. The agent is saved as it goes, and on Ctrl-C."""
    folder = Path(folder).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} already exists, and a run never overwrites another: choose a new folder")
    return train_with(recipe, make_partners(recipe), folder, progress)


def train_with(recipe: Recipe, partners: Partners, folder: Path, progress: Progress | None = None) -> Path:
    """`train`, with an opponent and a teacher that are already made, perhaps on another machine."""
    rules, (opponent, teacher) = recipe.rules, partners
    env = make_sb3_env(ENV_IDS[rules.game], recipe.envs, opponent=opponent, reward=recipe.reward, **rules.to_dict())
    run = _Run(recipe, folder, _make_model(recipe, env), progress)
    # Rows take consecutive seeds, so runs are spaced out to share no games. All stay far below the evaluation seeds.
    env.seed(recipe.seed * MAX_ENVS)

    threads = torch.get_num_threads()
    torch.set_num_threads(recipe.threads)
    try:
        if teacher is not None:
            for statistics in imitate(run.network, teacher, env, recipe):
                run.rollout_done(statistics)
                run.model.logger.dump(run.steps_done)
        run.model.learn(recipe.steps, _Rollouts(run))
    except KeyboardInterrupt:
        run.save()
        raise
    finally:
        torch.set_num_threads(threads)
        run.model.logger.close()
    run.save()
    return folder


def _make_model(recipe: Recipe, env: Sb3VecEnv) -> MaskablePPO:
    return MaskablePPO(
        BattleshipPolicy,
        env,
        # SB3 asks after counting the rollout, so add it back or the last update would be at rate 0.
        learning_rate=lambda left: recipe.learning_rate * min(left + recipe.rollout / max(recipe.steps, 1), 1),
        n_steps=recipe.rollout_steps,
        batch_size=recipe.minibatch,
        n_epochs=recipe.epochs,
        gamma=recipe.gamma,
        gae_lambda=recipe.gae_lambda,
        clip_range=recipe.clip_range,
        ent_coef=recipe.entropy,
        vf_coef=recipe.value_weight,
        stats_window_size=1000,
        policy_kwargs={"rules": recipe.rules, "channels": recipe.channels, "blocks": recipe.blocks},
        seed=recipe.seed,
        device="cpu",
    )


class _Run:
    """Logs, reports and saves as rollouts finish."""

    def __init__(self, recipe: Recipe, folder: Path, model: MaskablePPO, progress: Progress | None) -> None:
        assert isinstance(model.policy, BattleshipPolicy)
        self.recipe, self.model, self.network = recipe, model, model.policy.network
        self.steps_done = 0
        self._folder, self._progress = folder, progress
        self._saved_at = time.monotonic()
        logs = folder / "tensorboard"
        logs.mkdir(parents=True)
        model.set_logger(Logger(str(logs), [TensorBoardOutputFormat(str(logs))]))

    def rollout_done(self, statistics: dict[str, float]) -> None:
        self.steps_done += self.recipe.rollout
        for name, value in statistics.items():
            self.model.logger.record(name, value)
        if self._progress is not None:
            self._progress(self.steps_done, statistics)
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        recipe = self.recipe
        card = Card(recipe.rules, self.network.shape, recipe.to_dict(), recipe.seed, self.model.num_timesteps)
        save_network(self._folder, self.network, card)
        self._saved_at = time.monotonic()


class _Rollouts(BaseCallback):
    """Lowers the entropy bonus, which SB3 cannot schedule, and gathers the scores of the games that end."""

    def __init__(self, run: _Run) -> None:
        super().__init__()
        self._run = run
        self._ended: list[dict[str, float]] = []

    def _on_step(self) -> bool:
        self._ended += [self.locals["infos"][row] for row in np.flatnonzero(self.locals["dones"])]
        return True

    def _on_rollout_end(self) -> None:
        recipe = self._run.recipe
        self._run.model.ent_coef = recipe.entropy * max(1 - self.num_timesteps / recipe.steps, 0)
        scores = ("turns", "won") if recipe.rules.is_duel else ("turns",)
        ended, self._ended = self._ended, []
        self._run.rollout_done(
            {f"game/{name}": float(np.mean([game[name] for game in ended])) for name in scores if ended}
        )
