"""Reading an observation: which ships float, where they cannot be, and which hits and contacts lead to one."""

from battleship_env.engine.bitplanes import count_marks, list_bits, list_marks, marked, marks_from, overlap
from battleship_env.engine.geometry import block, row_and_column, starts, stride
from battleship_env.engine.spec import ABSENT
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import LANES, from_bits, load, store, to_bits, where

NO_WRECK = -1
# The chance that a stale contact still holds a ship. Dodgers move a ship that was shown, so a lone one has likely gone.
LONE_CONTACT_STAYED = 0.02
ONE_OF_SEVERAL_STAYED = 0.2


@kernel
def read_shots(spec: Record, scratch: Record, view: Array) -> None:
    """Set `afloat`, `free` and `lead` from shots and sinkings alone."""
    misses, hits = view[spec.miss], view[spec.hit]
    for first in range(0, spec.cells, LANES):
        on_board = load(spec.row_of, first) < spec.height
        store(scratch.free, first, on_board & from_bits(~(marks_from(misses, first) | marks_from(hits, first))))
    sunk_cells = 0
    for ship in range(spec.ship_count):
        scratch.afloat[ship] = spec.sunk_0 == ABSENT or count_marks(view[spec.sunk_0 + ship]) == 0
        if not scratch.afloat[ship]:
            sunk_cells += spec.lengths[ship]
    if sunk_cells == count_marks(hits):
        fill(scratch.lead[: spec.cells], 0)
    else:
        _explain_wrecks(spec, scratch, view)
    scratch.moved_chance = 0.0


@kernel
def read_all(spec: Record, scratch: Record, view: Array) -> None:
    """`read_shots`, then sonar and the rule against touching; and list the leads."""
    read_shots(spec, scratch, view)
    if spec.sonar:
        for first in range(0, spec.cells, LANES):
            free, contacts = load(scratch.free, first), marked(view[spec.sonar_ship], first)
            store(scratch.lead, first, where(contacts & (free != 0), 1.0, load(scratch.lead, first)))
            store(scratch.free, first, where(contacts | marked(view[spec.sonar_empty], first), 0, free))
    if spec.gap:
        keep_distance(spec, scratch, view)
    if spec.stale_ship != ABSENT and view[spec.enemy_moved, 0]:
        _doubt_stale_readings(spec, scratch, view)
    scratch.lead_count = 0
    for first in range(0, spec.cells, LANES):
        scratch.lead_count = list_bits(
            to_bits(load(scratch.lead, first) > 0), first, scratch.lead_cells, scratch.lead_count
        )


@kernel
def own_ship_floats(spec: Record, view: Array, ship: int) -> bool:
    unhit = 0
    for first in range(0, spec.cells, LANES):
        unhit |= marks_from(view[spec.own_0 + ship], first) & ~marks_from(view[spec.enemy_shots], first)
    return unhit != 0


@kernel
def _explain_wrecks(spec: Record, scratch: Record, view: Array) -> None:
    """Lower each hit's lead by the chance that it is a sunk ship's. One wreck pinned down may pin down another."""
    hits = view[spec.hit]
    fill(scratch.wreck[: spec.cells], NO_WRECK)
    pinning, doubts = True, True
    while pinning and doubts:
        pinning = doubts = False
        for first in range(0, spec.cells, LANES):
            store(scratch.lead, first, marked(hits, first))
        for ship in range(spec.ship_count):
            if scratch.afloat[ship]:
                continue
            cells = scratch.marked[: list_marks(view[spec.sunk_0 + ship], scratch.marked)]
            places = _tally_wreck_places(spec, scratch, view, ship, cells)
            doubts |= places != 1
            for cell in cells:
                if scratch.tally[cell] > 0:
                    scratch.lead[cell] *= 1 - scratch.tally[cell] / places
                    if scratch.tally[cell] == places and scratch.wreck[cell] == NO_WRECK:
                        scratch.wreck[cell] = ship
                        pinning = True


@kernel
def _tally_wreck_places(spec: Record, scratch: Record, view: Array, ship: int, cells: Array) -> int:
    """Count the places that a sunk ship could lie in, and in `tally` how many cover each cell that its plane marks."""
    length, sunk = spec.lengths[ship], view[spec.sunk_0 + ship]
    for cell in cells:
        scratch.tally[cell] = 0
    places = 0
    for first in cells[: max(cells.size - length + 1, 0)]:
        row, column = row_and_column(spec, first)
        for vertical in range(2):
            rows, columns = starts(spec, length, vertical)
            if row >= rows or column >= columns:
                continue
            step = stride(spec, vertical)
            fits, in_last_volley = True, spec.volley_0 == ABSENT
            for offset in range(length):
                cell = first + offset * step
                fits &= sunk[cell] != 0 and (scratch.wreck[cell] == NO_WRECK or scratch.wreck[cell] == ship)
                in_last_volley = in_last_volley or view[spec.volley_0 + ship, cell] != 0
            if fits and in_last_volley:
                places += 1
                for offset in range(length):
                    scratch.tally[first + offset * step] += 1
    return places


@kernel
def keep_distance(spec: Record, scratch: Record, view: Array) -> None:
    """No ship lies next to a wreck, or at a corner of any known ship cell."""
    for cell in range(spec.cells):
        if view[spec.hit, cell] or scratch.lead[cell] > 0:
            own_row, own_column = row_and_column(spec, cell)
            rows, columns = block(spec, cell)
            for row in rows:
                for column in columns:
                    if scratch.lead[cell] == 0 or (row != own_row and column != own_column):
                        scratch.free[row * spec.width + column] = False


@kernel
def _doubt_stale_readings(spec: Record, scratch: Record, view: Array) -> None:
    """One ship has moved since the stale readings. They bind the rest, and all once the mover has been found."""
    read_empty = view[spec.stale_empty]
    mover_found = overlap(read_empty, view[spec.hit]) or overlap(read_empty, view[spec.sonar_ship])
    stale_contacts = scratch.marked[: list_marks(view[spec.stale_ship], scratch.marked)]
    contacts, contacts_gone = 0, 0
    top, bottom, left, right = spec.height, 0, spec.width, 0
    for cell in stale_contacts:
        if not view[spec.fired_before_move, cell]:
            row, column = row_and_column(spec, cell)
            top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
            contacts += 1
            contacts_gone += view[spec.miss, cell] | view[spec.sonar_empty, cell]
    in_one_line = (top == bottom or left == right) and contacts == (bottom - top + 1) * (right - left + 1)
    stayed = LONE_CONTACT_STAYED if in_one_line else ONE_OF_SEVERAL_STAYED
    if not (in_one_line and contacts_gone):
        for cell in stale_contacts:
            if scratch.free[cell]:
                scratch.lead[cell] = stayed

    if not mover_found:
        suspects = 0
        for ship in range(spec.ship_count):
            suspects += scratch.afloat[ship] or not overlap(view[spec.sunk_0 + ship], view[spec.fired_before_move])
        scratch.moved_chance = 1 / max(suspects, 1)
