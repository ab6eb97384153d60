"""The torch network behind an agent, and writing it as an ONNX file."""

import os
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from battleship_agents.evaluation.api import choose_rules
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.resolver import AgentLike, agent_name, load_agent
from battleship_agents.players.neural.agents import ONNX_SUFFIX
from battleship_env import Rules, UserError
from battleship_env.checks import require_extra
from battleship_env.files.writing import require_new_file, write_new

if TYPE_CHECKING:
    from battleship_agents.players.neural.network import MaskedNetwork


def export_onnx(
    agent: AgentLike,
    file: str | os.PathLike[str],
    rules: Rules | None = None,
    *,
    allow_pickle: bool = False,
    allow_code: bool = False,
    **rule_changes: Any,
) -> Path:
    """Write a network as an ONNX file, which plays the same moves without torch or its code. Returns the file.

    Args:
        agent: `ppo`, `ppo/NAME`, a run's folder, or a `MaskablePPO` model or the path of its zip.
        file: A new file, whose name ends in `.onnx`.
        rules: As in `evaluate`, like the other arguments. They say which shipped network `ppo` stands for.
    """
    path = new_export(file, ONNX_SUFFIX)
    for extra in ("export", "onnx", "train"):
        require_extra(extra, "exporting a network")
    from battleship_agents.players.neural.onnx_export import to_onnx

    content = to_onnx(network_to_export(agent, rules, rule_changes, LoadOptions(allow_pickle, allow_code)), path)
    return write_new(path, lambda draft: draft.write_bytes(content))


def new_export(file: str | os.PathLike[str], suffix: str) -> Path:
    if Path(file).suffix.lower() != suffix:
        raise UserError(f"the file's name must end in {suffix}, by which it is known when it plays, not {file}")
    return require_new_file(Path(file))


def network_to_export(
    agent: AgentLike, rules: Rules | None, changes: dict[str, Any], options: LoadOptions, exact: bool = False
) -> "MaskedNetwork":
    """Unless it must be `exact`, `ppo` may stand for a network of a simpler game, whose file plays this one too."""
    from battleship_agents.players.neural.network import MaskedNetwork

    name, rules = agent_name(agent), choose_rules([agent], rules, changes, options)
    player = load_agent(agent, rules, options)
    if not isinstance(network := getattr(player, "network", None), MaskedNetwork):
        raise UserError(
            f"{name} has no torch network to export: name ppo, ppo/NAME, a run's folder, or a "
            "MaskablePPO model that reads the env's own planes"
        )
    if len(chosen := getattr(player, "weights_chosen", ())) > 1:
        raise UserError(f"{name} plays {rules.game.title()} with two networks: export {' and '.join(chosen)} apart")
    network = copy(network)
    if network.rules.planes == rules.planes:
        network.rules = rules
    elif exact or not chosen:
        alone = (*chosen, name)[0]
        raise UserError(f"a file holds only the network, which was made for other rules: export {alone} with no rules")
    return network
