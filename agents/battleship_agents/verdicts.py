"""Whether the gap between two agents is real, in words."""

import math
from typing import Any, NamedTuple

from battleship_agents.intervals import CONFIDENCE, Estimate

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
            "gap": self.gap.value,
            "gap_interval": self.gap.interval(),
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
