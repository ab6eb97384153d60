"""SalvoAI's working memory. Everything in it but the level is rebuilt from the observation for each move."""

import numpy as np

from battleship_env.checks import one_of
from battleship_env.engine.jit import Array, Record, count_marks, kernel
from battleship_env.engine.rng import branch, draw_below
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, MAX_SIDE

LEVELS = ("salvo-easy", "salvo-medium", "salvo-hard")
EASY, MEDIUM, HARD = range(3)
NO_ACTION = -1
# Chances are whole numbers out of this, so sums are exact and ties are true ties.
CERTAIN = 1 << 28

MIND = np.dtype(
    [
        ("rng", np.uint64),
        ("level", np.int64),
        ("dodges", np.bool_),
        # The best action offered so far.
        *((name, np.int64) for name in ("choice", "best_score", "ties")),
        # What the observation says.
        ("afloat", np.uint8, MAX_SHIPS),
        ("free", np.uint8, MAX_CELLS),  # a ship not yet found could cover this cell
        ("wreck", np.int8, MAX_CELLS),  # the sunk ship known to lie here, or -1
        ("lead", np.float64, MAX_CELLS),  # for a hit or a contact: the chance that it is part of a ship afloat
        ("lead_cells", np.int64, MAX_CELLS),
        ("lead_count", np.int64),
        ("moved_chance", np.float64),  # that any one ship afloat is the one that repositioned
        # What follows from it.
        ("unfound", np.float64, MAX_SHIPS),  # the chance that a ship is afloat and under none of the leads
        ("target", np.int64, MAX_CELLS),  # the chance of a ship that is under a lead
        ("cover", np.int64, (2, MAX_CELLS)),  # across and down: the weight of unfound ships' places over a cell
        ("start", np.int64, (2, MAX_CELLS)),  # the weight of those that start at it
        ("reach", np.int64, MAX_CELLS),  # the weight of those that a ping here would touch
        # Scratch.
        ("water", np.uint8, MAX_CELLS),
        ("room", np.uint8, (2, MAX_CELLS + MAX_SIDE)),  # across and down: cells of water in a row, from here on
        ("places", np.int64, MAX_SIDE + 2),  # by ship length
        ("marked", np.uint16, MAX_CELLS),  # a list of cells
        ("by_room", np.int64, MAX_SIDE + 2),
        ("tally", np.float64, MAX_CELLS),
        ("explains", np.float64, MAX_CELLS),  # how much likelier a place is for covering this cell
        ("scores", np.int64, MAX_CELLS),
        ("share", np.float64, MAX_SHIPS),
    ],
    align=True,
)


def make_mind(level: str = "salvo-hard", dodges: bool = True) -> Record:
    mind = np.zeros(1, MIND)[0]
    mind["level"] = LEVELS.index(one_of("SalvoAI level", level, LEVELS))
    mind["dodges"] = dodges
    return mind


@kernel
def wake(mind: Record, seed: np.uint64, view: Array) -> None:
    """Seed this move's draws by how much the view shows, so that no generator need be kept between moves."""
    marks = 0
    for plane in range(view.shape[0]):
        marks += count_marks(view[plane])
    mind.rng = branch(seed, marks)
    forget_offers(mind)


@kernel
def forget_offers(mind: Record) -> None:
    mind.choice = NO_ACTION
    mind.best_score = mind.ties = 0


@kernel
def offer(mind: Record, action: int, score: int) -> None:
    """Keep the action with the highest score in `mind.choice`, breaking ties at random."""
    if mind.choice == NO_ACTION or score > mind.best_score:
        mind.choice, mind.best_score, mind.ties = action, score, 1
    elif score == mind.best_score:
        mind.ties += 1
        if draw_below(mind, mind.ties) == 0:
            mind.choice = action


@kernel
def any_allowed(mind: Record, mask: Array) -> int:
    """Any allowed index with equal chance, or NO_ACTION."""
    allowed = 0
    for action in range(mask.size):
        allowed += mask[action]
    if allowed:
        skip = draw_below(mind, allowed)
        for action in range(mask.size):
            skip -= mask[action]
            if skip < 0:
                return action
    return NO_ACTION


@kernel
def random_shot(spec: Record, mind: Record, mask: Array) -> int:
    """Any allowed shot or, under a mask that allows none, any allowed action."""
    shot = any_allowed(mind, mask[: spec.cells])
    return shot if shot != NO_ACTION else any_allowed(mind, mask)
