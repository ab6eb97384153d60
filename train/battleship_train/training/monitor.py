"""What happens between rollouts: validating, logging, reporting and saving."""

import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from battleship_agents.importing import explaining
from battleship_agents.players.neural.card import Card, Validation, best_of
from battleship_agents.players.neural.storage import save_weights
from battleship_agents.statistics import metric_for
from battleship_env import UserError
from battleship_train.training.checkpoint import Checkpoint, under, write_checkpoint
from battleship_train.training.learner import Learner, Statistics
from battleship_train.training.validation import validate

Progress = Callable[[int, Statistics], None]

SAVE_EVERY_SECONDS = 30


class Monitor:
    def __init__(self, learner: Learner, folder: Path, checkpoint: Checkpoint) -> None:
        self._learner, self._folder, self._checkpoint, self._recipe = learner, folder, checkpoint, checkpoint.recipe
        opponents = learner.inputs.pool or (learner.inputs.opponent,)
        # Validation needs its own, as these are in the middle of games.
        with explaining("an opponent cannot be copied, so set validation_games to 0"):
            self._opponents = deepcopy(opponents) if self._recipe.validation_games else ()
        self._cpu_origin = time.process_time() - checkpoint.cpu_seconds

    def run(self, progress: Progress | None) -> None:
        """Train to the recipe's end. However that stops, the last whole rollout is saved."""
        learner = self._learner
        self._take_checkpoint()
        self._save()
        # `purge_step` tells TensorBoard to forget what a killed run logged after its last checkpoint.
        writer = SummaryWriter(self._folder.absolute() / "tensorboard", purge_step=learner.steps_done + 1)
        try:
            for statistics in learner.run():
                if (validation := self._take_checkpoint()) is not None:
                    statistics[f"validation/{metric_for(self._recipe.rules).key}"] = validation.score
                for name, value in statistics.items():
                    writer.add_scalar(name, value, learner.steps_done)
                if time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
                    self._save()
                if progress is not None:
                    progress(learner.steps_done, statistics)
            self._save()
        except (Exception, KeyboardInterrupt):
            with suppress(Exception):  # the same cause may stop this too
                self._save()
            raise
        finally:
            with suppress(OSError):  # a full disk has been reported already
                writer.close()

    def _take_checkpoint(self) -> Validation | None:
        """Validate if it is time to, and hold a checkpoint in memory: Ctrl-C may come halfway through an update."""
        learner, curve, tensors = self._learner, self._checkpoint.curve, self._learner.state()
        if not learner.network.is_finite():
            raise UserError("training has diverged, as some weights are no longer finite: lower the learning rate")
        validation = validate(learner, self._opponents) if self._is_time_to_validate() else None
        curve = curve if validation is None else (*curve, validation)
        # Until the first validation both are None, so the latest weights count as the best.
        is_best = best_of(curve, self._recipe.rules, self._recipe.sample) is validation
        best = under("network", tensors) if is_best else under("best", self._checkpoint.tensors)
        tensors |= {f"best/{name}": tensor.clone() for name, tensor in best.items()}
        cpu_seconds = time.process_time() - self._cpu_origin
        self._checkpoint = self._checkpoint._replace(cpu_seconds=cpu_seconds, curve=curve, tensors=tensors)
        return validation

    def _is_time_to_validate(self) -> bool:
        recipe, done, curve = self._recipe, self._learner.steps_done, self._checkpoint.curve
        if not recipe.validation_games or (curve and curve[-1].steps == done):
            return False
        if not done:  # so that a run never ends worse than the agent that it started from
            return recipe.start is not None
        ends = recipe.whole(recipe.imitation_steps), recipe.total_steps
        return done in ends or done % recipe.validate_every < recipe.rollout

    def _save(self) -> None:
        recipe, checkpoint = self._recipe, self._checkpoint
        write_checkpoint(self._folder, checkpoint)
        imitated, improved = checkpoint.tensors["steps"].tolist()
        best = best_of(checkpoint.curve, recipe.rules, recipe.sample)
        steps = improved if best is None else max(best.steps - imitated, 0)
        card = Card(recipe.rules, recipe.shape, recipe.to_dict(), recipe.seed, steps, recipe.method)
        seconds = round(checkpoint.cpu_seconds)
        card = replace(card, cpu_seconds=seconds, validation=checkpoint.curve, source=checkpoint.source)
        save_weights(self._folder, under("best", checkpoint.tensors), card)
        self._saved_at = time.monotonic()
