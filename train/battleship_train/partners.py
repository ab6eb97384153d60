"""The agents that a recipe trains with."""

from typing import NamedTuple

from battleship_agents import make_agent
from battleship_agents.registry import make_opponent
from battleship_env import Agent
from battleship_train.recipe import Recipe


class Partners(NamedTuple):
    opponent: str | Agent | None
    teacher: Agent | None


def make_partners(recipe: Recipe) -> Partners:
    opponent = make_opponent(recipe.opponent, recipe.rules, recipe.seed)
    return Partners(opponent, make_agent(recipe.teacher, recipe.rules, recipe.seed) if recipe.imitation_steps else None)
