"""The forms in which a model may have been shown its observations."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Space, flatten_space

from battleship_env import BattleshipEnv, Rules, spaces
from battleship_env.engine.jit import Array
from battleship_env.wrappers import LastResult


class Form(NamedTuple):
    """Which wrappers were on the env, innermost first."""

    last_result: bool
    flat: bool
    masked_dict: bool
    flat_dict: bool

    def space(self, rules: Rules) -> Space:
        space: Space = _last_result(rules).observation_space if self.last_result else spaces.observation_space(rules)
        space = flatten_space(space) if self.flat else space
        space = spaces.with_mask(space, rules.action_count) if self.masked_dict else space
        return flatten_space(space) if self.flat_dict else space

    def dress(self, observations: Array, masks: Array) -> Any:
        """The batch as the wrappers outside `LastResult` would give it."""
        flat = observations.reshape(len(masks), -1)
        if self.flat_dict:  # a Dict sorts its keys
            return np.concatenate([masks, flat], axis=1)
        observations = flat if self.flat else observations
        return {"observation": observations, "action_mask": masks.view(np.int8)} if self.masked_dict else observations


def find_form(space: Space, rules: Rules) -> Form | None:
    """Bounds and dtypes settle a tie in shape, and otherwise do not matter: many people cast the planes to floats."""
    offered = {form: form.space(rules) for form in _forms()}
    fitting = [form for form in offered if shape_of(offered[form]) == shape_of(space)]
    return max(fitting, key=lambda form: offered[form] == space, default=None)


def shape_of(space: Space) -> object:
    if isinstance(space, Dict):
        return {key: shape_of(space[key]) for key in sorted(space)}
    return space.shape if isinstance(space, Box) else space


class LastResults:
    """`LastResult` for a batch of games, each of which stays in its row."""

    def __init__(self, rules: Rules) -> None:
        self._wrapper = _last_result(rules)
        self._moves: dict[int, tuple[int, bool, Array]] = {}  # by row: the action, if it was illegal, the planes

    def forget(self, rows: Array) -> None:
        for row in rows.tolist():
            self._moves.pop(row, None)

    def show(self, rows: Array, planes: Array) -> Array:
        shown = np.zeros((len(rows), *(self._wrapper.observation_space.shape or ())), np.float32)
        for index, row in enumerate(rows.tolist()):
            if row in self._moves:
                shown[index] = self._wrapper.encode(*self._moves[row], planes[index])
        return shown

    def remember(self, rows: Array, planes: Array, masks: Array, actions: Array) -> None:
        for row, before, mask, action in zip(rows.tolist(), planes, masks, actions.tolist(), strict=True):
            self._moves[row] = action, not mask[action], before.copy()


def _forms() -> Iterator[Form]:
    for last_result, flat in ((False, False), (False, True), (True, False)):
        for masked_dict, flat_dict in ((False, False), (True, False), (True, True)):
            yield Form(last_result, flat, masked_dict, flat_dict)


def _last_result(rules: Rules) -> LastResult:
    return LastResult(BattleshipEnv(**rules.to_dict()))
