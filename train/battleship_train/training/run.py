"""Starting and resuming a training run."""

import os
from dataclasses import replace
from pathlib import Path

from battleship_agents.importing import LoadOptions
from battleship_env.files.writing import require_folder
from battleship_train.recipe import Recipe
from battleship_train.training.checkpoint import Checkpoint, read_checkpoint, require_unused, sole_use
from battleship_train.training.inputs import RunInputs, load_inputs, reload_inputs
from battleship_train.training.learner import Learner
from battleship_train.training.monitor import Monitor, Progress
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
            The recipe's own `design` is imported without it.
    """
    folder = Path(folder).expanduser()
    require_unused(folder)
    return train_with(recipe, load_inputs(recipe, LoadOptions(allow_pickle, allow_code)), folder, progress)


def train_with(recipe: Recipe, inputs: RunInputs, folder: Path, progress: Progress | None = None) -> Path:
    """`train`, with inputs that are already loaded, perhaps on another machine."""
    if inputs.start is not None:
        recipe = replace(recipe, **vars(inputs.start[0].network))
    with torch_settings(recipe):
        learner = Learner(recipe, inputs)
        with sole_use(require_folder(folder)):
            require_unused(folder)
            source = inputs.design and inputs.design.source
            first = Checkpoint(recipe, os.getcwd(), 0.0, (), {}, inputs.checksums, source)
            Monitor(learner, folder, first).run(progress)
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
    with sole_use(folder):
        checkpoint = read_checkpoint(folder)
        recipe = replace(checkpoint.recipe, start=None, device=device or checkpoint.recipe.device)
        inputs = reload_inputs(recipe, checkpoint, folder, LoadOptions(allow_pickle, allow_code))
        with torch_settings(recipe):
            learner = Learner(recipe, inputs)
            learner.restore(checkpoint.tensors)
            Monitor(learner, folder, checkpoint).run(progress)
    return folder
