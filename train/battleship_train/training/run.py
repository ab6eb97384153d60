"""Starting and resuming a training run."""

import os
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from battleship_agents.importing import LoadOptions
from battleship_env.files.writing import require_folder, write_whole
from battleship_train.recipe import Recipe
from battleship_train.training.checkpoint import read_checkpoint, require_unused, sole_use
from battleship_train.training.learner import Learner
from battleship_train.training.monitor import Monitor, Progress
from battleship_train.training.provenance import NewRun, prepare, reload_inputs
from battleship_train.training.torch_utils import torch_settings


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
            The recipe's own `design` and `wrapper` are imported without it.
    """
    folder = Path(folder).expanduser()
    require_unused(folder)
    return train_with(prepare(recipe, folder, LoadOptions(allow_pickle, allow_code)), folder, progress)


def train_with(run: NewRun, folder: Path, progress: Progress | None = None) -> Path:
    """`train`, with inputs that are already loaded, perhaps on another machine."""
    recipe, place = run.checkpoint.recipe, require_folder(folder).absolute()
    with torch_settings(recipe), chdir("."):  # a user's code may change the current folder
        learner = Learner(recipe, run.inputs)
        with sole_use(place):
            require_unused(place)
            monitor = Monitor(learner, place, run.checkpoint)
            write_files(place, run.code)  # after the first checkpoint, so that a killed run can always go on
            monitor.run(progress)
    return folder


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)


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
    A run with a network of its own or a wrapper needs `allow_code`.
    """
    folder = Path(folder).expanduser()
    read_checkpoint(folder)  # so that no lock is left in a folder that is not a run
    with sole_use(folder):
        checkpoint = read_checkpoint(folder)
        recipe = replace(checkpoint.recipe, start=None, device=device or checkpoint.recipe.device)
        inputs = reload_inputs(recipe, checkpoint, folder, LoadOptions(allow_pickle, allow_code))
        place = folder.absolute()
        with torch_settings(recipe), chdir("."):
            learner = Learner(recipe, inputs)
            learner.restore(checkpoint.tensors)
            Monitor(learner, place, checkpoint).run(progress)
    return folder
