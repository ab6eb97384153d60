"""95% intervals. SciPy is imported on first use, as it takes longer to load than a short evaluation takes to play."""

import math
from typing import NamedTuple

from battleship_env.engine.jit import Array

CONFIDENCE = 0.95
# With fewer, a fair coin falls the same way every time in over 5% of tries, so samples that all agree show nothing.
_FEWEST_THAT_CAN_AGREE = 6


class Estimate(NamedTuple):
    """A figure and its 95% interval. Too few games give a mean no interval, so its ends are infinite."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    def interval(self) -> list[float] | None:
        """For JSON, which has no infinity."""
        return [self.low, self.high] if math.isfinite(self.margin) else None


def around(value: float, standard_error: float, samples: int) -> Estimate:
    """Student's t interval."""
    from scipy import stats

    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, samples - 1)) * standard_error if samples > 1 else math.inf
    return Estimate(value, value - margin, value + margin)


def mean_of(samples: Array) -> Estimate:
    mean, count = float(samples.mean()), len(samples)
    if count < _FEWEST_THAT_CAN_AGREE and samples.min() == samples.max():
        return Estimate(mean, -math.inf, math.inf)
    return around(mean, float(samples.std(ddof=1)) / math.sqrt(count), count)


def rate_of(successes: Array) -> Estimate:
    """Wilson's interval, which holds up at rates near 0 and 1."""
    from scipy import stats

    rate = float(successes.mean())
    low, high = stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(rate, min(float(low), rate), max(float(high), rate))


def gap_between_rates(differences: Array) -> Estimate:
    """Bonett and Price's interval, from paired differences of -1, 0 or 1.

    SciPy has none for this, and a t interval is far too narrow where the two sides seldom differ.
    """
    from scipy import stats

    count = len(differences) + 2  # as if each side had one more game to itself
    ahead, behind = ((int((differences == sign).sum()) + 1) / count for sign in (1, -1))
    centre, gap = ahead - behind, float(differences.mean())
    margin = float(stats.norm.ppf((1 + CONFIDENCE) / 2)) * math.sqrt((ahead + behind - centre**2) / count)
    return Estimate(gap, max(min(centre - margin, gap), -1.0), min(max(centre + margin, gap), 1.0))
