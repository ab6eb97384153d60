"""Each level's choice of shot or ping."""

import numpy as np

from battleship_env.actions import FIRE, PING, actions_of, ping_action
from battleship_env.engine.bitplanes import count_marks, list_bits, marked, marks_from
from battleship_env.engine.geometry import neighbour
from battleship_env.engine.rng import draw_below
from battleship_env.engine.spec import ABSENT, ONE_FOR_EACH_SHIP
from battleship_env.jit import Array, Record, kernel
from battleship_env.jit.simd import LANES, Lanes, count_bits, floor, lesser, load, store, to_bits, where, zeros
from battleship_env.salvo_ai.counting import count_places, measure_free_water, smallest_afloat, three_across, three_down
from battleship_env.salvo_ai.knowledge import own_ship_floats, read_all
from battleship_env.salvo_ai.scratch import CERTAIN, EASY, HARD, NO_ACTION, forget_offers, offer, offer_scores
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
_NO_COLOUR = 2


@kernel
def shot_or_ping(spec: Record, scratch: Record, view: Array, mask: Array) -> int:
    """NO_ACTION where the level has no preference."""
    forget_offers(scratch)
    if spec.sonar and _offer_contacts(spec, scratch, view, mask):
        return scratch.choice
    read_all(spec, scratch, view)
    doubting = spec.stale_empty != ABSENT and view[spec.enemy_moved, 0] != 0
    can_ping = scratch.level == HARD and _can_ping(spec, view, mask)
    measure_free_water(spec, scratch, view, ABSENT)
    follow_leads(spec, scratch, view, doubting, None)
    count_places(spec, scratch, view, doubting, can_ping)
    if scratch.level == HARD:
        return _best_attack(spec, scratch, mask, can_ping)
    if scratch.level == EASY:
        _offer_neighbours(spec, scratch, mask)
    else:
        for first in range(0, spec.cells, LANES):
            targets = load(scratch.target, first)
            store(
                scratch.scores, first, where(marked(mask[actions_of(spec, FIRE)], first) & (targets > 0), targets, -1)
            )
        offer_scores(spec, scratch, 0)
    return scratch.choice if scratch.choice != NO_ACTION else _draw_by_counts(spec, scratch, mask)


@kernel
def _offer_contacts(spec: Record, scratch: Record, view: Array, mask: Array) -> bool:
    """Offer the sure hits. Those away from earlier hits come first: a ship once hit can no longer dodge."""
    count = 0
    for first in range(0, spec.cells, LANES):
        count = list_bits(
            marks_from(view[spec.sonar_ship], first) & marks_from(mask, first), first, scratch.marked, count
        )
    for cell in scratch.marked[:count]:
        hits_beside = 0
        for way in range(4):
            beside = neighbour(spec, cell, way)
            hits_beside += beside >= 0 and view[spec.hit, beside] != 0
        offer(scratch, cell, -hits_beside)
    return scratch.choice != NO_ACTION


@kernel
def _offer_neighbours(spec: Record, scratch: Record, mask: Array) -> None:
    for lead in scratch.lead_cells[: scratch.lead_count]:
        for way in range(4):
            cell = neighbour(spec, lead, way)
            if cell >= 0 and mask[cell] and scratch.free[cell]:
                offer(scratch, cell, int(scratch.lead[lead] == 1))


@kernel
def _draw_by_counts(spec: Record, scratch: Record, mask: Array) -> int:
    total = 0
    for cell in range(spec.cells):
        total += mask[cell] * _cover(scratch, cell)
    if total:
        left = draw_below(scratch, total)
        for cell in range(spec.cells):
            left -= mask[cell] * _cover(scratch, cell)
            if left < 0:
                return cell
    return NO_ACTION


@kernel
def _cover(scratch: Record, cell: int) -> int:
    return int(np.int64(scratch.cover[cell]))


@kernel
def _can_ping(spec: Record, view: Array, mask: Array) -> bool:
    allowed = count_marks(mask[actions_of(spec, PING)])
    return allowed > 0 and _shots_this_turn(spec, view) <= MOST_SHOTS_FOR_A_PING


@kernel
def _best_attack(spec: Record, scratch: Record, mask: Array, can_ping: bool) -> int:
    _offer_shots(spec, scratch, mask[actions_of(spec, FIRE)], not can_ping)
    shot = scratch.choice
    if not can_ping or (shot != NO_ACTION and _odds(scratch, shot) >= LIKELY_ENOUGH * CERTAIN):
        return shot
    forget_offers(scratch)
    offer_pings(spec, scratch, mask[actions_of(spec, PING)])
    return scratch.choice if scratch.best_score > 0 or shot == NO_ACTION else shot


@kernel
def _shots_this_turn(spec: Record, view: Array) -> int:
    if spec.salvo != ONE_FOR_EACH_SHIP:
        return spec.salvo
    afloat = 0
    for ship in range(spec.ship_count):
        afloat += own_ship_floats(spec, view, ship)
    return afloat


@kernel
def _odds(scratch: Record, cell: int) -> int:
    target = int(scratch.target[cell])
    return target + _cover(scratch, cell) * (CERTAIN - target) // CERTAIN


@kernel
def _offer_shots(spec: Record, scratch: Record, allowed: Array, hunting_by_shot: bool) -> None:
    colour = (
        _colour_nearer_done(spec, scratch) if hunting_by_shot and smallest_afloat(spec, scratch) == 2 else _NO_COLOUR
    )
    worth = HUNT_WORTH if hunting_by_shot else 1.0
    for first in range(0, spec.cells, LANES):
        favoured = where(_colours(spec, first) == colour, worth * (1 + COLOUR_BONUS), worth)
        scores = load(scratch.target, first) + floor(favoured * load(scratch.cover, first))
        store(scratch.scores, first, where(marked(allowed, first), scores, -1))
    offer_scores(spec, scratch, 0)


@kernel
def _colour_nearer_done(spec: Record, scratch: Record) -> int:
    """Every place of a 2-ship covers both colours, so one colour is enough: take that with fewer cells left."""
    surplus = 0
    for first in range(0, spec.cells, LANES):
        left, odd = to_bits(load(scratch.cover, first) > 0), to_bits(_colours(spec, first) == 1)
        surplus += count_bits(left & odd) - count_bits(left & ~odd)
    return _NO_COLOUR if surplus == 0 else int(surplus < 0)


@kernel
def _colours(spec: Record, first: int) -> Lanes:
    """On a checkerboard, 0 or 1."""
    return (load(spec.row_of, first) + load(spec.column_of, first)) & 1


@kernel
def offer_pings(spec: Record, scratch: Record, allowed: Array) -> None:
    if scratch.lead_count:
        _measure_unsettled(spec, scratch)
    for first in range(0, spec.cells, LANES):
        flush = _is_flush(load(spec.row_of, first), spec.height) + _is_flush(load(spec.column_of, first), spec.width)
        scores = load(scratch.reach, first) * (flush * FLUSH_BONUS + 1)
        if scratch.lead_count:
            scores += three_down(spec, scratch.unsettled_across, first) * SETTLING_WORTH
        store(scratch.scores, first, where(marked(allowed, first), floor(scores), -1))
    offer_scores(spec, scratch, ping_action(spec, 0))


@kernel
def _is_flush(centres: Lanes, size: int) -> Lanes:
    """1 where a block reaches either end of its line."""
    return zeros(np.uint8) + ((centres <= 1) | (centres >= size - 2))


@kernel
def _measure_unsettled(spec: Record, scratch: Record) -> None:
    """How far each free cell's target is from sure either way, and the sum of that along each row of a block."""
    for first in range(0, spec.cells, LANES):
        targets = load(scratch.target, first)
        store(scratch.unsettled, first, lesser(targets, targets * -1 + CERTAIN) * load(scratch.free, first))
    for first in range(0, spec.cells, LANES):
        store(scratch.unsettled_across, first, three_across(spec, scratch.unsettled, first))
