"""Keep the points that fit, and split them best."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from battleship_env import Rules
from battleship_env.agent import checked_batch
from battleship_env.engine.jit import Array
from battleship_env.ocean import distances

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
