"""A round robin's results, and their Bradley–Terry ratings on the Elo scale."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from rich.console import Group, RenderableType

from battleship_agents.comparison.ranking import Ranking
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.printing import NO_FIGURE, footnotes, table_page
from battleship_agents.statistics import Estimate, Verdict, around, mean_of, rate_of, turns_text
from battleship_env import UserError
from battleship_env.arrays import Array
from battleship_env.checks import one_of

POINTS = 400 / math.log(10)  # for a unit of log odds, so that 400 points are odds of ten to one
_MATRIX_COLUMNS = 7  # at a time, to fit a terminal of 80 columns


class Ratings(NamedTuple):
    """By agent, averaging 0."""

    points: Array
    covariance: Array
    totals: Array  # `(agents, games)`: wins less losses in the duels of each number

    def of(self, agent: int) -> Estimate:
        if len(self.points) == 2:  # each is half the gap from the other
            return Estimate(*(end / 2 for end in self.gap(agent, 1 - agent)))
        return around(float(self.points[agent]), math.sqrt(self.covariance[agent, agent]), self.totals.shape[1])

    def gap(self, ahead: int, behind: int) -> Estimate:
        contrast = np.zeros(len(self.points))
        contrast[ahead] += 1
        contrast[behind] -= 1
        agents, games = self.totals.shape
        gap = around(float(contrast @ self.points), math.sqrt(contrast @ self.covariance @ contrast), games)
        # That interval explodes as a pairing nears a sweep. The lead in wins does not, and it sets a floor, as a unit
        # of log odds adds at most `agents / 2` to it. One more duel each way allows for a few games that all agree.
        _, low, high = (POINTS * end * 2 / agents for end in mean_of(np.append(contrast @ self.totals, [2, -2])))
        return gap.within(low if low > 0 else -math.inf, high if high < 0 else math.inf)


def bradley_terry(agents: int, pairs: Sequence[tuple[int, int]], results: Array) -> Ratings:
    """`results[pair, game]` is 1 where the pair's first agent won, -1 where the second did, and 0 for a draw.

    Every pair's game of one number has the same fleets, so the covariance is a sandwich estimate that takes all the
    duels of a number as one sample.
    """
    games = results.shape[1]
    sides = np.eye(agents)[[first for first, _ in pairs]] - np.eye(agents)[[second for _, second in pairs]]
    # A fraction of a win each way keeps an unbeaten agent's rating finite. In all, as much as Firth's method adds.
    granted = 1 / agents
    played, mean_results = games + 2 * granted, results.mean(axis=1)
    shares = (games * (mean_results + 1) / 2 + granted) / played
    centring = np.full((agents, agents), 1 / agents)  # only gaps can be known, so this holds the mean at 0

    def loss(strengths: Array) -> float:
        odds = sides @ strengths
        return float((np.logaddexp(0, odds) - shares * odds).sum() + strengths @ centring @ strengths / 2)

    def slope(strengths: Array) -> Array:
        return sides.T @ (scipy.special.expit(sides @ strengths) - shares) + centring @ strengths

    def curvature(strengths: Array) -> Array:
        chances = scipy.special.expit(sides @ strengths)
        return (sides.T * chances * (1 - chances)) @ sides + centring

    strengths = scipy.optimize.minimize(loss, np.zeros(agents), (), "trust-exact", slope, curvature, tol=1e-11).x
    chances = scipy.special.expit(sides @ strengths)
    scatter = (sides.T * granted * (chances**2 + (1 - chances) ** 2)) @ sides
    surprises = sides.T @ (results - mean_results[:, None]) / 2
    scatter += surprises @ surprises.T * games / max(games - 1, 1)
    inverse = np.linalg.inv(curvature(strengths)) / played
    return Ratings(POINTS * (strengths - strengths.mean()), POINTS**2 * inverse @ scatter @ inverse, sides.T @ results)


class RoundRobin(Ranking):
    """`duels` has one `Evaluation` for each pair, with the pair's second agent as the opponent."""

    kind = "round-robin"
    score_name = "Rating"

    @property
    def duels(self) -> list[Evaluation]:
        return self.results

    @property
    def games(self) -> int:
        """For each pair."""
        return self.spec.games

    @property
    def scores(self) -> dict[str, Estimate]:
        return self.ratings

    def score_text(self, score: Estimate) -> str:
        return turns_text(score, 0).replace("-", "−")

    def games_of(self, agent: str) -> list[Evaluation]:
        return [self._duel(agent, rival) for rival in self.agents if rival != agent]

    @cached_property
    def ratings(self) -> dict[str, Estimate]:
        """Bradley–Terry ratings, best first. They average 0, and 400 points are odds of ten to one."""
        ratings = {agent: self._fit.of(number) for agent, number in self._numbers.items()}
        return dict(sorted(ratings.items(), key=lambda item: -round(item[1].value, 6)))

    def win_rate(self, agent: str, rival: str) -> Estimate:
        """How often the agent beat the rival."""
        if one_of("agent", agent, self._numbers) == one_of("agent", rival, self._numbers):
            raise UserError(f"{agent} does not play itself")
        return rate_of(self._duel(agent, rival).won)

    def versus(self, agent: str, rival: str) -> Verdict:
        """Which of the two has the higher rating, and whether these duels tell them apart."""
        ahead, behind = sorted((one_of("agent", each, self._numbers) for each in (agent, rival)), key=self.agents.index)
        gap = self._fit.gap(self._numbers[ahead], self._numbers[behind])
        return Verdict(ahead, behind, gap, self.games, duels=self.duel_rate(ahead, behind))

    def duel_rate(self, agent: str, rival: str) -> Estimate | None:
        if agent == rival or not {agent, rival} <= self._numbers.keys():
            return None
        duel = self._duel(agent, rival)
        return rate_of(won) if (won := duel.won[duel.won | duel.lost]).size else None

    def _entries(self) -> list[dict[str, Any]]:
        return [{"agent": agent} | rating.figures("rating") for agent, rating in self.ratings.items()]

    def play_notes(self) -> list[str]:
        notes = []
        for agent in self.agents:
            duels = [(f"Against {duel.spec.opponent}, {agent}", duel.log) for duel in self.games_of(agent)]
            notes += _first_of(log.illegal_notes(who, self.spec) for who, log in duels)
            notes += _first_of(log.fault_notes(who, self.spec, "which it forfeits") for who, log in duels)
        return notes

    def to_dict(self) -> dict[str, Any]:
        matrix = [
            [None if agent == rival else self.win_rate(agent, rival) for rival in self.agents] for agent in self.agents
        ]
        return super().to_dict() | {
            "agents": self.agents,
            "ratings": self._entries(),
            "win_matrix": [[rate and rate.value for rate in row] for row in matrix],
            "win_matrix_intervals": [[rate and rate.interval() for rate in row] for row in matrix],
            "duels": [duel.figures() | {"opponent": duel.spec.opponent} for duel in self.duels],
        }

    def __rich__(self) -> RenderableType:
        def wins(agent: str, rival: str) -> str:
            return NO_FIGURE if rival == agent else f"{self.win_rate(agent, rival).value:.1%}"

        places = {agent: str(place) for place, agent in enumerate(self.agents, 1)}
        ratings = [
            [f"{places[agent]} {agent}", f"{rating.value:+.0f}", f"{rating.low:+.0f} to {rating.high:+.0f}"]
            for agent, rating in self.ratings.items()
        ]
        title = replace(self.spec, opponent="each other", own_fleets=None).title(" a pair")
        parts = [table_page(title, ["Rating", "95% interval"], ratings)]
        for first in range(0, len(places), _MATRIX_COLUMNS):
            rivals = self.agents[first : first + _MATRIX_COLUMNS]
            rows = [[f"{place} {agent}", *(wins(agent, rival) for rival in rivals)] for agent, place in places.items()]
            parts.append(table_page("Wins against", [places[rival] for rival in rivals], rows))
        scale = "Bradley–Terry ratings average 0, and 400 points are odds of ten to one."
        return Group(*parts, footnotes([scale, *self.verdict_notes(), *self.notes()]))

    def _duel(self, agent: str, rival: str) -> Evaluation:
        return self._pairs.get((agent, rival)) or self._pairs[rival, agent].for_opponent()

    @cached_property
    def _pairs(self) -> dict[tuple[str, str], Evaluation]:
        return {(duel.agent, str(duel.spec.opponent)): duel for duel in self.duels}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {agent: number for number, agent in enumerate(dict.fromkeys(itertools.chain(*self._pairs)))}

    @cached_property
    def _fit(self) -> Ratings:
        pairs = [(self._numbers[agent], self._numbers[rival]) for agent, rival in self._pairs]
        results = np.array([duel.won.astype(np.int8) - duel.lost for duel in self.duels])
        return bradley_terry(len(self._numbers), pairs, results)


def _first_of(notes_by_pairing: Iterable[list[str]]) -> list[str]:
    first, *others = [notes for notes in notes_by_pairing if notes] or [[]]
    return [*first, f"  Other pairings in which it did so: {len(others)}."] if others else first
