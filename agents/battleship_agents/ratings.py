"""Bradley–Terry ratings, on the Elo scale."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from battleship_agents.intervals import Estimate, around
from battleship_env.engine.jit import Array

POINTS = 400 / math.log(10)  # for a unit of log odds, so that 400 points are odds of ten to one
_GAMES_AT_ONCE = 10_000


class Ratings(NamedTuple):
    """By agent, averaging 0."""

    points: Array
    covariance: Array
    games: int

    def of(self, agent: int) -> Estimate:
        return around(float(self.points[agent]), math.sqrt(self.covariance[agent, agent]), self.games)

    def gap(self, ahead: int, behind: int) -> Estimate:
        contrast = np.zeros(len(self.points))
        contrast[ahead] += 1
        contrast[behind] -= 1
        return around(float(contrast @ self.points), math.sqrt(contrast @ self.covariance @ contrast), self.games)


def bradley_terry(agents: int, pairs: Sequence[tuple[int, int]], results: Array) -> Ratings:
    """`results[pair, game]` is 1 where the pair's first agent won, -1 where the second did, and 0 for a draw.

    Every pair's game of one number has the same fleets, so the covariance is a sandwich estimate that takes all the
    duels of a number as one sample.
    """
    from scipy import optimize, special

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
        return sides.T @ (special.expit(sides @ strengths) - shares) + centring @ strengths

    def curvature(strengths: Array) -> Array:
        chances = special.expit(sides @ strengths)
        return (sides.T * chances * (1 - chances)) @ sides + centring

    options = {"gtol": 1e-11}
    strengths = optimize.minimize(loss, np.zeros(agents), (), "trust-exact", slope, curvature, options=options).x
    chances = special.expit(sides @ strengths)
    scatter = (sides.T * granted * (chances**2 + (1 - chances) ** 2)) @ sides
    for first in range(0, games, _GAMES_AT_ONCE):
        surprises = sides.T @ (results[:, first : first + _GAMES_AT_ONCE] - mean_results[:, None]) / 2
        scatter += surprises @ surprises.T * games / max(games - 1, 1)
    inverse = np.linalg.inv(curvature(strengths)) / played
    return Ratings(POINTS * (strengths - strengths.mean()), POINTS**2 * inverse @ scatter @ inverse, games)
