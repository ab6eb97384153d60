"""Agents packed for workers that may share no files with us."""

import pickle
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from battleship_agents.parallel.errands import WorkerError
from battleship_agents.policies.blame import explain, is_users_file
from battleship_agents.policies.importing import Reference
from battleship_agents.policies.loading import as_agent
from battleship_agents.referee.players import Player
from battleship_env import Agent, Rules


def pack_player(player: Player, rules: Rules) -> bytes:
    """The agent itself, with its weights or tables and the user's own code. Failing that, where to import it from."""
    homes = [Path.cwd(), *([player.reference.home] if player.reference else []), *_homes_of(player.agent)]
    try:
        return _pickled_with_code((player.name, player.agent, player.level), homes)
    except Exception as error:
        if player.reference is None:
            raise WorkerError(
                f"{player.name} cannot be sent to a worker, as it cannot be pickled ({explain(error)}): "
                "give it as module:attribute, for each worker to import"
            ) from error
    return pickle.dumps((player.name, _Imported(player.reference, rules), None))


def unpack_player(parcel: bytes) -> Player:
    try:
        return Player(*pickle.loads(parcel))
    except Exception as error:
        raise WorkerError(f"a worker cannot load a policy that was sent to it: {explain(error)}") from None


class _Imported:
    """Unpickles as the agent."""

    def __init__(self, reference: Reference, rules: Rules) -> None:
        self._arguments = reference, rules

    def __reduce__(self) -> tuple[Any, ...]:
        return _import_agent, self._arguments


def _import_agent(reference: Reference, rules: Rules) -> Agent:
    return as_agent(reference.load(), rules)  # type: ignore[arg-type]


def _homes_of(agent: Agent) -> list[Path]:
    module = sys.modules.get(getattr(getattr(agent, "function", agent), "__module__", ""))
    file = _users_file(module)
    return [file.parent] if file else []


def _users_file(module: object) -> Path | None:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return Path(file) if isinstance(file, str) and file.endswith(".py") and is_users_file(file) else None


def _pickled_with_code(value: object, homes: Iterable[Path]) -> bytes:
    """Modules under these folders go by value, and installed ones by name."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if (file := _users_file(module)) and module.__name__ == name and name not in already
        if any(file.is_relative_to(home) for home in homes)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)  # type: ignore[no-any-return]
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
