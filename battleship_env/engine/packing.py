"""Which places leave room for the ships still to come, by an exhaustive search.

Where ships may not touch, each takes a margin below and to the right, on a board one larger. Either way it is then a
matter of packing rectangles: the first free cell starts a ship or, while there are cells to spare, stays empty.
"""

import numpy as np

from battleship_env.actions import decode_place
from battleship_env.engine.geometry import row_and_column
from battleship_env.engine.rng import branch
from battleship_env.engine.spec import MAX_SIDE
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import lowest_bit

_DEEPEST = (MAX_SIDE + 1) ** 2 + 1
_REMEMBERED = 2**16
# A choice is `2 * length + vertical`. Length 0 is a cell that is left empty.
PACKING = np.dtype(
    [
        ("taken", np.int64, MAX_SIDE + 1),  # by row, as bits
        ("left", np.int64, MAX_SIDE + 1),  # ships by length, and at 0 the cells to spare
        *((name, np.int64, _DEEPEST) for name in ("row", "column", "choice")),  # by depth
        ("dead_ends", np.uint64, _REMEMBERED),  # fingerprints, which hold for every game under the same rules
    ],
    align=True,
)


@kernel
def allow_places(spec: Record, packing: Record, fleet: Record, mask: Array) -> None:
    """Set the places of the fleet's next ship in an empty mask. One way to finish vouches for all that it avoids."""
    length = spec.lengths[fleet.afloat]
    for place in range(mask.size):
        vertical, cell = decode_place(spec, place)
        row, column = row_and_column(spec, cell)
        if mask[place]:
            continue
        _start(spec, packing, fleet)
        if _fits(spec, packing, row, column, 2 * length + vertical):
            _toggle(spec, packing, row, column, 2 * length + vertical)
            if _finish(spec, packing, spec.ship_count - fleet.afloat - 1):
                _toggle(spec, packing, row, column, 2 * length + vertical)
                for other in range(place, mask.size):
                    vertical, cell = decode_place(spec, other)
                    row, column = row_and_column(spec, cell)
                    mask[other] |= _fits(spec, packing, row, column, 2 * length + vertical)


@kernel
def _start(spec: Record, packing: Record, fleet: Record) -> None:
    """With the ships placed so far taken, and those after the next one left."""
    fill(packing.taken, 0)
    fill(packing.left, 0)
    packing.left[0] = (spec.height + spec.gap) * (spec.width + spec.gap)
    for ship in range(spec.ship_count):
        length = spec.lengths[ship]
        packing.left[0] -= (length + spec.gap) * (1 + spec.gap)
        if ship < fleet.afloat:
            _toggle(spec, packing, fleet.row[ship], fleet.column[ship], 2 * length + fleet.vertical[ship])
        elif ship > fleet.afloat:
            packing.left[length] += 1


@kernel
def _shape(spec: Record, choice: int) -> tuple[int, int]:
    """Its rows, and one of them as bits."""
    long, thick = ((choice >> 1) + spec.gap, 1 + spec.gap) if choice > 1 else (1, 1)
    return (long, (1 << thick) - 1) if choice & 1 else (thick, (1 << long) - 1)


@kernel
def _fits(spec: Record, packing: Record, row: int, column: int, choice: int) -> bool:
    rows, bits = _shape(spec, choice)
    only_lies_across = choice == 1 or choice == 3
    if only_lies_across or row + rows > spec.height + spec.gap or (bits << column) >> (spec.width + spec.gap):
        return False
    clash = 0
    for below in range(rows):
        clash |= packing.taken[row + below] & (bits << column)
    return clash == 0


@kernel
def _toggle(spec: Record, packing: Record, row: int, column: int, choice: int) -> None:
    rows, bits = _shape(spec, choice)
    for below in range(rows):
        packing.taken[row + below] ^= bits << column


@kernel
def _finish(spec: Record, packing: Record, ships: int) -> bool:
    """Whether the ships that are left fit. If so, they are added to `taken`."""
    depth, is_new = 0, True
    while ships:
        if is_new:
            packing.choice[depth] = _choices(spec, packing, depth)
        row, column, choice = packing.row[depth], packing.column[depth], packing.choice[depth] - 1
        while choice >= 0 and not (packing.left[choice >> 1] > 0 and _fits(spec, packing, row, column, choice)):
            choice -= 1
        is_new, step = choice >= 0, 1 if choice >= 0 else -1
        if is_new:
            packing.choice[depth] = choice
        else:
            fingerprint = _fingerprint(spec, packing)
            packing.dead_ends[fingerprint & np.uint64(_REMEMBERED - 1)] = fingerprint
            if depth == 0:
                return False
            row, column, choice = packing.row[depth - 1], packing.column[depth - 1], packing.choice[depth - 1]
        _toggle(spec, packing, row, column, choice)
        packing.left[choice >> 1] -= step
        depth, ships = depth + step, ships - step * (choice > 1)
    for each in range(depth):
        if packing.choice[each] == 0:
            _toggle(spec, packing, packing.row[each], packing.column[each], 0)
    return True


@kernel
def _choices(spec: Record, packing: Record, depth: int) -> int:
    """Find the first free cell. Returns how many choices to try there, which is none at a dead end."""
    row, longest = 0, MAX_SIDE
    while packing.taken[row] == (1 << (spec.width + spec.gap)) - 1:
        row += 1
    packing.row[depth], packing.column[depth] = row, lowest_bit(~packing.taken[row])
    while not packing.left[longest]:
        longest -= 1
    fingerprint = _fingerprint(spec, packing)
    if packing.dead_ends[fingerprint & np.uint64(_REMEMBERED - 1)] == fingerprint:
        return 0
    for later in range(row, spec.height):
        for column in range(spec.width):
            for choice in range(2 * longest, 2 * longest + 2):
                if _fits(spec, packing, later, column, choice):
                    return 2 * longest + 2
    return 0


@kernel
def _fingerprint(spec: Record, packing: Record) -> np.uint64:
    fingerprint = np.uint64(0)
    for line in range(max(spec.height, spec.width) + 1):
        fingerprint = branch(fingerprint, packing.taken[line] | packing.left[line] << 32)
    return fingerprint
