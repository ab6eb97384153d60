"""What the three envs share: their options, their spaces and their first seed."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Box, Dict, Space
from gymnasium.vector import VectorEnv
from numpy.typing import DTypeLike

from battleship_env import rendering
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.checks import UserError, one_of, unknown
from battleship_env.fleets.options import draw_seed
from battleship_env.rules import RULE_NAMES, Rules

MASKED_KEYS = ("observation", "action_mask")


class UnknownOptionError(UserError, TypeError):
    """Also what Python itself would raise, as libraries such as TorchRL try a keyword and drop it on that error."""


class EnvBase:
    metadata: dict[str, Any]
    render_mode: str | None
    _batch: Any

    @property
    def batch(self) -> OpponentBatch:
        """The games inside, hidden fleets and all."""
        return self._batch

    def _set_up(
        self, constructor: Callable[..., None], rules: dict[str, Any], render_mode: str | None, dtype: DTypeLike | None
    ) -> None:
        """`rules` are the keywords that `constructor` does not name."""
        refuse_unknown(rules, RULE_NAMES, constructor)
        self._take_rules(Rules(**rules), render_mode, dtype)

    def _take_rules(self, rules: Rules, render_mode: str | None, dtype: DTypeLike | None = None) -> None:
        self.rules = rules
        self.planes, self.action_planes = self.rules.planes, self.rules.action_planes
        self.metadata = dict(self.metadata)  # some wrappers write to it
        self.render_mode = rendering.checked_mode(render_mode, self.metadata)
        own_dtype = self.rules.observation_dtype
        self._dtype = checked_dtype("observation_dtype", own_dtype if dtype is None else dtype, own_dtype, np.float32)


def refuse_unknown(given: dict[str, Any], known: tuple[str, ...], constructor: Callable[..., None]) -> None:
    for name in given:
        if name not in known:
            own = [*inspect.signature(constructor).parameters][1:-1]
            message = unknown("option", name, (*known, *own))
            raise UnknownOptionError(f"got an unexpected keyword argument {name!r}: {message}")


def checked_dtype(name: str, value: Any, *choices: type[np.generic]) -> type[Any]:
    """From a dtype's name, or a NumPy or Python type."""
    by_name = {np.dtype(choice).name: choice for choice in choices}
    return by_name[one_of(name, np.dtype(value).name if isinstance(value, type | np.dtype) else value, by_name)]


def observation_space(rules: Rules, dtype: type[Any] | None = None) -> Box:
    high = np.ones(rules.observation_shape, dtype or rules.observation_dtype)
    if "distance" in rules.planes:
        high[rules.planes.index("distance")] = rules.ocean.distances[0, 0, -1, -1]
    return Box(np.zeros_like(high), high, dtype=high.dtype.type)


def with_mask(
    observations: Space, action_count: int, keys: tuple[str, ...] = MASKED_KEYS, dtype: type[Any] = np.int8
) -> Dict:
    return Dict({keys[0]: observations, keys[1]: Box(0, 1, (action_count,), dtype)})


def first_seed(env: Env | VectorEnv, row: int = 0) -> int:
    """For a first `reset` with no seed, so that `reset(seed=env.np_random_seed)` deals the same games again."""
    seed = env.np_random_seed
    return draw_seed(env.np_random) if seed is None or seed < 0 else seed + row  # -1 once `np_random` is assigned
