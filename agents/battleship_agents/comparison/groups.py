"""Training runs by recipe. A claim about a recipe rests on its seeds, where a claim about an agent rests on games."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rich.console import RenderableType

from battleship_agents.evaluation.results import Evaluation
from battleship_agents.players.neural.card import Card
from battleship_agents.printing import Printable, counted, table_page
from battleship_agents.statistics import (
    FEWEST_SEEDS,
    Estimate,
    Metric,
    Verdict,
    gap_between_means,
    interquartile_mean_of,
    mean_of,
    metric_for,
)
from battleship_env.arrays import Array

_NOT_OF_A_RECIPE = dict.fromkeys(("seed", "threads", "device"))
_SEED_IN_A_NAME = re.compile(r"[-_/ ]?(seed[-_= ]?)?\d+/?$")


@dataclass(frozen=True, eq=False)
class RunGroup:
    """The runs of one recipe, with one for each seed."""

    name: str
    runs: list[Evaluation]

    @property
    def cards(self) -> list[Card]:
        return [run.card for run in self.runs if run.card]

    @property
    def metric(self) -> Metric:
        return self.runs[0].spec.metric

    @property
    def scores(self) -> Array:
        return np.array([run.game_scores.mean() for run in self.runs])

    @property
    def mean(self) -> Estimate:
        return mean_of(self.scores).within(*self.metric.limits)

    @property
    def iqm(self) -> Estimate:
        return interquartile_mean_of(self.scores).within(*self.metric.limits)

    @property
    def curve_metric(self) -> Metric:
        """What its training was validated by, which need not be what it is now compared by."""
        return metric_for(self.cards[0].rules, wrapped=bool(self.cards[0].recipe.get("wrapper")))

    @cached_property
    def curve(self) -> dict[int, Estimate]:
        """The validation score at the steps that all runs reached. One run has its interval over games instead."""
        curves, curve = [{point.steps: point for point in card.validation} for card in self.cards], {}
        for steps, (_, score, margin) in curves[0].items():
            if all(steps in each for each in curves):
                over_seeds = mean_of(np.array([each[steps].score for each in curves]))
                curve[steps] = over_seeds if curves[1:] else Estimate(score, score - margin, score + margin)
        return {steps: point.within(*self.curve_metric.limits) for steps, point in curve.items()}

    def versus(self, other: "RunGroup") -> Verdict:
        """Which of the two recipes is ahead, and whether their seeds tell them apart."""
        sign, seeds = self.metric.sign, min(len(self.runs), len(other.runs))
        ahead, behind = sorted((self, other), key=lambda group: -sign * group.scores.mean())
        gap = gap_between_means(sign * ahead.scores, sign * behind.scores)
        return Verdict(ahead.name, behind.name, gap, seeds, unit="seeds")

    def to_dict(self) -> dict[str, Any]:
        runs = {"seeds": [card.seed for card in self.cards], "runs": [run.agent for run in self.runs]}
        mean = {"mean": self.mean.value, "interval": self.mean.interval()}
        return {"name": self.name} | runs | mean | self.iqm.figures("iqm")


class Groups(list[RunGroup], Printable):
    """Best first."""

    @classmethod
    def of(cls, results: list[Evaluation]) -> "Groups":
        recipes: dict[str, dict[int, Evaluation]] = {}
        for result in sorted(results, key=lambda each: each.agent):
            if card := result.card:
                recipe = repr((card.recipe | _NOT_OF_A_RECIPE, card.source and card.source.sha256))
                recipes.setdefault(recipe, {}).setdefault(card.seed, result)  # a copy of a run is no new sample
        members = [[by_seed[seed] for seed in sorted(by_seed)] for by_seed in recipes.values()]
        groups = (RunGroup(_name_for(runs, itertools.chain(*members)), runs) for runs in members)
        return cls(sorted(groups, key=lambda group: -group.metric.sign * group.scores.mean()))

    @property
    def has_several_runs(self) -> bool:
        return sum(len(group.runs) for group in self) > 1

    def verdicts(self) -> list[Verdict]:
        """On each recipe against the next, and then on the best against the rest."""
        pairs = *itertools.pairwise(self), *itertools.product(self[:1], self[2:])
        return [ahead.versus(behind) for ahead, behind in pairs]

    def notes(self) -> list[str]:
        notes = ["The 95% intervals are over seeds, on these fleets. IQM leaves out the best and the worst quarter."]
        for group in self:
            if (seeds := len(group.runs)) < FEWEST_SEEDS:
                notes.append(f"{group.name} has {counted(seeds, 'seed')}: too few seeds to tell how good it is.")
            if len({card.validation[-1].steps for card in group.cards if card.validation}) > 1:
                notes.append(f"Some runs of {group.name} stopped before the others.")
        return notes + [str(verdict) for verdict in self.verdicts() if verdict.games >= FEWEST_SEEDS]

    def table_rows(self) -> list[dict[str, Any]]:
        return [group.to_dict() | {"seeds": len(group.runs)} for group in self]

    def to_dict(self) -> dict[str, Any]:
        verdicts = [verdict.to_dict() for verdict in self.verdicts()]
        return {"groups": [group.to_dict() for group in self], "group_verdicts": verdicts}

    def __rich__(self) -> RenderableType:
        if not self:
            return "None of these agents is a saved run."
        metric = self[0].metric
        rows = [[group.name, str(len(group.runs)), metric.text(group.mean), metric.text(group.iqm)] for group in self]
        return table_page("By recipe", ["Seeds", metric.name, "IQM"], rows, self.notes(), "Recipe")


def _name_for(runs: list[Evaluation], all_runs: Iterable[Evaluation]) -> str:
    """`slow` for `slow-seed-0` and `slow-seed-1`, if no other recipe's runs are named so too."""
    first, stem = runs[0].agent, _SEED_IN_A_NAME.sub("", runs[0].agent)
    namesakes = [run for run in all_runs if _SEED_IN_A_NAME.sub("", run.agent) == stem]
    if stem and namesakes == runs and (runs[1:] or "seed" in first):
        return stem
    return f"{first} and {len(runs) - 1} more" if runs[1:] else first
