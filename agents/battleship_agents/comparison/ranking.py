"""What `compare` returns, and what it has in common with a round robin."""

import csv
import itertools
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

import numpy as np
from rich.console import Group, RenderableType

from battleship_agents.comparison.groups import Groups
from battleship_agents.evaluation.results import Evaluation, Result, legend
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.exploitability.result import Attack, notes_on_attacks
from battleship_agents.printing import INTERVALS, NO_FIGURE, Printable, counted, table_page
from battleship_agents.statistics import Estimate, Verdict, gap_between_rates, turns_text
from battleship_env import Rules

STANDARD_GAMES = {"hunt": Rules(), "hunt-sonar": Rules(sonar=True), "duel": Rules(game="duel")}
_HEADINGS = {"hunt": "Hunt\nshots", "hunt-sonar": "Hunt with sonar\nturns", "duel": "Duel v salvo-hard\nwins"}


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


@dataclass(frozen=True, eq=False)
class Ranking(Result):
    """Evaluations that rank some agents. Exports, figures and the page need no more than is declared here."""

    kind: ClassVar[str]  # as an export names it
    spec: EvaluationSpec
    results: list[Evaluation] = field(repr=False)
    """In a comparison, best first."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each built-in agent or entry that was left out cannot play."""
    published: list[Entry] = field(default_factory=list)
    attacks: dict[str, Attack] = field(default_factory=dict, repr=False)
    """With `exploit=`, each agent's `Attack`."""
    round_robin: "Ranking | None" = field(default=None, repr=False)  # among a duel's agents, in its report

    @property
    @abstractmethod
    def scores(self) -> dict[str, Estimate]:
        """What ranks each agent, best first."""

    @property
    def agents(self) -> list[str]:
        """Best first."""
        return list(self.scores)

    @property
    def score_name(self) -> str:
        return self.spec.metric.name

    @property
    def needs_round_robin(self) -> bool:
        # For its win matrix. Wins against one opponent do not say who would win a duel.
        return isinstance(self, Comparison) and self.spec.metric.key == "won"

    def with_round_robin(self, robin: "Ranking | None") -> "Ranking":
        # One by the same rules fills the win matrix, and settles ties.
        fits = robin and self.needs_round_robin and robin.spec.rules == self.spec.rules
        return replace(self, results=[*self.results], round_robin=robin) if fits else self

    @cached_property
    def groups(self) -> Groups:
        """The saved runs among a comparison's agents by recipe, best first, with figures over their seeds."""
        return Groups.of(self.results if isinstance(self, Comparison) else [])

    def score_text(self, score: Estimate) -> str:
        return self.spec.metric.text(score)

    @abstractmethod
    def games_of(self, agent: str) -> list[Evaluation]:
        """From the agent's own side, against each opponent that it met. The strongest comes first."""

    @abstractmethod
    def versus(self, agent: str, rival: str) -> Verdict:
        """Which of the two ranks higher, and whether these games tell them apart."""

    @abstractmethod
    def win_rate(self, agent: str, rival: str) -> Estimate:
        """How often the agent did better than the rival."""

    def duel_rate(self, agent: str, rival: str) -> Estimate | None:
        """`win_rate`, in the duels between them that one of them won. None if there were none."""
        return None

    @abstractmethod
    def play_notes(self) -> list[str]: ...

    def verdicts(self) -> list[Verdict]:
        """On each agent against the next."""
        return [self.versus(*pair) for pair in itertools.pairwise(self.agents)]

    def tie_notes(self, most: int) -> list[str]:
        ties = [str(verdict) for verdict in self.verdicts() if not verdict.told_apart]
        return [*ties[:most], f"Pairs that also cannot be told apart: {len(ties) - most:,}."] if ties[most:] else ties

    def verdict_notes(self) -> list[str]:
        if len(self.agents) <= 2:
            return list(map(str, self.verdicts()))
        return self.tie_notes(8) or ["These games tell each agent apart from the next."]

    def notes(self) -> list[str]:
        left_out = [f"Left out: {reason}" for reason in self.skipped.values()]
        return self.spec.reference_notes() + self.play_notes() + left_out

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        verdicts = [verdict.to_dict() for verdict in self.verdicts()]
        return self.spec.to_dict() | {"verdicts": verdicts, "skipped": self.skipped}

    @abstractmethod
    def _entries(self) -> list[dict[str, Any]]:
        """Each agent's figures, best first."""

    def table_rows(self) -> list[dict[str, Any]]:
        recipes = {run.agent: {"recipe": group.name} for group in self.groups for run in group.runs}
        entries = (figures | recipes.get(figures["agent"], {}) for figures in self._entries())
        ranked = [{"rank": rank} | figures | {"skipped": None} for rank, figures in enumerate(entries, 1)]
        return ranked + [{"agent": agent, "skipped": reason} for agent, reason in self.skipped.items()]


@dataclass(frozen=True, eq=False)
class Comparison(Ranking):
    """Several agents on the same games, best first. `comparison["spiral"]` is that agent's `Evaluation`."""

    kind = "comparison"

    def __post_init__(self) -> None:
        ratings = {agent: rating.value for agent, rating in self.round_robin.scores.items()} if self.round_robin else {}
        sign = self.spec.metric.sign
        self.results.sort(key=lambda each: (-sign * each.game_scores.mean(), -ratings.get(each.agent, 0)))

    def __getitem__(self, agent: str) -> Evaluation:
        return {result.agent: result for result in self.results}[agent]

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        return {result.agent: result.score for result in self.results}

    def games_of(self, agent: str) -> list[Evaluation]:
        return [self[agent]]

    def versus(self, agent: str, rival: str) -> Verdict:
        verdict = self[agent].versus(self[rival])
        robin = self.round_robin
        return verdict._replace(duels=robin.duel_rate(verdict.ahead, verdict.behind)) if robin else verdict

    def win_rate(self, agent: str, rival: str) -> Estimate:
        """The share of the games in which the agent scored better than the rival did. A tie counts as half."""
        return Estimate(*((1 + end) / 2 for end in gap_between_rates(np.sign(self[agent].lead_over(self[rival])))))

    def verdicts(self) -> list[Verdict]:
        """On each agent against the next, and then on the best against the rest."""
        return super().verdicts() + [self.versus(self.results[0].agent, other) for other in self.agents[2:]]

    def play_notes(self) -> list[str]:
        return [note for result in self.results for note in result.weights_notes() + result.fault_notes()]

    def _entries(self) -> list[dict[str, Any]]:
        results = [each.figures() | each.behind(self.results[0]).figures("behind_best") for each in self.results]
        for result in results if self.attacks else ():
            result["exploit"] = self.attacks[result["agent"]].figures()
        return results

    def to_dict(self) -> dict[str, Any]:
        published = [entry._asdict() | {"mean_shots": float(entry.mean_shots)} for entry in self.published]
        return super().to_dict() | {"results": self._entries(), "published": published} | self.groups.to_dict()

    def _columns(self, result: Evaluation) -> dict[str, str]:
        cells, best = result.columns(), self.results[0]
        if len(self.results) > 1:
            cells["Behind best"] = "best" if result is best else self.score_text(result.behind(best))
        if self.attacks:
            cells["Attacked"] = turns_text(self.attacks[result.agent].attacked.score)
        if self.published:
            cells["Published"] = next((each.mean_shots for each in self.published if each.agent == result.agent), "")
        return cells

    def __rich__(self) -> RenderableType:
        headings, notes = self._columns(self.results[0]), legend(self.spec, len(self.results) > 1)
        rows = [(result.mean_turns, [result.agent, *self._columns(result).values()]) for result in self.results]
        if self.published:
            blanks = [NO_FIGURE] * (len(headings) - 1)
            others = [entry for entry in self.published if entry.agent not in self.scores]
            rows += [(float(entry.mean_shots), [entry.team, *blanks, entry.mean_shots]) for entry in others]
            rows.sort(key=lambda row: row[0])
            teams = ", ".join(f"{entry.agent} as {entry.team}" for entry in self.published if entry not in others)
            notes.append("Published: the Battleship Commander Competition's own figures, not measured here.")
            notes += [f"It entered {teams}."] if teams else []
        notes += self.verdict_notes() + notes_on_attacks(list(self.attacks.values())) + self.notes()
        table = table_page(self.spec.title(), headings, [row for _, row in rows], notes)
        return Group(table, "", self.groups) if self.groups.has_several_runs else table


class Overview(dict[str, Comparison], Printable):
    """A comparison for each of `STANDARD_GAMES`. Its table has a row for each agent and a column for each game."""

    def table_rows(self) -> list[dict[str, Any]]:
        return [{"game": game} | row for game, each in self.items() for row in each.table_rows()]

    def __rich__(self) -> RenderableType:
        scores = [{agent: each.score_text(score) for agent, score in each.scores.items()} for each in self.values()]
        agents = dict.fromkeys(itertools.chain(*scores))
        rows = [[agent, *(column.get(agent, NO_FIGURE) for column in scores)] for agent in agents]
        first, notes = self["hunt"], [f"{INTERVALS} Fewer shots and turns are better."]
        notes += [f"{NO_FIGURE} marks a game that the agent cannot play."] * any(NO_FIGURE in row for row in rows)
        for game, each in self.items():
            faults = [note for result in each.results for note in result.fault_notes()]
            notes += [f"{game}: {note}" for note in each.tie_notes(3) + faults]
        notes += [f"Left out: {reason}" for agent, reason in first.skipped.items() if agent not in agents]
        hiders = {side: name for each in self.values() for side, name in each.spec.hider_names.items()}
        hidden = "".join(f"{side}={name}, " for side, name in hiders.items())
        title = f"Default rules, {hidden}{counted(first.spec.games, 'game')} each, seed {first.spec.seed}"
        return table_page(title, [_HEADINGS[name] for name in self], rows, notes)


def as_ranking(result: object) -> Ranking | None:
    """None for anything that is not one of our results."""
    if isinstance(result, Attack):
        return Comparison(result.uniform.spec, [result.uniform], attacks={result.agent: result})
    if isinstance(result, Evaluation):
        return Comparison(result.spec, [result])
    return result if isinstance(result, Ranking) else None
