"""The fleet critic's features: what is left of each ship, and how long a greedy search for them all would take."""

import math

from battleship_agents.players.search.plan import NO_CELL, best_cell
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_train.training.control_variates import FIRED, PINGED, STALE, UNPROBED, gather_evidence, list_places

SHIP_FEATURES = 11
_UNFOUND, _PLACES, _LOG_PLACES, _UNSHOWN, _SETTLED, _UNHIT, _SUNK, _DOUBT, _HIDING, _WAIT, _WAYS = range(SHIP_FEATURES)
_PLAIN, _ON_LATTICE, _FLUSH = 16, 23, 2  # a probe's favour
_LENGTH_DISCOUNT = 0.6
_WHOLE_WEIGHT = 2**12  # small enough for a gain, its favour and its cell to share one 32-bit word


@kernel
def fill_features(
    boxed_spec: Array, boxed_scratch: Array, probes: Array, boards: Array, ships: Array, hunts: Array
) -> None:
    """Fill `ships`, `(n, ships, SHIP_FEATURES)`, and `hunts`, `(n,)`: the probes that finding every ship should take.

    Until the fleet moves, nothing here depends on a cell that has not been probed.
    """
    spec, scratch = boxed_spec[0], boxed_scratch[0]
    for game in range(len(boards)):
        for ship in range(spec.ship_count):
            _ship_features(spec, scratch, probes[game], boards[game], ship, ships[game, ship])
        long_hunt = spec.cells / (20 if spec.sonar else 5)
        hunts[game] = _greedy_search_cost(spec, scratch) / long_hunt
        for ship in range(spec.ship_count):
            ships[game, ship, _WAIT] = scratch.best_wait[ship] / long_hunt
            ships[game, ship, _WAYS] = scratch.best_ways[ship] / spec.lengths[ship] / (3 if spec.sonar else 1)


@kernel
def _ship_features(spec: Record, scratch: Record, probes: Array, board: Array, ship: int, features: Array) -> None:
    length, hits, stale = spec.lengths[ship], 0, 0
    for cell in range(spec.cells):
        hits += (board[cell] == ship) & (probes[cell] == FIRED)
        stale += (board[cell] == ship) & (probes[cell] == STALE)
    # A ship in water read before the move must be the one that moved, so those readings do not bind it.
    known = gather_evidence(spec, scratch, probes, board, ship, PINGED if stale else STALE)
    scratch.unfound[ship] = known == 0
    features[_UNFOUND], features[_UNSHOWN], features[_SETTLED] = known == 0, 1 - known / length, known == length
    features[_UNHIT], features[_SUNK], features[_HIDING] = 1 - hits / length, hits == length, stale / length
    if known == length:
        return
    list_places(spec, scratch, ship, known)
    places = scratch.places[ship]
    features[_PLACES], features[_LOG_PLACES] = places / (4 * length if known else spec.cells), math.log(places) / 3
    if known:
        fill(scratch.cover[: spec.cells], 0)
        for vertical in range(2):
            for first in range(spec.cells):
                for offset in range(length * scratch.fits[ship, vertical, first]):
                    scratch.cover[first + offset * (spec.width if vertical else 1)] += 1
        for cell in range(spec.cells):
            features[_DOUBT] += (probes[cell] == UNPROBED) * scratch.cover[cell] * (places - scratch.cover[cell])
        features[_DOUBT] /= places * places * length


@kernel
def _greedy_search_cost(spec: Record, scratch: Record) -> float:
    """The cost of the best of a few greedy hunts, by ping if there is sonar and else along each lattice in turn."""
    shortest = spec.cells
    for ship in range(spec.ship_count):
        scratch.best_wait[ship] = scratch.best_ways[ship] = 0
        if scratch.unfound[ship]:
            shortest = min(shortest, spec.lengths[ship])
    if shortest == spec.cells:
        return 0.0
    fill(scratch.first_gain[: spec.cells], 0)
    for ship in range(spec.ship_count):
        if scratch.unfound[ship]:
            worth = _LENGTH_DISCOUNT ** (spec.lengths[ship] - shortest)
            scratch.weight[ship] = 1 + int(_WHOLE_WEIGHT * worth / scratch.places[ship])
            for vertical in range(2):
                for row in range(spec.height):
                    for column in range(spec.width):
                        if scratch.fits[ship, vertical, row * spec.width + column]:
                            _add_gain(spec, scratch.first_gain, ship, vertical, row, column, scratch.weight[ship])
    least = math.inf
    lattices = shortest if shortest <= 2 else 2 * shortest  # a checkerboard rises and falls alike
    for lattice in range(1 if spec.sonar else lattices):
        _set_favour(spec, scratch, shortest, lattice)
        cost = _simulate_search(spec, scratch)
        if cost < least:
            least = cost
            for ship in range(spec.ship_count):
                scratch.best_wait[ship], scratch.best_ways[ship] = scratch.wait[ship], scratch.ways[ship]
    return least


@kernel
def _set_favour(spec: Record, scratch: Record, shortest: int, lattice: int) -> None:
    falling, offset = divmod(lattice, shortest)
    fill(scratch.favour[: spec.cells], _PLAIN)
    for row in range(spec.height):
        if spec.sonar:  # blocks flush with the border leave no slivers
            for column in range(spec.width):
                flush = (row <= 1 or row >= spec.height - 2) + (column <= 1 or column >= spec.width - 2)
                scratch.favour[row * spec.width + column] += _FLUSH * flush
        else:
            for column in range((offset + row if falling else offset - row) % shortest, spec.width, shortest):
                scratch.favour[row * spec.width + column] = _ON_LATTICE


@inlined_kernel
def _add_gain(spec: Record, gain: Array, ship: int, vertical: int, row: int, column: int, weight: int) -> None:
    """Add to the gain of every probe that touches this place."""
    reach, length = int(spec.sonar), spec.lengths[ship]
    if not reach:
        for offset in range(length):
            gain[row * spec.width + column + offset * (spec.width if vertical else 1)] += weight
        return
    bottom, right = (row + length, column + 1) if vertical else (row + 1, column + length)
    for probe_row in range(max(row - reach, 0), min(bottom + reach, spec.height)):
        for probe_column in range(max(column - reach, 0), min(right + reach, spec.width)):
            gain[probe_row * spec.width + probe_column] += weight


@kernel
def _simulate_search(spec: Record, scratch: Record) -> float:
    """The expected probes until every unfound ship is touched, as if they lay independently."""
    for cell in range(spec.cells):
        scratch.gain[cell] = scratch.first_gain[cell]
    for ship in range(spec.ship_count):
        scratch.left[ship] = scratch.places[ship] * scratch.unfound[ship]
        scratch.wait[ship] = scratch.ways[ship] = 0
        for vertical in range(2 * scratch.unfound[ship]):
            for cell in range(spec.cells):
                scratch.untouched[ship, vertical, cell] = scratch.fits[ship, vertical, cell]
    cost = 0.0
    while True:
        best = best_cell(scratch.gain[: spec.cells], scratch.favour)
        if best == NO_CELL:
            return cost
        row, column = divmod(best, spec.width)
        all_found = 1.0
        for ship in range(spec.ship_count):
            if scratch.left[ship]:
                missing = scratch.left[ship] / scratch.places[ship]
                all_found *= 1 - missing
                touched = _probe(spec, scratch, ship, row, column)
                scratch.wait[ship] += missing
                scratch.ways[ship] += touched * touched / scratch.places[ship]
                scratch.left[ship] -= touched
        cost += 1 - all_found


@inlined_kernel
def _probe(spec: Record, scratch: Record, ship: int, row: int, column: int) -> int:
    reach, behind, touched = int(spec.sonar), spec.lengths[ship] - 1, 0
    for vertical in range(2):
        top, left = (row - behind, column) if vertical else (row, column - behind)
        for first_row in range(max(top - reach, 0), min(row + reach + 1, spec.height)):
            for first_column in range(max(left - reach, 0), min(column + reach + 1, spec.width)):
                first = first_row * spec.width + first_column
                if scratch.untouched[ship, vertical, first]:
                    scratch.untouched[ship, vertical, first] = 0
                    touched += 1
                    _add_gain(spec, scratch.gain, ship, vertical, first_row, first_column, -scratch.weight[ship])
    return touched
