"""Optional dependencies, and what to say when they are missing."""

from importlib.util import find_spec

_MODULES = {
    "dask": ("distributed",),
    "figures": ("matplotlib",),
    "pettingzoo": ("pettingzoo",),
    "pictures": ("PIL",),
    "train": ("torch", "safetensors", "stable_baselines3", "sb3_contrib", "tensorboard"),
    "xlsx": ("openpyxl",),
}


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""


def require_extra(extra: str, feature: str) -> None:
    if any(find_spec(module) is None for module in _MODULES[extra]):
        raise MissingExtraError(
            f'{feature} needs the {extra} extra: run pip install ".[{extra}]" in a clone of battleship-env'
        )
