"""A user's policy in a memory benchmark: it is shown, and answers, as in `Battleship/Memory-v0`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from battleship_env import NO_ACTION, MemoryRules
from battleship_env.agent import ask_about, checked_batch
from battleship_env.arrays import Array


class MemoryAgent:
    """Takes Hunt's planes, as every agent does, and passes on only the last answer. Each game stays in its row."""

    def __init__(self, policy: Any, rules: MemoryRules) -> None:
        own = getattr(policy, "rules", None)
        self.policy = policy
        self.rules = rules.changed(previous_action=own.previous_action) if isinstance(own, MemoryRules) else rules
        self._hits = self._cells = np.zeros(0, np.int64)  # by row: hits before the last shot, and its cell

    def begin(self, rows: ArrayLike, seeds: ArrayLike) -> None:
        if hasattr(self.policy, "begin"):
            self.policy.begin(rows, seeds)

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        rules, (planes, masks) = self.rules, checked_batch(self.rules, observations, masks)
        rows, has_begun = np.arange(len(masks)), planes.any(axis=(1, 2, 3))
        is_over = np.asarray(has_begun & masks.all(axis=1))  # what it answers there is not used
        actions = rules.checked_actions(ask_about(self.policy, rows, *self._shown(planes, masks)), len(rows))
        self._cells = rules.cells_of(actions * ~is_over[:, None])
        return self._cells.copy()

    def act_once(self, observation: Array, mask: Array) -> int:
        """For a function."""
        shown, masks = self._shown(observation[None], mask[None])
        self._cells = np.array([self.rules.cell_of(self.policy(shown[0], masks[0]))])
        return self._cells.item()

    def _shown(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        hits = planes[:, self.rules.planes.index("hit")].sum(axis=(1, 2), dtype=np.int64)
        if len(hits) != len(self._cells):
            self._hits, self._cells = hits, np.full(len(hits), NO_ACTION)
        cells = np.where(planes.any(axis=(1, 2, 3)), self._cells, NO_ACTION)
        is_new_hit, self._hits = hits > self._hits, hits
        return self.rules.observe(is_new_hit, cells), masks if self.rules.task.has_mask else np.ones_like(masks)
