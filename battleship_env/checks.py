"""Checks on values that users hand in, with errors that name the cause."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral

import numpy as np


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    span = f"of {low} or more" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {span}, not {value!r}")


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(what: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    raise ValueError(unknown(what, value, choices))


def only_known(what: str, names: Iterable[object], choices: Collection[str]) -> None:
    for name in names:
        one_of(what, name, choices)


def unknown(what: str, value: object, choices: Collection[str]) -> str:
    """The message for a name that is not among the choices."""
    close = get_close_matches(str(value).lower(), choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown {what} {value!r}{hint}; choose from {', '.join(choices)}"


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
