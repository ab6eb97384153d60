"""Training by PPO, adapters for Stable-Baselines3, and the `battleship` command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from battleship_train.policy import BattleshipPolicy, export_sb3
    from battleship_train.recipe import Recipe, load_recipe
    from battleship_train.sb3_env import make_sb3_env
    from battleship_train.training.run import resume, train
    from battleship_train.training.sweep import SweepRun, sweep

__all__ = [
    "BattleshipPolicy",
    "Recipe",
    "SweepRun",
    "export_sb3",
    "load_recipe",
    "make_sb3_env",
    "resume",
    "sweep",
    "train",
]

# Imported on first use: the command line starts without torch, and runs without the train extra.
_HOMES = {"BattleshipPolicy": "policy", "Recipe": "recipe", "load_recipe": "recipe", "make_sb3_env": "sb3_env"}
_HOMES |= {"SweepRun": "training.sweep", "sweep": "training.sweep", "resume": "training.run", "train": "training.run"}
_HOMES |= {"export_sb3": "policy"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name] != "recipe":
        from battleship_env.checks import require_extra

        require_extra("train", name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
