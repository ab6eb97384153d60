"""Agents by name or path."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from battleship_agents import tables
from battleship_agents.players.heuristics.firing import LineRoutineAgent, RandomAgent
from battleship_agents.players.heuristics.rangefinder import HeronAgent, LatticeAgent
from battleship_agents.players.heuristics.robust import RobustAgent
from battleship_agents.players.neural.agents import ONNX_SUFFIX, Network, network_agent, onnx_file
from battleship_agents.players.neural.card import agent_folder, mismatch, read_card
from battleship_agents.players.odds.agent import PosteriorAgent
from battleship_agents.players.search.agent import FastSearchAgent, SearchAgent
from battleship_agents.players.search.duel import DuelSearchAgent
from battleship_agents.tables.plan import FiringPlan, warn_of_gaps
from battleship_env import GAMES, Agent, Rules, SalvoAI, UserError, make_hider
from battleship_env.agent import HidingAgent, UnsuitedRulesError, require_understood
from battleship_env.checks import require_extra, unknown
from battleship_env.fleets.hiders import HIDERS, BuiltInHider
from battleship_env.fleets.mixes import is_mix
from battleship_env.rules import RULE_NAMES, checked_rules

if TYPE_CHECKING:
    from battleship_agents.players.neural.onnx_runtime import OnnxModel

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED_PREFIX = "ppo/"
# What `ppo` plays: the first that suits the rules. Any other shipped agent plays only by its own name.
FAVOURITES = (
    *("hunt-lattice", "hunt-sonar-lattice", "duel-self-play", "salvo-general", "rangefinder", "rangefinder-large"),
    *("general", "volleys", "hide-mixed"),
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".xlsx", ".toml")
# A file with any other suffix, or none, is tried as a firing table.
_NOT_TABLE_SUFFIXES = (".json", ".safetensors", ".zip", ".pkl", ".pickle", ".pt", ".pth", ONNX_SUFFIX)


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
    "ppo": BuiltIn(
        "The shipped weights that suit the rules",
        (*GAMES, *RULE_NAMES),
        lambda rules, seed: ppo_agent(rules, seed),
    ),
}
AGENT_NAMES = tuple(BUILT_IN)
"""The names of the built-in agents."""


def make_agent(
    name: str | os.PathLike[str], rules: Rules, seed: int | None = None, *, allow_code: bool = False
) -> Agent:
    """A built-in agent, a saved one or a firing table. `as_agent` also takes code and SB3 models.

    Args:
        name: One of `AGENT_NAMES`, `ppo/NAME`, a run's folder, an `.onnx` file, or a table's or a chain's file.
            A name wins over a path. In Hide it may also be a hider's name or a fleet file.
        rules: The rules that it will play. If it cannot, this raises `UnsuitedRulesError`.
        seed: For its draws in games for which `begin` was not called.
        allow_code: Whether a run's own network may be imported. That can run any code.
    """
    checked_rules(rules)
    if file := onnx_file(name):
        return network_agent(_read_onnx(file).network(rules), rules, seed)
    if not rules.traits.fires and (name in HIDERS or is_mix(name) or table_file(name)):
        return _hiding(name, rules, seed)
    if name in HIDERS and not Path(name).exists():
        raise UnsuitedRulesError(f"{name} is a hider, and cannot play {rules.game.title()}: give it as the fleets")
    if file := table_file(name):
        require_understood(str(file), LineRoutineAgent.understands, rules)
        plan = tables.read_plan(file, rules)
        warn_of_gaps(str(file), plan, rules)
        return LineRoutineAgent(rules, plan, seed)
    if folder := saved_agent_folder(name):
        return network_agent(_load(folder, rules, allow_code), rules, seed)
    entry = BUILT_IN[str(name)]
    if rules.base_game not in entry.understands:
        raise UnsuitedRulesError(f"{name} cannot play {rules.game.title()}; choose from {', '.join(names_for(rules))}")
    require_understood(str(name), entry.understands, rules)
    return entry.make(rules, seed)


def saved_rules(name: str | os.PathLike[str]) -> Rules | None:
    """Those of a saved agent, or of an ONNX file that states them."""
    if file := onnx_file(name):
        return _read_onnx(file).rules
    folder = saved_agent_folder(name)
    return read_card(folder).rules if folder else None


def _hiding(name: str | os.PathLike[str], rules: Rules, seed: int | None) -> Agent:
    require_understood(str(name), HidingAgent.understands, rules)
    try:
        return HidingAgent(rules, cast(BuiltInHider, make_hider(name, rules)), seed)
    except UserError as error:
        raise UnsuitedRulesError(str(error)) if name in HIDERS else error from None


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


def table_file(name: str | os.PathLike[str]) -> Path | None:
    """The firing table or the chain that this names, or None for any other kind of agent."""
    if name in AGENT_NAMES or not isinstance(name, str | os.PathLike):
        return None
    path = Path(name).expanduser()
    if not path.exists():
        if path.suffix.lower() in _TABLE_SUFFIXES:
            raise UserError(f"there is no firing table at {path}")
        return None
    return None if path.is_dir() or path.suffix.lower() in _NOT_TABLE_SUFFIXES else path


def saved_agent_folder(name: str | os.PathLike[str]) -> Path | None:
    """The folder that this names, or None for a built-in agent, a firing table or an ONNX file."""
    if name in AGENT_NAMES or table_file(name) or onnx_file(name):
        return None
    if not isinstance(name, str | os.PathLike):
        raise UserError(f"an agent is a name, a path or an object with act(observations, masks), not {name!r}")
    path = Path(name).expanduser()
    if name and path.exists():
        return agent_folder(path)
    if isinstance(name, str) and name.startswith(SHIPPED_PREFIX):
        shipped = [SHIPPED_PREFIX + folder.name for folder in sorted(SHIPPED_WEIGHTS.iterdir()) if folder.is_dir()]
        if name not in shipped:
            raise UserError(unknown("shipped agent", name, shipped))
        return SHIPPED_WEIGHTS / name.removeprefix(SHIPPED_PREFIX)
    if len(path.parts) > 1 or path.suffix or not isinstance(name, str):
        raise UserError(f"there is no saved agent at {path}")
    raise UserError(f"{unknown('agent', name, AGENT_NAMES)}, or name a saved agent's folder or a firing table's file")


def starting_folder(name: str, rules: Rules) -> Path:
    """The saved agent that training starts from. For `ppo` it is the shipped one whose rules are nearest to these."""
    if name != "ppo":
        if (folder := saved_agent_folder(name)) is None:
            raise UserError(f"{name} has no weights to start from: name ppo or a saved agent, or make it the teacher")
        return folder

    with suppress(UnsuitedRulesError):
        return shipped_folders(rules)[0]

    def distance(folder: Path) -> tuple[bool, ...]:
        card = read_card(folder)
        own = card.rules_for(rules)
        return tuple(
            getattr(own, rule) != getattr(rules, rule) for rule in ("ships", "has_volleys", "sonar", "game", "cells")
        )

    return min((SHIPPED_WEIGHTS / name for name in FAVOURITES), key=distance)


def shipped_folders(rules: Rules, favourites: Sequence[str] = FAVOURITES) -> list[Path]:
    """The weights that `ppo` plays under these rules, and in Classic then any that place its ships."""

    def suiting(rules: Rules) -> list[Path]:
        folders = (SHIPPED_WEIGHTS / name for name in favourites)
        return [*islice((each for each in folders if not mismatch(_rules_for(each, rules), rules)), 1)]

    if not (folders := suiting(rules)):
        raise UnsuitedRulesError("ppo has no shipped weights for these rules: make some with `battleship train`")
    return folders + (suiting(rules.changed(game="hide")) if rules.traits.places and rules.traits.fires else [])


def ppo_agent(rules: Rules, seed: int | None, favourites: Sequence[str] = FAVOURITES) -> Agent:
    """It keeps the names of the weights in `weights_chosen`."""
    folder, *others = folders = shipped_folders(rules, favourites)
    placer = _load(others[0], rules.changed(game="hide")) if others else None
    agent = network_agent(_load(folder, rules), rules, seed, placer)
    vars(agent)["weights_chosen"] = tuple(SHIPPED_PREFIX + each.name for each in folders)
    return agent


def _rules_for(folder: Path, rules: Rules) -> Rules:
    """The shipped networks are known to hold up on boards of other sizes."""
    return read_card(folder).rules_for(rules, any_size=folder.parent == SHIPPED_WEIGHTS)


def _read_onnx(file: Path) -> "OnnxModel":
    if not file.exists():
        raise UserError(f"there is no ONNX file at {file}")
    require_extra("onnx", "an ONNX file")
    from battleship_agents.players.neural.onnx_runtime import read_onnx

    return read_onnx(file)


def _load(folder: Path, rules: Rules, allow_code: bool = False) -> Network:
    card, own = read_card(folder), _rules_for(folder, rules)
    if differences := mismatch(own, rules):
        raise UnsuitedRulesError(f"{folder} was trained for other rules: {differences}")
    require_extra("train", "a PPO agent")
    from battleship_agents.players.neural.storage import design_of, load_network

    return load_network(folder, card, design_of(folder, card, allow_code), own)
