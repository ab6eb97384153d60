"""Targeting: where the ships under the hits and contacts lie."""

from battleship_env.engine.geometry import stride
from battleship_env.engine.jit import Array, Record, fill, inlined_kernel, kernel, plain, unsigned
from battleship_env.engine.spec import ABSENT
from battleship_env.salvo_ai.counting import measure_room, use_free_water
from battleship_env.salvo_ai.mind import CERTAIN

# How much likelier a place becomes for each further lead that it explains: the alternative is a second ship there.
EXPLAINS_LEAD = 12.0
# The chance of a ship on a cell that nothing is known about, against which a doubtful lead is weighed.
ORDINARY_ODDS = 0.15
# Keeps a ship with few places left in open water from taking every lead for itself.
SPARE_PLACES = 4.0
# How much less likely a place is for reaching into water that was read as empty before the enemy moved.
STALE_EMPTY = 0.1


@kernel
def follow_leads(spec: Record, mind: Record, view: Array, doubting: bool) -> None:
    """Set `target` and `unfound`. Each lead is under at most one ship, so the places through it share its chance."""
    fill(mind.target[: spec.cells], 0)
    for ship in range(spec.ship_count):
        mind.unfound[ship] = mind.afloat[ship]
    if mind.lead_count == 0:
        return
    use_free_water(spec, mind, view)
    measure_room(spec, mind)
    fill(mind.tally[: spec.cells], 0)
    fill(mind.explains[: spec.cells], 1)
    for lead in mind.lead_cells[: mind.lead_count]:
        trust = mind.lead[lead]
        mind.explains[lead] = EXPLAINS_LEAD if trust == 1 else min(trust / (1 - trust) / ORDINARY_ODDS, EXPLAINS_LEAD)
    for lead in mind.lead_cells[: mind.lead_count]:
        for_others, mind.explains[lead] = mind.explains[lead], 1
        total = _tally_places_through(spec, mind, view, lead, doubting)
        mind.explains[lead] = for_others
        if total == 0:
            continue
        trust = mind.lead[lead]
        scale = trust / (trust * total + (1 - trust) * ORDINARY_ODDS)
        for ship in range(spec.ship_count):
            mind.unfound[ship] = min(mind.unfound[ship], max(1 - mind.share[ship] * scale, 0.0))
        row, column = divmod(lead, spec.width)
        for first, step, size in ((row * spec.width, plain(1), spec.width), (column, spec.width, spec.height)):
            for position in range(size):
                cell = unsigned(first + position * step)
                mind.target[cell] = max(mind.target[cell], int(CERTAIN * mind.tally[cell] * scale + 0.5))
                mind.tally[cell] = 0


@kernel
def _tally_places_through(spec: Record, mind: Record, view: Array, lead: int, doubting: bool) -> float:
    """Add each place's weight to `tally` by cell and to `share` by ship, and return their sum."""
    row, column = divmod(lead, spec.width)
    fill(mind.share, 0)
    for vertical in range(2):
        step = stride(spec, vertical)
        position, size = (row, spec.height) if vertical else (column, spec.width)
        before = after = 0
        while before < position and _passable(mind, lead - (before + 1) * step):
            before += 1
        while after < size - 1 - position and _passable(mind, lead + (after + 1) * step):
            after += 1
        for ship in range(spec.ship_count):
            length = spec.lengths[ship]
            if not mind.afloat[ship]:
                continue
            for back in range(max(length - 1 - after, 0), min(length - 1, before) + 1):
                first = lead - back * step
                stop = first + length * step
                if spec.gap and (
                    (back < before and mind.lead[first - step] == 1)
                    or (length - back <= after and mind.lead[stop] == 1)
                ):
                    continue
                weight = _weigh_place(spec, mind, view, first, step, length, lead, doubting)
                weight /= mind.places[length] + SPARE_PLACES
                mind.share[ship] += weight
                for offset in range(length):
                    mind.tally[unsigned(first + offset * step)] += weight
    return mind.tally[lead]


@kernel
def _passable(mind: Record, cell: int) -> bool:
    return mind.free[cell] != 0 or mind.lead[cell] > 0


@inlined_kernel
def _weigh_place(
    spec: Record, mind: Record, view: Array, first: int, step: int, length: int, lead: int, doubting: bool
) -> float:
    weight = 1.0
    wholly_hit, read_empty, hit_before_move = True, False, False
    hits = view[spec.hit]
    for offset in range(length):
        cell = unsigned(first + offset * step)
        wholly_hit &= hits[cell] != 0
        weight *= mind.explains[cell]
        if doubting:
            read_empty |= view[spec.stale_empty, cell] != 0 and mind.free[cell] != 0
            hit_before_move |= view[spec.fired_before_move, cell] != 0
    if wholly_hit and spec.sunk_0 != ABSENT:  # its sinking would have been announced
        return 0.0
    if read_empty and not view[spec.stale_empty, lead]:
        return 0.0 if hit_before_move else weight * STALE_EMPTY
    return weight
