"""The counts of the layouts that fit one observation, and the working memory that is rebuilt for each."""

import numpy as np

from battleship_env.arrays import Array
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, MAX_SIDE
from battleship_env.jit.simd import LANES

MAX_PLACES = MAX_SHIPS * 2 * MAX_CELLS
MAX_SAMPLES = 2**14
LAST_SHIPS = 3  # that are counted by sums, without being placed
MOST_NARROW_CELLS = 127  # on such a board, the pairs of places for two ships fit in 16 bits
_MAX_POINTS = (2 * MAX_SIDE + 1) ** 2
_CACHE_LINE = 64


def _sums(lane: type) -> np.dtype:
    """A lane for each of a batch of layouts. They wrap round, so a sum may pass through negative values on its way."""
    return np.dtype(
        [
            ("blocked", lane, (_MAX_POINTS, LANES)),  # by point: the ships already placed over it
            ("cover", lane, (LAST_SHIPS, _MAX_POINTS, LANES)),
            ("add_back", lane, (LAST_SHIPS, _MAX_POINTS, LANES)),
            ("clear", lane, (MAX_PLACES, LANES)),  # by slot in `options`
            ("apart", lane, (MAX_PLACES, LANES)),
            ("sizes", lane, (LAST_SHIPS, LANES)),
            ("clashes", lane, (LAST_SHIPS, LANES)),
        ],
        align=True,
    )


LAYOUT_COUNTS = np.dtype(
    [
        # These come first, to start on a cache line. Narrow lanes are twice as quick.
        ("narrow", _sums(np.uint16)),
        ("wide", _sums(np.uint32)),
        ("by_lane", np.uint32, (1, LANES)),
        # The answer.
        ("total", np.float64),  # the layouts
        ("share", np.float64, MAX_PLACES),  # the layouts in which a ship takes this place
        # The places that each ship could take if it were alone. One ship's run from `first_place[ship]`.
        ("first_place", np.int64, MAX_SHIPS + 1),
        ("sunk", np.uint8, MAX_SHIPS),
        ("barred", np.uint8, (MAX_SHIPS, MAX_CELLS)),  # set by the caller, for what it knows beyond the observation
        *((name, np.uint16, MAX_PLACES) for name in ("ship", "vertical", "top", "left", "bottom", "right", "corner")),
        ("holds", np.uint16, MAX_PLACES),  # how many known ship cells a place covers
        ("open_cells", np.int64),  # the cells of the fleet that are not known
        ("known", np.uint8, MAX_CELLS),  # a hit or a sonar contact
        ("known_count", np.int64),
        ("known_cells", np.int64, MAX_CELLS),  # those with the fewest options first
        # A question is "where is this ship?" or, from MAX_SHIPS on, "which place covers this cell?".
        ("first_option", np.int64, MAX_SHIPS + MAX_CELLS + 1),
        ("option_count", np.int64, MAX_SHIPS + MAX_CELLS),
        ("options", np.uint16, MAX_PLACES * MAX_SIDE),
        # The half-step grid: a ship's points as offsets from its corner, across and down.
        ("point_count", np.int64),
        ("outline_size", np.uint16, MAX_SHIPS),
        ("outline", np.uint16, (MAX_SHIPS, 2, 3 * (2 * MAX_SIDE + 1))),
        # Exact counting.
        ("path", np.uint16, MAX_SHIPS),  # the places chosen so far
        ("twin", np.int64, MAX_SHIPS),  # the last earlier ship that the observation cannot tell from this one, or -1
        ("orders", np.float64, MAX_SHIPS + 1),  # by depth: the paths that this one stands for, with twins swapped
        ("question", np.int64, MAX_SHIPS + 1),
        ("tried", np.int64, MAX_SHIPS + 1),
        ("batch", np.uint16, (LANES, MAX_SHIPS)),
        *((name, np.int64) for name in ("batch_size", "batch_depth")),
        ("batch_placed", np.int64),  # as bits: the ships that every layout of the batch has placed
        ("batch_orders", np.float64),
        ("last_ships", np.int64, LAST_SHIPS),
        *((name, np.int64) for name in ("depth", "spare_ships", "work_left")),
        # Sampling.
        *((name, np.uint64) for name in ("seed", "rng")),
        *((name, np.int64) for name in ("wanted", "drawn")),  # in an exact count, whose `weights` say which to draw
        ("samples", np.uint16, (2, MAX_SAMPLES, MAX_SHIPS)),
        ("weights", np.float64, MAX_SAMPLES),
        ("promise", np.float64, MAX_PLACES),
    ],
    align=True,
)


def make_layout_counts() -> Array:
    """As an array of one. It is sized for the largest rules, but pages that stay untouched take no memory."""
    memory = np.zeros(LAYOUT_COUNTS.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + LAYOUT_COUNTS.itemsize].view(LAYOUT_COUNTS)
