"""Prove a lower bound on the value of Battleship: a mix of fleets, and the fewest shots that any seeker needs on it.

The 5-ship and the 4-ship lie in the first row. The other nine rows are cut into 15 blocks, 3 cells high and 2 wide,
and each other ship takes a block of its own. A 3-ship fills one of its columns, and the 2-ship one of the six places
round its rim. So each cell is in one place of a 3-ship and two of the 2-ship. All such fleets are equally likely.

The seeker is helped, which can only lower its cost. It is told which ship it has hit, a miss always rules out a
3-ship's place if its block has one left, and once a block has none, its places for the 2-ship may be tested two at a
time with any others. A position is then a few counts, and dynamic programming finds the best play exactly.

    python -m scripts.lower_bound
"""

from fractions import Fraction
from functools import cache
from math import comb
from typing import NamedTuple

BLOCKS, HITS = 15, 17


class Position(NamedTuple):
    fresh: int  # blocks without a shot, which have 2 places for a 3-ship and 6 for the 2-ship
    shot: int  # blocks with one miss, which have 1 and 4
    spare: int  # places for the 2-ship in the other blocks
    threes: int  # 3-ships not yet found
    twos: int


@cache
def fleets(at: Position) -> int:
    """How many agree with the position."""
    count = 0
    for in_fresh in range(at.threes + 1):
        in_shot = at.threes - in_fresh
        places = 6 * (at.fresh - in_fresh) + 4 * (at.shot - in_shot) + at.spare
        count += comb(at.fresh, in_fresh) * 2**in_fresh * comb(at.shot, in_shot) * (places if at.twos else 1)
    return count


@cache
def misses(at: Position) -> int:
    """The fewest that a seeker can make, summed over those fleets."""
    if not fleets(at) or not at.threes + at.twos:
        return 0
    # A shot is the position after a miss, the position without its block, and the places of each ship that it tests.
    shots = []
    if at.fresh:
        rest = at._replace(fresh=at.fresh - 1)
        shots.append((rest._replace(shot=at.shot + 1), rest, 1, 2))
    if at.shot:
        rest = at._replace(shot=at.shot - 1)
        shots += [(rest._replace(spare=at.spare + 4 - tested), rest, 1, tested) for tested in range(3)]
    shots += [(at._replace(spare=at.spare - tested), at, 0, tested) for tested in (1, 2) if tested <= at.spare]
    costs = []
    for missed, rest, threes, twos in shots:
        cost = fleets(missed) + misses(missed)
        if threes and at.threes:
            cost += misses(rest._replace(threes=at.threes - 1))
        if twos and at.twos:
            found = rest._replace(spare=0, twos=0)
            cost += twos * misses(found) + (twos - 1) * fleets(found)  # of two places, the wrong one may be tried first
        costs.append(cost)
    return min(costs)


def fewest_misses(blocks: int, threes: int) -> Fraction:
    start = Position(blocks, 0, 0, threes, 1)
    return Fraction(misses(start), fleets(start))


if __name__ == "__main__":
    bound = HITS + fewest_misses(BLOCKS, 2)
    print(f"No seeker takes fewer than {bound} = {float(bound):.4f} shots on average.")
