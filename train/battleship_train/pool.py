"""An opponent that is a different agent from game to game."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from battleship_env import Agent
from battleship_env.agent import takes_rows
from battleship_env.engine.jit import Array


class Pool:
    """Each game's seed picks one of the members, with equal chances. They must keep no memory but that seed."""

    def __init__(self, members: Sequence[Agent], games: int) -> None:
        self._members = list({id(member): member for member in members}.values())
        self._draws = np.array([self._members.index(member) for member in members])
        self._playing = np.zeros(games, np.int64)

    def begin(self, rows: Array, seeds: Array) -> None:
        self._playing[rows] = self._draws[(seeds >> np.uint64(16)) % np.uint64(len(self._draws))]
        for member in self._members:
            if hasattr(member, "begin"):
                member.begin(rows, seeds)

    def act(self, observations: Array, masks: Array) -> Array:
        return self.act_in_rows(np.arange(len(masks)), observations, masks)

    def act_in_rows(self, rows: ArrayLike, observations: Array, masks: Array) -> Array:
        rows, actions = np.asarray(rows), np.zeros(len(masks), np.int64)
        for index, member in enumerate(self._members):
            if (own := self._playing[rows] == index).any():
                actions[own] = ask(member, rows[own], observations[own], masks[own])
        return actions


def ask(agent: Agent, rows: Array, observations: Array, masks: Array) -> Array:
    if takes_rows(agent):
        return np.asarray(agent.act_in_rows(rows, observations, masks))  # type: ignore[attr-defined]
    return agent.act(observations, masks)
