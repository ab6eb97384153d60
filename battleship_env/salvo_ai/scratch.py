"""SalvoAI's working memory. Everything in it but the level is rebuilt from the observation for each move."""

import numpy as np

from battleship_env.actions import FIRE, actions_of
from battleship_env.checks import one_of
from battleship_env.engine.bitplanes import count_marks, list_bits
from battleship_env.engine.rng import branch, draw_below, skip_draws
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, MAX_SIDE, PADDED_CELLS
from battleship_env.engine.state import NO_ACTION
from battleship_env.jit import Array, Record, kernel
from battleship_env.jit.simd import LANES, flat, load, to_bits

LEVELS = ("salvo-easy", "salvo-medium", "salvo-hard")
EASY, MEDIUM, HARD = range(3)
# Chances are whole numbers out of this, so sums are exact, even in floats, and ties are true ties.
CERTAIN = 1 << 28


def _padded(name: str, dtype: type, margin: int) -> list[tuple[str, type, int]]:
    """A board with zeros before and after it, so that lanes can look at every cell's neighbours without a check."""
    return [(f"before_{name}", dtype, margin), (name, dtype, PADDED_CELLS), (f"after_{name}", dtype, margin)]


# One scratch record serves boards of one size. Those that are read in lanes hold 0 past the last cell.
SCRATCH = np.dtype(
    [
        ("rng", np.uint64),
        ("level", np.int64),
        ("dodges", np.bool_),
        # The best action offered so far.
        *((name, np.int64) for name in ("choice", "best_score", "ties")),
        # What the observation says.
        ("afloat", np.uint8, MAX_SHIPS),
        ("free", np.uint8, PADDED_CELLS),  # a ship not yet found could cover this cell
        ("wreck", np.int8, MAX_CELLS),  # the sunk ship known to lie here, or -1
        ("lead", np.float64, PADDED_CELLS),  # for a hit or a contact: the chance that it is part of a ship afloat
        ("lead_cells", np.int64, MAX_CELLS),
        ("lead_count", np.int64),
        ("moved_chance", np.float64),  # that any one ship afloat is the one that repositioned
        # What follows from it.
        ("unfound", np.float64, MAX_SHIPS),  # the chance that a ship is afloat and under none of the leads
        ("target", np.float64, PADDED_CELLS),  # the chance of a ship that is under a lead
        # These two would overflow only if a cell had every place of MAX_SHIPS ships, and ships do not overlap.
        ("cover", np.uint32, PADDED_CELLS),  # the weight of unfound ships' places over a cell
        ("reach", np.uint32, PADDED_CELLS),  # the weight of those that a ping here would touch
        # Scratch.
        *_padded("water", np.uint8, MAX_CELLS),
        *(field for way in ("left", "right", "above", "below") for field in _padded(way, np.uint8, LANES)),
        *_padded("touch_across", np.uint8, LANES),
        *_padded("touch_down", np.uint8, LANES),
        *_padded("unsettled", np.float64, LANES),
        *_padded("unsettled_across", np.float64, LANES),
        ("places", np.int64, MAX_SIDE + 1),  # by ship length
        ("marked", np.int64, MAX_CELLS),  # a list of cells
        ("tally", np.float64, MAX_CELLS),
        ("explains", np.float64, MAX_CELLS),  # how much likelier a place is for covering this lead
        ("lines", np.float64, (2, LANES)),  # along a lead's row and its column: the weight of its places over a cell
        ("line_leads", np.float64, LANES),  # `explains`, along one line
        ("scores", np.float64, PADDED_CELLS),
        ("share", np.float64, MAX_SHIPS),
    ],
    align=True,
)


def make_scratch(level: str = "salvo-hard", dodges: bool = True) -> Record:
    scratch = np.zeros(1, SCRATCH)[0]
    scratch["level"] = LEVELS.index(one_of("SalvoAI level", level, LEVELS))
    scratch["dodges"] = dodges
    return scratch


@kernel
def start_move(scratch: Record, seed: np.uint64, view: Array) -> None:
    """Seed this move's draws by how much the view shows, so that no generator need be kept between moves."""
    scratch.rng = branch(seed, count_marks(flat(view)))
    forget_offers(scratch)


@kernel
def forget_offers(scratch: Record) -> None:
    scratch.choice = NO_ACTION
    scratch.best_score = scratch.ties = 0


@kernel
def offer(scratch: Record, action: int, score: int) -> None:
    """Keep the action with the highest score in `scratch.choice`, breaking ties at random."""
    if scratch.choice == NO_ACTION or score > scratch.best_score:
        scratch.choice, scratch.best_score, scratch.ties = action, score, 1
    elif score == scratch.best_score:
        scratch.ties += 1
        if draw_below(scratch, scratch.ties) == 0:
            scratch.choice = action


@kernel
def offer_scores(spec: Record, scratch: Record, first_action: int) -> None:
    """As the first offers, those cells in order whose `scores` are not negative. Only the best need be drawn among."""
    best, level_with_best = -0.5, 0
    for cell in range(spec.cells):  # with no branch, as the processor could not guess one
        level_with_best += scratch.scores[cell] == best
        best = max(best, scratch.scores[cell])
    tied = 0
    for first in range(0, spec.cells, LANES):
        tied = list_bits(to_bits(load(scratch.scores, first) == best), first, scratch.marked, tied)
    skip_draws(scratch, level_with_best - max(tied - 1, 0))
    for cell in scratch.marked[:tied]:
        offer(scratch, first_action + cell, int(best))


@kernel
def any_allowed(scratch: Record, mask: Array) -> int:
    """Any allowed index with equal chance, or NO_ACTION."""
    allowed = count_marks(mask)
    if allowed:
        skip = draw_below(scratch, allowed)
        for action in range(mask.size):
            skip -= mask[action]
            if skip < 0:
                return action
    return NO_ACTION


@kernel
def random_shot(spec: Record, scratch: Record, mask: Array) -> int:
    """Any allowed shot or, under a mask that allows none, any allowed action."""
    shot = any_allowed(scratch, mask[actions_of(spec, FIRE)])
    return shot if shot != NO_ACTION else any_allowed(scratch, mask)
