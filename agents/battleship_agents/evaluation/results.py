"""What `evaluate` and `compare` return."""

import csv
import itertools
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.evaluation.trial import RecordedGame, Recording, Trial, evaluation_seed
from battleship_agents.statistics import Estimate, Verdict, gap_between_rates, mean_of, rate_of
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.engine.state import AGENT


class Entry(NamedTuple):
    team: str
    mean_shots: str  # as published, to the digit
    agent: str | None  # our agent for the team's strategy, where that was published


def competition_rules() -> Rules:
    return Rules(placement="sequential")


def published_results() -> list[Entry]:
    text = files("battleship_agents").joinpath("data", "competition-results.csv").read_text(encoding="utf-8")
    rows = csv.DictReader(text.splitlines())
    return [Entry(row["team"], row["mean_shots"], row["strategy_published"] or None) for row in rows]


_LISTED = 20  # in a summary; an export has them all


class Fault(NamedTuple):
    """A game in which a policy raised, ran out of time, or answered with something that is not an action."""

    game: int
    seed: int  # for `env.reset`
    reason: str


@dataclass(frozen=True, eq=False)
class FaultLog:
    illegal: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # masked actions played, by game
    faults: list[Fault] = field(default_factory=list)

    def figures(self, seed: int) -> dict[str, Any]:
        """Seeds are text, as JavaScript would round them."""
        illegal_games = np.flatnonzero(self.illegal)
        return {
            "illegal_actions": int(self.illegal.sum()),
            "games_with_illegal_actions": len(illegal_games),
            "illegal_games": [
                {"game": game, "seed": str(evaluation_seed(game, seed)), "actions": int(self.illegal[game])}
                for game in illegal_games[:_LISTED].tolist()
            ],
            "games_with_faults": len(self.faults),
            "faults": [fault._asdict() | {"seed": str(fault.seed)} for fault in self.faults[:_LISTED]],
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One agent's games."""

    agent: str
    trial: Trial
    turns: Array = field(repr=False)  # the agent's own, by game
    won: Array = field(repr=False)  # by game; in Hunt, whether the fleet was sunk before the turn limit
    illegal_actions: int
    conduct: FaultLog = field(default_factory=FaultLog, repr=False)
    opponent_conduct: FaultLog = field(default_factory=FaultLog, repr=False)
    drawn: Array = field(default_factory=lambda: np.zeros(0, np.int64), repr=False)  # numbers of duels that nobody won
    recording: Recording = field(default_factory=Recording, repr=False)

    def recorded_games(self, side: int = AGENT) -> list[RecordedGame]:
        """The first games, move by move. Results that were read from an export have none."""
        return self.recording.games(evaluation_seed(0, self.trial.seed), side)

    @property
    def faults(self) -> list[Fault]:
        """The games that the agent could not finish. Each counts at the turn limit, and as lost."""
        return self.conduct.faults

    @property
    def lost(self) -> Array:
        """By game, in a duel: whether the opponent won."""
        lost = ~self.won
        lost[self.drawn] = False
        return lost

    @property
    def mean_turns(self) -> float:
        return float(self.turns.mean())

    @property
    def median_turns(self) -> float:
        return float(np.median(self.turns))

    @property
    def worst_turns(self) -> int:
        return int(self.turns.max())

    @property
    def win_rate(self) -> float | None:
        return float(self.won.mean()) if self.trial.rules.is_duel else None

    @property
    def score(self) -> Estimate:
        """The figure that ranks agents: mean turns in Hunt, win rate in a duel."""
        return rate_of(self.won) if self.trial.rules.is_duel else mean_of(self.turns)

    def behind(self, other: "Evaluation") -> Estimate:
        """How much worse this agent's score is than the other's, from the differences game by game."""
        if self.trial != other.trial:
            raise ValueError("a paired difference needs the same rules, games, seed and opponent")
        if other is self:
            return Estimate(0.0, 0.0, 0.0)
        if self.trial.rules.is_duel:
            return gap_between_rates(other.won.astype(np.int8) - self.won)
        return mean_of(self.turns - other.turns)

    def versus(self, other: "Evaluation") -> Verdict:
        """Which of the two is ahead, and whether these games tell them apart."""
        ahead, behind = (other, self) if self.behind(other).value > 0 else (self, other)
        return Verdict(ahead.agent, behind.agent, behind.behind(ahead), self.trial.games)

    def figures(self) -> dict[str, Any]:
        figures = {
            "agent": self.agent,
            "mean_turns": self.mean_turns,
            "mean_turns_interval": mean_of(self.turns).interval(),
            "median_turns": self.median_turns,
            "worst_turns": self.worst_turns,
            **self.conduct.figures(self.trial.seed),
            "illegal_actions": self.illegal_actions,
        }
        if self.trial.rules.is_duel:
            figures |= {"win_rate": self.win_rate, "win_rate_interval": self.score.interval()}
            figures["opponent_conduct"] = self.opponent_conduct.figures(self.trial.seed)
        return figures

    def to_dict(self) -> dict[str, Any]:
        return self.trial.to_dict() | self.figures()

    def __str__(self) -> str:
        return str(Comparison(self.trial, [self]))


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several agents on the same games, best first. `comparison["spiral"]` is that agent's `Evaluation`."""

    trial: Trial
    results: list[Evaluation]
    skipped: dict[str, str] = field(
        default_factory=dict
    )  # why each built-in agent or entry that was left out cannot play
    published: list[Entry] = field(default_factory=list)

    def __getitem__(self, agent: str) -> Evaluation:
        return {result.agent: result for result in self.results}[agent]

    def verdicts(self) -> list[Verdict]:
        """On each agent against the next, and then on the best against the rest."""
        pairs = [*itertools.pairwise(self.results), *((self.results[0], other) for other in self.results[2:])]
        return [ahead.versus(behind) for ahead, behind in pairs]

    def to_dict(self) -> dict[str, Any]:
        results = []
        for result in self.results:
            behind = result.behind(self.results[0])
            results.append(result.figures() | {"behind_best": behind.value, "behind_best_interval": behind.interval()})
        published = [entry._asdict() | {"mean_shots": float(entry.mean_shots)} for entry in self.published]
        verdicts = [verdict.to_dict() for verdict in self.verdicts()]
        figures = {"results": results, "verdicts": verdicts, "skipped": self.skipped, "published": published}
        return self.trial.to_dict() | figures

    def __str__(self) -> str:
        from battleship_agents.reporting import terminal as report

        return report.as_text(report.comparison_table(self))
