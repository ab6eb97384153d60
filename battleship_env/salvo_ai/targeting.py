"""Targeting: where the ships under the hits and contacts lie."""

from typing import NamedTuple

import numpy as np

from battleship_env.engine.geometry import row_and_column, stride
from battleship_env.engine.spec import ABSENT
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import floor, from_bits, load, lowest_bit, store, where, zeros
from battleship_env.salvo_ai.scratch import CERTAIN

# How much likelier a place becomes for each further lead that it explains: the alternative is a second ship there.
EXPLAINS_LEAD = 12.0
# The chance of a ship on a cell that nothing is known about, against which a doubtful lead is weighed.
ORDINARY_ODDS = 0.15
# Keeps a ship with few places left in open water from taking every lead for itself.
SPARE_PLACES = 4.0
# How much less likely a place is for reaching into water that was read as empty before the enemy moved.
STALE_EMPTY = 0.1


@kernel
def follow_leads(spec: Record, scratch: Record, view: Array, doubting: bool, prior: Record | None) -> None:
    """Set `target` and `unfound`, from the `places` in free water.

    Each lead is under at most one ship, so the places through it share its chance. They are equally likely,
    unless a `prior` has each place's `weights`, their sum `room` for each ship, and its own EXPLAINS_LEAD, `explains`.
    """
    fill(scratch.target[: spec.cells], 0)
    for ship in range(spec.ship_count):
        scratch.unfound[ship] = scratch.afloat[ship]
    most = EXPLAINS_LEAD if prior is None else prior.explains
    for lead in scratch.lead_cells[: scratch.lead_count]:
        trust = scratch.lead[lead]
        scratch.explains[lead] = most if trust == 1 else min(trust / (1 - trust) / ORDINARY_ODDS, most)
    for lead in scratch.lead_cells[: scratch.lead_count]:
        fill(scratch.share, 0)
        total = 0.0
        for vertical in range(2):
            line = _read_line(spec, scratch, view, lead, vertical, doubting)
            total = _add_line(spec, scratch, line, vertical, total, prior)
        if total == 0:
            continue
        trust = scratch.lead[lead]
        scale = trust / (trust * total + (1 - trust) * ORDINARY_ODDS)
        for ship in range(spec.ship_count):
            scratch.unfound[ship] = min(scratch.unfound[ship], max(1 - scratch.share[ship] * scale, 0.0))
        for vertical in range(2):
            first, step, position, size = _line_through(spec, lead, vertical)
            scratch.lines[vertical, position] = total
            store(scratch.lines, vertical, floor(load(scratch.lines, vertical) * CERTAIN * scale + 0.5))
            for along in range(size):
                cell = first + along * step
                scratch.target[cell] = max(scratch.target[cell], scratch.lines[vertical, along])


class _Line(NamedTuple):
    """The stretch of a row or column round a lead where its ship could lie. Sets of its cells are bits."""

    start: int  # the first cell of the whole row or column
    position: int  # the lead's
    first: int
    last: int
    other_leads: int
    sure_leads: int
    hits: int
    read_empty: int  # before the enemy moved, unless the lead itself was
    fired_before_move: int


@kernel
def _line_through(spec: Record, cell: int, vertical: int) -> tuple[int, int, int, int]:
    """The line's first cell and its step, the cell's position in it, and its size."""
    row, column = row_and_column(spec, cell)
    return (column, spec.width, row, spec.height) if vertical else (cell - column, 1, column, spec.width)


@kernel
def _read_line(spec: Record, scratch: Record, view: Array, lead: int, vertical: int, doubting: bool) -> _Line:
    """Also sets `line_leads`."""
    start, step, position, size = _line_through(spec, lead, vertical)
    first = last = position
    while first > 0 and _passable(scratch, start + (first - 1) * step):
        first -= 1
    while last < size - 1 and _passable(scratch, start + (last + 1) * step):
        last += 1
    leads = sure_leads = hits = read_empty = fired_before_move = 0
    for along in range(first, last + 1):
        cell, bit = start + along * step, 1 << along
        scratch.line_leads[along] = scratch.explains[cell]
        leads |= bit * (scratch.lead[cell] > 0)
        hits |= bit * (view[spec.hit, cell] != 0)
        if spec.gap:
            sure_leads |= bit * (scratch.lead[cell] == 1)
        if doubting and not view[spec.stale_empty, lead]:
            read_empty |= bit * scratch.free[cell] * (view[spec.stale_empty, cell] != 0)
            fired_before_move |= bit * (view[spec.fired_before_move, cell] != 0)
    leads &= ~(1 << position)
    return _Line(start, position, first, last, leads, sure_leads, hits, read_empty, fired_before_move)


@kernel
def _passable(scratch: Record, cell: int) -> bool:
    return scratch.free[cell] != 0 or scratch.lead[cell] > 0


@kernel
def _add_line(spec: Record, scratch: Record, line: _Line, vertical: int, total: float, prior: Record | None) -> float:
    """Add the weight of each place through the lead to `lines` by cell, to `share` by ship, and to the total."""
    by_cell = zeros(np.float64)
    for ship in range(spec.ship_count):
        length = spec.lengths[ship]
        if not scratch.afloat[ship]:
            continue
        for first in range(min(line.position, line.last - length + 1), max(line.position - length, line.first - 1), -1):
            place = ((1 << length) - 1) << first
            weight = _weigh_place(spec, scratch, line, place)
            if prior is None:
                weight /= scratch.places[length] + SPARE_PLACES
            else:
                weight *= prior.weights[ship, vertical, line.start + first * stride(spec, vertical)] / prior.room[ship]
            scratch.share[ship] += weight
            total += weight
            by_cell = where(from_bits(place), by_cell + weight, by_cell)
    store(scratch.lines, vertical, by_cell)
    return total


@kernel
def _weigh_place(spec: Record, scratch: Record, line: _Line, place: int) -> float:
    if line.sure_leads & (place << 1 | place >> 1) & ~place:  # it would touch another ship
        return 0.0
    if place & line.hits == place and spec.sunk_0 != ABSENT:  # its sinking would have been announced
        return 0.0
    weight, explained = 1.0, place & line.other_leads
    while explained:
        weight *= scratch.line_leads[lowest_bit(explained)]
        explained &= explained - 1
    if place & line.read_empty:
        return 0.0 if place & line.fired_before_move else weight * STALE_EMPTY
    return weight
