"""Control variates for the fleet critic: what each probe showed of each ship, less what was to be expected.

The expectation is over where the ship could lie, for someone who is told which ship is in every probed cell.
"""

import math

import numpy as np

from battleship_env import WATER
from battleship_env.engine.geometry import block
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS
from battleship_env.jit import Array, Record, fill, kernel

# What an attacker has done to a cell. Each outranks those before it.
UNPROBED, STALE, PINGED, FIRED = range(4)
VARIATES_PER_SHIP = 3
CELL_BITS = 10
_BLOCKED = -64  # outweighs a whole ship of known cells

CRITIC_SCRATCH = np.dtype(
    [
        ("evidence", np.int64, MAX_CELLS),  # for one ship: 1 where it is known to be, or _BLOCKED
        ("fits", np.uint8, (MAX_SHIPS, 2, MAX_CELLS)),  # by ship, direction and first cell
        ("places", np.int64, MAX_SHIPS),
        ("cover", np.int64, MAX_CELLS),  # how many of a ship's places
        ("fresh", np.uint8, MAX_CELLS),  # probed in this step
        ("answers", np.int64, 2 * MAX_CELLS),  # what the fresh probes would show, for each place that they touch
        ("chances", np.float64, 2 * MAX_CELLS),  # the weights of those places
        # The greedy search.
        ("unfound", np.uint8, MAX_SHIPS),
        ("untouched", np.uint8, (MAX_SHIPS, 2, MAX_CELLS)),
        *((name, np.int32, MAX_CELLS) for name in ("first_gain", "gain", "favour")),
        *((name, np.int64, MAX_SHIPS) for name in ("weight", "left")),
        *((name, np.float64, MAX_SHIPS) for name in ("wait", "ways", "best_wait", "best_ways")),
    ],
    align=True,
)


@kernel
def gather_evidence(spec: Record, scratch: Record, probes: Array, board: Array, ship: int, least_probe: int) -> int:
    """Set `evidence`, and return how many of the ship's cells are known."""
    known = 0
    for cell in range(spec.cells):
        probed, here = probes[cell] >= least_probe, board[cell] == ship
        scratch.evidence[cell] = probed * (1 if here else _BLOCKED)
        known += probed & here
    return known


@kernel
def list_places(spec: Record, scratch: Record, ship: int, known: int) -> None:
    """Set `fits` and `places` from `evidence`."""
    length, places = spec.lengths[ship], 0
    for vertical in range(2):
        fits = scratch.fits[ship, vertical]
        fill(fits[: spec.cells], 0)
        lines, size = (spec.width, spec.height) if vertical else (spec.height, spec.width)
        line_step, step = (1, spec.width) if vertical else (spec.width, 1)
        for line in range(0 if vertical and length == 1 else lines):
            window = 0
            for position in range(size):
                cell = line * line_step + position * step
                window += scratch.evidence[cell]
                if position >= length - 1:
                    first = cell - (length - 1) * step
                    fits[first] = window == known
                    places += window == known
                    window -= scratch.evidence[first]
    scratch.places[ship] = places


@kernel
def fill_variates(
    boxed_spec: Array, boxed_scratch: Array, before: Array, after: Array, boards: Array, odds: Array, out: Array
) -> None:
    """Fill `out`, `(n, ships, VARIATES_PER_SHIP)`, for the probes that are in `after` and not in `before`.

    Given where the other ships lie, each place left for a ship is as likely as its `odds`, `(n or 1, ships, places)`.
    So the expectation is exact and cheap, and each variate averages 0 whatever the attacker does.
    """
    spec, scratch = boxed_spec[0], boxed_scratch[0]
    for game in range(len(boards)):
        board, old, new = boards[game], before[game], after[game]
        fresh = 0
        for cell in range(spec.cells):
            scratch.fresh[cell] = old[cell] == UNPROBED and new[cell] != UNPROBED
            fresh += scratch.fresh[cell]
        for ship in range(spec.ship_count if fresh else 0):
            known = gather_evidence(spec, scratch, old, board, ship, STALE)
            if known < spec.lengths[ship]:
                _block_other_ships(spec, scratch, board, ship)
                list_places(spec, scratch, ship, known)
                _subtract_expectation(spec, scratch, board, ship, odds[game % len(odds), ship], out[game, ship])


@kernel
def _block_other_ships(spec: Record, scratch: Record, board: Array, ship: int) -> None:
    for cell in range(spec.cells):
        if board[cell] != WATER and board[cell] != ship:
            scratch.evidence[cell] = _BLOCKED
            if spec.gap:
                rows, columns = block(spec, cell)
                for row in rows:
                    for column in columns:
                        scratch.evidence[row * spec.width + column] = _BLOCKED


@kernel
def _subtract_expectation(spec: Record, scratch: Record, board: Array, ship: int, odds: Array, out: Array) -> None:
    """The variates are whether the ship was touched, in how many cells, and how surprising that answer was."""
    touching, touched, untouched, cells_shown = 0, 0.0, 0.0, 0.0
    for vertical in range(2):
        step = spec.width if vertical else 1
        for first in range(spec.cells):
            if scratch.fits[ship, vertical, first]:
                answer, weight = 0, odds[vertical * spec.cells + first]
                for offset in range(spec.lengths[ship]):
                    cell = first + offset * step
                    if scratch.fresh[cell]:
                        answer, cells_shown = _add_to_answer(answer, cell), cells_shown + weight
                if answer:
                    scratch.answers[touching], scratch.chances[touching] = answer, weight
                    touching, touched = touching + 1, touched + weight
                else:
                    untouched += weight
    true_answer = truly_shown = 0
    for cell in range(spec.cells):
        if scratch.fresh[cell] and board[cell] == ship:
            true_answer, truly_shown = _add_to_answer(true_answer, cell), truly_shown + 1

    total, mean_log = touched + untouched, untouched * math.log(untouched) if untouched else 0.0
    for index in range(touching):
        mean_log += scratch.chances[index] * math.log(_weight_of_answer(scratch, touching, scratch.answers[index]))
    alike = _weight_of_answer(scratch, touching, true_answer) if true_answer else untouched
    out[0] = (true_answer != 0) - touched / total
    out[1] = truly_shown - cells_shown / total
    out[2] = mean_log / total - math.log(alike)


@kernel
def _add_to_answer(answer: int, cell: int) -> int:
    """The first and last fresh cell on a ship tell all that is shown of it. An answer packs the two, from 1."""
    return ((answer >> CELL_BITS if answer else cell + 1) << CELL_BITS) | (cell + 1)


@kernel
def _weight_of_answer(scratch: Record, count: int, answer: int) -> float:
    alike = 0.0
    for index in range(count):
        alike += scratch.chances[index] * (scratch.answers[index] == answer)
    return alike
