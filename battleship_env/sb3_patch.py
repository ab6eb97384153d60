"""Two changes to Stable-Baselines3, made whenever the user imports it, which act on our envs alone.

An env cannot tell what wraps it, least of all from a subprocess, so neither can be made in the env.

- `VecNormalize` gives floats but keeps the space's dtype, unless it takes the space for a picture. SB3's buffers then
  store the floats as uint8, so a model learns from other observations than it acted on. It now declares floats.
- A saved model does not say which game it learnt. It now keeps its env's rules and wrappers as `battleship_env`.
"""

import functools
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import RewardWrapper, Wrapper
from gymnasium.spaces import Box, Dict


def patch_sb3() -> None:
    sys.meta_path.insert(0, _PatchOnImport)
    for name in _PATCHES.keys() & sys.modules.keys():
        _patch(sys.modules[name])


class _PatchOnImport:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in _PATCHES else None
        if spec is not None:
            spec.loader.exec_module = _followed_by(spec.loader.exec_module, _patch)
        return spec


def _patch(module: ModuleType) -> None:
    class_name, methods, after = _PATCHES[module.__name__]
    kind = getattr(module, class_name)
    for name in methods:
        setattr(kind, name, _followed_by(getattr(kind, name), after))


def _followed_by(function: Callable[..., None], after: Callable[[Any], None]) -> Callable[..., None]:
    @functools.wraps(function)
    def both(subject: Any, *arguments: Any, **options: Any) -> None:
        function(subject, *arguments, **options)
        after(subject)

    return both


def _declare_floats(normaliser: Any) -> None:
    """Give it the space that `observation_dtype="float32"` would."""
    if not normaliser.norm_obs or not normaliser.venv.has_attr("action_planes"):
        return
    space = normaliser.observation_space
    if isinstance(space, Dict):
        parts = [(key, _floats(part) if key in normaliser.norm_obs_keys else part) for key, part in space.items()]
        normaliser.observation_space = Dict(parts)
    else:
        normaliser.observation_space = _floats(space)


def _floats(box: Any) -> Box:
    return box if np.issubdtype(box.dtype, np.floating) else Box(np.float32(box.low), np.float32(box.high))


def note_env(model: Any) -> None:
    """The model keeps its earlier note if its env cannot answer, as when that is closed or it has none."""
    with suppress(AttributeError, NotImplementedError, OSError, EOFError):
        if model.env.has_attr("action_planes"):
            rules = model.env.get_attr("rules", [0])[0]
            model.battleship_env = {"rules": rules.to_dict(), "wrappers": _wrapper_names(model.env)}


def _wrapper_names(env: Any) -> list[str]:
    """Of those that may change more than the rewards. An env in a subprocess can tell no more than their names."""
    names = []
    while "venv" in vars(env):
        names.append(type(env).__name__)
        env = env.venv
    if not hasattr(env, "games"):
        names += re.findall(r"<(\w+)(?=<\w+[< ])", env.env_method("__str__", indices=0)[0])
    elif hasattr(env.games, "wrapper"):  # from `make_sb3_env`
        names.append(env.games.wrapper.name)
    passing_on = (Wrapper.step, Wrapper.reset), (RewardWrapper.step, Wrapper.reset)
    harmless = {kind.__name__ for kind in _kinds_of(Wrapper) if (kind.step, kind.reset) in passing_on}
    return [name for name in names if name not in harmless]


def _kinds_of(kind: Any) -> list[Any]:
    return [kind, *(each for subclass in kind.__subclasses__() for each in _kinds_of(subclass))]


# By module: a class, the methods in which it gets its env, and what is done after them. `load` ends in the last one.
_PATCHES = {
    "stable_baselines3.common.vec_env.vec_normalize": ("VecNormalize", ["__init__", "set_venv"], _declare_floats),
    "stable_baselines3.common.base_class": ("BaseAlgorithm", ["__init__", "set_env", "set_parameters"], note_env),
}
