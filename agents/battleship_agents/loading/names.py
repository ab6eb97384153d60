"""What a name or a path stands for, and its agent."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from battleship_agents.importing import LoadOptions
from battleship_agents.loading import networks
from battleship_agents.loading.networks import SHIPPED_PREFIX, SHIPPED_WEIGHTS
from battleship_agents.loading.registry import AGENT_NAMES, BUILT_IN, names_for
from battleship_agents.players.heuristics.firing import LineRoutineAgent
from battleship_agents.players.heuristics.robust import MixAgent
from battleship_agents.players.neural.agents import ONNX_SUFFIX, network_agent, onnx_file
from battleship_agents.players.neural.card import agent_folder, read_card
from battleship_agents.tables import read_plan
from battleship_agents.tables.plan import warn_of_gaps
from battleship_env import GAMES, Agent, Rules, UserError, make_hider
from battleship_env.agent import HidingAgent, UnsuitedRulesError, require_understood
from battleship_env.checks import one_of, unknown
from battleship_env.fleets.hiders import HIDERS, BuiltInHider
from battleship_env.fleets.mixes import is_mix, read_mix
from battleship_env.rules import checked_rules

# Names that pass to better agents or hiders. Each stands for one whose name never moves, or for a choice of shipped
# networks. A run stores this table, and is resumed with it as `LoadOptions.aliases`, so it meets the same players.
ALIASES: dict[str, Sequence[str]] = {"ppo": networks.PPO_WEIGHTS}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".xlsx", ".toml")
# A file with any other suffix, or none, is tried as a firing table.
_NOT_TABLE_SUFFIXES = (".json", ".safetensors", ".zip", ".pkl", ".pickle", ".pt", ".pth", ONNX_SUFFIX)


def make_agent(
    name: str | os.PathLike[str], rules: Rules | None = None, seed: int | None = None, *, allow_code: bool = False
) -> Agent:
    """A built-in agent, a saved one or a firing table. `as_agent` also takes code and SB3 models.

    Args:
        name: One of `AGENT_NAMES`, `ppo/NAME`, a run's folder, an `.onnx` file, or a table's or a chain's file.
            A name wins over a path. In Hide it may also be a hider's name or a fleet file.
        rules: The rules that it will play, by default those that its folder or file states.
            If it cannot play them, this raises `UnsuitedRulesError`.
        seed: For its draws in games for which `begin` was not called.
        allow_code: Whether a run's own network may be imported. That can run any code.
    """
    if not isinstance(name, str | os.PathLike):
        raise UserError(f"an agent is a name, a path or an object with act(observations, masks), not {name!r}")
    rules = required_rules(os.fspath(name), named_rules(name)) if rules is None else rules
    return named_agent(name, rules, LoadOptions(allow_code=allow_code), seed)


def named_agent(name: str | os.PathLike[str], rules: Rules, options: LoadOptions, seed: int | None) -> Agent:
    checked_rules(rules)
    if (targets := stands_for(name, options)) and (name := targets[0]).startswith(SHIPPED_PREFIX):
        require_understood("ppo", BUILT_IN["ppo"].understands, rules)
        return networks.shipped_agent(rules, seed, targets)
    if file := onnx_file(name):
        return network_agent(networks.open_onnx(file).network(rules), rules, seed)
    if not rules.traits.fires and (name in HIDERS or is_mix(name) or _table_file(name)):
        return _hiding(name, rules, seed)
    if name not in AGENT_NAMES and is_mix(name):
        require_understood(str(name), MixAgent.understands, rules)
        return MixAgent(rules, read_mix(Path(name).expanduser(), rules), seed)
    if name in HIDERS and not Path(name).exists():
        raise UnsuitedRulesError(f"{name} is a hider, and cannot play {rules.game.title()}: give it as the fleets")
    if file := _table_file(name):
        require_understood(str(file), LineRoutineAgent.understands, rules)
        warn_of_gaps(str(file), plan := read_plan(file, rules), rules)
        return LineRoutineAgent(rules, plan, seed)
    if folder := _saved_folder(name):
        return network_agent(networks.open_folder(folder, rules, options), rules, seed)
    entry = BUILT_IN[str(name)]
    if rules.base_game not in entry.understands:
        raise UnsuitedRulesError(f"{name} cannot play {rules.game.title()}; choose from {', '.join(names_for(rules))}")
    require_understood(str(name), entry.understands, rules)
    return entry.make(rules, seed)


def stands_for(name: object, options: LoadOptions) -> Sequence[str]:
    """Empty, unless this is an alias."""
    return (options.aliases or ALIASES).get(name, ()) if isinstance(name, str) else ()


def required_rules(name: str, stated: Rules | None) -> Rules:
    if stated is None:
        raise UserError(f"{name} states no rules of its own: give them, such as Rules() or env.unwrapped.rules")
    return stated


def named_rules(name: str | os.PathLike[str]) -> Rules | None:
    """Those that a folder or a file states, or the defaults of the only game that a built-in agent or hider plays."""
    if name in AGENT_NAMES:
        games = [game for game in GAMES if game in BUILT_IN[str(name)].understands]
        return Rules(game=games[0]) if len(games) == 1 else None
    if name in HIDERS and not Path(name).exists():
        return Rules(game="hide")
    if is_mix(name):
        mix = read_mix(Path(name).expanduser())
        return mix.rules.changed(game="classic" if mix.reply_fleets else "hide")
    if file := onnx_file(name):
        return networks.open_onnx(file).rules
    return read_card(folder).rules if (folder := _saved_folder(name)) else None


def starting_folder(name: str, rules: Rules) -> Path:
    """The saved agent that training starts from."""
    if name in ALIASES and ALIASES[name][0].startswith(SHIPPED_PREFIX):
        return networks.nearest_shipped(rules, ALIASES[name])
    if (folder := _saved_folder(name)) is None:
        raise UserError(f"{name} has no weights to start from: name ppo or a saved agent, or make it the teacher")
    return folder


def _hiding(name: str | os.PathLike[str], rules: Rules, seed: int | None) -> Agent:
    require_understood(str(name), HidingAgent.understands, rules)
    try:
        return HidingAgent(rules, cast(BuiltInHider, make_hider(name, rules)), seed)
    except UserError as error:
        raise UnsuitedRulesError(str(error)) if name in HIDERS else error from None


def _table_file(name: str | os.PathLike[str]) -> Path | None:
    """The firing table or the chain that this names, or None for any other kind of agent."""
    path = Path(name).expanduser()
    if not path.exists() and path.suffix.lower() in _TABLE_SUFFIXES:
        raise UserError(f"there is no firing table at {path}")
    is_other = name in AGENT_NAMES or path.is_dir() or path.suffix.lower() in _NOT_TABLE_SUFFIXES
    return path if path.exists() and not is_other else None


def _saved_folder(name: str | os.PathLike[str]) -> Path | None:
    """The folder that this names, or None for a built-in agent, a firing table or an ONNX file."""
    if name in AGENT_NAMES or _table_file(name) or onnx_file(name):
        return None
    path = Path(name).expanduser()
    if name and path.exists():
        return agent_folder(path)
    if isinstance(name, str) and name.startswith(SHIPPED_PREFIX):
        shipped = [SHIPPED_PREFIX + folder.name for folder in sorted(SHIPPED_WEIGHTS.iterdir()) if folder.is_dir()]
        return networks.shipped_folder(one_of("shipped agent", name, shipped))
    if len(path.parts) > 1 or path.suffix or not isinstance(name, str):
        raise UserError(f"there is no saved agent at {path}")
    raise UserError(f"{unknown('agent', name, AGENT_NAMES)}, or name a saved agent's folder or a firing table's file")
