"""What `evaluate` and `compare` return."""

import csv
import io
import itertools
from dataclasses import dataclass, field, replace
from functools import singledispatch
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console, RenderableType

from battleship_agents.evaluation.spec import EvaluationSpec, RecordedGame, Recording, recorded_games
from battleship_agents.statistics import Estimate, Verdict, mean_of
from battleship_env import AGENT, NOBODY, OPPONENT, MemoryRules, Rules, UserError
from battleship_env.arrays import Array
from battleship_env.text.dialogue import ReplyLog, total_counts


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
    seed: int  # for `env.reset`, with the options of `EvaluationSpec.reset_options`
    reason: str


@dataclass(frozen=True, eq=False)
class FaultLog:
    illegal: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # masked actions played, by game
    faults: list[Fault] = field(default_factory=list)
    replies: dict[int, ReplyLog] = field(default_factory=dict)  # by game, for a text function

    def figures(self, trial: EvaluationSpec) -> dict[str, Any]:
        """Seeds are text, as JavaScript would round them."""
        illegal_games = np.flatnonzero(self.illegal)
        return {
            "illegal_actions": int(self.illegal.sum()),
            "games_with_illegal_actions": len(illegal_games),
            "illegal_games": [
                {"game": game, "seed": str(trial.seeds[game]), "actions": int(self.illegal[game])}
                for game in illegal_games[:_LISTED].tolist()
            ],
            "games_with_faults": len(self.faults),
            "faults": [fault._asdict() | {"seed": str(fault.seed)} for fault in self.faults[:_LISTED]],
            **({"replies": total_counts(self.replies.values())} if self.replies else {}),
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One agent's games. Printing it gives a table."""

    agent: str
    trial: EvaluationSpec
    """The `rules`, the number of `games`, their `seed`, the `opponent`'s name, and the hiders: `fleets.name`."""
    turns: Array = field(repr=False)
    """`(games,)` int64: the agent's own turns or, in Hide, its seeker's."""
    won: Array = field(repr=False)
    """`(games,)` bools. In Hunt, whether the fleet was sunk before the turn limit. In Hide, never."""
    illegal_actions: int
    conduct: FaultLog = field(default_factory=FaultLog, repr=False)
    opponent_conduct: FaultLog = field(default_factory=FaultLog, repr=False)
    drawn: Array = field(default_factory=lambda: np.zeros(0, np.int64), repr=False)  # the games for two that nobody won
    recording: Recording = field(default_factory=Recording, repr=False)
    hits: Array | None = field(default=None, repr=False)
    """`(games,)`, in a memory benchmark: the ships' cells that the agent hit."""
    weights: tuple[str, ...] = field(default=(), repr=False)
    """For `ppo`, the names of the shipped weights that it chose for these rules."""

    @classmethod
    def of(
        cls, agent: str, trial: EvaluationSpec, turns: Array, winners: Array, *logs: Any, hits: Array | None = None
    ) -> "Evaluation":
        """`logs` are the agent's `FaultLog`, the opponent's, and perhaps the `Recording`."""
        drawn = np.flatnonzero((winners == NOBODY) & (trial.rules.traits.sides == 2))
        result = cls(
            agent, trial, turns, winners == AGENT, int(logs[0].illegal.sum()), logs[0], logs[1], drawn, *logs[2:]
        )
        return replace(result, hits=hits) if isinstance(trial.rules, MemoryRules) else result

    @property
    def winners(self) -> Array:
        return np.select([self.won, self.lost & (self.trial.rules.traits.sides == 2)], [AGENT, OPPONENT], NOBODY)

    def recorded_games(self, side: int = AGENT) -> list[RecordedGame]:
        """The first games, move by move. Results that were read from an export have none."""
        return recorded_games(self.recording, self.trial, side)

    @property
    def faults(self) -> list[Fault]:
        """The games that the agent could not finish. Each counts as lost, at the turn limit or in Hide as 0 turns."""
        return self.conduct.faults

    @property
    def replies(self) -> dict[str, int] | None:
        """For a text function, its `replies`, the `unreadable`, `ambiguous` and `illegal` ones, and `random_moves`."""
        return total_counts(self.conduct.replies.values()) if self.conduct.replies else None

    @property
    def lost(self) -> Array:
        """By game, in a duel: whether the opponent won."""
        lost = ~self.won
        lost[self.drawn] = False
        return lost

    @property
    def mean_turns(self) -> float:
        """Over all games."""
        return float(self.turns.mean())

    @property
    def median_turns(self) -> float:
        """Over all games."""
        return float(np.median(self.turns))

    @property
    def worst_turns(self) -> int:
        """Of the longest game or, in Hide, the shortest."""
        return int(self.turns.max() if self.trial.rules.traits.fires else self.turns.min())

    @property
    def win_rate(self) -> float | None:
        """From 0 to 1 in a duel, and otherwise None."""
        return float(self.won.mean()) if self.trial.rules.is_duel else None

    @property
    def returns(self) -> Array | None:
        """`(games,)`, in a memory benchmark: each game's sum of rewards. A fault counts as missing to the end."""
        rules = self.trial.rules
        return rules.returns(self.turns, self.hits, self.won) if isinstance(rules, MemoryRules) else None

    @property
    def score(self) -> Estimate:
        """What ranks agents, as `value`, `low` and `high`: mean turns, a duel's win rate or a benchmark's return."""
        return self.trial.metric.estimate(getattr(self, self.trial.metric.key))

    def behind(self, other: "Evaluation") -> Estimate:
        """How much worse this agent's score is than the other's, from the differences game by game."""
        if self.trial != other.trial:
            raise UserError("a paired difference needs the same rules, games, seed, opponent and hiders")
        if other is self:
            return Estimate(0.0, 0.0, 0.0)
        metric = self.trial.metric
        return metric.paired_gap(
            metric.sign * (getattr(other, metric.key).astype(np.float64) - getattr(self, metric.key))
        )

    def versus(self, other: "Evaluation") -> Verdict:
        """Which of the two is ahead, and whether these games tell them apart."""
        ahead, behind = (other, self) if self.behind(other).value > 0 else (self, other)
        return Verdict(ahead.agent, behind.agent, behind.behind(ahead), self.trial.games)

    def figures(self) -> dict[str, Any]:
        figures = {
            "agent": self.agent,
            **mean_of(self.turns).figures("mean_turns"),
            "median_turns": self.median_turns,
            "worst_turns": self.worst_turns,
            **self.conduct.figures(self.trial),
            "illegal_actions": self.illegal_actions,
            **({"weights": list(self.weights)} if self.weights else {}),
        }
        if self.trial.rules.is_duel:
            figures |= self.score.figures("win_rate")
        if self.hits is not None:
            figures |= self.score.figures("mean_return")
        if self.trial.rules.traits.sides == 2:
            figures["opponent_conduct"] = self.opponent_conduct.figures(self.trial)
        return figures

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.trial.to_dict() | self.figures()

    def __str__(self) -> str:
        return as_text(self)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several agents on the same games, best first. `comparison["spiral"]` is that agent's `Evaluation`."""

    trial: EvaluationSpec
    results: list[Evaluation]
    """Best first."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each built-in agent or entry that was left out cannot play."""
    published: list[Entry] = field(default_factory=list)
    attacks: dict[str, Any] = field(default_factory=dict, repr=False)
    """With `exploit=`, each agent's `Attack`."""

    def __getitem__(self, agent: str) -> Evaluation:
        return {result.agent: result for result in self.results}[agent]

    def verdicts(self) -> list[Verdict]:
        """On each agent against the next, and then on the best against the rest."""
        pairs = [*itertools.pairwise(self.results), *((self.results[0], other) for other in self.results[2:])]
        return [ahead.versus(behind) for ahead, behind in pairs]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        results = [each.figures() | each.behind(self.results[0]).figures("behind_best") for each in self.results]
        for result in results if self.attacks else ():
            result["exploit"] = self.attacks[result["agent"]].figures()
        published = [entry._asdict() | {"mean_shots": float(entry.mean_shots)} for entry in self.published]
        verdicts = [verdict.to_dict() for verdict in self.verdicts()]
        figures = {"results": results, "verdicts": verdicts, "skipped": self.skipped, "published": published}
        return self.trial.to_dict() | figures

    def __str__(self) -> str:
        return as_text(self)


@singledispatch
def to_table(result: object) -> RenderableType:
    """Any result as a terminal shows it. `reporting.terminal` registers a table for each kind."""
    return result  # type: ignore[return-value]


def as_text(result: object) -> str:
    text = io.StringIO()
    Console(file=text, width=120, color_system=None, force_jupyter=False).print(to_table(result))
    return text.getvalue().rstrip()
