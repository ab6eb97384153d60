"""Two corners and Heron's formula."""

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.rangefinder.triangle import Triangle
from battleship_env import Rules
from battleship_env.agent import checked_batch
from battleship_env.engine.jit import Array
from battleship_env.ocean import distances


class HeronAgent:
    """Guesses the two lower corners, then the allowed point nearest to where their distances put the ship."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        observations, masks = checked_batch(self.rules, observations, masks)
        readings = observations[:, self.rules.planes.index("distance")]
        return np.array([self._guess(*row) for row in zip(readings, masks, strict=True)], np.int64)

    def _guess(self, readings: Array, mask: Array) -> int:
        width = self.rules.width
        for corner in (0, width - 1):
            if not readings[0, corner] and mask[corner]:
                return corner
        if readings[0, 0] and readings[0, -1]:
            x, y = Triangle((0, 0), float(readings[0, 0]), (width - 1, 0), float(readings[0, -1])).apex()
            rows, columns = np.indices(readings.shape)
            error = np.hypot(columns - x, rows - y)
        else:  # a narrower mask has kept it from a corner, so it makes do with the readings that it has
            error = np.zeros(readings.shape)
            for row, column in np.argwhere(readings):
                error += abs(distances(self.rules)[row, column] - readings[row, column])
        return int(np.where(mask, error.ravel(), np.inf).argmin())
