"""What `evaluate` and `compare` return."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from battleship_agents.competition import Entry
from battleship_agents.conduct import Conduct, Fault
from battleship_agents.intervals import Estimate, gap_between_rates, mean_of, rate_of
from battleship_agents.recording import RECORDED_GAMES, RecordedGame, Recording
from battleship_agents.seeds import evaluation_seed
from battleship_agents.verdicts import Verdict
from battleship_env import Rules, __version__
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT

RESULTS_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Trial:
    """Which games are played. Two results of one trial are paired game by game."""

    rules: Rules
    games: int
    seed: int
    opponent: str | None
    recorded: int = field(default=RECORDED_GAMES, compare=False, repr=False)  # the first games, whose moves are kept

    def to_dict(self) -> dict[str, Any]:
        header = {"format_version": RESULTS_FORMAT_VERSION, "version": __version__}
        return header | {
            "rules": self.rules.to_dict(),
            "games": self.games,
            "seed": self.seed,
            "opponent": self.opponent,
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One agent's games."""

    agent: str
    trial: Trial
    turns: Array = field(repr=False)  # the agent's own, by game
    won: Array = field(repr=False)  # by game; in Hunt, whether the fleet was sunk before the turn limit
    illegal_actions: int
    conduct: Conduct = field(default_factory=Conduct, repr=False)
    opponent_conduct: Conduct = field(default_factory=Conduct, repr=False)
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
        from battleship_agents import report

        return report.as_text(report.comparison_table(self))
