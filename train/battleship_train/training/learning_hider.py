"""A hider that learns, from the games that it is told of, which places and which pairs of places cost a seeker most."""

from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from battleship_agents.exploitability.hardest import draw_seeds, place_groups
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import HIDERS
from battleship_env.geometry import geometry_of

_STEP = 3e-4  # in a log, for each game and each standard deviation of cost
_LARGEST_STEP = 0.05  # for the games that are learnt from together
_PULL = 0.02  # towards uniform fleets: in the end, a fleet that is e times as likely costs this many deviations more
_MOST_LOG = 3.0
_NEAR = 2  # cells between two ships, up to which it matters just how they lie


class LearningHider:
    """A fleet's log-chance is a sum of `logs`: for its places, and for how each two of its ships lie to each other.

    Pairs matter, as a ship that is walled in by others is found last. Turned and mirrored fleets are equally likely.
    `fleets` is a sample, as place numbers, which Gibbs sampling keeps up with the logs.
    """

    def __init__(self, rules: Rules, count: int, rng: np.random.Generator) -> None:
        self.rules, self._ships = rules, np.arange(len(rules.ships))
        self._places, self._pairs, size = _groups(rules)
        self.logs = np.zeros(size)
        self.fleets = HIDERS[rules.placement](rules).places(draw_seeds(rng, count))

    def learn(self, fleets: Array, costs: Array, rate: float = 1.0) -> None:
        """A step of mirror ascent: each group's log moves by how much more than the mean its games cost the seeker."""
        if len(costs) < 2:
            return
        groups = self.groups_of(fleets)
        excess = costs / (costs.std() or 1) - _PULL * self.logs[groups].sum(1)
        met, size = groups.ravel(), len(self.logs)
        totals = np.bincount(met, np.repeat(excess - excess.mean(), groups.shape[1]), size)
        step = rate * min(_STEP * len(costs), _LARGEST_STEP)
        self.logs[:] = (self.logs + step * totals / (np.bincount(met, minlength=size) + 1)).clip(-_MOST_LOG, _MOST_LOG)

    def redraw(self, rng: np.random.Generator) -> None:
        """Move every ship of every fleet, given where the others lie."""
        for ship in self._ships.tolist():
            totals = self._weights(self.fleets, ship).cumsum(1)
            self.fleets[:, ship] = (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(1)

    def weights(self, fleets: Array) -> Array:
        """`(fleets, ships, places)`: how likely each place is for each ship, given where the others lie."""
        return np.stack([self._weights(fleets, ship) for ship in self._ships.tolist()], 1)

    def groups_of(self, fleets: Array) -> Array:
        """`(fleets, terms)`: the logs that add up to each fleet's."""
        rules, (ways, rows, columns) = self.rules, self._parts(fleets)
        terms = [groups[self._ships, fleets] for groups in self._places]
        for one, other in combinations(self._ships.tolist(), 2):
            down, across = rows[:, other] - rows[:, one], columns[:, other] - columns[:, one]
            groups = self._pairs[rules.ships[one], rules.ships[other]]
            terms.append(groups[:, ways[:, one], ways[:, other], down + rules.height - 1, across + rules.width - 1].T)
        return np.concatenate(terms, 1)

    def _weights(self, fleets: Array, ship: int) -> Array:
        rules, (ways, rows, columns) = self.rules, self._parts(fleets)
        on_board = geometry_of(rules).on_board[ship]
        factors = np.append(np.exp(self.logs), 0)  # a clash has the group -1
        weights = np.tile(factors[self._places[:, ship]].prod(0) * on_board, (len(fleets), 1))
        for other in np.flatnonzero(self._ships != ship).tolist():
            by_offset = factors[self._pairs[rules.ships[other], rules.ships[ship]]].prod(0)
            boards = sliding_window_view(by_offset, (rules.height, rules.width), (2, 3))[:, :, ::-1, ::-1]
            weights *= boards[ways[:, other], :, rows[:, other], columns[:, other]].reshape(weights.shape)
        return weights / weights.max(1, keepdims=True)

    def _parts(self, fleets: Array) -> tuple[Array, ...]:
        return np.unravel_index(fleets, (2, self.rules.height, self.rules.width))


@lru_cache(maxsize=4)
def _groups(rules: Rules) -> tuple[Array, dict[tuple[int, int], Array], int]:
    """Each place's groups, each pair's by the two lengths, and their number. Coarse groups learn sooner than fine ones.

    A pair's are `(groupings, the one's way, the other's way, the other's offset down, its offset across)`.
    """
    fine, coarse = place_groups(rules)
    places = np.stack([fine, coarse + fine.max() + 1])
    numbers: dict[tuple[object, ...], int] = {}
    pairs, shape = {}, (2, 2, 2 * rules.height - 1, 2 * rules.width - 1)
    for lengths in {(one, other) for one in rules.ships for other in rules.ships}:
        pairs[lengths] = groups = np.full((2, *shape), -1)
        for way, other_way, down, across in np.ndindex(shape):
            offsets = down - rules.height + 1, across - rules.width + 1
            for grouping, key in enumerate(_pair_keys(rules, lengths, (way, other_way), offsets)):
                groups[grouping, way, other_way, down, across] = (
                    places.max() + 1 + numbers.setdefault(key, len(numbers))
                )
    return places, pairs, int(places.max()) + 1 + len(numbers)


def _pair_keys(
    rules: Rules, lengths: tuple[int, int], ways: tuple[int, int], offsets: tuple[int, int]
) -> list[tuple[object, ...]]:
    """What two ships' fine and coarse groups depend on, whichever is named first. Empty if they clash."""
    one, other = ((length, 1) if way else (1, length) for length, way in zip(lengths, ways, strict=True))
    # The free cells between them on each axis, or less than 0 by as many as they overlap.
    gaps = [max(offset, 0) - min(one[axis], offset + other[axis]) for axis, offset in enumerate(offsets)]
    if max(gaps) < (0 if rules.touching else 1):
        return []
    coarse = (max(gaps) + 1) // 2 if max(gaps) >= _NEAR else -1 - max(gaps), min(gaps) < 0
    if max(gaps) >= _NEAR:
        return [(*sorted(lengths), min(max(gaps), _NEAR + 1)), (coarse,)]
    # Along and across each ship, as seen from it.
    seen = (
        (length, *(sorted(gaps) if length == 1 else gaps[:: 1 if way else -1]))
        for length, way in zip(lengths, ways, strict=True)
    )
    return [(*sorted(seen),), (coarse, ways[0] == ways[1] or 1 in lengths)]
