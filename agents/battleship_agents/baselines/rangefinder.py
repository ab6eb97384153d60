"""Strategies for Rangefinder: Heron's formula, and the guess that splits the points left best."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.baselines.triangle import Triangle
from battleship_env import Rules
from battleship_env.agent import checked_batch
from battleship_env.arrays import Array
from battleship_env.coordinates import distances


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


_CHUNK = 1 << 20  # distances sorted at a time, which bounds memory on large oceans


class LatticeAgent:
    """Guesses the point whose answer could take the most values, a hit counting double.

    That minimises the guesses still to come if each group of points with one answer takes at most two more,
    which holds on both standard oceans, so there it is optimal.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        observations, masks = checked_batch(self.rules, observations, masks)
        readings = observations[:, self.rules.planes.index("distance")]
        guesses = [
            _best_guess(self.rules, self._fitting(each).tobytes(), mask.tobytes())
            for each, mask in zip(readings, masks, strict=True)
        ]
        return np.array(guesses, np.int64)

    def _fitting(self, readings: Array) -> Array:
        fits = np.ones(readings.shape, np.bool_)
        for row, column in np.argwhere(readings):
            fits &= distances(self.rules)[row, column].astype(np.float32) == readings[row, column]
        return fits


@lru_cache(maxsize=1024)
def _best_guess(rules: Rules, fitting: bytes, mask: bytes) -> int:
    fits, allowed = np.frombuffer(fitting, np.bool_), np.flatnonzero(np.frombuffer(mask, np.bool_))
    rows, columns = np.divmod(np.flatnonzero(fits), rules.width)
    worth = []
    for guesses in np.array_split(allowed, 1 + len(allowed) * len(rows) // _CHUNK):
        guess_rows, guess_columns = np.divmod(guesses[:, None], rules.width)
        answers = np.sort(distances(rules)[guess_rows, guess_columns, rows, columns], axis=1)
        worth.append((np.diff(answers, axis=1) != 0).sum(1) + fits[guesses])
    return int(allowed[np.concatenate(worth).argmax()])
