"""Saved networks: those that we ship, a run's folder, and an ONNX file. Only opening one imports its runtime."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from battleship_agents.importing import LoadOptions
from battleship_agents.players.neural.agents import Network, network_agent, onnx_file
from battleship_agents.players.neural.card import mismatch, read_card
from battleship_env import Agent, Rules, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.checks import require_extra

if TYPE_CHECKING:
    from battleship_agents.players.neural.onnx_runtime import OnnxModel

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED_PREFIX = "ppo/"
# What `ppo` plays: the first that suits the rules. Any other shipped agent plays only by its own name.
PPO_WEIGHTS = (
    *("ppo/hunt-lattice", "ppo/hunt-sonar-lattice", "ppo/duel-varied", "ppo/salvo-taught"),
    *("ppo/rangefinder", "ppo/rangefinder-large", "ppo/general", "ppo/volleys", "ppo/hide-mixed"),
)


def shipped_folder(name: str) -> Path:
    return SHIPPED_WEIGHTS / name.removeprefix(SHIPPED_PREFIX)


def shipped_folders(rules: Rules, names: Sequence[str] = PPO_WEIGHTS) -> list[Path]:
    """The first of these that suits the rules, and in Classic then the first that places its ships, if one does."""

    def suiting(rules: Rules) -> Path | None:
        return next((each for each in map(shipped_folder, names) if not mismatch(_rules_for(each, rules), rules)), None)

    if (folder := suiting(rules)) is None:
        raise UnsuitedRulesError("ppo has no shipped weights for these rules: make some with `battleship train`")
    placer = rules.traits.places and rules.traits.fires and suiting(rules.changed(game="hide"))
    return [folder, placer] if placer else [folder]


def shipped_agent(rules: Rules, seed: int | None, names: Sequence[str] = PPO_WEIGHTS) -> Agent:
    """It keeps the names of the weights in `weights_chosen`."""
    folder, *others = folders = shipped_folders(rules, names)
    placer = open_folder(others[0], rules.changed(game="hide"), LoadOptions()) if others else None
    agent = network_agent(open_folder(folder, rules, LoadOptions()), rules, seed, placer)
    vars(agent)["weights_chosen"] = tuple(SHIPPED_PREFIX + each.name for each in folders)
    return agent


def nearest_shipped(rules: Rules, names: Sequence[str]) -> Path:
    """The one that suits these rules or, failing that, the one whose own are most like them."""
    with suppress(UnsuitedRulesError):
        return shipped_folders(rules, names)[0]

    def distance(folder: Path) -> list[bool]:
        own = read_card(folder).rules_for(rules)
        return [getattr(own, n) != getattr(rules, n) for n in ("ships", "has_volleys", "sonar", "base_game", "cells")]

    return min(map(shipped_folder, names), key=distance)


def open_folder(folder: Path, rules: Rules, options: LoadOptions) -> Network:
    card, own = read_card(folder), _rules_for(folder, rules)
    if differences := mismatch(own, rules):
        raise UnsuitedRulesError(f"{folder} was trained for other rules: {differences}")
    if card.recipe.get("sizes") and options.wrapped is None:
        raise UnsuitedRulesError(f"{folder} plays only under its wrapper, {card.wrapper}, which changes the spaces")
    require_extra("train", "a PPO agent")
    from battleship_agents.players.neural.storage import load_network

    return load_network(folder, card, options, own)[0]


def open_onnx(file: Path) -> "OnnxModel":
    if not file.exists():
        raise UserError(f"there is no ONNX file at {file}")
    require_extra("onnx", "an ONNX file")
    from battleship_agents.players.neural.onnx_runtime import read_onnx

    return read_onnx(file)


def require_unwrapped(agent: object) -> None:
    """Where the user gave no wrapper. An export holds the name of its run's, but not its code."""
    if (file := onnx_file(agent)) and (wrapper := open_onnx(file).wrapper):
        raise UserError(f"{file} was trained under the wrapper {wrapper}: give that as the wrapper, or --wrapper none")


def _rules_for(folder: Path, rules: Rules) -> Rules:
    """The shipped networks are known to hold up on boards of other sizes."""
    return read_card(folder).rules_for(rules, any_size=folder.parent == SHIPPED_WEIGHTS)
