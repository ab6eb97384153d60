"""What `exploit` returns."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.evaluation.attack.layouts import Layouts
from battleship_agents.evaluation.results import Evaluation, as_text
from battleship_agents.statistics import Estimate, mean_of
from battleship_env import Rules, __version__
from battleship_env.arrays import Array
from battleship_env.files import require_new_file, write_new, write_whole
from battleship_env.fleets.hiders import FleetList
from battleship_env.fleets.places import Place, describe_fleets
from battleship_env.fleets.text import fleets_text

FORMAT, FORMAT_VERSION = "battleship-attack", 1
# As shares of the attacked mean: the least late gain that is a rise, and the most that a level curve may hide.
_RISE, _DOUBT = 0.01, 0.04
_FEWEST_TO_JUDGE = 1000  # games of search


class CurvePoint(NamedTuple):
    """What the leading fleet cost, in games that were played after it was picked, in the stretch up to `games`."""

    games: int
    turns: Estimate


class SearchFault(NamedTuple):
    fleet: str  # as in a fleet file
    seed: int  # for `env.reset`
    reason: str


@dataclass(eq=False)
class SearchLog:
    budget: int
    games: int = 0  # fewer than the budget only if the policy stopped playing
    fleets_tried: int = 0
    tried_every_fleet: bool = False
    curve: list[CurvePoint] = field(default_factory=list)
    halfway: Estimate | None = None  # as on the curve, over the middle fifth of the budget
    illegal_actions: int = 0
    games_with_faults: int = 0
    faults: list[SearchFault] = field(default_factory=list)  # the first for each of a few reasons


@dataclass(frozen=True, eq=False)
class Attack:
    """The costliest fleets that a search found for one policy. Printing it gives a table, a curve and a picture."""

    hider: FleetList = field(repr=False)
    """The fleets found, the costliest first, for any `fleets=`."""
    attacked: Evaluation
    """The fresh games on those fleets. Its `score` is `mean_turns` with its interval."""
    uniform: Evaluation
    """As many games on uniform fleets."""
    search: SearchLog = field(repr=False)
    """Its `budget`, the `games` played, `fleets_tried`, `tried_every_fleet`, the `curve`, and the policy's faults."""

    @property
    def agent(self) -> str:
        return self.attacked.agent

    @property
    def rules(self) -> Rules:
        return self.attacked.trial.rules

    @property
    def mean_turns(self) -> float:
        """On the fleets found, in fresh games. It estimates a lower bound on the policy's worst case."""
        return self.attacked.mean_turns

    @property
    def uniform_turns(self) -> float:
        """The mean on uniform fleets."""
        return self.uniform.mean_turns

    @property
    def extra_turns(self) -> Estimate:
        """`mean_turns` less `uniform_turns`, as `value`, `low` and `high`."""
        return mean_of(self.attacked.turns - self.uniform.turns)

    @property
    def late_gain(self) -> Estimate | None:
        """What the second half of the search added. None if there were too few games to say."""
        halfway, last = self.search.halfway, self.attacked.score
        if halfway is None or self.search.games < max(self.search.budget, _FEWEST_TO_JUDGE) or self.attacked.faults:
            return None
        gain, margin = last.value - halfway.value, math.hypot(last.margin, halfway.margin)
        return Estimate(gain, gain - margin, gain + margin)

    @property
    def levelled_off(self) -> bool | None:
        """Whether the second half of the search added little or nothing. None if its games cannot tell."""
        if self.search.tried_every_fleet and self.attacked.score.margin == 0:
            return True
        if (gain := self.late_gain) is None:
            return None
        if gain.low > 0 and gain.value > _RISE * self.mean_turns:
            return False
        return True if gain.high < _DOUBT * self.mean_turns else None

    @property
    def fleets(self) -> list[list[Place]]:
        """The hider's fleets, each as `reset(options={"fleet": ...})` takes it."""
        return describe_fleets(self.rules, self.hider.listed)

    @property
    def fleet_lines(self) -> list[str]:
        return fleets_text(self.rules, self.fleets).splitlines()[1:]

    @property
    def cell_shares(self) -> Array:
        """`(height, width)`: the share of the fleets that cover each cell."""
        return Layouts(self.rules).shares(self.hider.listed)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the fleets to a new fleet file. A path that is taken is refused."""
        return write_new(require_new_file(Path(path)), self.write_fleets)

    def write_fleets(self, path: Path) -> None:
        title = f"found against {self.agent} in {self.search.games:,} games"
        write_whole(path, fleets_text(self.rules, self.fleets, title).encode(errors="replace"))

    def figures(self) -> dict[str, Any]:
        search, gain = self.search, self.late_gain
        return {
            **self.attacked.score.figures("mean_turns"),
            **self.uniform.score.figures("uniform_turns"),
            **self.extra_turns.figures("extra_turns"),
            "lower_bound": True,
            "games": search.budget,
            "fresh_games": self.attacked.trial.games,
            "curve": [{"games": point.games, **point.turns.figures("mean_turns")} for point in search.curve],
            **(gain.figures("late_gain") if gain else {"late_gain": None, "late_gain_interval": None}),
            "levelled_off": self.levelled_off,
            "fleets": self.fleet_lines,
            "search": {
                "games": search.games,
                "fleets_tried": search.fleets_tried,
                "tried_every_fleet": search.tried_every_fleet,
                "illegal_actions": search.illegal_actions,
                "games_with_faults": search.games_with_faults,
                "faults": [fault._asdict() | {"seed": str(fault.seed)} for fault in search.faults],
            },
            "attacked": self.attacked.figures(),
            "uniform": self.uniform.figures(),
        }

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "version": __version__, "agent": self.agent}
        return header | {"rules": self.rules.to_dict(), "seed": self.attacked.trial.seed} | self.figures()

    def __str__(self) -> str:
        return as_text(self)
