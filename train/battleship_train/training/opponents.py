"""Opponents that only training has: a pool of several, and a seeker that learns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from battleship_agents.players.heuristics.weighted_counting import WeightedCounter
from battleship_env import Agent, Rules
from battleship_env.agent import RowAgent, ask_about, built_in, placings, seeds_for, sees_every_row, ship_to_place
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import ask_hider
from battleship_env.fleets.options import one_way

_GAMES_REMEMBERED = 10_000
_SPARE_GAMES = 5  # on each place, so that a few games change little


@built_in
class LearningSeeker(WeightedCounter):
    """Expects each ship where it has lately been."""

    def __init__(self, rules: Rules) -> None:
        self.seen = np.zeros((len(rules.ships), 2 * rules.cells))
        super().__init__(rules, self.seen + _SPARE_GAMES, seed=0)

    def learn(self, fleets: Array) -> None:
        """From place numbers."""
        self.seen *= np.exp(-len(fleets) / _GAMES_REMEMBERED)
        np.add.at(self.seen, (np.arange(len(self.seen)), fleets), 1)

    def expect_seen(self) -> None:
        self.expect(self.seen + _SPARE_GAMES)


@built_in
class Pool(RowAgent):
    """An opponent for which each game's seed picks one of the members, with equal chances."""

    def __init__(self, members: Sequence[Agent], games: int, rules: Rules) -> None:
        self._rules, self._seeds = rules, np.zeros(games, np.uint64)
        self._members = list({id(member): member for member in members}.values())
        self._draws = np.array([self._members.index(member) for member in members])
        self._playing = np.zeros(games, np.int64)
        self._last_shown: list[Array] = []

    def begin(self, rows: Array, seeds: Array) -> None:
        self._seeds[rows] = seeds
        self._playing[rows] = self._draws[(seeds >> np.uint64(16)) % np.uint64(len(self._draws))]
        for member in self._members:
            if hasattr(member, "begin"):
                member.begin(rows, seeds_for(member, seeds))

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        actions = np.zeros(len(masks), np.int64)
        for index, member in enumerate(self._members):
            own = self._playing[rows] == index
            if hasattr(member, "hide") and (placing := own & (ship_to_place(self._rules, observations) >= 0)).any():
                fleets = ask_hider(member, self._rules, one_way(self._seeds[rows[placing]], "hide"))  # type: ignore[arg-type]
                actions[placing], own = placings(self._rules, fleets, observations[placing]), own & ~placing
            if not own.any():
                continue
            if sees_every_row(member):
                actions[own] = np.asarray(member.act(*self._every_row(rows, observations, masks)))[rows[own]]
            else:
                actions[own] = ask_about(member, rows[own], observations[own], masks[own])
        return actions

    def _every_row(self, rows: Array, observations: Array, masks: Array) -> list[Array]:
        """The other rows are shown as they last were."""
        if not self._last_shown:
            self._last_shown = [np.repeat(each[:1], len(self._playing), 0) for each in (observations, masks)]
        self._last_shown[0][rows], self._last_shown[1][rows] = observations, masks
        return [each.copy() for each in self._last_shown]
