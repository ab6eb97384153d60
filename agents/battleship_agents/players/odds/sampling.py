"""An estimate of the count, by sequential Monte Carlo.

Each sample answers the exact count's questions at random, one ship at a time. After each ship, samples are
redrawn by weight, which drops the dead ends. The count's estimate is unbiased.
"""

import numpy as np

from battleship_agents.players.odds.last_ships import block, gather, wipe
from battleship_agents.players.odds.places import NO_QUESTION, may_add, next_question, slots_of
from battleship_env.engine.rng import draw_below
from battleship_env.engine.spec import MAX_SHIPS
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import LANES, lane_sum, load, store, zeros

_TRIES = 8
_FRACTIONS = 2**52
_WHOLE_SAMPLE = 2**26  # as a lane's weight; the sum over all lanes still fits in one


@kernel
def estimate_count(spec: Record, counts: Record, size: int) -> None:
    """Set `total` and `share` from `size` samples, and leave those in `samples[0]`."""
    count = _weigh_promise(spec, counts)
    samples, drawn = counts.samples[spec.ship_count & 1, :size], counts.samples[~spec.ship_count & 1, :size]
    for depth in range(spec.ship_count):
        total = 0.0
        for sample in range(size):
            counts.weights[sample] = _place_a_ship(spec, counts, samples[sample], depth)
            total += counts.weights[sample]
        count *= total / size
        if total == 0:
            break
        _redraw(counts, samples, drawn, total)
        samples, drawn = drawn, samples

    counts.total = count
    fill(counts.share[: counts.first_place[spec.ship_count]], 0)
    if count:
        for first in range(0, size, LANES):
            _share_out(spec, counts, samples[first : first + LANES], count / size)


@kernel
def _weigh_promise(spec: Record, counts: Record) -> float:
    """Guess how many layouts there are, and set `promise`: the factor by which taking a place changes that guess.

    The guess only steers the sampling, towards places that explain many hits. It cancels out of the count.
    """
    ship_odds = 0.0
    for ship in range(spec.ship_count):
        ship_odds += spec.lengths[ship] / spec.cells
    guess = ship_odds**counts.known_count
    for ship in range(spec.ship_count):
        guess *= max(counts.option_count[ship], 1)
    for place in range(counts.first_place[spec.ship_count]):
        counts.promise[place] = 1 / (ship_odds ** counts.holds[place] * max(counts.option_count[counts.ship[place]], 1))
    return float(guess)


@kernel
def _place_a_ship(spec: Record, counts: Record, sample: Array, depth: int) -> float:
    """Returns the sample's weight, which is 0 at a dead end."""
    question = next_question(spec, counts, sample[:depth], 0)
    options, weight = counts.options[counts.first_option[question] : counts.first_option[question + 1]], 0.0
    # A ship's own options are many and equally promising, so a few of them stand for all.
    tries = options.size if question >= MAX_SHIPS else min(options.size, _TRIES)
    for attempt in range(tries):
        place = options[attempt if tries == options.size else draw_below(counts, options.size)]
        if may_add(spec, counts, sample[:depth], place):
            promise = counts.promise[place] * options.size / tries
            weight += promise
            if _fraction(counts) * weight <= promise:
                sample[depth] = place
    if weight and depth + 1 == spec.ship_count:  # no known cell may be left over
        weight *= next_question(spec, counts, sample[: depth + 1], 0) == NO_QUESTION
    return weight


@kernel
def _fraction(counts: Record) -> float:
    return draw_below(counts, _FRACTIONS) / _FRACTIONS


@kernel
def _redraw(counts: Record, samples: Array, drawn: Array, total: float) -> None:
    """Systematic resampling: evenly spaced marks along the summed weights."""
    mark, spacing = _fraction(counts), total / len(drawn)
    source, kept, passed = 0, 0, 0.0
    for sample in range(len(drawn)):
        while source < len(samples) and passed <= (sample + mark) * spacing:
            passed += counts.weights[source]
            kept = source if counts.weights[source] else kept
            source += 1
        for depth in range(MAX_SHIPS):
            drawn[sample, depth] = samples[kept, depth]


@kernel
def _share_out(spec: Record, counts: Record, samples: Array, layouts_each: float) -> None:
    """A ship in open water is shared evenly among all the places that the others leave it, which removes most noise."""
    wipe(counts, counts.wide.blocked)
    for lane in range(len(samples)):
        for place in samples[lane, : spec.ship_count]:
            block(counts, counts.wide.blocked, place, lane, 1)
            if counts.holds[place]:
                counts.share[place] += layouts_each
    for ship in range(spec.ship_count):
        if counts.sunk[ship]:
            continue
        _move_ship(spec, counts, samples, ship, -1)
        room = zeros(np.uint32)
        for slot in slots_of(counts, ship):
            clear = gather(counts, counts.options[slot], counts.wide.blocked) == 0
            store(counts.wide.clear, slot, clear)
            room = room + clear
        store(counts.wide.sizes, 0, room)
        for lane in range(LANES):
            counts.by_lane[0, lane] *= _WHOLE_SAMPLE // max(counts.wide.sizes[0, lane], 1)
        for slot in slots_of(counts, ship):
            weight = lane_sum(load(counts.wide.clear, slot) * load(counts.by_lane, 0))
            counts.share[counts.options[slot]] += layouts_each * weight / _WHOLE_SAMPLE
        _move_ship(spec, counts, samples, ship, 1)


@kernel
def _move_ship(spec: Record, counts: Record, samples: Array, ship: int, change: int) -> None:
    """Take a ship off the grid or put it back, in the lanes where it is in open water. Those are 1 in `by_lane`."""
    fill(counts.by_lane[0], 0)
    for lane in range(len(samples)):
        for place in samples[lane, : spec.ship_count]:
            if counts.ship[place] == ship and not counts.holds[place]:
                block(counts, counts.wide.blocked, place, lane, change)
                counts.by_lane[0, lane] = 1
