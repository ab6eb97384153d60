"""Which places leave room for the ships still to come.

Where ships may not touch, each takes a margin below and to the right, on a board one larger. Either way it is then a
matter of packing rectangles. Three depth-first searches take turns, with more steps each time, until one settles a
place. Two put the longest ship anywhere, trying across or down first, which suits long ships. The third suits tight
boards: the first free cell starts a ship or, while there are cells to spare, stays empty.

Packing is NP-hard, so a mask has a budget of steps, and a place that is still unsettled then is ruled out. The ships
that are yet to be placed always hold a plan, one legal way to finish, so some place is always allowed.
"""

import numpy as np

from battleship_env.actions import decode_place, place_number
from battleship_env.engine.geometry import row_and_column
from battleship_env.engine.rng import branch
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, MAX_SIDE
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import lowest_bit

NO_PLACE = -1
_BUDGET, _FIRST_STEPS = 2**19, 32  # these decide masks, so they are part of the rules
_BY_CELL, _SEARCHES = 2, 3
_NO_ROOM, _UNSETTLED = -1, -2
_DEEPEST = (MAX_SIDE + 1) ** 2 + 1
_REMEMBERED = 2**16
_COLUMN_BITS = 5
# A choice is `2 * length + vertical`. Length 0 is a cell that is left empty.
PACKING = np.dtype(
    [
        ("first_plan", np.int64, MAX_SHIPS),  # as places
        ("taken", np.int64, MAX_SIDE + 1),  # by row, as bits
        ("left", np.int64, MAX_SIDE + 1),  # ships by length, and at 0 the cells to spare
        *((name, np.int64, _DEEPEST) for name in ("row", "column", "choice", "tried")),  # by depth
        ("steps", np.int64),  # that a search has left
        ("unsettled", np.uint8, 2 * MAX_CELLS),  # by place
        ("masks_made", np.uint64),
        ("dead_ends", np.uint64, _REMEMBERED),  # fingerprints plus `masks_made`, so that no mask depends on another
    ],
    align=True,
)


@kernel
def allow_places(spec: Record, packing: Record, fleet: Record, mask: Array, chosen: int) -> None:
    """Mask the places of the fleet's next ship. Given a `chosen` one, stop there and change the plan to suit it."""
    length, unsettled = spec.lengths[fleet.afloat], packing.unsettled[: mask.size]
    fill(mask, False)
    fill(unsettled, False)
    _start(spec, packing, fleet, spec.ship_count)
    _mark_free_places(spec, packing, length, mask)
    if chosen != NO_PLACE and mask[chosen]:
        return
    _start(spec, packing, fleet, fleet.afloat)
    _mark_free_places(spec, packing, length, unsettled)
    packing.masks_made += np.uint64(1)
    budget, attempt, goes_on = _BUDGET, 0, True
    while goes_on:
        goes_on = False
        for place in range(mask.size):
            if mask[place] or not unsettled[place] or budget <= 0:
                continue
            vertical, cell = decode_place(spec, place)
            row, column = row_and_column(spec, cell)
            _start(spec, packing, fleet, fleet.afloat)
            _toggle(spec, packing, row, column, 2 * length + vertical)
            packing.steps = steps = min(_FIRST_STEPS << 2 * (attempt // _SEARCHES), budget)
            depth = _finish(spec, packing, spec.ship_count - fleet.afloat - 1, attempt % _SEARCHES)
            budget -= steps - packing.steps
            unsettled[place] = depth == _UNSETTLED
            goes_on |= depth == _UNSETTLED
            if depth >= 0:  # one way to finish vouches for every place that it avoids
                _toggle(spec, packing, row, column, 2 * length + vertical)
                _mark_free_places(spec, packing, length, mask)
                if chosen != NO_PLACE and mask[chosen]:
                    _adopt_plan(spec, packing, fleet, depth)
                    return
        attempt += 1


@kernel
def _start(spec: Record, packing: Record, fleet: Record, stop: int) -> None:
    """With the ships before `stop` taken, and the others left. The next ship is neither."""
    fill(packing.taken, 0)
    fill(packing.left, 0)
    packing.left[0] = (spec.height + spec.gap) * (spec.width + spec.gap)
    for ship in range(spec.ship_count):
        length = spec.lengths[ship]
        packing.left[0] -= (length + spec.gap) * (1 + spec.gap)
        if ship != fleet.afloat and ship < stop:
            _toggle(spec, packing, fleet.row[ship], fleet.column[ship], 2 * length + fleet.vertical[ship])
        elif ship != fleet.afloat:
            packing.left[length] += 1


@kernel
def _adopt_plan(spec: Record, packing: Record, fleet: Record, depth: int) -> None:
    for ship in range(fleet.afloat + 1, spec.ship_count):
        for each in range(depth):
            if packing.choice[each] >> 1 == spec.lengths[ship]:
                fleet.row[ship], fleet.column[ship] = packing.row[each], packing.column[each]
                fleet.vertical[ship], packing.choice[each] = packing.choice[each] & 1, 0
                break


@kernel
def _mark_free_places(spec: Record, packing: Record, length: int, places: Array) -> None:
    for vertical in range(2):
        for row in range(spec.height):
            columns = _free_columns(spec, packing, row, 2 * length + vertical)
            first = place_number(spec, vertical, row * spec.width)
            for column in range(spec.width):
                places[first + column] |= columns >> column & 1 != 0


@kernel
def _shape(spec: Record, choice: int) -> tuple[int, int]:
    """Its rows and columns."""
    long, thick = ((choice >> 1) + spec.gap, 1 + spec.gap) if choice > 1 else (1, 1)
    return (long, thick) if choice & 1 else (thick, long)


@kernel
def _free_columns(spec: Record, packing: Record, row: int, choice: int) -> int:
    """As bits, where in this row the choice could start."""
    rows, columns = _shape(spec, choice)
    only_lies_across = choice == 1 or choice == 3
    if only_lies_across or row + rows > spec.height + spec.gap:
        return 0
    blocked = -1 << (spec.width + spec.gap)
    for below in range(rows):
        blocked |= packing.taken[row + below]
    for _ in range(columns - 1):
        blocked |= blocked >> 1
    return int(~blocked)


@kernel
def _toggle(spec: Record, packing: Record, row: int, column: int, choice: int) -> None:
    rows, columns = _shape(spec, choice)
    for below in range(rows):
        packing.taken[row + below] ^= ((1 << columns) - 1) << column


@kernel
def _finish(spec: Record, packing: Record, ships: int, search: int) -> int:
    """Add the ships that are left to `taken`, and return the depth of the search; or _NO_ROOM or _UNSETTLED."""
    depth, is_new = 0, True
    while ships:
        if not packing.steps:
            return _UNSETTLED
        packing.steps -= 1
        fingerprint = _fingerprint(spec, packing)
        slot, mark = fingerprint & np.uint64(_REMEMBERED - 1), fingerprint + packing.masks_made
        if is_new:
            packing.tried[depth] = 0
        is_new = packing.dead_ends[slot] != mark and _choose(spec, packing, depth, search)
        if not is_new:
            packing.dead_ends[slot] = mark
            if depth == 0:
                return _NO_ROOM
        step, at = (1, depth) if is_new else (-1, depth - 1)
        _toggle(spec, packing, packing.row[at], packing.column[at], packing.choice[at])
        packing.left[packing.choice[at] >> 1] -= step
        depth, ships = depth + step, ships - step * (packing.choice[at] > 1)
    for each in range(depth):
        if packing.choice[each] == 0:
            _toggle(spec, packing, packing.row[each], packing.column[each], 0)
    return depth


@kernel
def _choose(spec: Record, packing: Record, depth: int, search: int) -> bool:
    """The next thing to try at this depth, if there is one."""
    longest, tried = MAX_SIDE, packing.tried[depth]
    while not packing.left[longest]:
        longest -= 1
    if search != _BY_CELL:
        return _choose_place(spec, packing, depth, longest, search)
    if not tried and not _choose_place(spec, packing, depth, longest, 0):
        return False
    row = 0
    while packing.taken[row] == (1 << (spec.width + spec.gap)) - 1:
        row += 1
    column = lowest_bit(~packing.taken[row])
    for choice in range(2 * longest + 1 - tried, -1, -1):
        if packing.left[choice >> 1] > 0 and _free_columns(spec, packing, row, choice) >> column & 1:
            packing.row[depth], packing.column[depth], packing.choice[depth] = row, column, choice
            packing.tried[depth] = 2 * longest + 2 - choice
            return True
    return False


@kernel
def _choose_place(spec: Record, packing: Record, depth: int, length: int, down_first: int) -> bool:
    """`tried` counts places: those of each row one way, and then those of each row the other way."""
    first_line, first_column = packing.tried[depth] >> _COLUMN_BITS, packing.tried[depth] & (2**_COLUMN_BITS - 1)
    for line in range(first_line, 2 * spec.height):
        other_way = int(line >= spec.height)
        row, choice = line - other_way * spec.height, 2 * length + (other_way ^ down_first)
        columns = _free_columns(spec, packing, row, choice) & (-1 << first_column * (line == first_line))
        if columns:
            packing.row[depth], packing.column[depth], packing.choice[depth] = row, lowest_bit(columns), choice
            packing.tried[depth] = (line << _COLUMN_BITS) + packing.column[depth] + 1
            return True
    return False


@kernel
def _fingerprint(spec: Record, packing: Record) -> np.uint64:
    fingerprint = np.uint64(0)
    for line in range(max(spec.height, spec.width) + 1):
        fingerprint = branch(fingerprint, packing.taken[line] | packing.left[line] << 32)
    return fingerprint
