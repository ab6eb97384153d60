"""Each level's choice of shot or ping."""

import numpy as np

from battleship_env.engine.geometry import block, neighbour
from battleship_env.engine.jit import Array, Record, kernel
from battleship_env.engine.rng import draw_below
from battleship_env.engine.spec import ABSENT, MAX_CELLS, MAX_SIDE, ONE_FOR_EACH_SHIP
from battleship_env.salvo_ai.counting import count_places, hunting_odds, measure_reach, smallest_afloat
from battleship_env.salvo_ai.knowledge import own_ship_floats, read_all
from battleship_env.salvo_ai.mind import CERTAIN, EASY, HARD, NO_ACTION, forget_offers, offer
from battleship_env.salvo_ai.targeting import follow_leads

# Hard pings unless some cell is at least this likely to hold a ship.
LIKELY_ENOUGH = 0.75
# A ping costs the whole volley, so it pays only when that is this small.
MOST_SHOTS_FOR_A_PING = 3
# What a ping gains by settling where a ship already found lies, beside finding a new one.
SETTLING_WORTH = 1.5
# Blocks flush with the border leave no slivers of water to be pinged later.
FLUSH_BONUS = 0.15
# While hunting by shot, how much hard prefers the colour of the checkerboard that it has worked on most.
COLOUR_BONUS = 0.2
# Without pings, what a hit on a new ship is worth beside one on a ship that is found already and will keep.
HUNT_WORTH = 2.0
# Each cell's colour on a checkerboard, by the board's width. Looking it up lets a loop run over whole boards at once.
_COLOURS = np.array([sum(np.divmod(np.arange(MAX_CELLS), max(width, 1))) % 2 for width in range(MAX_SIDE + 1)], np.int8)


@kernel
def attack(spec: Record, mind: Record, view: Array, mask: Array) -> int:
    """A shot or a ping, or NO_ACTION where the level has no preference."""
    forget_offers(mind)
    if spec.sonar and _offer_contacts(spec, mind, view, mask):
        return mind.choice
    read_all(spec, mind, view)
    doubting = spec.stale_empty != ABSENT and view[spec.enemy_moved, 0] != 0
    follow_leads(spec, mind, view, doubting)
    count_places(spec, mind, view, doubting)
    if mind.level == HARD:
        return _best_attack(spec, mind, view, mask)
    if mind.level == EASY:
        _offer_neighbours(spec, mind, mask)
    else:
        for cell in range(spec.cells):
            if mask[cell] and mind.target[cell] > 0:
                offer(mind, cell, mind.target[cell])
    return mind.choice if mind.choice != NO_ACTION else _draw_by_counts(spec, mind, mask)


@kernel
def _offer_contacts(spec: Record, mind: Record, view: Array, mask: Array) -> bool:
    """Offer the sure hits. Those away from earlier hits come first: a ship once hit can no longer dodge."""
    for cell in range(spec.cells):
        if view[spec.sonar_ship, cell] and mask[cell]:
            hits_beside = 0
            for way in range(4):
                beside = neighbour(spec, cell, way)
                hits_beside += beside >= 0 and view[spec.hit, beside] != 0
            offer(mind, cell, -hits_beside)
    return mind.choice != NO_ACTION


@kernel
def _offer_neighbours(spec: Record, mind: Record, mask: Array) -> None:
    for lead in mind.lead_cells[: mind.lead_count]:
        for way in range(4):
            cell = neighbour(spec, lead, way)
            if cell >= 0 and mask[cell] and mind.free[cell]:
                offer(mind, cell, int(mind.lead[lead] == 1))


@kernel
def _draw_by_counts(spec: Record, mind: Record, mask: Array) -> int:
    total = 0
    for cell in range(spec.cells):
        total += mask[cell] * hunting_odds(mind, cell)
    if total:
        left = draw_below(mind, total)
        for cell in range(spec.cells):
            left -= mask[cell] * hunting_odds(mind, cell)
            if left < 0:
                return cell
    return NO_ACTION


@kernel
def _best_attack(spec: Record, mind: Record, view: Array, mask: Array) -> int:
    can_ping = False
    for action in range(spec.first_ping, spec.first_move):
        can_ping |= mask[action]
    can_ping &= _shots_this_turn(spec, view) <= MOST_SHOTS_FOR_A_PING
    _offer_shots(spec, mind, mask, not can_ping)
    shot = mind.choice
    if not can_ping or (shot != NO_ACTION and _odds(mind, shot) >= LIKELY_ENOUGH * CERTAIN):
        return shot
    forget_offers(mind)
    _offer_pings(spec, mind, mask)
    return mind.choice if mind.best_score > 0 or shot == NO_ACTION else shot


@kernel
def _shots_this_turn(spec: Record, view: Array) -> int:
    if spec.salvo != ONE_FOR_EACH_SHIP:
        return spec.salvo
    afloat = 0
    for ship in range(spec.ship_count):
        afloat += own_ship_floats(spec, view, ship)
    return afloat


@kernel
def _odds(mind: Record, cell: int) -> int:
    return mind.target[cell] + hunting_odds(mind, cell) * (CERTAIN - mind.target[cell]) // CERTAIN


@kernel
def _offer_shots(spec: Record, mind: Record, mask: Array, hunting_by_shot: bool) -> None:
    colour = _colour_nearer_done(spec, mind) if hunting_by_shot and smallest_afloat(spec, mind) == 2 else -1
    worth = HUNT_WORTH if hunting_by_shot else 1.0
    colours, scores = _COLOURS[spec.width], mind.scores[: spec.cells]
    for cell in range(scores.size):
        favoured = worth * (1 + COLOUR_BONUS) if colours[cell] == colour else worth
        score = mind.target[cell] + int(favoured * hunting_odds(mind, cell))
        scores[cell] = score if mask[cell] else -1
    best = 0
    for cell in range(scores.size):
        if scores[cell] >= best:  # no other offer could count
            offer(mind, cell, scores[cell])
            best = scores[cell]


@kernel
def _colour_nearer_done(spec: Record, mind: Record) -> int:
    """Every place of a 2-ship covers both colours, so one colour is enough: take that with fewer cells left."""
    surplus, colours = 0, _COLOURS[spec.width]
    for cell in range(spec.cells):
        surplus += (2 * colours[cell] - 1) * (hunting_odds(mind, cell) > 0)
    return -1 if surplus == 0 else int(surplus < 0)


@kernel
def _offer_pings(spec: Record, mind: Record, mask: Array) -> None:
    measure_reach(spec, mind)
    for centre in range(spec.cells):
        if not mask[spec.first_ping + centre]:
            continue
        rows, columns = block(spec, centre)
        unsettled = 0
        if mind.lead_count:
            for row in rows:
                for column in columns:
                    cell = row * spec.width + column
                    if mind.free[cell]:
                        unsettled += min(mind.target[cell], CERTAIN - mind.target[cell])
        flush = (rows.start == 0 or rows.stop == spec.height) + (columns.start == 0 or columns.stop == spec.width)
        score = mind.reach[centre] * (1 + FLUSH_BONUS * flush) + SETTLING_WORTH * unsettled
        offer(mind, spec.first_ping + centre, int(score))
