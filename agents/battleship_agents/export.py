"""Any agent that is a network, as an ONNX file."""

import os
import warnings
from pathlib import Path
from typing import Any

from battleship_agents.evaluation.api import choose_rules
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.resolver import AgentLike, agent_name, load_agent
from battleship_agents.players.neural.agents import ONNX_SUFFIX, onnx_file
from battleship_env import Rules, UserError
from battleship_env.checks import require_extra
from battleship_env.files.writing import require_new_file, write_new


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
    if (path := onnx_file(file)) is None:
        raise UserError(f"the file's name must end in {ONNX_SUFFIX}, by which it is known when it plays, not {file}")
    require_new_file(path)
    for extra in ("export", "onnx", "train"):
        require_extra(extra, "exporting a network")
    from battleship_agents.players.neural.network import MaskedNetwork
    from battleship_agents.players.neural.onnx_export import to_onnx

    options = LoadOptions(allow_pickle, allow_code)
    rules = choose_rules([agent], rules, rule_changes, options)
    network = getattr(load_agent(agent, rules, options), "network", None)
    if not isinstance(network, MaskedNetwork):
        raise UserError(
            f"{agent_name(agent)} has no torch network to export: name ppo, ppo/NAME, a run's folder, or a "
            "MaskablePPO model that reads the env's own planes"
        )
    if network.samples and network.rules.traits.fires:
        warnings.warn(
            f"{agent_name(agent)} samples its moves, and the file plays the likeliest, which is easier to exploit",
            stacklevel=2,
        )
    content = to_onnx(network, path)
    return write_new(path, lambda draft: draft.write_bytes(content))
