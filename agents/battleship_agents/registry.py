"""Agents by name or path."""

import os
from collections.abc import Callable
from pathlib import Path

from battleship_agents import tables
from battleship_agents.baselines.firing import LineRoutineAgent, RandomAgent
from battleship_agents.baselines.rangefinder import HeronAgent, LatticeAgent
from battleship_agents.neural.card import agent_folder, read_card
from battleship_agents.odds.agent import PosteriorAgent
from battleship_agents.search.agent import FastSearchAgent, SearchAgent
from battleship_agents.tables.plan import MisfitError, warn_of_gaps
from battleship_env import Agent, Rules, SalvoAI
from battleship_env.checks import require_extra, unknown
from battleship_env.salvo_ai.scratch import LEVELS

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
SHIPPED_PREFIX = "ppo/"
# What `ppo` plays. Any other shipped agent plays only by its own name.
_FAVOURITES = ("hunt-lattice", "hunt-sonar-lattice", "duel-self-play", "salvo", "rangefinder", "rangefinder-large")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".xlsx", ".toml")
# A file with any other suffix, or none, is tried as a firing table.
_NOT_TABLE_SUFFIXES = (".json", ".safetensors", ".zip", ".pkl", ".pickle", ".pt", ".pth")

_PLANS: dict[str, Callable[[Rules], tables.FiringPlan]] = {
    "hunt-target": tables.anywhere,
    "parity": tables.checkerboard,
    "j2fk2": tables.j2fk2,
    "spiral": tables.spiral,
    "spiral-switch": tables.spiral_switch,
}
_COUNTERS = {agent.name: agent for agent in (PosteriorAgent, SearchAgent, FastSearchAgent)}
# Other settings of an agent: they play what it plays, but a comparison fields them only by name.
_SETTINGS = {FastSearchAgent.name: SearchAgent.name}
RANGEFINDERS: dict[str, Callable[[Rules], Agent]] = {"heron": HeronAgent, "lattice": LatticeAgent}
AGENT_NAMES = ("random", *_PLANS, *LEVELS, *_COUNTERS, *RANGEFINDERS, "ppo")


class UnsuitedRulesError(ValueError):
    """The agent exists, but cannot play these rules."""


def make_agent(name: str | os.PathLike[str], rules: Rules, seed: int | None = None) -> Agent:
    """A built-in agent by name, a saved one by its folder, or a firing table or a chain by its file.

    A name wins over a file or a folder of the same name.
    """
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, such as env.unwrapped.rules, not {rules!r}")
    if file := table_file(name):
        return _follow(file, rules, seed)
    if folder := saved_agent_folder(name):
        return _load(folder, rules)
    if _SETTINGS.get(str(name), name) not in names_for(rules):
        raise UnsuitedRulesError(f"{name} cannot play {rules.game.title()}; choose from {', '.join(names_for(rules))}")
    if name in RANGEFINDERS:
        return RANGEFINDERS[str(name)](rules)
    if name == "random":
        return RandomAgent(rules, seed)
    if name == "ppo":
        return _load(_shipped_folder(rules), rules)
    if name in LEVELS:
        return SalvoAI(rules, str(name), seed)
    if name in _COUNTERS:
        return _COUNTERS[str(name)](rules, seed)
    try:
        plan = _PLANS[str(name)](rules)
    except ValueError as error:
        raise UnsuitedRulesError(str(error)) from None
    return LineRoutineAgent(rules, plan, seed)


def names_for(rules: Rules) -> tuple[str, ...]:
    """The built-in agents of this kind of game. Some of them may still refuse these particular rules."""
    names = RANGEFINDERS if rules.is_rangefinder else (*_PLANS, *LEVELS, *_COUNTERS)
    return ("random", *(name for name in names if name not in _SETTINGS), "ppo")


def is_slow(name: str, rules: Rules) -> bool:
    """Whether a built-in agent may take a tenth of a second or more a game, and so hours over a default comparison."""
    standard = Rules()
    larger = len(rules.ships) > len(standard.ships) or rules.cells > standard.cells
    return name in _COUNTERS and (larger or rules.has_volleys or rules.reveal == "nothing")


def table_file(name: str | os.PathLike[str]) -> Path | None:
    """The firing table or the chain that this names, or None for any other kind of agent."""
    if name in AGENT_NAMES or not isinstance(name, str | os.PathLike):
        return None
    path = Path(name).expanduser()
    if not path.exists():
        if path.suffix.lower() in _TABLE_SUFFIXES:
            raise ValueError(f"there is no firing table at {path}")
        return None
    return None if path.is_dir() or path.suffix.lower() in _NOT_TABLE_SUFFIXES else path


def saved_agent_folder(name: str | os.PathLike[str]) -> Path | None:
    """The folder that this names, or None for a built-in agent or a firing table."""
    if name in AGENT_NAMES or table_file(name):
        return None
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"an agent is a name, a path or an object with act(observations, masks), not {name!r}")
    path = Path(name).expanduser()
    if name and path.exists():
        return agent_folder(path)
    if isinstance(name, str) and name.startswith(SHIPPED_PREFIX):
        shipped = [SHIPPED_PREFIX + folder.name for folder in sorted(SHIPPED_WEIGHTS.iterdir()) if folder.is_dir()]
        if name not in shipped:
            raise ValueError(unknown("shipped agent", name, shipped))
        return SHIPPED_WEIGHTS / name.removeprefix(SHIPPED_PREFIX)
    if len(path.parts) > 1 or path.suffix or not isinstance(name, str):
        raise ValueError(f"there is no saved agent at {path}")
    raise ValueError(f"{unknown('agent', name, AGENT_NAMES)}, or name a saved agent's folder or a firing table's file")


def _follow(file: Path, rules: Rules, seed: int | None) -> Agent:
    if rules.is_rangefinder:
        raise UnsuitedRulesError(f"{file} cannot play Rangefinder, which has no use for a firing table")
    try:
        plan = tables.read_plan(file, rules)
    except MisfitError as error:
        raise UnsuitedRulesError(str(error)) from None
    warn_of_gaps(str(file), plan, rules)
    return LineRoutineAgent(rules, plan, seed)


def starting_folder(name: str, rules: Rules) -> Path:
    """The saved agent that training starts from. For `ppo` it is the shipped one whose rules are nearest to these."""
    if name != "ppo":
        if (folder := saved_agent_folder(name)) is None:
            raise ValueError(f"{name} has no weights to start from: name ppo or a saved agent, or make it the teacher")
        return folder

    def distance(folder: Path) -> tuple[bool, ...]:
        own = read_card(folder).rules
        return tuple(getattr(own, rule) != getattr(rules, rule) for rule in ("game", "has_volleys", "sonar", "cells"))

    return min(_favourite_folders(), key=distance)


def _favourite_folders() -> list[Path]:
    return [SHIPPED_WEIGHTS / name for name in _FAVOURITES]


def _shipped_folder(rules: Rules) -> Path:
    for folder in _favourite_folders():
        if not read_card(folder).mismatch(rules):
            return folder
    raise UnsuitedRulesError("ppo has no shipped weights for these rules: make some with `battleship train`")


def _load(folder: Path, rules: Rules) -> Agent:
    card = read_card(folder)
    if mismatch := card.mismatch(rules):
        raise UnsuitedRulesError(f"{folder} was trained for other rules: {mismatch}")
    require_extra("train", "a PPO agent")
    from battleship_agents.neural.network import NetworkAgent
    from battleship_agents.neural.storage import load_network

    return NetworkAgent(load_network(folder, card))


def make_opponent(
    opponent: str | os.PathLike[str] | Agent | None, rules: Rules, seed: int | None = None
) -> str | Agent | None:
    """Any name, path or agent in the form that the envs' `opponent=` takes."""
    if not isinstance(opponent, str | os.PathLike):
        return opponent
    # A SalvoAI level plays fastest by name, inside the engine; and a game for one refuses any opponent by itself.
    return str(opponent) if opponent in LEVELS or not rules.is_duel else make_agent(opponent, rules, seed)
