"""Users' mistakes, and the checks that name their cause."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import field, fields
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np

_EXTRAS = {
    "dask": ("distributed",),
    "export": ("onnx", "onnxscript"),
    "figures": ("matplotlib",),
    "inspect": ("inspect_ai",),
    "minari": ("minari", "h5py", "PIL"),
    "onnx": ("onnxruntime",),
    "pandas": ("pandas",),
    "pettingzoo": ("pettingzoo",),
    "pictures": ("PIL",),
    "serve": ("flask", "platformdirs", "waitress"),
    "train": ("torch", "safetensors", "stable_baselines3", "sb3_contrib", "tensorboard"),
    "trl": ("trl",),
    "xlsx": ("openpyxl",),
}


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""


class UserError(ValueError):
    """A mistake in what a user gave us. Any other exception is a fault of ours, or of the user's own code."""


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        whole = int(value)
        if whole >= low and (high is None or whole <= high):
            return whole
    span = f"of {low} or more" if high is None else f"from {low} to {high}"
    raise UserError(f"{name} must be a whole number {span}, not {value!r}")


def number(name: str, value: object, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise UserError(f"{name} must be a number from 0 to {most}, not {value!r}")
    return value


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise UserError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(what: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    raise UserError(unknown(what, value, choices))


def only_known(what: str, names: Iterable[object], choices: Collection[str]) -> None:
    for name in names:
        one_of(what, name, choices)


def unknown(what: str, value: object, choices: Collection[str]) -> str:
    """The message for a name that is not among the choices."""
    close = get_close_matches(str(value).lower(), choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown {what} {value!r}{hint}; choose from {', '.join(choices)}"


def option(default: Any, check: Callable[..., Any], *limits: Any) -> Any:
    """A field of a frozen dataclass, which `check_options` passes through `check(name, value, *limits)`."""
    return field(default=default, metadata={"check": lambda name, value: check(name, value, *limits)})


def check_options(options: Any, names: Collection[str] | None = None) -> None:
    """Values are stored as plain Python ones, so that equal options hash alike and save as JSON."""
    for each in fields(options):
        value = getattr(options, each.name)
        if each.metadata and (names is None or each.name in names) and not (value is None is each.default):
            vars(options)[each.name] = each.metadata["check"](each.name, value)


def require_extra(extra: str, feature: str) -> None:
    if any(find_spec(module) is None for module in _EXTRAS[extra]):
        raise MissingExtraError(
            f'{feature} needs the {extra} extra: run pip install ".[{extra}]" in a clone of battleship-env'
        )
