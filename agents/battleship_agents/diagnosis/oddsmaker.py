"""The odds of any position, counted once for all the agents that reach it."""

import numpy as np

from battleship_agents.odds.counter import TELLING_PLANES, Counter
from battleship_agents.odds.recall import Recall
from battleship_env import Rules
from battleship_env.engine.jit import Array

_SAMPLES = 1024
# In the exact count's units of work.
_WORK_OF_A_SAMPLE = 400
_WORK_OF_A_LOOK_UP = 8000


class Oddsmaker:
    """`work` measures what it has done so far. Unlike a clock, it reads the same on every machine."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.work = rules, 0
        self._counter = Counter(rules)
        self._recall = Recall(rules, TELLING_PLANES, self._count)

    def odds(self, view: Array) -> tuple[Array, bool]:
        """For a view of shape `(planes, cells)`: the chance of a ship on each cell, and whether that is exact."""
        self.work += _WORK_OF_A_LOOK_UP
        signed = self._recall(view[None])[0]
        return np.abs(signed), not np.signbit(signed).any()

    def _count(self, view: Array) -> Array:
        """`Recall` keeps nothing but a number for each cell, so estimates are marked by a minus sign."""
        counted = self._counter.count(view, _SAMPLES)
        assert counted is not None
        exact = isinstance(counted.layouts, int)
        self.work += self._counter.work_done
        self.work += 0 if exact else _SAMPLES * _WORK_OF_A_SAMPLE
        return counted.odds.ravel() if exact else -counted.odds.ravel()
