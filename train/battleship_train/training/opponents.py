"""The agents that a recipe trains with: its opponents, its teacher and its starting weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents import make_agent
from battleship_agents.neural.card import Card, read_card
from battleship_agents.registry import make_opponent, starting_folder
from battleship_env import Agent
from battleship_env.agent import takes_rows
from battleship_env.arrays import Array
from battleship_env.batch.opponent import DEFAULT_OPPONENT
from battleship_train.recipe import Recipe


class Start(NamedTuple):
    card: Card
    weights: dict[str, object]  # tensors, by name


class Partners(NamedTuple):
    opponent: str | Agent | None
    teacher: Agent | None
    pool: tuple[Agent, ...] = ()  # the opponent and the others, where it is not alone
    start: Start | None = None


def make_partners(recipe: Recipe) -> Partners:
    rules, seed = recipe.rules, recipe.seed
    names = (recipe.opponent or DEFAULT_OPPONENT, *recipe.pool) if recipe.pool or recipe.snapshots else ()
    members = {name: make_agent(name, rules, seed) for name in names}
    return Partners(
        make_opponent(recipe.opponent, rules, seed),
        make_agent(recipe.teacher, rules, seed) if recipe.imitation_steps else None,
        tuple(members[name] for name in names),
        None if recipe.start is None else _read_start(recipe.start, recipe),
    )


def _read_start(name: str, recipe: Recipe) -> Start:
    from battleship_agents.neural.storage import load_network

    folder = starting_folder(name, recipe.rules)
    card = read_card(folder)
    if card.rules.ships != recipe.rules.ships or card.rules.is_rangefinder != recipe.rules.is_rangefinder:
        raise ValueError(f"{name} cannot be the start, as it was trained for {card.mismatch(recipe.rules)}")
    return Start(card, dict(load_network(folder, card).state_dict()))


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
