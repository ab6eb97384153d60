"""Random fire, and the competition's line routine: finish any ship that has been hit, else hunt by a table."""

import numpy as np

from battleship_agents.tables.plan import BLANK, FiringPlan
from battleship_env import Rules
from battleship_env.agent import BOARD_RULES, OCEAN_RULES, KernelAgent, built_in
from battleship_env.engine.geometry import neighbour
from battleship_env.engine.spec import ABSENT
from battleship_env.jit import Array, Record, kernel
from battleship_env.salvo_ai.knowledge import keep_distance, read_shots
from battleship_env.salvo_ai.scratch import NO_ACTION, make_scratch, offer, random_shot, start_move


@built_in
class RandomAgent(KernelAgent):
    """Fires at any cell not fired at."""

    understands = (*BOARD_RULES, *OCEAN_RULES, "hide")

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._scratch = make_scratch()

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _fire_at_random(self._spec, self._scratch, views, masks, seeds, actions)


@kernel
def _fire_at_random(spec: Record, scratch: Record, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
    for row in range(actions.size):
        start_move(scratch, seeds[row], views[row])
        actions[row] = random_shot(spec, scratch, masks[row])


@built_in
class LineRoutineAgent(KernelAgent):
    """Only fires. Once its table runs out, it hunts at random."""

    understands = BOARD_RULES

    def __init__(self, rules: Rules, plan: FiringPlan, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._tables = np.stack([stage.table.ravel() for stage in plan]).astype(np.int64)
        self._needs_sunk = sinkings_needed(rules, plan)
        self._scratch = make_scratch()

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _choose_all(self._spec, self._scratch, (self._tables, self._needs_sunk), views, masks.copy(), seeds, actions)


def sinkings_needed(rules: Rules, plan: FiringPlan) -> Array:
    """By stage and ship: how many ships of that ship's length must be sunk."""
    return np.array([[stage.must_sink(length, rules.ships) for length in rules.ships] for stage in plan], np.int64)


@kernel
def _choose_all(
    spec: Record, scratch: Record, plan: tuple[Array, Array], views: Array, masks: Array, seeds: Array, actions: Array
) -> None:
    tables, needs_sunk = plan
    for row in range(actions.size):
        view, mask = views[row], masks[row]
        start_move(scratch, seeds[row], view)
        read_shots(spec, scratch, view)
        if spec.gap:
            _rule_out_neighbours(spec, scratch, view, mask)
        offer_finishing_shots(spec, scratch, view, mask)
        if scratch.choice == NO_ACTION:
            _offer_table(scratch, tables[current_stage(spec, scratch, needs_sunk)], mask)
        actions[row] = scratch.choice if scratch.choice != NO_ACTION else random_shot(spec, scratch, mask)


@kernel
def _rule_out_neighbours(spec: Record, scratch: Record, view: Array, mask: Array) -> None:
    """Mask the cells where a ship would touch another, unless a volley has no other cell left to fire at."""
    keep_distance(spec, scratch, view)
    left = False
    for cell in range(spec.cells):
        left |= mask[cell] and scratch.free[cell] != 0
    for cell in range(spec.cells * left):
        mask[cell] &= scratch.free[cell] != 0


@kernel
def offer_finishing_shots(spec: Record, scratch: Record, view: Array, mask: Array) -> None:
    """Extend two adjacent open hits; failing that, try the neighbours of one, clockwise from above.

    Hits that may be a wreck's come last. Once a volley extends a line, no more of it is spent beside lines.
    """
    extending = spec.pending != ABSENT and _volley_extends_a_line(spec, scratch, view[spec.pending])
    for cell in range(spec.cells):
        if scratch.lead[cell] == 0:
            continue
        alone = True
        for way in range(4):
            alone &= not _open_hit_behind(spec, scratch, cell, way)
        for way in range(4):
            ahead, in_line = neighbour(spec, cell, way), _open_hit_behind(spec, scratch, cell, way)
            if ahead >= 0 and mask[ahead] and (in_line or alone or not extending):
                offer(scratch, ahead, 8 * (scratch.lead[cell] == 1) + 4 * in_line - way)


@kernel
def _open_hit_behind(spec: Record, scratch: Record, cell: int, way: int) -> bool:
    behind = neighbour(spec, cell, (way + 2) % 4)
    return behind >= 0 and scratch.lead[behind] > 0


@kernel
def _volley_extends_a_line(spec: Record, scratch: Record, pending: Array) -> bool:
    for cell in range(spec.cells):
        if scratch.lead[cell] > 0:
            for way in range(4):
                ahead = neighbour(spec, cell, way)
                if ahead >= 0 and pending[ahead] and _open_hit_behind(spec, scratch, cell, way):
                    return True
    return False


@kernel
def current_stage(spec: Record, scratch: Record, needs_sunk: Array) -> int:
    """The last stage whose ships are all sunk."""
    current = 0
    for stage in range(1, needs_sunk.shape[0]):
        reached = True
        for ship in range(spec.ship_count):
            sunk = 0
            for other in range(spec.ship_count):
                sunk += spec.lengths[other] == spec.lengths[ship] and not scratch.afloat[other]
            reached &= sunk >= needs_sunk[stage, ship]
        if reached:
            current = stage
    return current


@kernel
def _offer_table(scratch: Record, table: Array, mask: Array) -> None:
    for cell in range(table.size):
        if mask[cell] and table[cell] != BLANK:
            offer(scratch, cell, -table[cell])
