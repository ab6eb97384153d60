"""One training run, from a recipe or a checkpoint to a saved agent."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from battleship_agents.importing import LoadOptions, explain
from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.card import Card, Validation, best_of
from battleship_agents.players.neural.designs import Design, reopen_design
from battleship_agents.players.neural.storage import save_weights
from battleship_agents.statistics import metric_for
from battleship_env import UserError
from battleship_env.files.writing import DRAFTS, remove, require_folder
from battleship_train.recipe import Recipe
from battleship_train.training.checkpoint import (
    CHECKPOINT_FILE,
    LOCK_FILE,
    Checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from battleship_train.training.learner import Learner, Statistics, under
from battleship_train.training.opponents import Partners, make_partners
from battleship_train.training.validation import validate

Progress = Callable[[int, Statistics], None]

_SAVE_EVERY_SECONDS = 30
# Torch raises a plain RuntimeError, in words that depend on the device and the system.
_OUT_OF_MEMORY = re.compile(r"can't allocate memory|not enough memory|out of memory|bad_alloc|create a primitive$")


def train(
    recipe: Recipe,
    folder: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    allow_pickle: bool = False,
    allow_code: bool = False,
) -> Path:
    """Train an agent, saving the best weights and a checkpoint as it goes. Returns the folder.

    Args:
        recipe: From `load_recipe`, or made directly.
        folder: A new or empty folder.
        progress: Called after each rollout with the steps done, out of `recipe.total_steps`, and a dict of statistics.
        allow_pickle: Whether an opponent or a teacher may be an SB3 zip. Opening one can run any code.
        allow_code: Whether one of those, a hider or the start may be a run with a network of its own.
            The recipe's own `design` is imported without it.
    """
    folder = Path(folder).expanduser()
    _require_unused(folder)
    return train_with(recipe, make_partners(recipe, LoadOptions(allow_pickle, allow_code)), folder, progress)


def train_with(recipe: Recipe, partners: Partners, folder: Path, progress: Progress | None = None) -> Path:
    """`train`, with partners that are already made, perhaps on another machine."""
    if partners.start is not None:
        recipe = replace(recipe, **vars(partners.start.card.network))
    with _torch_settings(recipe.threads), _explaining_memory(recipe):
        learner = Learner(recipe, partners)
        with _sole_use(require_folder(folder)):
            _require_unused(folder)
            source = partners.design and partners.design.source
            first = Checkpoint(recipe, os.getcwd(), 0.0, (), {}, dict(partners.checksums), source)
            _Run(learner, partners, folder, first, progress).finish()
    return folder


def resume(
    folder: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    device: str | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
) -> Path:
    """Go on from a run's last checkpoint. On the same CPU it ends with the weights of a run that never stopped.

    `device` overrides the recipe's, and the other arguments are those of `train`.
    A run with a network of its own needs `allow_code`.
    """
    folder = Path(folder).expanduser()
    read_checkpoint(folder)  # so that no lock is left in a folder that is not a run
    with _sole_use(folder):
        checkpoint = read_checkpoint(folder)
        recipe = replace(checkpoint.recipe, start=None, device=device or checkpoint.recipe.device)
        design = checkpoint.source and reopen_design(recipe.design, checkpoint.source, folder, allow_code)
        with chdir(checkpoint.home if os.path.isdir(checkpoint.home) else "."):
            partners = _same_partners(recipe, checkpoint, LoadOptions(allow_pickle, allow_code), design)
        with _torch_settings(recipe.threads), _explaining_memory(recipe):
            learner = Learner(recipe, partners)
            if misfit := learner.network.misfit(under("network", checkpoint.tensors)):
                raise UserError(f"the checkpoint in {folder} does not fit its network, {recipe.design}: {misfit}")
            learner.restore(checkpoint.tensors)
            _Run(learner, partners, folder, checkpoint, progress).finish()
    return folder


def _same_partners(recipe: Recipe, checkpoint: Checkpoint, options: LoadOptions, design: Design | None) -> Partners:
    """Refuses other fleets than the run began with, as its card and its validation scores would mix the two."""

    def refusal(key: str, fault: str) -> UserError:
        return UserError(
            f"the run's {key} came from {Path(recipe.hidden[key]).expanduser().absolute()}, which {fault}: "
            "put it back as it was, or begin a new run from this one's weights with --start"
        )

    for key in checkpoint.hider_checksums:
        if not Path(recipe.hidden[key]).expanduser().exists():
            raise refusal(key, "is gone")
    partners = make_partners(recipe, options, design, checkpoint.favourites)
    for key, checksum in checkpoint.hider_checksums.items():
        if partners.checksums.get(key) != checksum:
            raise refusal(key, "has changed")
    return partners


class _Run:
    """Validates, logs, reports and saves as rollouts finish."""

    def __init__(
        self, learner: Learner, partners: Partners, folder: Path, checkpoint: Checkpoint, progress: Progress | None
    ) -> None:
        self._learner, self._folder, self._checkpoint, self._progress = learner, folder, checkpoint, progress
        self._recipe, self._hiders = checkpoint.recipe, partners.hiders
        try:  # validation needs its own, as these are in the middle of games
            self._opponents = deepcopy(partners.pool or (partners.opponent,)) if self._recipe.validation_games else ()
        except Exception as error:
            raise UserError(f"an opponent cannot be copied, so set validation_games to 0: {explain(error)}") from None
        self._cpu_origin = time.process_time() - checkpoint.cpu_seconds
        self._saved_at = time.monotonic()

    def finish(self) -> None:
        self._take_stock()
        self._save()
        self._events = EventFile(self._folder / "tensorboard", self._learner.steps_done)
        try:
            self._learner.run(self._rollout_done)
            self._save()
        except KeyboardInterrupt:
            self._save()
            raise
        except Exception:
            with suppress(Exception):  # the same cause may stop this too
                self._save()
            raise
        finally:
            with suppress(OSError):  # a full disk has been reported already
                self._events.close()

    def _rollout_done(self, statistics: Statistics) -> None:
        learner = self._learner
        if (validation := self._take_stock()) is not None:
            statistics |= {f"validation/{metric_for(self._recipe.rules).key}": validation.score}
        self._events.write(learner.steps_done, statistics)
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self._save()
        if self._progress is not None:
            self._progress(learner.steps_done, statistics)

    def _take_stock(self) -> Validation | None:
        """Validate if it is time to, and hold a checkpoint in memory: Ctrl-C may come halfway through an update."""
        learner, curve, tensors = self._learner, self._checkpoint.curve, self._learner.state()
        if not learner.network.is_finite():
            raise UserError("training has diverged, as some weights are no longer finite: lower the learning rate")
        validation = None
        if self._is_time_to_validate():
            # A learning hider is no fixed measure, so such a run is validated on the fleets of its rules.
            has_luck = self._recipe.pays_by_score and not self._recipe.has_learning_hider
            critic = learner.collectors[0].critic if has_luck else None
            agent = network_agent(learner.network, self._recipe.rules)
            validation = validate(agent, self._recipe, self._opponents, self._hiders, critic, learner.steps_done)
            curve = (*curve, validation)
        is_best = (
            best_of(curve, self._recipe.rules, self._recipe.sample) is validation
        )  # as it is until the first validation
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
        recipe, _, cpu_seconds, curve, tensors, _, source, _ = self._checkpoint
        write_checkpoint(self._folder, self._checkpoint)
        imitated, improved = tensors["steps"].tolist()
        best = best_of(curve, recipe.rules, recipe.sample)
        steps = improved if best is None else max(best.steps - imitated, 0)
        card = Card(
            recipe.rules, recipe.shape, recipe.to_dict(), recipe.seed, steps, recipe.method, round(cpu_seconds), curve
        )
        save_weights(self._folder, under("best", tensors), replace(card, source=source))
        self._saved_at = time.monotonic()


def _require_unused(folder: Path) -> None:
    """A run that was killed before its first checkpoint has left nothing to keep."""
    if folder.exists() and (not folder.is_dir() or {*folder.iterdir()} - {folder / LOCK_FILE, *_leftovers(folder)}):
        advice = ", or --resume that run" if (folder / CHECKPOINT_FILE).is_file() else ""
        raise UserError(f"{folder} already exists, and a run never overwrites another: choose a new folder{advice}")


def _leftovers(folder: Path) -> list[Path]:
    """The drafts of a run that was killed while it saved."""
    return list(folder.glob(DRAFTS)) if (folder / LOCK_FILE).exists() else []


@contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    """The system frees the lock if the process is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise UserError(f"another run is training in {folder}, and a run never overwrites another") from None
    with lock:
        for draft in _leftovers(folder):
            remove(draft)
        yield


@contextmanager
def _explaining_memory(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError, UserError) as error:
        cause = error.__cause__ if isinstance(error, UserError) else error  # a user's network is explained already
        if not isinstance(cause, MemoryError) and not _OUT_OF_MEMORY.search(str(cause)):
            raise
        sizes = (f"{name} ({getattr(recipe, name)})" for name in ("envs", "rollout_steps", "minibatch", "channels"))
        raise MemoryError(f"start a new run with less of {', '.join(sizes)}") from None


@contextmanager
def _torch_settings(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # a confident policy's tiny gradients otherwise slow a CPU by half
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


class EventFile:
    """Written in the caller's thread: TensorBoard's own writer has a thread, which a full disk kills noisily.

    Steps count imitation and PPO together.
    """

    def __init__(self, folder: Path, steps_done: int) -> None:
        folder.mkdir(exist_ok=True)
        self._file = (folder / f"events.out.tfevents.{time.time_ns()}").open("xb")
        self._records = RecordWriter(self._file)
        self._add(file_version="brain.Event:2")
        # Tells TensorBoard to forget what a killed run logged after its last checkpoint.
        self._add(step=steps_done + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, steps_done: int, statistics: Statistics) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in statistics.items()]
        self._add(step=steps_done, summary=Summary(value=values))

    def close(self) -> None:
        self._file.close()

    def _add(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._file.flush()
