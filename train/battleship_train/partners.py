"""The agents that a recipe trains with."""

from typing import NamedTuple

from battleship_agents import make_agent
from battleship_agents.ppo.card import Card, read_card
from battleship_agents.registry import make_opponent, starting_folder
from battleship_env import Agent
from battleship_env.match import DEFAULT_OPPONENT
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
    from battleship_agents.ppo.storage import load_network

    folder = starting_folder(name, recipe.rules)
    card = read_card(folder)
    if card.rules.ships != recipe.rules.ships or card.rules.is_rangefinder != recipe.rules.is_rangefinder:
        raise ValueError(f"{name} cannot be the start, as it was trained for {card.mismatch(recipe.rules)}")
    return Start(card, dict(load_network(folder, card).state_dict()))
