"""The `search` agents: how they rank the cells, once the layouts are counted."""

from typing import NamedTuple

import numpy as np

from battleship_agents.players.odds.agent import PosteriorAgent, count_position
from battleship_agents.players.odds.places import cells_of, slots_of
from battleship_agents.players.search.plan import (
    NO_CELL,
    PLAIN,
    PLAN,
    favour_lattice,
    follow,
    lattice_count,
    list_open_places,
)
from battleship_agents.players.search.solver import MOST_LAYOUTS, SEARCH_TREE, solve
from battleship_agents.players.search.subproblems import is_wholly_hit, pose_endgame, pose_finishing
from battleship_env.agent import built_in
from battleship_env.engine.spec import ABSENT, MAX_SHIPS
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.salvo_ai.scratch import NO_ACTION

# The share of a miss that is refunded if the plan surely fires there. Not all, as later finds alter the plan.
MOST_REFUND = 0.68
# A hit is followed up if it is this likely to be on a ship that has cells left.
PROBABLY_OPEN = 0.3
# Beside the chance of a ship that is found already and will keep.
HUNT_WORTH = 2.0
_LEAST_MISS_CHANCE = 0.05
_FULL_PRICE = 1000
_CHOSEN = 1000.0  # above any other score


class Effort(NamedTuple):
    lattices: int  # how many of the best are followed again after each shot that is tried
    first_shots: int  # tried in the hunt for the last ship
    finishing_width: int  # shots that the solver tries at each step of finishing a ship,
    endgame_width: int  # and of an endgame
    endgame_layouts: int  # it takes over the whole game at this many layouts,
    endgame_cells: int  # or this many cells that could hold a ship
    most_work: int  # a second holds about 5 × 10**7


@kernel
def _search_each(
    boxes: tuple[Array, ...], most_work: int, limits: tuple[int, ...], views: Array, scores: Array
) -> bool:
    for row in range(len(views)):
        if not count_position(boxes, most_work, views[row], scores[row]):
            return False
        score_cells(boxes, limits, views[row], scores[row])
    return True


@kernel
def score_cells(boxes: tuple[Array, ...], limits: tuple[int, ...], view: Array, scores: Array) -> None:
    """From the odds in `scores`. All get a rough score, for volleys and narrowed masks, and the chosen one the best."""
    spec, counts, plan, tree, effort = boxes[0][0], boxes[1][0], boxes[2][0], boxes[3][0], Effort(*limits)
    cells_left, sure_hit = 0, False
    for cell in range(spec.cells):
        unfired = not view[spec.hit, cell] and not (spec.pending != ABSENT and view[spec.pending, cell])
        cells_left += unfired and scores[cell] > 0
        sure_hit |= unfired and scores[cell] == 1
    if sure_hit or cells_left == 0:
        return

    list_open_places(spec, counts, plan, view)
    _rank_lattices(spec, plan)
    _score_roughly(spec, counts, plan, scores)
    if spec.pending != ABSENT:  # the solver counts on an answer to each shot
        return
    shot = NO_ACTION
    small = counts.total <= (MOST_LAYOUTS if cells_left <= effort.endgame_cells else effort.endgame_layouts)
    if small and pose_endgame(spec, counts, tree, view, effort.most_work):
        shot = solve(spec, tree, effort.endgame_width, effort.most_work)
    lead = _best_lead(spec, counts, view)
    if shot == NO_ACTION and lead != NO_CELL and pose_finishing(spec, counts, tree, view, lead):
        _price_misses(spec, plan, tree, effort.lattices)
        shot = solve(spec, tree, effort.finishing_width, effort.most_work)
    if shot == NO_ACTION and lead == NO_CELL and _is_last_hunt(spec, plan):
        shot = _open_last_hunt(spec, plan, effort)
    if shot != NO_ACTION:
        scores[shot] = _CHOSEN


@kernel
def _rank_lattices(spec: Record, plan: Record) -> None:
    for lattice in range(lattice_count(plan)):
        favour_lattice(spec, plan, lattice)
        plan.lattice_cost[lattice] = follow(spec, plan, NO_CELL)
        slot = lattice
        while slot > 0 and plan.lattice_cost[plan.lattice_order[slot - 1]] > plan.lattice_cost[lattice]:
            plan.lattice_order[slot] = plan.lattice_order[slot - 1]
            slot -= 1
        plan.lattice_order[slot] = lattice


@kernel
def _score_roughly(spec: Record, counts: Record, plan: Record, scores: Array) -> None:
    """With no ship to finish, the best of these is the best plan's first shot."""
    favour_lattice(spec, plan, plan.lattice_order[0])
    fill(plan.found[: spec.cells], 0)
    for place in range(counts.first_place[spec.ship_count]):
        if counts.holds[place]:
            for cell in cells_of(spec, counts, place):
                plan.found[cell] += counts.share[place] / counts.total
    for cell in range(spec.cells):
        scores[cell] = plan.found[cell] + HUNT_WORTH * plan.worth[cell] * plan.favour[cell] / PLAIN


@kernel
def _best_lead(spec: Record, counts: Record, view: Array) -> int:
    """The known cell likeliest to be on a ship with cells left; of equals, the one with the fewest options."""
    lead, best = NO_CELL, PROBABLY_OPEN * counts.total
    for cell in counts.known_cells[: counts.known_count]:
        layouts = 0.0
        for slot in slots_of(counts, MAX_SHIPS + cell):
            place = counts.options[slot]
            layouts += counts.share[place] * (not is_wholly_hit(spec, counts, view, place))
        if layouts > best:
            lead, best = cell, layouts
    return int(lead)


@kernel
def _price_misses(spec: Record, plan: Record, tree: Record, lattices: int) -> None:
    """A miss is cheap where it shortens the hunt for the other ships. Most of the gain on `posterior` is from this."""
    _try_first_shots(spec, plan, tree.cell[: tree.targets], lattices)
    for target in range(tree.targets):
        saving = max(plan.lattice_cost[plan.lattice_order[0]] - plan.cost_after[target], 0.0)
        # The saving all comes from the layouts in which the shot misses the ship being finished.
        missing = max(1 - plan.found[tree.cell[target]], _LEAST_MISS_CHANCE)
        tree.price[target] = int(_FULL_PRICE * (1 - MOST_REFUND * min(saving / missing, 1.0)))


@kernel
def _is_last_hunt(spec: Record, plan: Record) -> bool:
    unfound = 0
    for ship in range(spec.ship_count):
        unfound += plan.unfound[ship] > 0
    return unfound == 1


@kernel
def _open_last_hunt(spec: Record, plan: Record, effort: Effort) -> int:
    """With one ship left no find can alter the plan, so its cost is exact enough to choose by."""
    count = most = 0
    for cell in range(spec.cells):
        most = max(most, plan.first_gain[cell])
    for tenths in range(10, 0, -1):
        for cell in range(spec.cells):
            if count < effort.first_shots and (10 * plan.first_gain[cell] + most - 1) // most == tenths:
                plan.candidates[count] = cell
                count += 1
    _try_first_shots(spec, plan, plan.candidates[:count], effort.lattices)
    shot, least = NO_ACTION, plan.lattice_cost[plan.lattice_order[0]] - 1
    for index in range(count):
        if plan.cost_after[index] < least:
            shot, least = plan.candidates[index], plan.cost_after[index]
    return int(shot)


@kernel
def _try_first_shots(spec: Record, plan: Record, cells: Array, lattices: int) -> None:
    """Set `cost_after` for each of these cells."""
    for rank in range(min(lattices, lattice_count(plan))):
        favour_lattice(spec, plan, plan.lattice_order[rank])
        for index in range(cells.size):
            cost = follow(spec, plan, cells[index])
            plan.cost_after[index] = min(plan.cost_after[index], cost) if rank else cost


@built_in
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

    def _make_boxes(self) -> tuple[Array, ...]:
        return *super()._make_boxes(), np.zeros(1, PLAN), np.zeros(1, SEARCH_TREE)

    def _score_each(self, boxes: tuple[Array, ...], views: Array, scores: Array) -> bool:
        return _search_each(boxes, self._counter.most_work, tuple(self._effort), views, scores)


@built_in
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
