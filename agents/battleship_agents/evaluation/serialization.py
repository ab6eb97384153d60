"""Agents packed for workers that may share no files with us."""

import io
import marshal
import pickle
import random
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from battleship_agents.adapters.importing import Reference, explain, is_users_file
from battleship_agents.adapters.resolver import as_agent
from battleship_agents.evaluation.players import Player
from battleship_agents.evaluation.randomness import UNSHARED_RANDOM, global_generators
from battleship_agents.parallel.pool import WorkerError
from battleship_env import Agent, Rules


def pack_players(players: Sequence[Player], rules: Rules) -> bytes:
    """The agents themselves, with their weights or tables and the user's own code. Or else where to import them."""
    homes = [Path.cwd(), *(home for player in players for home in _homes_of(player))]
    try:
        return _pickled_with_code([(player.name, player.agent, player.level) for player in players], homes)
    except Exception as error:
        problem = explain(error)
    imports = []
    for player in players:
        if player.reference is None:
            raise WorkerError(
                f"{player.name} cannot be sent to a worker, as it cannot be pickled ({problem}): "
                "give it as module:attribute, for each worker to import"
            )
        imports.append((player.name, _Imported(player.reference, rules), None))
    return pickle.dumps(imports)


def unpack_players(payload: bytes) -> list[Player]:
    try:
        return [Player(*fields) for fields in pickle.loads(payload)]
    except Exception as error:
        raise WorkerError(f"a worker cannot load a policy that was sent to it: {explain(error)}") from None


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which a fault reports
            return marshal.loads, (marshal.dumps(value),)
        if value is random:
            return _random_module, ()
        # After `from random import choice`, a copy of the generator behind it would be seeded as the policy's own.
        for number, generator in enumerate(global_generators()):
            if value is generator:
                return _global_generator, (number,)
        return super().reducer_override(value)


def _global_generator(number: int) -> object:
    generator = global_generators()[number]
    return UNSHARED_RANDOM if isinstance(generator, random.Random) and _beside_dask() else generator


def _random_module() -> ModuleType:
    if not _beside_dask():
        return random
    module = ModuleType("random")
    vars(module).update({name: getattr(UNSHARED_RANDOM, name, getattr(random, name)) for name in random.__all__})
    return module


def _beside_dask() -> bool:
    return "distributed.worker" in sys.modules


class _Imported:
    """Unpickles as the agent."""

    def __init__(self, reference: Reference, rules: Rules) -> None:
        self._arguments = reference, rules

    def __reduce__(self) -> tuple[Any, ...]:
        return _import_agent, self._arguments


def _import_agent(reference: Reference, rules: Rules) -> Agent:
    return as_agent(reference.load(), rules)  # type: ignore[arg-type]


def _homes_of(player: Player) -> list[Path]:
    policy = getattr(player.agent, "function", player.agent)
    file = _users_file(sys.modules.get(getattr(policy, "__module__", "")))
    return [*([file.parent] if file else []), *([player.reference.home] if player.reference else [])]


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
        _Pickler(payload := io.BytesIO()).dump(value)
        return payload.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
