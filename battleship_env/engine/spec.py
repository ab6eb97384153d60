"""The rules as one record that kernels can read."""

from typing import Any

import numpy as np

from battleship_env.arrays import Record
from battleship_env.jit.simd import LANES
from battleship_env.observations import PLANES

MAX_SIDE = 26
MAX_CELLS = MAX_SIDE * MAX_SIDE
MAX_SHIPS = 16
PADDED_CELLS = -(-MAX_CELLS // LANES) * LANES  # so that a board can be read in whole lanes

PLACEMENTS = ("uniform", "sequential", "edges")
REVEALS = ("name", "cells", "nothing")
REVEAL_NAME, REVEAL_CELLS, REVEAL_NOTHING = range(3)

ONE_FOR_EACH_SHIP = 0  # as `salvo`

ABSENT = -1
_PLANES = tuple(name.format(0) for name in PLANES)
_NUMBERS = (
    *("height", "width", "cells", "sides", "ship_count", "gap", "reveal"),
    *("max_pings", "salvo", "turn_limit"),
)
_ACTIONS = ("first_ping", "first_move", "first_place")  # the first action of each kind; a kind that is off has none

SPEC = np.dtype(
    [
        *((name, np.int64) for name in (*_NUMBERS, *_ACTIONS)),
        *((name, np.int64) for name in _PLANES),  # each plane's index in the observation, or ABSENT
        ("lengths", np.int64, MAX_SHIPS),
        ("largest_first", np.int64, MAX_SHIPS),
        *((name, np.uint8, PADDED_CELLS) for name in ("row_of", "column_of")),  # by cell; past the board, row `height`
        *((name, np.bool_) for name in ("sonar", "reposition", "shoot_again", "agent_fires", "refuse_illegal")),
        ("agent_must_step", np.bool_),  # an env can report a loss only from a step, even one in the opening turn
    ],
    align=True,
)


def pack_spec(values: dict[str, Any], ships: tuple[int, ...], *planes: tuple[str, ...]) -> Record:
    """`planes` are by side. In Hide the two have none in common, so each plane still has one index."""
    spec, count = np.zeros(1, SPEC)[0], len(ships)
    values = values | dict.fromkeys(_PLANES, ABSENT) | {name: own.index(name) for own in planes for name in own}
    for name in values.keys() & (SPEC.names or ()):
        spec[name] = values[name]
    spec["ship_count"], spec["lengths"][:count] = count, ships
    spec["largest_first"][:count] = sorted(range(count), key=lambda ship: -ships[ship])
    rows, columns = np.divmod(np.arange(PADDED_CELLS), spec["width"])
    spec["row_of"], spec["column_of"] = np.minimum(rows, spec["height"]), columns
    return spec
