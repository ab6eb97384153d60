"""The built-in agents."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from battleship_agents import tables
from battleship_agents.loading.networks import shipped_agent
from battleship_agents.players.heuristics.firing import LineRoutineAgent, RandomAgent
from battleship_agents.players.heuristics.rangefinder import HeronAgent, LatticeAgent
from battleship_agents.players.heuristics.robust import RobustAgent
from battleship_agents.players.odds.agent import PosteriorAgent
from battleship_agents.players.search.agent import FastSearchAgent, SearchAgent
from battleship_agents.players.search.duel import DuelSearchAgent
from battleship_agents.tables.plan import FiringPlan
from battleship_env import GAMES, Agent, Rules, SalvoAI
from battleship_env.fleets.hiders import HIDERS
from battleship_env.rules import RULE_NAMES


class BuiltIn(NamedTuple):
    about: str  # for the manual
    understands: Collection[str]
    make: Callable[[Rules, int | None], Agent]
    is_baseline: bool = True  # whether a comparison fields it without being asked
    counts_layouts: bool = False


def _by_table(plan: Callable[[Rules], FiringPlan], about: str) -> BuiltIn:
    return BuiltIn(about, LineRoutineAgent.understands, lambda rules, seed: LineRoutineAgent(rules, plan(rules), seed))


def _salvo_ai(level: str, about: str) -> BuiltIn:
    return BuiltIn(about, SalvoAI.understands, lambda rules, seed: SalvoAI(rules, f"salvo-{level}", seed))


def _counting(kind: type[PosteriorAgent], about: str, is_baseline: bool = True) -> BuiltIn:
    return BuiltIn(about, kind.understands, kind, is_baseline, counts_layouts=True)


BUILT_IN = {
    "random": BuiltIn("Any cell not fired at", RandomAgent.understands, RandomAgent),
    "hunt-target": _by_table(tables.anywhere, 'The line routine, hunting at random: the competition\'s "random"'),
    "parity": _by_table(tables.checkerboard, "The line routine, on one colour of a checkerboard"),
    "j2fk2": _by_table(tables.j2fk2, "The line routine and the team J2FK2's tables. Standard board and fleet only"),
    "spiral": _by_table(tables.spiral, "The line routine and the team Doja's Kittens' table. 10×10 only"),
    "spiral-switch": _by_table(
        tables.spiral_switch, "A spiral that widens as ships sink. Standard board and fleet only"
    ),
    "salvo-easy": _salvo_ai("easy", "SalvoAI, hunting at random in proportion to its counts"),
    "salvo-medium": _salvo_ai("medium", "SalvoAI, which also finishes ships by its counts, and dodges"),
    "salvo-hard": _salvo_ai("hard", "SalvoAI, which fires at its best cell, pings, and dodges with care"),
    "robust": BuiltIn("Counts places, with randomness that a hider cannot use", RobustAgent.understands, RobustAgent),
    "posterior": _counting(PosteriorAgent, "The likeliest cell by exact count. That is greedy, so not optimal"),
    "search": _counting(SearchAgent, "The same odds, with look-ahead"),
    "search-fast": _counting(FastSearchAgent, "The same with less effort, for teaching a network", is_baseline=False),
    "search-duel": _counting(DuelSearchAgent, "`search`, which also pings by rollouts, and dodges", is_baseline=False),
    "heron": BuiltIn("Two corners, then Heron's formula", HeronAgent.understands, HeronAgent),
    "lattice": BuiltIn("Splits the points left best", LatticeAgent.understands, LatticeAgent),
    # Each network's card says which rules it understands.
    "ppo": BuiltIn("The shipped weights that suit the rules", (*GAMES, *RULE_NAMES), shipped_agent),
}
AGENT_NAMES = tuple(BUILT_IN)
"""The names of the built-in agents."""


def names_for(rules: Rules) -> tuple[str, ...]:
    """The baselines of this game. Some of them may still refuse these particular rules."""
    if not rules.traits.fires:
        return tuple(HIDERS)
    return tuple(name for name, entry in BUILT_IN.items() if entry.is_baseline and rules.base_game in entry.understands)


def is_slow(name: str, rules: Rules) -> bool:
    """Whether a built-in agent may take a tenth of a second or more a game, and so hours over a default comparison."""
    larger = len(rules.ships) > len(Rules().ships) or rules.cells > Rules().cells
    counts = name in BUILT_IN and BUILT_IN[name].counts_layouts
    return counts and (larger or rules.has_volleys or rules.reveal == "nothing")
