"""Refusing fleets that do not fit, or that fit so seldom that dealing would seem to hang."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from battleship_env.arrays import Record
from battleship_env.engine.placement import try_fleet
from battleship_env.engine.spec import make_spec
from battleship_env.engine.state import FLEET
from battleship_env.jit import kernel

if TYPE_CHECKING:
    from battleship_env.rules import Rules

_FITS_NEEDED = 8
# A sequential attempt lists every free place before it gives up, so it costs far more than the others.
_ATTEMPTS = {"uniform": 4_000_000, "edges": 4_000_000, "sequential": 10_000}


@lru_cache(maxsize=256)
def require_room(rules: "Rules") -> None:
    """Raise `ValueError` unless fleets can be drawn quickly. The trial is seeded, so its verdict never varies."""
    board = f"a {rules.height}×{rules.width} board"
    fleet = f"ships {rules.ships}"
    if max(rules.ships) > max(rules.height, rules.width):
        raise ValueError(f"a ship of length {max(rules.ships)} cannot fit on {board}")
    if sum(rules.ships) > rules.cells:
        raise ValueError(f"{fleet} cannot fit: they cover {sum(rules.ships)} cells and {board} has {rules.cells}")
    # Ships that may not touch each need a margin below and to the right, on a board one larger.
    if not rules.touching and sum(2 * (length + 1) for length in rules.ships) > (rules.height + 1) * (rules.width + 1):
        raise ValueError(f"{fleet} cannot fit on {board} without touching")
    attempts = _ATTEMPTS[rules.placement]
    fits = _count_fits(make_spec(rules), np.zeros(1, FLEET)[0], attempts)
    if fits < _FITS_NEEDED:
        verdict = "are too crowded" if fits else "cannot fit, or are too crowded,"
        apart = "" if rules.touching else " without touching"
        other_way = "" if rules.placement == "sequential" else ', or try placement="sequential"'
        raise ValueError(
            f"{fleet} {verdict} on {board}{apart}: {fits} of {attempts:,} random fleets were legal; "
            f"use a larger board or fewer ships{other_way}"
        )


@kernel
def _count_fits(spec: Record, fleet: Record, attempts: int) -> int:
    fits = 0
    for _ in range(attempts):
        fits += try_fleet(spec, fleet)
        if fits == _FITS_NEEDED:
            break
    return fits
