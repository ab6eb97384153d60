"""95% intervals."""

import math
from statistics import NormalDist
from typing import NamedTuple

from battleship_env.engine.jit import Array

_Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A figure and its 95% interval. One game gives a mean no interval, so its ends are infinite."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    def interval(self) -> list[float] | None:
        """For JSON, which has no infinity."""
        return [self.low, self.high] if math.isfinite(self.margin) else None


def mean_of(samples: Array) -> Estimate:
    """By the normal approximation, which is a little too narrow under about 30 samples."""
    mean = float(samples.mean())
    margin = _Z * float(samples.std(ddof=1)) / math.sqrt(len(samples)) if len(samples) > 1 else math.inf
    return Estimate(mean, mean - margin, mean + margin)


def rate_of(successes: Array) -> Estimate:
    """Wilson's interval, which holds up at rates near 0 and 1."""
    count, rate = len(successes), float(successes.mean())
    shrink = 1 + _Z**2 / count
    centre = (rate + _Z**2 / (2 * count)) / shrink
    margin = _Z * math.sqrt(rate * (1 - rate) / count + _Z**2 / (4 * count**2)) / shrink
    return Estimate(rate, max(min(centre - margin, rate), 0.0), min(max(centre + margin, rate), 1.0))
