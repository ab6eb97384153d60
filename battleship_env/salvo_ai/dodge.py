"""When and where SalvoAI repositions."""

from battleship_env.actions import move_action
from battleship_env.engine.bitplanes import list_marks, overlap
from battleship_env.engine.geometry import neighbour, stride
from battleship_env.engine.rng import draw_below
from battleship_env.jit import Array, Record, kernel
from battleship_env.salvo_ai.counting import add_places, clear_counts, measure_room
from battleship_env.salvo_ai.knowledge import own_ship_floats
from battleship_env.salvo_ai.scratch import CERTAIN, HARD, NO_ACTION, any_allowed, forget_offers, offer

# Hard blurs each place's danger by up to this, so that an enemy who knows its habits cannot go straight there.
BLUR = 0.03
# The enemy will look again where it saw a ship, and round every ship that it finds.
CONTACT_DANGER = 0.1
NEIGHBOUR_DANGER = 0.06


@kernel
def dodge(spec: Record, scratch: Record, view: Array, mask: Array) -> int:
    """A reposition of the smallest ship that is threatened and may move, or NO_ACTION."""
    for rank in range(spec.ship_count - 1, -1, -1):
        ship = spec.largest_first[rank]
        first = move_action(spec, ship, 0, 0)
        moves = mask[first : move_action(spec, ship + 1, 0, 0)]
        if _threatened(spec, scratch, view, view[spec.own_0 + ship]):
            move = any_allowed(scratch, moves)
            if move != NO_ACTION:
                return _quietest_move(spec, scratch, view, mask, ship) if scratch.level == HARD else first + move
    return NO_ACTION


@kernel
def _threatened(spec: Record, scratch: Record, view: Array, hull: Array) -> bool:
    """Undamaged, and shown by a ping or, without sonar, beside a shot."""
    if overlap(hull, view[spec.enemy_shots]):
        return False
    if spec.max_pings:
        return overlap(hull, view[spec.enemy_scan])
    for cell in scratch.marked[: list_marks(hull, scratch.marked)]:
        for way in range(4):
            beside = neighbour(spec, cell, way)
            if beside >= 0 and view[spec.enemy_shots, beside]:
                return True
    return False


@kernel
def _quietest_move(spec: Record, scratch: Record, view: Array, mask: Array, ship: int) -> int:
    _map_danger(spec, scratch, view, ship)
    forget_offers(scratch)
    for vertical in range(2):
        step = stride(spec, vertical)
        moves = move_action(spec, ship, vertical, 0)
        for first in scratch.marked[: list_marks(mask[moves : moves + spec.cells], scratch.marked)]:
            danger = 0.0
            for offset in range(spec.lengths[ship]):
                if first + offset * step < spec.cells:  # a caller's mask may allow anything
                    danger += scratch.tally[first + offset * step]
            offer(scratch, moves + first, -int(danger) - draw_below(scratch, int(BLUR * CERTAIN) + 1))
    return scratch.choice


@kernel
def _map_danger(spec: Record, scratch: Record, view: Array, moving: int) -> None:
    """Set `tally` to how much each cell draws the enemy's search, by counting places as the enemy would."""
    for cell in range(spec.cells):
        scratch.water[cell] = not (view[spec.enemy_shots, cell] or (spec.sonar and view[spec.enemy_scan, cell]))
    for ship in range(spec.ship_count):
        scratch.unfound[ship] = scratch.afloat[ship] = own_ship_floats(spec, view, ship)
    clear_counts(spec, scratch)
    measure_room(spec, scratch)
    add_places(spec, scratch, (1.0, 0.0), False)
    for cell in range(spec.cells):
        scratch.tally[cell] = scratch.cover[cell]
    for ship in range(spec.ship_count):
        if not scratch.afloat[ship]:
            continue
        for cell in scratch.marked[: list_marks(view[spec.own_0 + ship], scratch.marked)]:
            shown = spec.sonar and view[spec.enemy_scan, cell] != 0
            if shown:
                scratch.tally[cell] += CONTACT_DANGER * CERTAIN
            if shown or ship != moving:
                for way in range(4):
                    beside = neighbour(spec, cell, way)
                    if beside >= 0:
                        scratch.tally[beside] += NEIGHBOUR_DANGER * CERTAIN
