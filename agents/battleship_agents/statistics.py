"""95% intervals, verdicts on gaps, and the figure that ranks agents.

SciPy is imported on first use, as it takes longer to load than a short evaluation takes to play.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from battleship_env import Rules
from battleship_env.arrays import Array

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

    def figures(self, name: str) -> dict[str, Any]:
        return {name: self.value, f"{name}_interval": self.interval()}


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


POWER = 0.8


class Verdict(NamedTuple):
    """`gap` is how far `behind` trails `ahead`, measured over `games`."""

    ahead: str
    behind: str
    gap: Estimate
    games: int

    @property
    def told_apart(self) -> bool:
        return not self.gap.low <= 0 <= self.gap.high

    @property
    def games_needed(self) -> int | None:
        """About how many games would show a gap of this size four times in five. None without a gap or an interval."""
        from scipy import stats

        if math.isclose(self.gap.value, 0, abs_tol=1e-9) or not math.isfinite(self.gap.margin):
            return None
        sure, likely = stats.norm.ppf([(1 + CONFIDENCE) / 2, POWER])
        games = math.ceil(self.games * (self.gap.margin / self.gap.value * (sure + likely) / sure) ** 2)
        step: int = 10 ** max(len(str(games)) - 2, 0)  # two figures, as the gap is itself an estimate
        return max(math.ceil(games / step) * step, 2)

    def to_dict(self) -> dict[str, Any]:
        return {
            "ahead": self.ahead,
            "behind": self.behind,
            **self.gap.figures("gap"),
            "told_apart": self.told_apart,
            "games_needed": self.games_needed,
        }

    def __str__(self) -> str:
        if self.told_apart:
            return f"{self.ahead} is better than {self.behind}."
        if not math.isfinite(self.gap.margin):
            advice = "these games are too few to say how many would do it"
        elif (needed := self.games_needed) is None:
            advice = "they scored the same, so there may be no gap to find"
        else:
            advice = f"about {needed:,} games would do it, if the gap is as measured"
        return f"{self.ahead} and {self.behind} cannot be told apart: {advice}."


def turns_text(estimate: Estimate, decimals: int = 2) -> str:
    margin = f" ± {estimate.margin:.{decimals}f}" if math.isfinite(estimate.margin) else ""
    return f"{estimate.value:.{decimals}f}{margin}"


def percent_text(estimate: Estimate) -> str:
    """`50.0% ± 3.1` or, where that would misplace the interval's ends, `0.0% (0.0 to 1.9)`."""
    value, low, high = (100 * each for each in estimate)
    if not math.isfinite(margin := (high - low) / 2):
        return f"{value:.1f}%"
    if abs(low + margin - value) <= min(0.05, margin / 10) + 1e-9:
        return f"{value:.1f}% ± {margin:.1f}"
    decimals = 1 if margin >= 0.05 else 1 + math.ceil(-math.log10(2 * margin))
    return f"{value:.1f}% ({low:z.{decimals}f} to {high:z.{decimals}f})"


class Metric(NamedTuple):
    """The figure that ranks agents in a game, and all that tables, figures and the page say differently for it."""

    key: str  # in `info`, and as an attribute of `Evaluation`
    name: str
    sign: int  # 1 where more is better
    estimate: Callable[[Array], Estimate]
    paired_gap: Callable[[Array], Estimate]  # from differences game by game
    text: Callable[[Estimate], str]
    unit: str
    details: tuple[str, ...]  # the columns after the score
    penalty: str  # what games with a fault count as
    beats: str  # what the win matrix counts
    turns: str = "turns"  # what the histograms show
    seating: str = ""
    tells_illegal_play: bool = True  # or else it is a part of the task, and has a column


_METRICS = {
    "turns": Metric(
        *("turns", "Mean turns", -1, mean_of, mean_of, turns_text, "turns a game"),
        details=("Median", "Worst"),
        penalty="{limit} turns",
        beats="fleets on which the row needs fewer turns",
    ),
    "won": Metric(
        *("won", "Win rate", 1, rate_of, gap_between_rates, percent_text, "of games won"),
        details=("Mean turns",),
        penalty="lost",
        beats="duels that the row wins",
        turns="the agent's own turns, with its wins in blue and its losses in grey",
        seating=", seats alternating",
    ),
    "survival": Metric(
        *("turns", "Mean turns", 1, mean_of, mean_of, turns_text, "turns for the seeker"),
        details=("Median", "Shortest"),
        penalty="0 turns",
        beats="games in which the row's fleet lasts longer",
        turns="turns that the seeker needed",
    ),
    "return": Metric(
        *("returns", "Mean return", 1, mean_of, mean_of, partial(turns_text, decimals=3), "a game"),
        details=("Mean turns", "Repeats", "Sunk"),
        penalty="{limit} misses",
        beats="fleets on which the row's return is higher",
        tells_illegal_play=False,
    ),
}


def metric_for(rules: Rules) -> Metric:
    return _METRICS[rules.traits.metric]
