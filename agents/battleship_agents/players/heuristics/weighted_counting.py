"""A seeker that expects fleets by the fleet model: it counts each ship's places by their weights, given the wrecks."""

from typing import NamedTuple

import numpy as np

from battleship_agents.players.heuristics.leads import AFLOAT, LEADS, follow_leads, list_leads, pin_wrecks
from battleship_env import AGENT, GameBatch, Rules
from battleship_env.agent import BOARD_RULES, KernelAgent, built_in, require_understood
from battleship_env.arrays import boxed
from battleship_env.engine.bitplanes import marked, marks_from
from battleship_env.engine.rng import branch, scramble
from battleship_env.engine.spec import ABSENT, MAX_CELLS, MAX_SHIPS, PADDED_CELLS
from battleship_env.engine.state import NO_ACTION, Games
from battleship_env.engine.turns import play_shot
from battleship_env.fleets.model import Tables, fleet_model, weigh_places
from battleship_env.jit import Array, Record, inlined_kernel, kernel
from battleship_env.jit.simd import (
    LANES,
    Lanes,
    count_bits,
    from_bits,
    lane_sum,
    load,
    lowest_bit,
    store,
    to_bits,
    where,
    zeros,
)

_USUAL_WEIGHT, _ALL = 128, 0xFFFF  # weights are 16-bit whole numbers, so that many are added at once
_SPARE_WEIGHT = 0.3 * _USUAL_WEIGHT  # so that a ship with no room in open water is only very likely among the leads
_LONGEST_LATTICE = 3
_DRAWS = 2**12  # a game's draws are stretches of this many, made once
_HUNTING, _FINISHING, _LATTICES = range(3)
_MEMO_BYTES = 2**24
_MARGIN = PADDED_CELLS  # zeros before a board in the scratch, which lanes may read


class Tuning(NamedTuple):
    """The likeliest cell is not the best shot. These say how the seeker departs from it, by default on `hardest`."""

    hunt_worth: float = 2.57  # of a hit on a new ship, beside one on a ship that is found already
    length_discount: float = 0.38  # each cell of length beyond the shortest ship's counts against a ship by this
    colour: float = 0.26  # the bonus for keeping to one colour of the checkerboard, while a 2-ship floats
    diagonal: float = 0.1  # and for keeping to every third diagonal, while the shortest is a 3-ship
    inland: float = 0.09  # and for a place that does not touch the border
    # A hider can wall a ship in with the others, and with the shots that sink them. So places are counted a second
    # time as if those were not there, and these say how much that counts: for the shortest ship, and for the others.
    unwalled: float = 0.0
    unwalled_long: float = 0.0
    # Each game multiplies each cell's scores by random draws, with about these deviations.
    hunting_blur: float = 0.0
    last_blur: float = 0.0  # once only the shortest ships float
    finishing_blur: float = 0.0


class _Prior(NamedTuple):
    factors: Array  # by term
    places: Array  # (kinds, places): the weights that the other ships do not change
    unwalled: Array  # (whether a shorter ship floats, kinds, 2, cells)


class _Memo(NamedTuple):
    """What follows from the sunk planes alone, kept by their hash. It only saves time."""

    keys: Array  # the whole hash
    wrecks: Array  # (slots, ships)
    pinned: Array  # (slots, cells)
    weights: Array  # (slots, kinds, 2, cells)


_Boxes = tuple[Array, Array, Array]  # the spec, the scratch and the leads
_Known = tuple[Tables, _Prior, Array, _Memo]  # the array is for `weigh_places`

_SCRATCH = np.dtype(
    [
        *((name, np.float64) for name in Tuning._fields),
        ("draws", np.float64, _DRAWS + PADDED_CELLS),
        ("lattices", np.uint8, (_LONGEST_LATTICE + 1, 2, PADDED_CELLS)),  # by spacing and slope: each cell's lattice
        ("products", np.float64, 2 * MAX_CELLS),
        ("hits", np.uint8, _MARGIN + 2 * PADDED_CELLS),
        ("open", np.uint16, 2 * PADDED_CELLS),  # all ones where a new ship may lie
        ("places", np.uint16, (MAX_SHIPS, 2, _MARGIN + PADDED_CELLS)),  # each kind's weights in open water
        ("useful", np.uint8, PADDED_CELLS),  # whether the shortest ship afloat could cover each cell
        ("scores", np.float64, PADDED_CELLS),
        ("most", np.float64, LANES),
    ],
    align=True,
)


@built_in
class WeightedCounter(KernelAgent):
    """Only fires. It begins by expecting these `weights`, or uniform fleets."""

    name = "weighted counting"
    understands = BOARD_RULES

    def __init__(self, rules: Rules, weights: Array | None = None, seed: int | None = None) -> None:
        require_understood(self.name, self.understands, rules)
        super().__init__(rules, seed)
        self.model, self._boxes = fleet_model(rules), (boxed(self._spec), np.zeros(1, _SCRATCH), np.zeros(1, LEADS))
        self._scratch, self._marks = self._boxes[1][0], self.model.new_marks()
        rows, columns = np.divmod(np.arange(PADDED_CELLS), rules.width)
        for spacing in range(2, _LONGEST_LATTICE + 1):
            self._scratch["lattices"][spacing] = (rows + columns) % spacing, (rows - columns) % spacing
        self._scratch["draws"] = np.random.default_rng(0).standard_normal(_DRAWS + PADDED_CELLS).round(4)
        kinds, cells = len(self.model.tables.lengths), -(-rules.cells // LANES) * LANES
        slots = _MEMO_BYTES >> (4 * kinds * cells - 1).bit_length()
        self._memo = _Memo(
            keys=np.zeros(slots, np.uint64),
            wrecks=np.zeros((slots, len(rules.ships)), np.int32),
            pinned=np.zeros((slots, cells), np.uint8),
            weights=np.zeros((slots, kinds, 2, cells), np.uint16),
        )
        self.expect(weights)

    def expect(self, weights: Array | None, logs: Array | None = None, tuning: Tuning | None = None) -> None:
        """A fleet is as likely as its ships' `weights`, `(ships, places)`, times e to its sum of `logs`."""
        model, tables, tuning = self.model, self.model.tables, tuning or Tuning()
        logs = np.zeros(len(model.names)) if logs is None else logs
        factors = np.exp(model.term_logs(logs)).astype(np.float32).astype(np.float64)  # alike on every platform
        places = factors[tables.places] * np.where(model.on_border, 1, 1 + tuning.inland)
        if weights is not None:
            places *= [weights[tables.kinds == kind].mean(0) for kind in range(len(places))]
        places *= _USUAL_WEIGHT * ((places > 0).sum(1) / places.sum(1))[:, None]
        unwalled = np.zeros((2, *self._memo.weights.shape[1:]), np.uint16)
        for table, share in zip(unwalled, (tuning.unwalled, tuning.unwalled_long), strict=True):
            capped = np.minimum(places * share, _ALL // (4 * tables.lengths[:, None]))
            table[..., : self.rules.cells] = capped.reshape(len(places), 2, -1)
        self._known, self._memo.keys[:] = (tables, _Prior(factors, places, unwalled), self._marks, self._memo), 0
        for name, value in tuning._asdict().items():
            self._scratch[name] = value

    def play_out(self, batch: GameBatch) -> Array:
        """Finish games of single shots one by one, which keeps each in the processor's cache. Returns the shots."""
        shots = np.full((batch.count, self.rules.cells), NO_ACTION, np.int16)
        _play_all(self._boxes, self._known, tuple(batch.games), shots)
        return shots

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _choose_all(self._boxes, self._known, views, masks, seeds, actions)


@kernel
def _play_all(boxes: _Boxes, known: _Known, arrays: tuple[Array, ...], shots: Array) -> None:
    games = Games(*arrays)
    for game in range(len(shots)):
        view, mask, seed = games.views[game, AGENT], games.masks[game, AGENT], games.players[game, AGENT].seed
        for move in range(shots.shape[1]):
            if games.status[game].to_move != AGENT:
                break
            shots[game, move] = _choose(boxes, known, view, mask, seed)
            play_shot(boxes[0][0], games, game, shots[game, move])


@kernel
def _choose_all(boxes: _Boxes, known: _Known, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
    for row in range(actions.size):
        actions[row] = _choose(boxes, known, views[row], masks[row], seeds[row])


@inlined_kernel
def _choose(boxes: _Boxes, known: _Known, view: Array, mask: Array, seed: np.uint64) -> int:
    spec, scratch, leads = boxes[0][0], boxes[1][0], boxes[2][0]
    (tables, prior, marks, memo), key = known, _sunk_key(spec, view)
    slot = np.int64(key) & (memo.keys.size - 1)
    wrecks, pinned, weights = memo.wrecks[slot], memo.pinned[slot], memo.weights[slot]
    if memo.keys[slot] != key:
        memo.keys[slot] = key
        pin_wrecks(spec, tables, view, wrecks, pinned)
        _weigh_kinds(spec, tables, scratch, prior, marks, wrecks, weights)
    list_leads(spec, leads, view, pinned)
    _find_open_water(spec, scratch, leads, view, pinned)
    shortest = _count_places(spec, tables, scratch, leads, wrecks, weights)
    if leads.count:
        follow_leads(spec, tables, leads, view, wrecks, weights)
    _remove_walls(spec, scratch, view)
    is_last = _score_hunting(spec, tables.lengths, scratch, leads, prior.unwalled, shortest)
    return _best_shot(spec, scratch, leads, mask, tables.lengths[shortest], is_last, seed)


@kernel
def _sunk_key(spec: Record, view: Array) -> np.uint64:
    key = np.uint64(1)
    for ship in range(spec.ship_count * (spec.sunk_0 != ABSENT)):
        for first in range(0, spec.cells, LANES):
            bits = marks_from(view[spec.sunk_0 + ship], first)
            key += scramble(np.uint64(bits | (ship * PADDED_CELLS + first) << LANES))
    return key


@kernel
def _weigh_kinds(
    spec: Record, tables: Tables, scratch: Record, prior: _Prior, marks: Array, wrecks: Array, weights: Array
) -> None:
    weighed = 0
    for ship in range(spec.ship_count):
        kind = tables.kinds[ship]
        if wrecks[ship] == AFLOAT and not weighed >> kind & 1:
            weighed |= 1 << kind
            weigh_places(tables, prior.factors, prior.places[kind], marks, wrecks, ship, scratch.products)
            most = _ALL // (4 * spec.lengths[ship])  # so that the sum over a cell fits, with the unwalled weights
            for way in range(2):
                products, own = scratch.products[way * spec.cells :], weights[kind, way]
                for cell in range(spec.cells):
                    own[cell] = np.int32(min(products[cell] + 0.999, most))


@kernel
def _find_open_water(spec: Record, scratch: Record, leads: Record, view: Array, pinned: Array) -> None:
    for first in range(0, spec.cells, LANES):
        empty, hits = marks_from(view[spec.miss], first), marks_from(view[spec.hit], first)
        if spec.sonar:
            empty |= marks_from(view[spec.sonar_empty], first)
        water = ~(empty | marks_from(pinned, first))
        picked = marks_from(view[spec.pending], first) if spec.pending != ABSENT else 0
        store(leads.water, first, from_bits(water))
        store(scratch.hits, _MARGIN + first, from_bits(hits))
        store(scratch.open, first, where(from_bits(water & ~hits & ~picked), zeros(np.uint16) + _ALL, 0))
    for cell in range(spec.cells * ((spec.gap or spec.sonar) and leads.count > 0)):
        if leads.bit[cell] | leads.touched[cell]:
            scratch.open[cell] = 0


@inlined_kernel
def _in_open_water(scratch: Record, weights: Array, first: int, length: int, stride: int) -> Lanes:
    kept = load(weights, first)
    for offset in range(length):
        kept &= load(scratch.open, first + offset * stride)
    return kept


@inlined_kernel
def _weight_over(spec: Record, places: Array, length: int, first: int) -> Lanes:
    over = zeros(np.uint16)
    for offset in range(length):
        over += load(places[0], _MARGIN + first - offset) + load(places[1], _MARGIN + first - offset * spec.width)
    return over


@kernel
def _count_places(spec: Record, tables: Tables, scratch: Record, leads: Record, wrecks: Array, weights: Array) -> int:
    """Set `places` and `useful`, and what `follow_leads` needs. Returns the shortest kind afloat."""
    for kind in range(tables.lengths.size):
        leads.left[kind], leads.found[kind] = 0, 0.0
    for ship in range(spec.ship_count):
        leads.left[tables.kinds[ship]] += wrecks[ship] == AFLOAT
    shortest = 0
    for kind in range(tables.lengths.size - 1, -1, -1):
        if not leads.left[kind]:
            continue
        shortest, total, length = kind, zeros(np.uint32), tables.lengths[kind]
        for first in range(0, spec.cells, LANES):
            across = _in_open_water(scratch, weights[kind, 0], first, length, 1)
            down = _in_open_water(scratch, weights[kind, 1], first, length, spec.width)
            store(scratch.places[kind, 0], _MARGIN + first, across)
            store(scratch.places[kind, 1], _MARGIN + first, down)
            total += across + down
        leads.scale[kind] = 1 / (lane_sum(total) + _SPARE_WEIGHT)
    for first in range(0, spec.cells, LANES):
        store(scratch.useful, first, _weight_over(spec, scratch.places[shortest], tables.lengths[shortest], first) != 0)
    return shortest


@kernel
def _remove_walls(spec: Record, scratch: Record, view: Array) -> None:
    """Set `open` as if there were no hits, and no misses beside them. The hider chose where those would be."""
    for first in range(0, spec.cells, LANES):
        at, columns = _MARGIN + first, load(spec.column_of, first)
        beside = load(scratch.hits, at - spec.width) | load(scratch.hits, at + spec.width)
        beside |= where(columns > 0, load(scratch.hits, at - 1), 0)
        beside |= where(columns < spec.width - 1, load(scratch.hits, at + 1), 0)
        store(scratch.open, first, where(marked(view[spec.miss], first) & (beside == 0), 0, zeros(np.uint16) + _ALL))


@kernel
def _score_hunting(
    spec: Record, lengths: Array, scratch: Record, leads: Record, unwalled: Array, shortest: int
) -> bool:
    """Set `scores` to the chance of a ship not yet found on each cell, with long ships discounted.

    Returns whether only the shortest kind floats.
    """
    is_last = True
    for kind in range(shortest, lengths.size):
        if not leads.left[kind]:
            continue
        is_last, length, places = kind == shortest, lengths[kind], scratch.places[kind]
        share, weights = scratch.unwalled if is_last else scratch.unwalled_long, unwalled[1 - is_last, kind]
        for first in range(0, spec.cells * (share > 0), LANES):
            for way in range(2):
                more = _in_open_water(scratch, weights[way], first, length, spec.width if way else 1)
                store(places[way], _MARGIN + first, load(places[way], _MARGIN + first) + more)
        worth = scratch.hunt_worth * max(leads.left[kind] - leads.found[kind], 1e-3) * leads.scale[kind] / (1 + share)
        for _ in range(length - lengths[shortest]):
            worth *= scratch.length_discount
        for first in range(0, spec.cells, LANES):
            scores = where(load(scratch.useful, first) != 0, _weight_over(spec, places, length, first), 0) * worth
            store(scratch.scores, first, scores + 1e-9 if is_last else scores + load(scratch.scores, first))
    return is_last


@kernel
def _best_lattice(spec: Record, scratch: Record, spacing: int, draws: Array) -> tuple[int, int]:
    """Every n-th diagonal touches each place of a ship of length n. Favour the lattice with the fewest cells left."""
    fewest, best = np.inf, (0, 0)
    for slope in range(spacing - 1):
        for lattice in range(spacing):
            left = 0.0
            for first in range(0, spec.cells, LANES):
                on_it = load(scratch.lattices[spacing, slope], first) == lattice
                left += count_bits(to_bits(on_it & (load(scratch.useful, first) != 0)))
            left *= 1 + scratch.hunting_blur * draws[slope * spacing + lattice]
            if left < fewest:
                fewest, best = left, (slope, lattice)
    return best


@kernel
def _first_draw(seed: np.uint64, purpose: int) -> int:
    return int(np.int64(branch(seed, purpose)) % _DRAWS)


@inlined_kernel
def _blurred(scores: Lanes, draws: Lanes, deviation: float) -> Lanes:
    root = draws * (deviation / 2) + 1.0
    return scores * root * root


@kernel
def _best_shot(
    spec: Record, scratch: Record, leads: Record, mask: Array, shortest: int, is_last: bool, seed: np.uint64
) -> int:
    """Any legal action, if no shot is."""
    spacing, blur = min(shortest, _LONGEST_LATTICE), scratch.last_blur if is_last else scratch.hunting_blur
    bonus = scratch.colour if shortest == 2 else scratch.diagonal if shortest == _LONGEST_LATTICE else 0.0
    slope, lattice = _best_lattice(spec, scratch, spacing, scratch.draws[_first_draw(seed, _LATTICES) :])
    hunting, finishing, most = _first_draw(seed, _HUNTING), _first_draw(seed, _FINISHING), zeros(np.float64)
    for first in range(0, spec.cells, LANES):
        on_it = load(scratch.lattices[spacing, slope], first) == lattice
        scores = load(scratch.scores, first) * where(on_it, 1 + bonus, 1.0)
        scores = _blurred(scores, load(scratch.draws, hunting + first), blur + 1e-6)  # which breaks ties at least
        if leads.count:
            scores += _blurred(
                load(leads.target, first), load(scratch.draws, finishing + first), scratch.finishing_blur
            )
        scores = where(marked(mask[: spec.cells], first), scores, -1.0)
        store(scratch.scores, first, scores)
        most = where(scores > most, scores, most)
    store(scratch.most, 0, most)
    top = 0.0
    for lane in range(LANES):
        top = max(top, scratch.most[lane])
    for first in range(0, spec.cells, LANES):
        best = to_bits(load(scratch.scores, first) == top)
        if best != 0:
            return int(first + lowest_bit(best))
    action = 0
    while not mask[action]:
        action += 1
    return action
