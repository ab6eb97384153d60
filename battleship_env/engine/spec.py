"""The rules as one record that kernels can read."""

from typing import TYPE_CHECKING

import numpy as np

from battleship_env.arrays import Record
from battleship_env.jit.simd import LANES

if TYPE_CHECKING:
    from battleship_env.rules import Rules

MAX_SIDE = 26
MAX_CELLS = MAX_SIDE * MAX_SIDE
MAX_SHIPS = 16
PADDED_CELLS = -(-MAX_CELLS // LANES) * LANES  # so that a board can be read in whole lanes

PLACEMENTS = ("uniform", "sequential", "edges")
UNIFORM, SEQUENTIAL, EDGES = range(3)
REVEALS = ("name", "cells", "nothing")
REVEAL_NAME, REVEAL_CELLS, REVEAL_NOTHING = range(3)

ONE_FOR_EACH_SHIP = 0  # as `salvo`

ABSENT = -1
_PLANES = (
    *("miss", "hit", "sunk_0", "sonar_empty", "sonar_ship", "stale_empty", "stale_ship", "enemy_moved"),
    *("fired_before_move", "own_0", "enemy_shots", "enemy_scan", "enemy_scan_stale", "own_moved"),
    *("pings_left", "enemy_pings_left", "pending", "volley_0"),
)
_NUMBERS = (
    *("height", "width", "cells", "sides", "ship_count", "gap", "placement", "reveal"),
    *("max_pings", "salvo", "turn_limit"),
)
_ACTIONS = ("first_ping", "first_move")  # the first action of each kind; a kind that is off has none

SPEC = np.dtype(
    [
        *((name, np.int64) for name in (*_NUMBERS, *_ACTIONS)),
        *((name, np.int64) for name in _PLANES),  # each plane's index in the observation, or ABSENT
        ("lengths", np.int64, MAX_SHIPS),
        ("largest_first", np.int64, MAX_SHIPS),
        *((name, np.uint8, PADDED_CELLS) for name in ("row_of", "column_of")),  # by cell; past the board, row `height`
        *((name, np.bool_) for name in ("sonar", "reposition", "refuse_illegal")),
    ],
    align=True,
)


def make_spec(rules: "Rules") -> Record:
    spec = np.zeros(1, SPEC)[0]
    count = len(rules.ships)
    pings = rules.turn_limit if rules.max_pings is None else min(rules.max_pings, rules.turn_limit)
    values = {
        "height": rules.height,
        "width": rules.width,
        "cells": rules.cells,
        "sides": 2 if rules.is_duel else 1,
        "ship_count": count,
        "gap": 0 if rules.touching else 1,
        "placement": PLACEMENTS.index(rules.placement),
        "reveal": REVEALS.index(rules.reveal),
        "max_pings": pings if rules.sonar else 0,
        "salvo": ONE_FOR_EACH_SHIP if rules.salvo == "ships" else min(int(rules.salvo), rules.cells),
        "turn_limit": rules.turn_limit,
        "first_ping": rules.cells,
        "first_move": rules.cells * (2 if rules.sonar else 1),
        "sonar": rules.sonar,
        "reposition": rules.reposition,
        "refuse_illegal": rules.illegal == "raise",
    }
    for name, value in values.items():
        spec[name] = value
    for name in _PLANES:
        spec[name] = rules.planes.index(name) if name in rules.planes else ABSENT
    spec["lengths"][:count] = rules.ships
    spec["largest_first"][:count] = sorted(range(count), key=lambda ship: -rules.ships[ship])
    rows, columns = np.divmod(np.arange(PADDED_CELLS), rules.width)
    spec["row_of"], spec["column_of"] = np.minimum(rows, rules.height), columns
    return spec
