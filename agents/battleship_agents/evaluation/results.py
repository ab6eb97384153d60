"""What `evaluate` returns: one agent's games. Every other result is made of these."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from rich.console import RenderableType

from battleship_agents.evaluation.fault_log import Fault, FaultLog, reply_notes
from battleship_agents.evaluation.recording import RecordedGame, Recording
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.players.neural.card import Card
from battleship_agents.printing import Printable, table_page
from battleship_agents.statistics import Estimate, Verdict, mean_of, rate_of, turns_text
from battleship_env import AGENT, MemoryRules, UserError
from battleship_env.arrays import Array
from battleship_env.text.dialogue import total_counts


class Result(Printable):
    spec: EvaluationSpec

    @property
    def trial(self) -> EvaluationSpec:
        """The `rules`, the number of `games`, their `seed`, the `opponent`'s name, and the hiders: `fleets.name`."""
        return self.spec


@dataclass(frozen=True, eq=False)
class Evaluation(Result):
    """One agent's games. Printing it gives a table."""

    agent: str
    spec: EvaluationSpec
    turns: Array = field(repr=False)
    """`(games,)` int64: the agent's own turns or, in Hide, its seeker's."""
    winners: Array = field(repr=False)
    log: FaultLog = field(repr=False)
    opponent_log: FaultLog = field(repr=False)
    hits: Array | None = field(default=None, repr=False)
    """`(games,)`, in a memory benchmark: the ships' cells that the agent hit."""
    recording: Recording = field(default_factory=Recording, repr=False)
    weights: tuple[str, ...] = field(default=(), repr=False)
    """For `ppo`, the names of the shipped weights that it chose for these rules."""
    side: int = field(default=AGENT, repr=False)  # the agent's, in `winners` and the recording
    wrapped_returns: Array | None = field(default=None, repr=False)
    card: Card | None = field(default=None, repr=False)  # if the agent is a saved run

    def for_opponent(self) -> "Evaluation":
        # The same duels from the other side. Its turns follow from the agent's, as turns alternate.
        other, spec = 1 - self.side, replace(self.spec, opponent=self.agent, opponent_digest="")
        turns = self.turns + (spec.openers(np.arange(spec.games)) == other) - self.won
        name, logs = str(self.spec.opponent), (self.opponent_log, self.log)
        return Evaluation(name, spec, turns, self.winners, *logs, recording=self.recording, side=other)

    def recorded_games(self, side: int = AGENT) -> list[RecordedGame]:
        """The first games, move by move. Results that were read from an export have none."""
        return self.recording.games(self.spec, self.side if side == AGENT else 1 - self.side)

    @property
    def won(self) -> Array:
        """`(games,)` bools. In Hunt, whether the fleet was sunk before the turn limit. In Hide, never."""
        return self.winners == self.side

    @property
    def lost(self) -> Array:
        """By game, in a duel: whether the opponent won."""
        return (self.winners == 1 - self.side) & (self.spec.opponent is not None)

    @property
    def illegal_actions(self) -> int:
        """Over all games."""
        return int(self.log.illegal.sum())

    @property
    def faults(self) -> list[Fault]:
        """The games that the agent could not finish. Each counts as lost, at the turn limit or in Hide as 0 turns."""
        return self.log.faults

    @property
    def replies(self) -> dict[str, int] | None:
        """For a text function, its `replies`, the `unreadable`, `ambiguous` and `illegal` ones, and `random_moves`."""
        return total_counts(self.log.replies.values()) if self.log.replies else None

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
        return int(self.turns.max() if self.spec.rules.traits.fires else self.turns.min())

    @property
    def win_rate(self) -> float | None:
        """From 0 to 1 in a duel, and otherwise None."""
        return float(self.won.mean()) if "won" in self.spec.rules.traits.scores else None

    @property
    def returns(self) -> Array | None:
        """`(games,)`, with a wrapper or in a memory benchmark: each game's sum of rewards."""
        if isinstance(rules := self.spec.rules, MemoryRules):
            return rules.returns(self.turns, self.hits, self.won)
        return self.wrapped_returns

    @property
    def mean_return(self) -> float | None:
        """Over all games, where there are `returns`."""
        return None if (returns := self.returns) is None else float(returns.mean())

    @property
    def game_scores(self) -> Array:
        scores: Array = getattr(self, self.spec.metric.key)
        return scores

    def lead_over(self, other: "Evaluation") -> Array:
        return self.spec.metric.sign * (self.game_scores.astype(np.float64) - other.game_scores)

    @property
    def score(self) -> Estimate:
        """What ranks agents, as `value`, `low` and `high`: mean turns, a duel's win rate, or the mean return."""
        return self.spec.metric.estimate(self.game_scores)

    def behind(self, other: "Evaluation") -> Estimate:
        """How much worse this agent's score is than the other's, from the differences game by game."""
        if self.spec != other.spec:
            raise UserError(
                "a paired difference needs the same rules, games, seed, opponent, hiders and wrapper, "
                "with no file changed in between"
            )
        return Estimate(0.0, 0.0, 0.0) if other is self else self.spec.metric.paired_gap(other.lead_over(self))

    def versus(self, other: "Evaluation") -> Verdict:
        """Which of the two is ahead, and whether these games tell them apart."""
        ahead, behind = (other, self) if self.behind(other).value > 0 else (self, other)
        opponent = self.spec.opponent if self.spec.metric.key == "won" else None
        return Verdict(ahead.agent, behind.agent, behind.behind(ahead), self.spec.games, opponent=opponent)

    def figures(self) -> dict[str, Any]:
        figures = {
            "agent": self.agent,
            **mean_of(self.turns).figures("mean_turns"),
            "median_turns": self.median_turns,
            "worst_turns": self.worst_turns,
            **self.log.figures(self.spec),
            **({"weights": list(self.weights)} if self.weights else {}),
        }
        if self.win_rate is not None:
            figures |= rate_of(self.won).figures("win_rate")
        if self.returns is not None:
            figures |= self.score.figures("mean_return")
        if self.spec.opponent is not None:
            figures["opponent_conduct"] = self.opponent_log.figures(self.spec)
        return figures

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.spec.to_dict() | self.figures()

    def details(self) -> dict[str, str]:
        return {heading: _DETAILS[heading](self) for heading in self.spec.metric.details}

    def columns(self) -> dict[str, str]:
        metric, score = self.spec.metric, self.score
        cells = {metric.name: metric.text(score)}
        if metric.estimate is rate_of:  # a rate's interval can be lopsided, so it is given by its ends
            cells = {metric.name: f"{score.value:.1%}", "95% interval": f"{score.low:.1%} to {score.high:.1%}"}
        return cells | self.details()

    def weights_notes(self) -> list[str]:
        return [f"{self.agent} played the weights {' and '.join(self.weights)}."] if self.weights else []

    def fault_notes(self) -> list[str]:
        spec, role, theirs = self.spec, self.spec.opponent_role, self.opponent_log
        penalty = spec.metric.penalty.format(limit=spec.rules.turn_limit)
        score = "win rate" if spec.metric.key == "won" else "score"
        return [
            *self.log.illegal_notes(self.agent, spec),
            *self.log.fault_notes(self.agent, spec, f"which count as {penalty}"),
            *reply_notes(self.agent, self.log.replies.values(), "which count in its score"),
            *reply_notes(f"The {role}", theirs.replies.values(), "which favours the agent"),
            *theirs.illegal_notes(f"The {score} of {self.agent} is too kind: its {role}, {spec.opponent},", spec),
        ]

    def __rich__(self) -> RenderableType:
        notes = [*legend(self.spec), *self.spec.reference_notes(), *self.weights_notes(), *self.fault_notes()]
        columns = self.columns()
        return table_page(self.spec.title(), columns, [[self.agent, *columns.values()]], notes)


_DETAILS: dict[str, Callable[[Evaluation], str]] = {
    "Median": lambda result: f"{result.median_turns:g}",
    "Worst": lambda result: str(result.worst_turns),
    "Shortest": lambda result: str(result.worst_turns),
    "Mean turns": lambda result: turns_text(mean_of(result.turns)),
    "Repeats": lambda result: f"{result.illegal_actions / result.spec.games:.2f}",
    "Sunk": lambda result: f"{result.won.mean():.1%}",
}


def legend(spec: EvaluationSpec, is_paired: bool = False) -> list[str]:
    notes = ["± is a 95% interval." + " Behind best is paired, game by game." * is_paired]
    if spec.wrapper:
        return [*notes, "A game's return is the sum of its rewards under the wrapper, so more is better."]
    return notes + ["The turns are those that the seeker needed, so more are better."] * (not spec.rules.traits.fires)
