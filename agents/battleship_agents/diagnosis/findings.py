"""What `diagnose` returns."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group, RenderableType

from battleship_agents.diagnosis.review import PHASES, GameReview, Shot
from battleship_agents.evaluation.fault_log import reply_notes
from battleship_agents.evaluation.results import Result
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.printing import INTERVALS, NO_FIGURE, counted, footnotes, table_page
from battleship_agents.statistics import Estimate, mean_of, percent_text, turns_text
from battleship_env.arrays import Array
from battleship_env.checks import one_of, whole_number
from battleship_env.files.writing import require_folder, write_unused
from battleship_env.text.dialogue import total_counts

FORMAT = "battleship-diagnosis"
FORMAT_VERSION = 1
DEFAULT_WORST = 3
GIVEN_UP = "Hit chance given up is the likeliest cell's chance of a hit less the chosen cell's, summed over a game."
NOT_ALWAYS_A_MISTAKE = (
    "Giving some up is not always a mistake: search and salvo-hard do it on purpose, to shorten the game."
)
_BADNESS: dict[str, Callable[[GameReview], tuple[float, float]]] = {
    "turns": lambda review: (review.turns, review.given_up),
    "given-up": lambda review: (review.given_up, review.turns),
}


def badness(by: str) -> Callable[[GameReview], tuple[float, float]]:
    return _BADNESS[one_of("order of worst games", by, _BADNESS)]


@dataclass(frozen=True)
class Tally:
    """The shots of one phase, or of both. Figures are for a game, unless they say otherwise."""

    shots: Estimate
    given_up: Estimate  # hit chance, summed: the hits by which the shots fell short of the likeliest cells
    given_up_per_shot: Estimate | None  # None if there was no shot
    best_shot_rate: Estimate | None  # the share of shots that gave up nothing
    impossible_shots: Estimate

    @classmethod
    def of(cls, games: list[list[Shot]]) -> "Tally":
        def by_game(worth: Callable[[Shot], float]) -> Array:
            return np.array([sum(map(worth, shots)) for shots in games], float)

        shots, given_up = by_game(lambda shot: 1), by_game(lambda shot: shot.given_up)
        return cls(
            mean_of(shots),
            mean_of(given_up),
            _per_shot(given_up, shots),
            _per_shot(by_game(lambda shot: shot.given_up == 0), shots),
            mean_of(by_game(lambda shot: shot.impossible)),
        )

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        for name, estimate in vars(self).items():
            figures |= {name: estimate and estimate.value, f"{name}_interval": estimate and estimate.interval()}
        return figures


@dataclass(frozen=True, eq=False)
class Diagnosis(Result):
    """One agent's shots, each set against the likeliest cell. Intervals take games, not shots, as independent.

    Attributes:
        reviews: Each game, shot by shot.
        hunting: Figures for the shots fired with no ship to finish: `shots`, `given_up`, `best_shot_rate` and others.
        finishing: The same for the other shots.
        overall: The same for all shots.
    """

    agent: str
    spec: EvaluationSpec
    reviews: list[GameReview] = field(repr=False)
    hunting: Tally
    finishing: Tally
    overall: Tally

    @classmethod
    def of(cls, agent: str, spec: EvaluationSpec, reviews: list[GameReview]) -> "Diagnosis":
        by_phase = [[[shot for shot in each.shots if shot.phase == phase] for each in reviews] for phase in PHASES]
        hunting, finishing = map(Tally.of, by_phase)
        return cls(agent, spec, reviews, hunting, finishing, Tally.of([each.shots for each in reviews]))

    @property
    def turns(self) -> Estimate:
        return mean_of(np.array([review.turns for review in self.reviews]))

    @property
    def pings(self) -> int:
        return sum(review.pings for review in self.reviews)

    @property
    def illegal_actions(self) -> int:
        return sum(shot.cell is None for review in self.reviews for shot in review.shots)

    @property
    def replies(self) -> dict[str, int] | None:
        """As `Evaluation.replies`. The random moves are not among the shots that are judged."""
        logs = [review.replies for review in self.reviews if review.replies]
        return total_counts(logs) if logs else None

    @property
    def faulted_games(self) -> list[GameReview]:
        return [review for review in self.reviews if review.fault]

    @property
    def estimated_shots(self) -> int:
        """Those judged against estimates: the exact count would have been too slow, or the enemy had moved a ship."""
        return sum(not shot.exact for review in self.reviews for shot in review.shots)

    def worst_games(self, count: int = DEFAULT_WORST, by: str = "turns") -> list[GameReview]:
        """The longest games or, by "given-up", those that gave up most. The worst comes first."""
        count = whole_number("the number of worst games", count, 0)
        return sorted(self.reviews, key=badness(by), reverse=True)[:count]

    def save_worst(self, folder: str | os.PathLike[str], count: int = DEFAULT_WORST, by: str = "turns") -> list[Path]:
        """Write `worst_games` as replays, making the folder if need be. A file already there is never overwritten."""
        worst, folder = self.worst_games(count, by), require_folder(Path(folder))
        return [
            write_unused(folder / f"worst-{rank}-game-{review.game}.json", review.replay().save)
            for rank, review in enumerate(worst, 1)
        ]

    def to_dict(self, worst: int = DEFAULT_WORST, by: str = "turns") -> dict[str, Any]:
        """What `--json` prints, with that many `worst_games`."""
        return {
            "format": FORMAT,
            **self.spec.to_dict(),
            "format_version": FORMAT_VERSION,
            "agent": self.agent,
            **self.turns.figures("mean_turns"),
            "hunting": self.hunting.to_dict(),
            "finishing": self.finishing.to_dict(),
            "overall": self.overall.to_dict(),
            "pings": self.pings,
            "illegal_actions": self.illegal_actions,
            **({"replies": self.replies} if self.replies else {}),
            "games_with_faults": len(self.faulted_games),
            "estimated_shots": self.estimated_shots,
            "worst_games": [review.to_dict() for review in self.worst_games(worst, by)],
        }

    def table(self, worst: list[GameReview]) -> RenderableType:
        columns = [_tally_column(tally) for tally in (self.hunting, self.finishing, self.overall)]
        rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
        title = f"{self.agent}: {turns_text(self.turns)} turns. {self.spec.title()}"
        parts = [table_page(title, ["Hunting", "Finishing", "Overall"], rows, first_heading="")]
        if games := [[f"{each.game}", f"{each.turns}", f"{each.given_up:.2f}", _costliest(each)] for each in worst]:
            parts.append(table_page("Worst games", ["Turns", "Given up", "Costliest shot"], games, (), "Game"))
        notes = [f"{INTERVALS} {GIVEN_UP}", NOT_ALWAYS_A_MISTAKE, *odds_notes([self]), *self._play_notes()]
        return Group(*parts, footnotes(notes))

    def __rich__(self) -> RenderableType:
        return self.table(self.worst_games())

    def _play_notes(self) -> list[str]:
        notes = [f"It pinged {self.pings / self.spec.games:.1f} times a game."] if self.pings else []
        if illegal := self.illegal_actions:
            notes.append(f"It played {counted(illegal, 'illegal action')}, each of which gives up a whole shot.")
        replies = [review.replies for review in self.reviews if review.replies]
        notes += reply_notes("It", replies, "which count as turns and are not judged")
        if faulted := self.faulted_games:
            notes.append(
                f"It could not finish {counted(len(faulted), 'game')}, whose shots count up to the fault. "
                f"The first is {self.spec.game_text(faulted[0].game)}: {faulted[0].fault}"
            )
        return notes


def _tally_column(tally: Tally) -> dict[str, str]:
    return {
        "Shots a game": turns_text(tally.shots),
        "Hit chance given up a game": turns_text(tally.given_up),
        "Hit chance given up a shot": percent_text(tally.given_up_per_shot) if tally.given_up_per_shot else NO_FIGURE,
        "Shots at a likeliest cell": percent_text(tally.best_shot_rate) if tally.best_shot_rate else NO_FIGURE,
        "Impossible shots a game": turns_text(tally.impossible_shots),
    }


def _costliest(review: GameReview) -> str:
    if (shot := review.costliest_shot) is None:
        return NO_FIGURE
    name = review.rules.cell_name
    played = "illegal" if shot.cell is None else f"{name(shot.cell)} at {shot.chance:.1%}"
    return f"move {shot.move}: {played}, not {name(shot.best_cell)} at {shot.best_chance:.1%}"


def odds_notes(diagnoses: Sequence[Diagnosis]) -> list[str]:
    """What limits the odds that these diagnoses of the same games rest on."""
    rules, notes = diagnoses[0].spec.rules, []
    if estimated := sum(diagnosis.estimated_shots for diagnosis in diagnoses):
        cause = "These rules have too many layouts to count"
        if rules.reposition:
            cause = "Where the enemy has moved a ship, or counting is too slow, layouts are sampled"
        notes.append(
            f"{cause}, so the odds of {counted(estimated, 'shot')} are estimates. "
            "Their noise overstates what is given up, and none of those shots counts as impossible."
        )
    hider = diagnoses[0].spec.hider_names.get("fleets")
    if (hider or rules.placement) != "uniform":
        drawn_by = f"the hider “{hider}”" if hider else f"{rules.placement} placement"
        notes.append(f"The odds take every fleet as equally likely, though {drawn_by} favours some.")
    if rules.sonar:
        notes.append("A ping is not a shot, and is not judged.")
    return notes


def _per_shot(totals: Array, shots: Array) -> Estimate | None:
    """A ratio of two sums over games, with its interval by the delta method."""
    if not shots.any():
        return None
    ratio = float(totals.sum() / shots.sum())
    margin = mean_of((totals - ratio * shots) / shots.mean()).margin
    return Estimate(ratio, ratio - margin, ratio + margin).within(0, 1)
