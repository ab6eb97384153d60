"""The `search` agent."""

import numpy as np

from battleship_agents.odds.agent import PosteriorAgent
from battleship_agents.search.choice import Effort, score_cells
from battleship_agents.search.plan import PLAN
from battleship_agents.search.solver import PUZZLE
from battleship_env.arrays import Array


class SearchAgent(PosteriorAgent):
    """Plans the whole hunt on the exact odds, finishes ships where misses help it most, and solves endgames."""

    name = "search"
    _telling_planes = (*PosteriorAgent._telling_planes, "pending")
    _effort = Effort(
        lattices=2,
        first_shots=24,
        finishing_width=3,
        endgame_width=4,
        endgame_layouts=12,
        endgame_cells=16,
        most_work=10**7,
    )

    def _make_memory(self) -> None:
        super()._make_memory()
        self._boxes = self._counter.spec, self._counter.census, np.zeros(1, PLAN), np.zeros(1, PUZZLE)

    def _score(self, view: Array) -> Array:
        odds, scores = super()._score(view), np.empty(self.rules.cells)
        score_cells(self._boxes, tuple(self._effort), view, odds, scores)
        return scores


class FastSearchAgent(SearchAgent):
    """For teaching a network: it samples the positions that are slow to count, and looks less far ahead."""

    name = "search-fast"
    _most_work = 6000
    _effort = Effort(
        lattices=1,
        first_shots=0,
        finishing_width=1,
        endgame_width=0,
        endgame_layouts=0,
        endgame_cells=0,
        most_work=10**5,
    )
