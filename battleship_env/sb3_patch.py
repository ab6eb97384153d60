"""Keeps Stable-Baselines3 from rounding our observations under `VecNormalize`.

That wrapper gives floats but keeps the space's dtype, unless it takes the space for a picture. SB3's buffers then store
the floats as uint8, so a model learns from other observations than it acted on. An env cannot tell what wraps it, least
of all from a subprocess. So the wrapper itself is mended, for our envs alone, whenever the user imports it.
"""

import functools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict

_MODULE = "stable_baselines3.common.vec_env.vec_normalize"


def patch_vec_normalize() -> None:
    if _MODULE in sys.modules:
        _patch(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _PatchOnImport)


class _PatchOnImport:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == _MODULE else None
        if spec is not None:
            spec.loader.exec_module = _followed_by(spec.loader.exec_module, _patch)
        return spec


def _patch(module: ModuleType) -> None:
    for name in ("__init__", "set_venv"):  # the second is how a saved one gets its env
        setattr(module.VecNormalize, name, _followed_by(getattr(module.VecNormalize, name), _declare_floats))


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
