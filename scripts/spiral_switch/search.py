"""Choosing a design one part at a time, each by a race on common training fleets."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from battleship_env.engine.state import Games
from scripts.spiral_switch.games import deal, reaching_last_stage, shots
from scripts.spiral_switch.spirals import Design, Opening, Widening, bearings, lattices, openings, shapes

Part = TypeVar("Part")
_LEADS = (2, 3, 4, 5, 6, 10)
_KEPT = (0, 6, 12, 18, 25, 32)


def race(parts: Sequence[Part], design_with: Callable[[Part], Design], games: Games) -> Part:
    """Successive halving: the better half go on to twice the fleets, and the last two play them all."""
    count, played = len(games.status), 0
    plans = {part: design_with(part).plan() for part in parts}
    # Parts that give the same tables would crowd out the rest.
    distinct = {b"".join(stage.table.tobytes() for stage in plan): part for part, plan in reversed(plans.items())}
    totals = dict.fromkeys(distinct.values(), 0)
    while len(totals) > 1:
        rows = np.arange(played, max(2 * count // len(totals), played))
        played += len(rows)
        for part in totals:
            totals[part] += int(shots(plans[part], games, rows).sum())
        better = sorted(totals, key=totals.__getitem__)[: (len(totals) + 1) // 2]
        totals = {part: totals[part] for part in better}
    return next(iter(totals))


def best_opening(pure: bool, rng: np.random.Generator, fleets: int) -> Opening:
    """Each opening is judged with its plainest widening, which is to drop all but its coarse lattice."""

    def best(candidates: Sequence[Opening]) -> Opening:
        return race(candidates, _plainly_widened, deal(rng, fleets))

    leads = (0,) if pure else _LEADS
    opening = best([each._replace(lead=lead) for each in openings(4) + openings(3) for lead in leads[::2]])
    opening = best([opening._replace(course=course, lead=lead) for course in shapes(opening.course) for lead in leads])
    return best([opening._replace(course=course) for course in bearings(opening.course)])


def widened(design: Design, length: int, rng: np.random.Generator, fleets: int) -> Design:
    """The design with the best further stage, judged on the games that come to need it."""
    games = reaching_last_stage(design.then(Widening(length)).plan(), deal(rng, fleets))

    def best(candidates: Sequence[Widening]) -> Widening:
        return race(candidates, design.then, games)

    wider = [Widening(length, lattice, kept, length) for lattice in lattices(length) for kept in _KEPT]
    widening = best(wider)
    courses = [course._replace(inward=inward) for course in shapes(widening.course) for inward in (False, True)]
    widening = best([widening._replace(course=course) for course in courses])
    widening = best([widening._replace(course=course) for course in bearings(widening.course)])
    choices = itertools.product((widening.lattice, None), {0, widening.kept}, range(1, 2 * length + 1))
    return design.then(best([widening._replace(lattice=on, kept=kept, least=least) for on, kept, least in choices]))


def finalists(pure: bool, rng: np.random.Generator, fleets: int) -> list[Design]:
    """The best opening, alone and then widened from the 2-ship's sinking on, or only from the 3-ships' on."""
    designs = [Design(best_opening(pure, rng, fleets))]
    for lengths in ((3, 4, 5), (4, 5)):
        design = designs[0]
        for length in lengths:
            design = widened(design, length, rng, fleets // 2)
            designs.append(design)
    return designs


def _plainly_widened(opening: Opening) -> Design:
    return Design(opening).then(Widening(opening.coarse.spacing, opening.coarse, course=opening.course))
