"""Agents packed with the user's own code, for workers that may share no files with us."""

import io
import marshal
import pickle
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from battleship_agents.importing import is_users_file
from battleship_agents.loading.functions import FunctionAgent
from battleship_agents.loading.memory import MemoryAgent
from battleship_agents.loading.resolver import FunctionHider
from battleship_agents.loading.text import TextAgent
from battleship_agents.parallel.randomness import UNSHARED_RANDOM, Generator, global_generators, is_generator
from battleship_agents.players.neural.agents import network_of

_REGISTRY_LOCK = threading.RLock()  # cloudpickle has one registry for all threads


def pickled_with_code(value: object, homes: Iterable[Path]) -> bytes:
    with by_value(homes):
        _Pickler(content := io.BytesIO()).dump(value)
    return content.getvalue()


def generators_in(*agents: object, homes: Iterable[Path] = ()) -> list[Generator]:
    """The generators that would travel to a worker with the agents, whether or not the rest of them could."""
    finder = _GeneratorFinder(io.BytesIO())
    for agent in agents:
        with by_value([*homes, *homes_of(agent)]), suppress(pickle.PicklingError):
            finder.dump(agent)
    return list(finder.found.values())


def homes_of(agent: object) -> list[Path]:
    """The folders of the user's code that an agent may use: the current one, and its own module's."""
    policy = agent.function if isinstance(agent, FunctionAgent | TextAgent) else agent
    policy = agent.hide if isinstance(agent, FunctionHider) else policy
    if isinstance(shell := getattr(policy, "__self__", policy), MemoryAgent):
        policy = shell.policy
    policy = policy.func if isinstance(policy, partial) else policy
    policy = getattr(network_of(agent), "maker", policy)
    file = _users_file(sys.modules.get(getattr(policy, "__module__", "")))
    return [Path.cwd(), *([file.parent] if file else [])]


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


class _GeneratorFinder(_Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.found: dict[int, Generator] = {}

    def reducer_override(self, value: object) -> Any:
        if is_generator(value):
            self.found[id(value)] = value
        elif isinstance(value, type | FunctionType) or type(value) in self.dispatch_table:
            return super().reducer_override(value)
        elif not isinstance(value, np.ndarray):
            with suppress(Exception):  # a lock or a file, say
                if not isinstance(parts := value.__reduce_ex__(pickle.DEFAULT_PROTOCOL), str):
                    return parts
        return int, ()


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


def _users_file(module: object) -> Path | None:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return Path(file) if isinstance(file, str) and file.endswith(".py") and is_users_file(file) else None


@contextmanager
def by_value(homes: Iterable[Path]) -> Iterator[None]:
    """Modules under these folders are pickled by value, and installed ones by name."""
    with _REGISTRY_LOCK, ExitStack() as stack:
        already = cloudpickle.list_registry_pickle_by_value()
        for name, module in sys.modules.copy().items():  # which another thread may add to
            file = _users_file(module)
            if file and module.__name__ == name and name not in already and any(map(file.is_relative_to, homes)):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
