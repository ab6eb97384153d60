"""One model of a fleet: a sum of terms for each ship's place, for how each two ships lie, and for the walls round each.

The sum may stand for the log of a fleet's chance, or for what the fleet costs a seeker. Turned and mirrored fleets have
the same terms. A term adds up three named parameters, from fine to coarse, so that rare cases borrow from common ones.
"""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from battleship_env.arrays import Array
from battleship_env.engine.rng import branch
from battleship_env.engine.spec import PADDED_CELLS
from battleship_env.geometry import geometry_of
from battleship_env.jit import fill, inlined_kernel, kernel
from battleship_env.jit.simd import LANES, Lanes, from_bits, lane_sum, load, store, where, zeros
from battleship_env.rules import Rules

CLASH = 0  # the term of a place off the board, and of two ships that cannot lie so
_NEAR, _FAR = 2, 6  # cells between two ships: up to the one it matters just how they lie, and from the other nothing
_SHORT, _LONG = 2, 5  # coarse parameters treat a shorter or a longer ship as one of these
# What lies against a ship, at each of its ends and along each half of each side. The highest of a part's cells counts.
_WATER, _BESIDE_A_SHIP, _SHIP, _BORDER = range(4)
_PARTS = 6
_MIRRORED_PARTS = (0, 1, 2, 3, 4, 5), (0, 1, 4, 5, 2, 3), (1, 0, 3, 2, 5, 4), (1, 0, 5, 4, 3, 2)
_TURNED_PARTS = 2, 4, 0, 0, 1, 1  # a ship of one cell may also be turned
_MARKS_MARGIN = PADDED_CELLS + 2 * LANES  # for lanes, which also read round places that run off the board
_SHIP_MARK, _BORDER_MARK = 1 << 29, 1 << 30  # below them, a bit for each ship that the cell is beside


class Tables(NamedTuple):
    """The terms, as kernels look them up. A ship's kind is the rank of its length, from the shortest."""

    width: int
    offsets: int  # of one ship from another
    kinds: Array  # by ship
    lengths: Array  # by kind
    places: Array  # (kind, place)
    pairs: Array  # (kind, the other's kind, way, the other's way, the other's `spots` less its own, from the middle)
    walls: Array  # (kind, two bits for each part)
    ways: Array  # by place: 1 if it runs down
    spots: Array  # by place
    corners: Array  # by place: its first cell in `border`
    border: Array  # the marks of an empty board, with a cell more on every side


class FleetModel:
    """The terms of one board. Fleets are place numbers, `(fleets, ships)`, and `logs` has a number for each name."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.names, self._parameters = rules, ["clash"], [np.zeros((1, 3), np.int32)]
        self.shorter = np.zeros(1)
        """By name: the length of its ship, or of the shorter of its two."""
        lengths, firsts, kinds = np.unique(rules.ships, return_index=True, return_inverse=True)
        ways, rows, columns = np.unravel_index(np.arange(2 * rules.cells), (2, rules.height, rules.width))
        border = np.pad(np.zeros((rules.height, rules.width), np.uint32), 1, constant_values=_BORDER_MARK).ravel()
        self.tables = Tables(
            width=rules.width,
            offsets=(2 * rules.height - 1) * (2 * rules.width - 1),
            kinds=kinds,
            lengths=lengths,
            places=self._place_terms(lengths[:, None], firsts),
            pairs=self._pair_terms(lengths),
            walls=self._wall_terms(lengths[:, None]),
            ways=ways.copy(),
            spots=rows * (2 * rules.width - 1) + columns,
            corners=(rows + 1) * (rules.width + 2) + columns + 1,
            border=np.pad(border, (0, _MARKS_MARGIN)),
        )
        self._term_count = len(kinds) * (len(kinds) + 3) // 2
        self.on_border = geometry_of(rules).border_gaps[firsts] == 0
        self.parameters = np.concatenate(self._parameters)
        """`(terms, 3)`: the indices of the names that each term adds up."""
        closest = self.family(rf"pair like \d+: gap {int(not rules.touching)}")
        self.clumps = closest * np.where(self.shorter == lengths[0], 3.0, 1.0)
        """Logs that draw the ships together, and above all round the shortest."""

    def logs(self, factors: Mapping[str, float]) -> Array:
        """Names that this board lacks are passed over, so what was learnt on one board serves on another."""
        return np.log([factors.get(name, 1.0) for name in self.names])

    def factors(self, logs: Array) -> dict[str, float]:
        """The reverse of `logs`, to three decimals."""
        return {name: each for name, each in zip(self.names, np.exp(logs).round(3).tolist(), strict=True) if each != 1}

    def family(self, pattern: str) -> Array:
        """Whether each name starts so, as with `place`, `pair` or `walls`."""
        return np.array([bool(re.match(pattern, name)) for name in self.names])

    def term_logs(self, logs: Array) -> Array:
        return np.where(np.arange(len(self.parameters)) == CLASH, -np.inf, logs[self.parameters].sum(1))

    def terms(self, fleets: Array) -> Array:
        """`(fleets, terms)`: places, walls, and each ship with each before it. Illegal fleets have only `CLASH`."""
        terms = np.empty((len(fleets), self._term_count), np.int32)
        _list_all_terms(self.tables, self.tables.border.copy(), np.ascontiguousarray(fleets, np.int32), terms)
        return terms

    def sums(self, logs: Array, fleets: Array) -> Array:
        return self.term_logs(logs)[self.terms(fleets)].sum(1)

    def means(self, fleets: Array, values: Array, spare: float) -> Array:
        """By name, the mean of the `values` of the fleets that have it, with `spare` zeros among them."""
        terms, totals = self.terms(fleets), []
        for each in (values, np.ones(len(values))):
            by_term = np.bincount(terms.ravel(), np.repeat(each, terms.shape[1]), len(self.parameters))
            totals.append(np.bincount(self.parameters.ravel(), np.repeat(by_term, 3), len(self.names)))
        return np.asarray(totals[0] / (totals[1] + spare))

    def walk(self, logs: Array, fleets: Array, moves: int, rng: np.random.Generator) -> None:
        """Metropolis steps in place, after enough of which a fleet is as likely as e to the power of its sum."""
        _walk(self.tables, self.term_logs(logs), *self._scratch(), fleets, moves, np.uint64(rng.integers(2**62)))

    def place_weights(self, logs: Array, fleets: Array) -> Array:
        """`(fleets, ships, places)`: how likely each place is for each ship, given the others. The likeliest has 1."""
        sums = np.empty((*fleets.shape, self.tables.ways.size))
        _sum_each_move(self.tables, self.term_logs(logs), *self._scratch(), fleets.astype(np.int32), sums)
        return np.asarray(np.exp(sums - sums.max(2, keepdims=True)))

    def pair_factors(self, logs: Array) -> Array:
        """For each ship and each before it, `(way, the other's way, offset)`, as the engine takes them."""
        tables, ships = self.tables, np.tril_indices(len(self.rules.ships), -1)
        factors = np.exp(self.term_logs(logs))[tables.pairs].reshape(len(tables.lengths), len(tables.lengths), -1)
        return np.asarray(factors[tables.kinds[ships[0]], tables.kinds[ships[1]]])

    def new_marks(self) -> Array:
        """Scratch for `weigh_places`."""
        return np.stack([self.tables.border] * 2)

    def _scratch(self) -> tuple[Array, Array]:
        return self.tables.border.copy(), np.empty(self._term_count, np.int32)

    def _number(self, legal: Array, shorter: Array, *levels: tuple[Any, ...]) -> Array:
        """Number new terms. A level is a name's template and its arrays of numbers, and settles the coarser levels."""
        found = []
        for template, *parts in levels:
            columns = np.array([np.broadcast_to(part, legal.shape)[legal] for part in parts], np.int64)
            keys = np.ravel_multi_index(tuple(columns), columns.max(1, initial=0) + 1)
            _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
            found.append((firsts, numbers, len(self.names)))
            self.names += [template.format(*key) for key in columns[:, firsts].T.tolist()]
            self.shorter = np.append(self.shorter, np.broadcast_to(shorter, legal.shape)[legal][firsts])
        (firsts, finest, _), terms = found[0], np.full(legal.shape, CLASH, np.int32)
        terms[legal] = sum(map(len, self._parameters)) + finest
        self._parameters.append(np.stack([numbers[firsts] + start for _, numbers, start in found], 1).astype(np.int32))
        return terms

    def _place_terms(self, length: Array, ships: Array) -> Array:
        rules, geometry, like = self.rules, geometry_of(self.rules), length.clip(_SHORT, _LONG)
        side, end = geometry.side_and_end_gaps[:, ships]
        way = np.repeat([0, rules.height != rules.width], rules.cells)
        return self._number(
            geometry.on_board[ships],
            length,
            ("place {}: side {}, end {}, way {}", length, side, end, way),
            ("place like {}: side {}, end {}", like, np.minimum(side, 2), np.minimum(end, 2)),
            ("place like {}: side {}", like, np.minimum(side, 1)),
        )

    def _pair_terms(self, lengths: Array) -> Array:
        height, width = self.rules.height, self.rules.width
        ways, offsets = np.arange(2), (np.arange(1 - height, height), np.arange(1 - width, width))
        one, other, way, other_way, down, across = np.meshgrid(lengths, lengths, ways, ways, *offsets, indexing="ij")
        gaps, centres = [], []  # on each axis: the free cells between them, and twice the distance of their middles
        for offset, axis in ((across, 0), (down, 1)):
            size, other_size = np.where(way == axis, one, 1), np.where(other_way == axis, other, 1)
            gaps.append(np.maximum(offset - size, -offset - other_size))
            centres.append(abs(2 * offset + other_size - size))
        gap, long, short = np.maximum(*gaps), np.maximum(one, other), np.minimum(one, other)
        near, parallel = gap <= _NEAR, (way == other_way) | (short == 1)
        # Seen from the longer ship. Of two that are alike, either may be that one.
        swapped = np.where(one >= other, way, other_way)
        swapped = np.where((one == other) & (~parallel | (one == 1)), centres[0] < centres[1], swapped)
        along, aside = np.where(swapped, centres[::-1], centres) * near
        facing, parallel, gap = near & (np.minimum(*gaps) < 0), parallel & near, np.minimum(gap, _FAR)
        like_long, like_short = long.clip(_SHORT, _LONG), short.clip(_SHORT, _LONG)
        terms = self._number(
            gap >= (0 if self.rules.touching else 1),
            short,
            ("pair {} {}: gap {}, parallel {}, along {}, aside {}", long, short, gap, parallel, along, aside),
            ("pair like {} {}: gap {}, parallel {}, facing {}", like_long, like_short, gap, parallel, facing),
            ("pair like {}: gap {}, facing {}", like_short, gap, facing),
        )
        return terms.ravel()

    def _wall_terms(self, length: Array) -> Array:
        parts = np.arange(4**_PARTS)[:, None] // 4 ** np.arange(_PARTS) % 4
        both = np.stack([parts, np.where(parts == _BESIDE_A_SHIP, _WATER, parts)])
        turned = both[..., _TURNED_PARTS]
        least, least_turned = ((each[..., _MIRRORED_PARTS] @ 10 ** np.arange(_PARTS)).min(2) for each in (both, turned))
        fine, plain = np.where(length == 1, np.minimum(least, least_turned)[:, None], least[:, None])
        digits, like = plain[..., None] // 10 ** np.arange(_PARTS) % 10, length.clip(_SHORT, _LONG)
        ships, borders = (digits == _SHIP).sum(2), (digits == _BORDER).sum(2)
        whole_sides = ((parts[:, 2::2] == _BORDER) == (parts[:, 3::2] == _BORDER)).all(1)
        return self._number(
            whole_sides & (length > 0),
            length,
            ("walls {}: {:06}", length, np.where(length <= _SHORT, fine, plain)),
            ("walls like {}: {:06}", like, plain),
            ("walls like {}: ships {}, borders {}", like, ships, borders),
        )


@lru_cache(maxsize=8)
def fleet_model(rules: Rules) -> FleetModel:
    return FleetModel(rules)


@inlined_kernel
def _first_pair(tables: Tables, kind: int, place: int, other_kind: int, other_way: int) -> int:
    """Add the other ship's `spots` to this, for an index into `pairs`."""
    row = ((kind * tables.lengths.size + other_kind) * 2 + tables.ways[place]) * 2 + other_way
    return int(row * tables.offsets + tables.offsets // 2 - tables.spots[place])


@inlined_kernel
def _steps(tables: Tables, way: int) -> tuple[int, int]:
    """Along a place and across it, in `border`."""
    return (tables.width + 2, 1) if way else (1, tables.width + 2)


@kernel
def _mark_ships(tables: Tables, marks: Array, fleet: Array) -> None:
    for first in range(0, tables.border.size - _MARKS_MARGIN, LANES):
        store(marks, first, load(tables.border, first))
    for ship in range(fleet.size):
        if fleet[ship] >= 0:
            along, aside = _steps(tables, tables.ways[fleet[ship]])
            for offset in range(tables.lengths[tables.kinds[ship]]):
                cell = tables.corners[fleet[ship]] + offset * along
                marks[cell] |= _SHIP_MARK
                for beside in (cell - along, cell + along, cell - aside, cell + aside):
                    marks[beside] |= 1 << ship


@kernel
def _wall_codes(marks: Array, first: int, length: int, along: int, aside: int, ship: int) -> Lanes:
    """Indices into `walls`, for the places of this ship whose corners follow from `first`."""
    last, codes = first + (length - 1) * along, zeros(np.uint32)
    for part in range(_PARTS - 1, -1, -1):
        if part < 2:
            seen = load(marks, last + along if part else first - along)
        else:
            side, seen = aside if part < 4 else -aside, zeros(np.uint32)
            for offset in range((length + 1) // 2):
                seen |= load(marks, side + (last - offset * along if part & 1 else first + offset * along))
        seen &= ~(1 << ship)
        codes = codes * 4 + (seen > 0) + (seen >= _SHIP_MARK) + (seen >= _BORDER_MARK)
    return codes


@kernel
def weigh_places(
    tables: Tables, factors: Array, own: Array, marks: Array, fleet: Array, ship: int, weights: Array
) -> None:
    """Set `weights` to the ship's `own`, by place, times the `factors` of its walls and of its pairs with the others.

    Its own entry in `fleet` is below 0, as is that of any ship to be left out. `marks` is from `new_marks`.
    """
    _mark_ships(tables, marks[0], fleet)
    kind, cells, codes = tables.kinds[ship], tables.ways.size // 2, marks[1]
    walls, spots, corners = tables.walls[kind], tables.spots, tables.corners
    for way in range(2):
        (along, aside), products = _steps(tables, way), weights[way * cells :]
        for first in range(corners[0], corners[cells - 1] + 1, LANES):
            store(codes, first, _wall_codes(marks[0], first, tables.lengths[kind], along, aside, ship))
        for cell in range(cells):
            products[cell] = own[way * cells + cell] * factors[walls[codes[corners[cell]]]]
        for other in range(fleet.size):
            if fleet[other] >= 0:
                pairs = tables.pairs[_first_pair(tables, tables.kinds[other], fleet[other], kind, way) :]
                for cell in range(cells):
                    products[cell] *= factors[pairs[spots[cell]]]


@kernel
def _list_terms(tables: Tables, marks: Array, fleet: Array, terms: Array) -> None:
    pair = 2 * fleet.size
    for ship in range(fleet.size):
        kind, place = tables.kinds[ship], fleet[ship]
        terms[ship] = tables.places[kind, place]
        clashes = terms[ship] == CLASH
        for other in range(ship):
            first = _first_pair(tables, kind, place, tables.kinds[other], tables.ways[fleet[other]])
            terms[pair] = tables.pairs[first + tables.spots[fleet[other]]]
            clashes, pair = clashes or terms[pair] == CLASH, pair + 1
        if clashes:
            fill(terms, CLASH)
            return
    _mark_ships(tables, marks, fleet)
    for ship in range(fleet.size):
        kind, place = tables.kinds[ship], fleet[ship]
        along, aside = _steps(tables, tables.ways[place])
        codes = _wall_codes(marks, tables.corners[place], tables.lengths[kind], along, aside, ship)
        terms[fleet.size + ship] = tables.walls[kind, lane_sum(where(from_bits(1), codes, 0))]


@kernel
def _list_all_terms(tables: Tables, marks: Array, fleets: Array, terms: Array) -> None:
    for row in range(len(fleets)):
        _list_terms(tables, marks, fleets[row], terms[row])


@kernel
def _sum(tables: Tables, term_logs: Array, marks: Array, terms: Array, fleet: Array) -> float:
    _list_terms(tables, marks, fleet, terms)
    total = 0.0
    for term in terms:
        total += term_logs[term]
    return total


@kernel
def _sum_each_move(tables: Tables, term_logs: Array, marks: Array, terms: Array, fleets: Array, sums: Array) -> None:
    for row in range(len(fleets)):
        fleet = fleets[row]
        for ship in range(fleet.size):
            was = fleet[ship]
            for place in range(tables.ways.size):
                fleet[ship] = place
                sums[row, ship, place] = _sum(tables, term_logs, marks, terms, fleet)
            fleet[ship] = was


@kernel
def _walk(
    tables: Tables, term_logs: Array, marks: Array, terms: Array, fleets: Array, moves: int, seed: np.uint64
) -> None:
    for row in range(len(fleets)):
        fleet = fleets[row]
        total = _sum(tables, term_logs, marks, terms, fleet)
        for move in range(moves):
            bits, ship = np.int64(branch(seed, row * moves + move)), move % fleet.size
            was, fleet[ship] = fleet[ship], (bits >> 32) % tables.ways.size
            tried = _sum(tables, term_logs, marks, terms, fleet)
            if (bits & 0xFFFFFFFF) < math.exp(tried - total) * 2**32:
                total = tried
            else:
                fleet[ship] = was
