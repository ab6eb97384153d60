"""The agents that a recipe trains with: its opponents, its teacher and its starting weights."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.adapters.resolver import as_agent
from battleship_agents.neural.card import Card, read_card
from battleship_agents.registry import starting_folder
from battleship_env import Agent, UserError
from battleship_env.agent import RowAgent, ask_about, built_in, sees_every_row
from battleship_env.arrays import Array
from battleship_env.batch.opponent import DEFAULT_OPPONENT
from battleship_env.batch.seat import seeds_for
from battleship_env.salvo_ai.scratch import LEVELS
from battleship_train.recipe import Recipe


class Start(NamedTuple):
    card: Card
    weights: dict[str, object]  # tensors, by name


class Partners(NamedTuple):
    opponent: str | Agent | None
    teacher: Agent | None
    pool: tuple[Agent, ...] = ()  # the opponent and the others, where it is not alone
    start: Start | None = None


def make_partners(recipe: Recipe, allow_pickle: bool = False) -> Partners:
    @cache
    def agent(name: str) -> Agent:
        return as_agent(name, recipe.rules, allow_pickle=allow_pickle, seed=recipe.seed)

    opponent, pool = recipe.opponent, recipe.pool
    members = tuple(map(agent, (opponent or DEFAULT_OPPONENT, *pool))) if pool or recipe.snapshots else ()
    teacher = agent.__wrapped__(recipe.teacher) if recipe.imitation_steps else None  # its own, as it has its own rows
    start = None if recipe.start is None else _read_start(recipe.start, recipe)
    # A SalvoAI level plays fastest by name, inside the engine.
    return Partners(opponent if opponent is None or opponent in LEVELS else agent(opponent), teacher, members, start)


def _read_start(name: str, recipe: Recipe) -> Start:
    from battleship_agents.neural.storage import load_network

    folder = starting_folder(name, recipe.rules)
    card = read_card(folder)
    if card.rules.ships != recipe.rules.ships or type(card.rules.grid) is not type(recipe.rules.grid):
        raise UserError(f"{name} cannot be the start, as it was trained for {card.mismatch(recipe.rules)}")
    return Start(card, dict(load_network(folder, card).state_dict()))


@built_in
class Pool(RowAgent):
    """An opponent for which each game's seed picks one of the members, with equal chances."""

    def __init__(self, members: Sequence[Agent], games: int) -> None:
        self._members = list({id(member): member for member in members}.values())
        self._draws = np.array([self._members.index(member) for member in members])
        self._playing = np.zeros(games, np.int64)
        self._last_shown: list[Array] = []

    def begin(self, rows: Array, seeds: Array) -> None:
        self._playing[rows] = self._draws[(seeds >> np.uint64(16)) % np.uint64(len(self._draws))]
        for member in self._members:
            if hasattr(member, "begin"):
                member.begin(rows, seeds_for(member, seeds))

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        actions = np.zeros(len(masks), np.int64)
        for index, member in enumerate(self._members):
            if not (own := self._playing[rows] == index).any():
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
