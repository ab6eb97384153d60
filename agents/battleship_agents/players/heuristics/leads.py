"""Reading a position: where the sunk ships lie, and which places of the others could explain the remaining hits."""

import numpy as np

from battleship_env.engine.bitplanes import count_marks, list_bits, marks_from
from battleship_env.engine.geometry import block, row_and_column, stride
from battleship_env.engine.spec import ABSENT, MAX_CELLS, MAX_SHIPS, PADDED_CELLS
from battleship_env.fleets.model import CLASH, Tables
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import LANES, count_bits, lowest_bit

AFLOAT, UNSURE = -1, -2  # in place of a wreck's place
_MOST_LEADS = 62  # one bit each. Any more wait their turn
_MOST_CANDIDATES = 4096
_MOST_STEPS = 1500  # in listing explanations. Beyond them, each lead is explained by itself
_FURTHER_LEAD = 16.0  # how much likelier a place then is for each further lead that it covers
_OWNERS = 2 * MAX_SHIPS  # each kind of ship afloat, and then each sunk ship whose place is unsure

LEADS = np.dtype(
    [
        *((name, np.int64) for name in ("count", "candidates", "groups")),
        ("cells", np.int64, PADDED_CELLS),
        # By cell: its own bit if it is a lead, and where ships may not touch, the bits of the leads round it.
        *((name, np.int64, MAX_CELLS) for name in ("bit", "touched")),
        ("left", np.int64, _OWNERS),  # the ships of each owner
        ("scale", np.float64, _OWNERS),  # from a place's weight to its chance
        ("found", np.float64, _OWNERS),  # how many of them cover a lead, on average
        ("target", np.float64, PADDED_CELLS),  # the chance that such a ship covers each cell
        # A candidate is a place through a lead. Those of one owner that cover the same leads form a group.
        *((name, np.int64, _MOST_CANDIDATES) for name in ("place", "length", "group", "owner", "covered")),
        *((name, np.float64, _MOST_CANDIDATES) for name in ("weight", "group_weight", "chance")),
        ("starts", np.int64, _MOST_LEADS + 1),  # of the groups whose first lead is this one
        ("path", np.int64, _OWNERS),
        *((name, np.float64, _OWNERS) for name in ("above", "below")),  # the weights of a path's start and its ends
        ("water", np.uint8, PADDED_CELLS),  # where a ship afloat may lie
    ],
    align=True,
)


@kernel
def pin_wrecks(spec: Record, tables: Tables, view: Array, wrecks: Array, pinned: Array) -> None:
    """Set each ship's place in `wrecks`, and mark its cells in `pinned`. One wreck may pin down another."""
    fill(pinned, 0)
    fill(wrecks, AFLOAT)
    pinning = spec.sunk_0 != ABSENT
    while pinning:
        pinning = False
        for ship in range(spec.ship_count):
            if wrecks[ship] >= 0:
                continue
            sunk, places, last = view[spec.sunk_0 + ship], 0, 0
            for cell in range(spec.cells * (count_marks(sunk) > 0)):
                if not sunk[cell]:
                    continue
                wrecks[ship] = UNSURE
                for place in (cell, spec.cells + cell):
                    fits = tables.places[tables.kinds[ship], place] != CLASH
                    for offset in range(spec.lengths[ship] * fits):
                        each = cell + offset * stride(spec, tables.ways[place])
                        fits &= sunk[each] > pinned[each]
                    places, last = places + fits, place if fits else last
            if places == 1:
                wrecks[ship], pinning = last, True
                for offset in range(spec.lengths[ship]):
                    pinned[last % spec.cells + offset * stride(spec, tables.ways[last])] = 1


@kernel
def list_leads(spec: Record, leads: Record, view: Array, pinned: Array) -> None:
    """A lead is a hit or a sonar contact that is no pinned wreck's."""
    for cell in leads.cells[: leads.count]:
        _mark_lead(spec, leads, cell, 0)
    count = 0
    for first in range(0, spec.cells, LANES):
        contacts = marks_from(view[spec.sonar_ship], first) if spec.sonar else 0
        bits = (marks_from(view[spec.hit], first) | contacts) & ~marks_from(pinned, first)
        count = list_bits(bits, first, leads.cells, count)
    leads.count = min(count, _MOST_LEADS)
    for lead in range(leads.count):
        _mark_lead(spec, leads, leads.cells[lead], 1 << lead)


@kernel
def _mark_lead(spec: Record, leads: Record, cell: int, bit: int) -> None:
    leads.bit[cell] = bit
    if spec.gap:
        rows, columns = block(spec, cell)
        for row in rows:
            for column in columns:
                near = row * spec.width + column
                leads.touched[near] = leads.touched[near] | bit if bit else 0


@kernel
def follow_leads(spec: Record, tables: Tables, leads: Record, view: Array, wrecks: Array, weights: Array) -> None:
    """Set `target` and `found`, from `left`, `scale`, `water` and each kind's `weights`, `(kinds, 2, cells)`."""
    leads.candidates = leads.groups = 0
    fill(leads.target[: spec.cells], 0)
    for lead in range(leads.count):
        leads.starts[lead] = leads.groups
        for kind in range(tables.lengths.size):
            if leads.left[kind]:
                _list_candidates(spec, leads, view, lead, kind, tables.lengths[kind], leads.water, weights[kind])
        for ship in range(spec.ship_count):
            if wrecks[ship] == UNSURE:
                sunk = view[spec.sunk_0 + ship]
                _list_candidates(spec, leads, view, lead, MAX_SHIPS + ship, spec.lengths[ship], sunk, weights[0])
    leads.starts[leads.count] = leads.groups
    unsure = 0
    for ship in range(spec.ship_count):
        leads.left[MAX_SHIPS + ship], leads.scale[MAX_SHIPS + ship] = wrecks[ship] == UNSURE, 1.0
        unsure += wrecks[ship] == UNSURE
    if not _explain_together(leads, unsure):
        _explain_each(leads)
    for group in range(leads.groups):
        leads.found[leads.owner[group]] += leads.chance[group]
    for candidate in range(leads.candidates):
        group, place = leads.group[candidate], leads.place[candidate]
        chance = leads.chance[group] * leads.weight[candidate] / leads.group_weight[group]
        cell, step = place - spec.cells * tables.ways[place], stride(spec, tables.ways[place])
        for offset in range(leads.length[candidate]):
            leads.target[cell + offset * step] += chance


@kernel
def _list_candidates(
    spec: Record, leads: Record, view: Array, lead: int, owner: int, length: int, room: Array, weights: Array
) -> None:
    """The places within `room` whose first lead is this one."""
    cell, first_group, is_sunk = leads.cells[lead], leads.groups, owner >= MAX_SHIPS
    row, column = row_and_column(spec, cell)
    for way in range(1 + (length > 1)):
        step = stride(spec, way)
        position, size = (row, spec.height) if way else (column, spec.width)
        for back in range(min(length, position + 1)):
            first = cell - back * step
            if not room[first] or (back and leads.bit[first]):
                break
            if position - back + length > size or leads.candidates == _MOST_CANDIDATES:
                continue
            covered = touched = hits = fitting = 0
            for each in range(first, first + length * step, step):
                covered, touched = covered | leads.bit[each], touched | leads.touched[each]
                hits, fitting = hits + view[spec.hit, each], fitting + room[each]
            weight = 1.0 if is_sunk else weights[way, first]
            unannounced = hits == length and not is_sunk and spec.sunk_0 != ABSENT
            if fitting < length or touched & ~covered or unannounced or weight == 0:
                continue
            group = first_group
            while group < leads.groups and leads.covered[group] != covered:
                group += 1
            if group == leads.groups:
                leads.owner[group], leads.covered[group], leads.group_weight[group] = owner, covered, 0.0
                leads.groups += 1
            leads.group_weight[group] += weight
            new = leads.candidates
            leads.place[new], leads.length[new], leads.group[new] = way * spec.cells + first, length, group
            leads.weight[new], leads.candidates = weight, new + 1


@kernel
def _explain_together(leads: Record, unsure: int) -> bool:
    """Set each group's `chance` over all the ways to cover each lead once, which must use every `unsure` wreck.

    False if there are none, or too many. That two ships might cross in open water is overlooked.
    """
    fill(leads.chance[: leads.groups], 0)
    uncovered, depth, group, steps = (1 << leads.count) - 1, 0, 0, 0
    leads.above[0], leads.below[0] = 1.0, 0.0
    while True:
        if not uncovered:
            leads.below[depth] = unsure == 0
        elif group < leads.starts[lowest_bit(uncovered) + 1] and steps < _MOST_STEPS:
            owner = leads.owner[group]
            if leads.covered[group] & ~uncovered or not leads.left[owner]:
                group += 1
                continue
            leads.above[depth + 1] = leads.above[depth] * _odds(leads, group)
            leads.path[depth], leads.below[depth + 1] = group, 0.0
            leads.left[owner] -= 1
            uncovered, unsure = uncovered ^ leads.covered[group], unsure - (owner >= MAX_SHIPS)
            depth, steps, group = depth + 1, steps + 1, leads.starts[lowest_bit(uncovered)] if uncovered else 0
            continue
        if depth == 0:
            break
        depth -= 1
        group = leads.path[depth]
        leads.left[leads.owner[group]] += 1
        uncovered, unsure = uncovered | leads.covered[group], unsure + (leads.owner[group] >= MAX_SHIPS)
        leads.below[depth] += leads.below[depth + 1] * _odds(leads, group)
        leads.chance[group] += leads.below[depth + 1] * leads.above[depth + 1]
        group += 1
    if steps == _MOST_STEPS or leads.below[0] == 0:
        return False
    for group in range(leads.groups):
        leads.chance[group] /= leads.below[0]
    return True


@kernel
def _odds(leads: Record, group: int) -> float:
    owner = leads.owner[group]
    return float(leads.group_weight[group] * leads.scale[owner] * leads.left[owner])


@kernel
def _explain_each(leads: Record) -> None:
    """Each lead is shared among the groups that cover it, and a group's `chance` is the mean of its shares."""
    fill(leads.chance[: leads.groups], 0)
    for lead in range(leads.count):
        total = 0.0
        for sharing in (False, True):
            for group in range(leads.starts[lead + 1]):
                if leads.covered[group] >> lead & 1:
                    covered = count_bits(leads.covered[group])
                    odds = _odds(leads, group) * _FURTHER_LEAD**covered
                    if sharing:
                        leads.chance[group] += odds / total / covered
                    else:
                        total += odds
