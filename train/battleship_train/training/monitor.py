"""What happens between rollouts: validating, logging, reporting and saving."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from battleship_agents.importing import explaining
from battleship_agents.players.neural.card import Card
from battleship_agents.players.neural.storage import save_weights
from battleship_agents.statistics import metric_for
from battleship_env import UserError
from battleship_train.training.checkpoint import Checkpoint, under, write_checkpoint
from battleship_train.training.learner import Learner, Statistics
from battleship_train.training.validation import validate

Progress = Callable[[int, Statistics], None]

SAVE_EVERY_SECONDS = 30


class Monitor:
    """Making one saves the run as it stands."""

    def __init__(self, learner: Learner, folder: Path, checkpoint: Checkpoint) -> None:
        self._learner, self._folder, self._checkpoint, recipe = learner, folder, checkpoint, checkpoint.recipe
        # Validation needs its own, as these are in the middle of games.
        with explaining("an opponent cannot be copied, so set validation_games to 0"):
            self._opponents = (
                deepcopy(learner.inputs.pool or [learner.inputs.opponent]) if recipe.validation_games else ()
            )
        found = {key: value for key, value in (("digests", checkpoint.digests), ("sizes", learner.sizes)) if value}
        self._card = Card(recipe.rules, recipe.shape, recipe.to_dict() | found, recipe.seed, 0, recipe.method)
        self._cpu_origin = time.process_time() - checkpoint.cpu_seconds
        self._take_checkpoint(may_validate=False)
        self._save()

    def run(self, progress: Progress | None) -> None:
        """Train to the recipe's end. However that stops, the last whole rollout is saved."""
        learner = self._learner
        with _tensorboard(self._folder / "tensorboard", learner.steps_done) as writer:
            try:
                for learnt in chain([Statistics()], learner.run()):  # the first is for the validation at step 0
                    statistics = learnt | self._take_checkpoint()
                    for name, value in statistics.items():
                        writer.add_scalar(name, value, learner.steps_done)
                    if learnt and time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
                        self._save()
                    if learnt and progress is not None:
                        progress(learner.steps_done, statistics)
                self._save()
            except (Exception, KeyboardInterrupt):
                with suppress(Exception):  # the same cause may stop this too
                    self._save()
                raise

    def _take_checkpoint(self, may_validate: bool = True) -> Statistics:
        """Validate if it is time to, and hold a checkpoint in memory: Ctrl-C may come halfway through an update."""
        learner, card, last = self._learner, self._card, self._checkpoint
        if not learner.network.is_finite():
            raise UserError("training has diverged, as some weights are no longer finite: lower the learning rate")
        new = (validate(learner, self._opponents),) if may_validate and self._is_time_to_validate() else ()
        tensors, curve, seconds = learner.state(), last.curve + new, time.process_time() - self._cpu_origin
        # Until a validation counts, the latest weights are the best.
        is_best = replace(card, validation=curve).best_validation in (None, *new)
        best = under("network", tensors) if is_best else under("best", last.tensors)
        tensors |= {f"best/{name}": tensor.clone() for name, tensor in best.items()}
        self._checkpoint = last._replace(cpu_seconds=seconds, curve=curve, tensors=tensors)
        return {f"validation/{metric_for(card.rules, bool(card.wrapper)).key}": each.score for each in new}

    def _is_time_to_validate(self) -> bool:
        recipe, done, curve = self._learner.recipe, self._learner.steps_done, self._checkpoint.curve
        if not recipe.validation_games or (curve and curve[-1].steps == done):
            return False
        ends = recipe.whole(recipe.imitation_steps), recipe.total_steps
        return done in ends or done % recipe.validate_every < recipe.rollout

    def _save(self) -> None:
        checkpoint = self._checkpoint
        write_checkpoint(self._folder, checkpoint)
        card = replace(self._card, cpu_seconds=round(checkpoint.cpu_seconds), validation=checkpoint.curve)
        imitated, improved = checkpoint.tensors["steps"].tolist()
        steps = improved if (best := card.best_validation) is None else max(best.steps - imitated, 0)
        save_weights(
            self._folder, under("best", checkpoint.tensors), replace(card, steps=steps, source=checkpoint.source)
        )
        self._saved_at = time.monotonic()


@contextmanager
def _tensorboard(folder: Path, steps_done: int) -> Iterator[SummaryWriter]:
    # `purge_step` tells TensorBoard to forget what a killed run logged after its last checkpoint.
    writer, usual = SummaryWriter(folder, purge_step=steps_done + 1), threading.excepthook
    # On a full disk its thread would print a traceback, as well as hand its error to the run.
    threading.excepthook = lambda failure: None if isinstance(failure.exc_value, OSError) else usual(failure)
    try:
        yield writer
    finally:
        with suppress(OSError):  # a full disk has been reported already
            writer.close()
        threading.excepthook = usual
        # A log's name holds the computer's. A W&B run that is still reading the log knows it by that name.
        if getattr(sys.modules.get("wandb"), "run", None) is None:
            for log in list(folder.glob("events.out.tfevents.*.*.*.*")):
                parts = log.name.split(".")
                log.rename(log.with_name(".".join(parts[:4] + parts[-2:])))
