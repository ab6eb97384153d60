"""An evolutionary search for costly fleets. All that it learns of a policy is the moves of the games that it asks for.

A new fleet is a costly one with a ship or two moved, mostly to where the policy fired late or never. One game says
little of a policy that draws at random, so a fleet's mean is shrunk towards what was expected of it, and the fleets
that may be the costliest are played again.
"""

from typing import NamedTuple

import numpy as np

from battleship_agents.evaluation.attack.layouts import Layouts
from battleship_env import FIRST_RESERVED_SEED, Rules
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import HIDERS

_ROUNDS, _SMALLEST_ROUND, _LARGEST_ROUND = 100, 16, 500
_KEPT, _MOST_CHOSEN = 3000, 10  # fleets
# Shares of the budget: for random fleets at the start, for playing fleets again, and for nothing else at the end.
_OPENING, _REPLAYS, _FINAL = 0.03, 0.25, 0.08
_LEADER = 1 / 16  # of each round, among the replays
_PARENT_RANK = 30  # the mean
_CANDIDATES = 4  # for each new fleet that is played
# Chances: that one more ship moves, that it goes anywhere or to its place in another costly fleet, and that it goes by
# the parent's own last game rather than by all recent ones.
_ONE_MORE, _ANYWHERE, _CROSSOVER, _OWN_GAME = 0.35, 0.15, 0.15, 0.7
_TEMPERATURE = 0.03  # moves for each cell of the board: a place reached this much later is e times as likely
_INHERITED = 0.5  # of a parent's lead over the others
_PLACE_SHRINKAGE, _PLACE_MEMORY = 100, 0.97  # games, and what a round keeps
_LEAST_SIGNAL = 0.05  # the share of variance that is taken to be the fleets' doing, however little is seen
_MOST_DEGREES = 10  # of freedom from one fleet, so that the leader's noise does not stand for all


class Round(NamedTuple):
    """The fleets of the next games: new ones first, then known ones, which end with `leading` games of the leader."""

    fleets: Array
    expected: Array  # the turns of each new one, give or take a constant
    replayed: Array  # indices among the known fleets
    leading: int


class FleetSearch:
    """Call `propose` and `learn` in turn until the budget is spent."""

    def __init__(self, rules: Rules, budget: int, rng: np.random.Generator) -> None:
        self.layouts, self.budget, self.spent, self._rng = Layouts(rules), budget, 0, rng
        self._ships = np.arange(len(rules.ships))
        every = self.layouts.every_fleet(budget)
        self._all_fleets = None if every is None else len(every)
        self._unswept = np.zeros((0, len(rules.ships)), np.int32) if every is None else rng.permutation(every)
        self._tried: set[bytes] = set()
        sums = [(name, np.float64) for name in ("games", "turns", "squares", "expected")]
        self._known = np.zeros(0, [("fleet", np.int32, self._ships.shape), ("times", np.int16, (rules.cells,)), *sums])
        self._means = self._errors = np.zeros(0)  # of the known fleets, which are kept costliest first
        self._noise: float | None = None  # the variance of one fleet's games, once any has been played twice
        self._spread = 0.0  # the variance of new fleets' first games
        self._place_times, self._place_gains, self._place_games = np.zeros((3, *self.layouts.on_board.shape))

    @property
    def tried(self) -> int:
        return len(self._tried)

    @property
    def tried_all(self) -> bool:
        return self.tried == self._all_fleets

    def costliest(self) -> Array:
        """The leader, and any fleets that are as good within its error. A random one, if no game was finished."""
        if not len(self._known):
            return self._random(1)
        return self._known["fleet"][self._means >= self._means[0] - self._errors[0]][:_MOST_CHOSEN]

    def propose(self) -> Round:
        left = self.budget - self.spent
        size = min(max(self.budget // _ROUNDS, _SMALLEST_ROUND), _LARGEST_ROUND, left)
        is_noisy = self._noise != 0
        is_final = is_noisy and left <= max(_FINAL * self.budget, size)
        # One game on every fleet settles a policy that draws nothing. Any other needs games left to tell them apart.
        sweeps = 0 < len(self._unswept) <= (left // 2 if self._noise else left)
        leading = max(int(size * _LEADER) * is_noisy, 2)
        replays = size if is_final or self.tried_all else max(int(size * _REPLAYS) * is_noisy, leading)
        replays = min(replays, size, left - len(self._unswept) * sweeps) * bool(len(self._known))
        if sweeps:
            new, self._unswept = np.split(self._unswept, [size - replays])
            expected = np.zeros(len(new))
        elif not len(self._known) or self.spent < _OPENING * self.budget:
            self._unswept = self._unswept[:0]
            expected = np.zeros(len(new := self._untried(self._random(size - replays))[0]))
        else:
            self._unswept = self._unswept[:0]
            new, expected = self._offspring(size - replays)
        replays = (size - len(new)) * bool(len(self._known))
        leading = min(leading, replays)
        replayed = np.concatenate([self._contenders(replays - leading, is_final), np.zeros(leading, np.intp)])
        return Round(np.concatenate([new, self._known["fleet"][replayed]]), expected, replayed, leading)

    def learn(self, played: Round, turns: Array, cell_times: Array, finished: Array) -> None:
        """A game in which the policy failed is not `finished`, and says nothing of its fleet."""
        count = len(played.expected)
        new = np.zeros(count, self._known.dtype)
        new["fleet"] = played.fleets[:count]
        self._tried.update(map(np.ndarray.tobytes, new["fleet"]))
        if (first := np.flatnonzero(finished[:count])).size:
            new["expected"] = played.expected - played.expected[first].mean() + turns[first].mean()
            self._learn_places(new["fleet"][first], turns[first], cell_times[first])
            spread = float((turns[first] - new["expected"][first]).var())
            self._spread += (spread - self._spread) * (0.2 if self._spread else 1)
        rows = np.concatenate([len(self._known) + np.arange(count), played.replayed])[finished]
        known = np.concatenate([self._known, new])
        for name, values in (("games", 1), ("turns", turns[finished]), ("squares", turns[finished] ** 2)):
            np.add.at(known[name], rows, values)
        known["times"][rows] = cell_times[finished]
        self.spent += len(turns)
        self._rank(known[known["games"] > 0])

    def _learn_places(self, fleets: Array, turns: Array, cell_times: Array) -> None:
        times = np.stack([self.layouts.place_times(cell_times, ship).mean(0) for ship in self._ships.tolist()])
        self._place_times += (times - self._place_times) * (0.3 if self.spent else 1)
        for totals, values in ((self._place_gains, (turns - turns.mean())[:, None]), (self._place_games, 1)):
            totals *= _PLACE_MEMORY
            np.add.at(totals, (self._ships, fleets), values)

    def _rank(self, known: Array) -> None:
        games, turns = known["games"], known["turns"]
        if (degrees := np.minimum(games - 1, _MOST_DEGREES)).any():
            variances = (known["squares"] - turns**2 / games) / np.maximum(games - 1, 1)
            self._noise = max(float(np.average(variances, weights=degrees)), 0)
        noise = self._noise or 0
        # What was expected of a fleet counts as this many games.
        prior = noise and noise / max(self._spread - noise, _LEAST_SIGNAL * max(self._spread, noise))
        means = (turns + prior * known["expected"]) / (games + prior)
        order = np.lexsort((self._rng.random(len(known)), -means))[:_KEPT]
        self._known, self._means, self._errors = known[order], means[order], np.sqrt(noise / (games[order] + prior))

    def _contenders(self, games: int, is_final: bool) -> Array:
        """The fleets with the highest upper bounds, each for a few games."""
        boldness, games_each = (1.5, 8) if is_final else (1, 2)
        order = np.argsort(-self._means - boldness * self._errors, kind="stable")
        return np.resize(order[: max(games // games_each, 2)], games)

    def _random(self, count: int) -> Array:
        rules = self.layouts.rules
        return HIDERS[rules.placement](rules).places(self._rng.integers(FIRST_RESERVED_SEED, size=count))

    def _untried(self, fleets: Array) -> tuple[Array, Array]:
        """Each once, and their indices."""
        indices = {key: index for index, fleet in enumerate(fleets) if (key := fleet.tobytes()) not in self._tried}
        rows = np.fromiter(indices.values(), np.intp)
        return fleets[rows], rows

    def _offspring(self, count: int) -> tuple[Array, Array]:
        """Up to `count` new fleets, and what is expected of each."""
        ranks = self._rng.exponential(_PARENT_RANK, (2, _CANDIDATES * count)).astype(np.intp)
        parents, mates = ranks % len(self._known)
        fleets, rows = self._untried(self._mutated(self._known[parents], self._known["fleet"][mates]))
        fleets, parents = fleets[: 2 * count], parents[rows[: 2 * count]]
        gains = self._place_gains / (self._place_games + _PLACE_SHRINKAGE)
        unexplained = self._means[parents] - gains[self._ships, self._known["fleet"][parents]].sum(1)
        expected = gains[self._ships, fleets].sum(1) + _INHERITED * unexplained
        best = np.argsort(-expected, kind="stable")[:count]
        return fleets[best], expected[best]

    def _mutated(self, parents: Array, mates: Array) -> Array:
        rng, fleets, count = self._rng, parents["fleet"].copy(), len(parents)
        # Moving a ship changes no shot before it was found, so half of the time those found last are moved first.
        lateness = self.layouts.ship_times(parents["times"], fleets).argsort(1, kind="stable").argsort(1)
        preference = 3 * lateness / len(self._ships) * rng.integers(2, size=(count, 1))
        trust = np.where(rng.random(count) < _OWN_GAME, 1, rng.random(count) / 2)[:, None]
        moves = np.minimum(rng.geometric(1 - _ONE_MORE, count), len(self._ships))
        for move in range(moves.max(initial=0)):
            moved = (preference + rng.gumbel(size=fleets.shape)).argmax(1)
            for ship in np.unique(moved[moves > move]).tolist():
                rows = np.flatnonzero((moves > move) & (moved == ship))
                own = self.layouts.place_times(parents["times"][rows], ship)
                times = trust[rows] * own + (1 - trust[rows]) * self._place_times[ship]
                fleets[rows, ship] = self._new_places(fleets[rows], ship, times, mates[rows, ship])
        return fleets

    def _new_places(self, fleets: Array, ship: int, times: Array, mates: Array) -> Array:
        """A ship with nowhere else to go stays."""
        rng, rows = self._rng, np.arange(len(fleets))
        kind = rng.random(len(rows))
        temperature = _TEMPERATURE * self.layouts.rules.cells * rng.lognormal(size=len(rows))
        scores = times * ((kind > _ANYWHERE) / temperature)[:, None] + rng.gumbel(size=times.shape)
        scores[rows, mates] += 1e9 * (kind > 1 - _CROSSOVER)
        scores[rows, fleets[:, ship]] = -1e9
        return np.where(self.layouts.free_places(fleets, ship), scores, -np.inf).argmax(1)
