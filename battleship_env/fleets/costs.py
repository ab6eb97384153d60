"""Learning what fleets cost a seeker, from single games."""

import numpy as np

from battleship_env.arrays import Array
from battleship_env.fleets.model import CLASH, FleetModel
from battleship_env.jit import kernel

# The variance of a cost before any game, as a share of one game's.
_NAME_DOUBT, _OWN_DOUBT, _WALLED_DOUBT, _PAIRED_DOUBT = 3e-4, 3e-4, 3e-3, 5e-4
_SLOTS = 2**17 - 1  # a prime


class CostModel:
    """Bayesian regression on the `FleetModel`'s names, with a variance for each.

    A weakness is often in one spot. So each place also has a cost of its own, as have walls round a place, and a pair
    on two places. Those are many, and share slots by a hash.
    """

    def __init__(self, model: FleetModel) -> None:
        self._model, self._level, names, ships = model, 0.0, len(model.names), len(model.rules.ships)
        sizes = [names, model.tables.places.size, _SLOTS, _SLOTS]
        self._prior = np.repeat([_NAME_DOUBT, _OWN_DOUBT, _WALLED_DOUBT, _PAIRED_DOUBT], sizes)
        self._starts, self._pairs = np.cumsum(sizes), np.tril_indices(ships, -1)
        self._means, self._doubts = np.zeros(len(self._prior)), self._prior.copy()
        self.by_name = self._means[:names]

    def predict(self, fleets: Array, boldness: float = 0.0) -> Array:
        """With `boldness` times the model's own deviation added, as a share of one game's. Illegal fleets get -inf."""
        slots, means, doubts = self._slots(fleets), np.empty(len(fleets)), np.empty(len(fleets))
        _add_up(slots, self._means, self._doubts, means, doubts)
        return np.where(slots[:, 0] == CLASH, -np.inf, self._level + means + boldness * np.sqrt(doubts))

    def learn(self, fleets: Array, costs: Array, forget: float) -> Array:
        """Returns how far each game ran over what was expected. `forget` is the share of certainty that is given up."""
        self._doubts += forget * (self._prior - self._doubts)
        errors = costs - self.predict(fleets)
        _regress(self._slots(fleets), costs - self._level - errors.mean(), self._means, self._doubts)
        self._level += float((costs - self.predict(fleets)).mean())
        return np.asarray(errors - errors.mean())

    def _slots(self, fleets: Array) -> Array:
        model, (one, other) = self._model, self._pairs
        terms, count = model.terms(fleets).astype(np.int64), len(model.parameters)
        places, walls, pairs = np.split(terms, [fleets.shape[1], 2 * fleets.shape[1]], 1)
        both = np.minimum(places[:, one], places[:, other]) * count + np.maximum(places[:, one], places[:, other])
        slots = (
            model.parameters[terms].reshape(len(fleets), 3 * terms.shape[1]),
            self._starts[0] + model.tables.kinds * model.tables.ways.size + fleets,
            self._starts[1] + (walls * count + places) % _SLOTS,
            self._starts[2] + (both * count + pairs) % _SLOTS,
        )
        return np.concatenate(slots, 1, dtype=np.int32)


@kernel
def _add_up(slots: Array, means: Array, doubts: Array, sums: Array, variances: Array) -> None:
    for fleet in range(len(slots)):
        total = variance = 0.0
        for slot in slots[fleet]:
            total, variance = total + means[slot], variance + doubts[slot]
        sums[fleet], variances[fleet] = total, variance


@kernel
def _regress(slots: Array, costs: Array, means: Array, doubts: Array) -> None:
    for game in range(costs.size):
        error, variance = costs[game], 1.0
        for slot in slots[game]:
            error, variance = error - means[slot], variance + doubts[slot]
        for slot in slots[game]:
            gain = doubts[slot] / variance
            means[slot] += gain * error
            doubts[slot] -= gain * doubts[slot]
