"""The `posterior` agent, and what `search` shares with it."""

import warnings
from typing import Any

import numpy as np

from battleship_agents.players.odds.cache import PositionCache
from battleship_agents.players.odds.counter import (
    TELLING_PLANES,
    Counter,
    count_layouts,
    is_countable,
    too_many_layouts,
)
from battleship_agents.players.odds.layout_counts import make_layout_counts
from battleship_env import Rules, UserError
from battleship_env.agent import BOARD_RULES, KernelAgent, built_in
from battleship_env.arrays import Array, boxed
from battleship_env.batch.threads import share_out, threads_for
from battleship_env.jit import kernel
from battleship_env.salvo_ai.scratch import NO_ACTION, make_scratch, offer, random_shot, start_move

_SAMPLES = 256
_POSITIONS_A_SHARE, _MOST_THREADS = 8, 8
_SCORE_STEPS = 2.0**48


class SamplingWarning(UserWarning):
    """The odds are estimates, and not exact."""


@built_in
class PosteriorAgent(KernelAgent):
    """Fires at the likeliest cell by exact count, breaking ties at random. It never pings or repositions."""

    name = "posterior"
    understands = BOARD_RULES
    _telling_planes: tuple[str, ...] = TELLING_PLANES
    _most_work: int | None = None  # on an exact count, if less than the rules allow
    _unpickled: tuple[str, ...] = ("_counter", "_cache", "_thread_boxes")

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        if not is_countable(rules):
            warnings.warn(f"{too_many_layouts(rules)}, so {self.name} samples them", SamplingWarning, stacklevel=2)
        self._scratch = boxed(make_scratch())
        self._make_memory()

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets memory of its own, rather than tens of megabytes of ours."""
        return {name: value for name, value in vars(self).items() if name not in self._unpickled}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_memory()

    def _make_memory(self) -> None:
        self._counter = Counter(self.rules, self._most_work)
        self._cache = PositionCache(self.rules, self._telling_planes, self._score)
        self._thread_boxes: list[tuple[Array, ...]] = []

    def _make_boxes(self) -> tuple[Array, ...]:
        """What one thread needs to score positions."""
        return self._counter.spec, make_layout_counts()

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _choose_all(self._counter.spec, self._scratch, self._cache(views), views, masks, seeds, actions)

    def _score(self, views: Array) -> Array:
        """How much each cell is worth a shot, from 0 to under 2**14."""
        scores, count = np.empty((len(views), self.rules.cells)), len(views)
        threads = threads_for(min(count // _POSITIONS_A_SHARE, _MOST_THREADS))
        self._thread_boxes += [self._make_boxes() for _ in range(len(self._thread_boxes), threads)]

        def score_share(thread: int, first: int, stop: int) -> bool:
            return self._score_each(self._thread_boxes[thread], views[first:stop], scores[first:stop])

        if not all(share_out(score_share, count, _POSITIONS_A_SHARE, threads, may_abandon=True)):
            raise UserError(f"{self.name} was shown a position that no fleet fits under its rules")
        return scores

    def _score_each(self, boxes: tuple[Array, ...], views: Array, scores: Array) -> bool:
        """False if no fleet fits one of them."""
        return _count_each(boxes, self._counter.most_work, views, scores)


@kernel
def _count_each(boxes: tuple[Array, ...], most_work: int, views: Array, odds: Array) -> bool:
    for row in range(len(views)):  # noqa: SIM110 (a kernel has no generators)
        if not count_position(boxes, most_work, views[row], odds[row]):
            return False
    return True


@kernel
def count_position(boxes: tuple[Array, ...], most_work: int, view: Array, odds: Array) -> bool:
    """False if no fleet fits it. Only an exact count can tell: samples may miss the few that do."""
    counts = boxes[1][0]
    return not (count_layouts(boxes[0][0], counts, view, most_work, _SAMPLES, odds) and counts.total == 0)


@kernel
def _choose_all(
    boxed_spec: Array, boxed_scratch: Array, scores: Array, views: Array, masks: Array, seeds: Array, actions: Array
) -> None:
    spec, scratch = boxed_spec[0], boxed_scratch[0]
    for row in range(actions.size):
        start_move(scratch, seeds[row], views[row])
        for cell in range(spec.cells):
            if masks[row, cell]:
                offer(scratch, cell, int(scores[row, cell] * _SCORE_STEPS))
        actions[row] = scratch.choice if scratch.choice != NO_ACTION else random_shot(spec, scratch, masks[row])
