"""The `posterior` agent, and what it shares with `search`."""

import warnings
from functools import lru_cache

import numpy as np

from battleship_agents.odds.counter import Counter, is_countable, too_many_layouts
from battleship_env import Rules
from battleship_env.agent import KernelAgent
from battleship_env.engine.jit import Array, boxed, kernel
from battleship_env.salvo_ai.mind import NO_ACTION, make_mind, offer, random_shot, wake

_SAMPLES = 256
_TELLING_PLANES = ("miss", "hit", "sunk_", "sonar_", "volley_")
# Positions before the first sinking are the slow ones, and recur from game to game.
_OPENING_BYTES, _LATER_POSITIONS = 2**25, 2**11


class SamplingWarning(UserWarning):
    """An agent's odds will be estimates."""


class PosteriorAgent(KernelAgent):
    """Fires at the likeliest cell by exact count, breaking ties at random. It never pings or repositions."""

    name = "posterior"

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        if rules.is_rangefinder:
            raise ValueError(f"{self.name} cannot play Rangefinder")
        super().__init__(rules, seed)
        if not is_countable(rules):
            warnings.warn(f"{too_many_layouts(rules)}, so {self.name} samples them", SamplingWarning, stacklevel=2)
        self._counter, self._mind = Counter(rules), boxed(make_mind())
        self._planes = np.flatnonzero([name.startswith(_TELLING_PLANES) for name in rules.planes])
        self._sunk_planes = np.flatnonzero([name.startswith("sunk_") for name in rules.planes])
        self._turnings = _turnings(rules)
        self._turnings_back = np.argsort(self._turnings)
        self._recall_opening = lru_cache(_OPENING_BYTES // (8 * rules.cells))(self._work_out)
        self._recall_later = lru_cache(_LATER_POSITIONS)(self._work_out)

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        scores = np.empty((len(views), self.rules.cells))
        for row, late in enumerate(views[:, self._sunk_planes].any(axis=(1, 2))):
            # Of a position's turned and mirrored forms, only the least is ever worked out.
            forms = np.packbits(views[row, self._planes].T[self._turnings].reshape(len(self._turnings), -1), axis=1)
            form, turning = min((form.tobytes(), turning) for turning, form in enumerate(forms))
            scores[row] = (self._recall_later if late else self._recall_opening)(form)[self._turnings_back[turning]]
        _choose_all(self._counter.spec, self._mind, scores, views, masks, seeds, actions)

    def _work_out(self, form: bytes) -> Array:
        view = np.zeros((len(self.rules.planes), self.rules.cells), np.uint8)
        marks = np.unpackbits(np.frombuffer(form, np.uint8), count=len(self._planes) * self.rules.cells)
        view[self._planes] = marks.reshape(self.rules.cells, -1).T
        odds = self._counter.count(view, _SAMPLES)
        assert odds is not None
        return self._score(view, odds.odds.ravel())

    def _score(self, view: Array, odds: Array) -> Array:
        """How much each cell is worth a shot, from 0 to under 1,000."""
        return odds


def _turnings(rules: Rules) -> Array:
    """The board's symmetries, each as the cells in a new order."""
    cells = np.arange(rules.cells).reshape(rules.height, rules.width)
    grids = [cells, cells.T] if rules.height == rules.width else [cells]
    return np.array([grid[::down, ::across].ravel() for grid in grids for down in (1, -1) for across in (1, -1)])


@kernel
def _choose_all(
    boxed_spec: Array, boxed_mind: Array, scores: Array, views: Array, masks: Array, seeds: Array, actions: Array
) -> None:
    spec, mind = boxed_spec[0], boxed_mind[0]
    for row in range(actions.size):
        wake(mind, seeds[row], views[row])
        for cell in range(spec.cells):
            if masks[row, cell]:
                offer(mind, cell, int(scores[row, cell] * 2.0**52))
        actions[row] = mind.choice if mind.choice != NO_ACTION else random_shot(spec, mind, masks[row])
