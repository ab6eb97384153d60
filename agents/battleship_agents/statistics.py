"""95% intervals, verdicts on gaps, and the figure that ranks agents."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import scipy  # it loads `stats`, which is slow, only on first use

from battleship_env import Rules
from battleship_env.arrays import Array

CONFIDENCE, POWER = 0.95, 0.8
# With fewer, a fair coin falls the same way every time in over 5% of tries, so samples that all agree show nothing.
_FEWEST_THAT_CAN_AGREE = 6
FEWEST_SEEDS = 3  # for a verdict: two runs that happen to agree say nothing of the spread


class Estimate(NamedTuple):
    """A figure and its 95% interval. Too few games give a mean no interval, so its ends are infinite."""

    value: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    def within(self, low: float, high: float) -> "Estimate":
        """For a figure that cannot pass these limits, such as a share."""
        return Estimate(self.value, max(self.low, float(low)), min(self.high, float(high))) if self.interval() else self

    def interval(self) -> list[float] | None:
        """For JSON, which has no infinity."""
        return [self.low, self.high] if math.isfinite(self.margin) else None

    def figures(self, name: str) -> dict[str, Any]:
        return {name: self.value, f"{name}_interval": self.interval()}


def around(value: float, standard_error: float, samples: int) -> Estimate:
    """Student's t interval."""
    margin = float(scipy.stats.t.ppf((1 + CONFIDENCE) / 2, samples - 1)) * standard_error if samples > 1 else math.inf
    return Estimate(value, value - margin, value + margin)


def mean_of(samples: Array) -> Estimate:
    mean, count = float(samples.mean()), len(samples)
    if count < _FEWEST_THAT_CAN_AGREE and samples.min() == samples.max():
        return Estimate(mean)
    return around(mean, float(samples.std(ddof=1)) / math.sqrt(count), count)


def interquartile_mean_of(samples: Array) -> Estimate:
    """The mean without the best and the worst quarter, with Tukey and McLaughlin's interval."""
    if len(samples) < 4 or samples.min() == samples.max():  # nothing is cut off
        return mean_of(samples)
    low, high = scipy.stats.mstats.trimmed_mean_ci(samples, (0.25, 0.25), alpha=1 - CONFIDENCE)
    return Estimate(float(scipy.stats.trim_mean(samples, 0.25)), float(low), float(high))


def gap_between_means(first: Array, second: Array) -> Estimate:
    """Welch's interval, for samples that are not paired."""
    gap = float(first.mean() - second.mean())
    if min(len(first), len(second)) < FEWEST_SEEDS or not (mean_of(first).interval() or mean_of(second).interval()):
        return Estimate(gap)
    with warnings.catch_warnings(action="ignore"):  # of samples that all agree, as when no run wins a game
        low, high = scipy.stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    return Estimate(gap, float(low), float(high))


def rate_of(successes: Array) -> Estimate:
    """Wilson's interval, which holds up at rates near 0 and 1."""
    rate = float(successes.mean())
    low, high = scipy.stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(rate, min(float(low), rate), max(float(high), rate))


def gap_between_rates(differences: Array) -> Estimate:
    """Bonett and Price's interval, from paired differences of -1, 0 or 1.

    SciPy has none for this, and a t interval is far too narrow where the two sides seldom differ.
    """
    count = len(differences) + 2  # as if each side had one more game to itself
    ahead, behind = ((int((differences == sign).sum()) + 1) / count for sign in (1, -1))
    centre, gap = ahead - behind, float(differences.mean())
    margin = float(scipy.stats.norm.ppf((1 + CONFIDENCE) / 2)) * math.sqrt((ahead + behind - centre**2) / count)
    return Estimate(gap, max(min(centre - margin, gap), -1.0), min(max(centre + margin, gap), 1.0))


def is_level(rate: Estimate) -> bool:
    """Whether a win rate cannot be told from even."""
    return rate.low <= 0.5 <= rate.high


class Verdict(NamedTuple):
    """`gap` is how far `behind` trails `ahead`, measured over `games`."""

    ahead: str
    behind: str
    gap: Estimate
    games: int
    opponent: str | None = None  # whom both met, where the gap is in wins against a third
    duels: Estimate | None = None  # how often `ahead` beat `behind`, where the two also met
    unit: str = "games"  # what `games` counts, which between recipes is "seeds"

    @property
    def duel_winner(self) -> str | None:
        """The one that clearly wins most of their own duels, whatever the gap is."""
        if self.duels is None or is_level(self.duels):
            return None
        return self.ahead if self.duels.value > 0.5 else self.behind

    @property
    def told_apart(self) -> bool:
        return not self.gap.low <= 0 <= self.gap.high

    @property
    def games_needed(self) -> int | None:
        """About how many games would show a gap of this size four times in five. None without a gap or an interval."""
        if math.isclose(self.gap.value, 0, abs_tol=1e-9) or not math.isfinite(self.gap.margin):
            return None
        sure, likely = scipy.stats.norm.ppf([(1 + CONFIDENCE) / 2, POWER])
        games = math.ceil(self.games * (self.gap.margin / self.gap.value * (sure + likely) / sure) ** 2)
        step: int = 10 ** max(len(str(games)) - 2, 0)  # two figures, as the gap is itself an estimate
        return max(math.ceil(games / step) * step, 2)

    def to_dict(self) -> dict[str, Any]:
        return {
            "ahead": self.ahead,
            "behind": self.behind,
            **self.gap.figures("gap"),
            "told_apart": self.told_apart,
            f"{self.unit}_needed": self.games_needed,
        }

    def __str__(self) -> str:
        if self.told_apart:
            return f"{self.ahead} is better than {self.behind}{' over seeds' * (self.unit == 'seeds')}."
        pair, against = f"{self.ahead} and {self.behind}", f" against {self.opponent}" if self.opponent else ""
        if self.duels and self.duel_winner:
            duels = f"{self.duel_winner} wins {max(self.duels.value, 1 - self.duels.value):.1%} of their own duels"
            return f"{pair} score about as well{against or ' overall'}, but {duels}."
        if not math.isfinite(self.gap.margin):
            advice = f"these {self.unit} are too few to say how many would do it"
        elif (needed := self.games_needed) is not None:
            advice = f"about {needed:,} {self.unit} would do it, if the gap is as measured"
        elif self.opponent and not self.duels:
            advice = "each won as often, and only a round robin can say who wins when they meet"
        else:
            advice = "they scored the same, so these games show no gap"
        too_few = ", as there are too few seeds to tell" * (self.unit == "seeds")
        return f"{pair} cannot be told apart{against}{too_few}: {advice}."


def turns_text(estimate: Estimate, decimals: int = 2) -> str:
    """`44.41 ± 0.52` or, where that would misplace the interval's ends, `529 (162 to 1100)`."""
    value, low, high = (f"{each:z.{decimals}f}" for each in estimate)
    if not estimate.interval():
        return value
    is_even = abs(estimate.low + estimate.margin - estimate.value) <= 0.5 / 10**decimals
    return f"{value} ± {estimate.margin:.{decimals}f}" if is_even else f"{value} ({low} to {high})"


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
    alone: str  # what an agent does, with {score} and perhaps {opponent}
    best: str  # the same, for the first of several
    ranking: str  # how to read the leaderboard
    turns: str = "turns"  # what the histograms show
    seating: str = ""
    limits: tuple[float, float] = (-math.inf, math.inf)
    tells_illegal_play: bool = True  # or else it is a part of the task, and has a column


_METRICS = {
    "turns": Metric(
        *("turns", "Mean turns", -1, mean_of, mean_of, turns_text, "turns a game"),
        details=("Median", "Worst"),
        penalty="{limit} turns",
        beats="fleets on which the row needs fewer turns than the column",
        alone="needs {score} turns on average",
        best="needs the fewest turns, {score} on average",
        ranking="Fewer turns are better.",
    ),
    "won": Metric(
        *("won", "Win rate", 1, rate_of, gap_between_rates, percent_text, "of games won"),
        details=("Mean turns",),
        penalty="lost",
        beats="duels that the row wins against the column",
        alone="wins {score} of its games against {opponent}",
        best="wins most often, {score} of its games against {opponent}",
        ranking="Ranked by wins against {opponent}.",
        turns="the agent's own turns",
        seating=", seats alternating",
        limits=(0, 1),
    ),
    "survival": Metric(
        *("turns", "Mean turns", 1, mean_of, mean_of, turns_text, "turns for the seeker"),
        details=("Median", "Shortest"),
        penalty="0 turns",
        beats="games in which the row's fleet lasts longer than the column's",
        alone="lasts {score} turns on average against {opponent}",
        best="lasts longest, {score} turns on average, against {opponent}",
        ranking="Ranked by the turns that {opponent} needs to sink the agent's fleet. More are better.",
        turns="turns that the seeker needed",
    ),
    "return": Metric(
        *("returns", "Mean return", 1, mean_of, mean_of, partial(turns_text, decimals=3), "a game"),
        details=("Mean turns", "Repeats", "Sunk"),
        penalty="{limit} misses",
        beats="fleets on which the row's return is higher than the column's",
        alone="has a mean return of {score}",
        best="has the highest mean return, {score}",
        ranking="Ranked by return, which is the sum of a game's rewards. Higher is better.",
        tells_illegal_play=False,
    ),
}
_METRICS["wrapped"] = _METRICS["return"]._replace(
    details=("Mean turns",), penalty="the lowest return", tells_illegal_play=True
)


def metric_for(rules: Rules, wrapped: bool = False) -> Metric:
    return _METRICS["wrapped" if wrapped else rules.traits.metric]
