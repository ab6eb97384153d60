"""The inside of a policy's own process: it imports the policy, and answers requests. It never sees a hidden game."""

import base64
import os
import pickle
import sys
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from gymnasium import Space

from battleship_agents.importing import LoadOptions, Reference
from battleship_agents.loading.functions import FunctionAgent
from battleship_agents.loading.hiders import listed_by, load_hider
from battleship_agents.loading.resolver import adapted, needs_rules, own_rules
from battleship_agents.loading.text import text_options
from battleship_agents.parallel.randomness import Generator, seeded
from battleship_agents.parallel.serialization import generators_in, homes_of, pickled_with_code
from battleship_env import Rules
from battleship_env.agent import ask_about, checked_actions, takes_rows
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import BuiltInHider, FleetList

OPTIONAL_METHODS = ("begin", "hide")  # forwarded if the policy has them; what they return must be plain data or arrays


class Host:
    """Each public method is a request. There is an agent for each set of rules that the policy has been made for."""

    def __init__(self, name: str, reference: Reference) -> None:
        self._name, self._reference, sys.argv[:] = name, reference, [reference.source]
        self._agents: dict[int, Any] = {}
        self._generators: dict[int, list[Generator]] = {}
        self._seeding, self._homes = ExitStack(), [reference.folder, reference.home]
        with suppress(OSError):  # a worker may have no such folder
            os.chdir(reference.folder)

    def load(self) -> dict[str, Any] | None:
        self._policy = self._reference.load()
        rules = own_rules(self._policy)
        return None if rules is None else rules.to_dict()

    def needs_rules(self) -> bool:
        return needs_rules(self._policy)

    def make(self, key: int, rules: Rules, wrapped: Space | None) -> dict[str, Any]:
        agent = self._agents[key] = adapted(self._name, self._policy, rules, wrapped)
        own = getattr(agent, "rules", None)
        return {
            "is_function": isinstance(agent, FunctionAgent),
            "text_options": text_options(agent),
            "listed": listed_by(agent),
            "takes_rows": takes_rows(agent),
            "methods": [name for name in OPTIONAL_METHODS if hasattr(agent, name)],
            "rules": own.to_dict() if isinstance(own, Rules) else None,
        }

    def make_hider(self, key: int, rules: Rules, options: LoadOptions) -> dict[str, Any]:
        hider = self._agents[key] = load_hider(self._policy, rules, options)
        self._generators[key] = []  # as for a hider in the caller's process
        if type(hider) is FleetList:
            return {"places": hider.listed, "weights": hider.weights}
        return {"source": hider.source} if type(hider) is BuiltInHider else {"methods": ["hide"]}

    def pack(self, key: int) -> str:
        self._seeding.close()
        content = pickled_with_code((agent := self._agents[key], os.getcwd()), [*self._homes, *homes_of(agent)])
        return base64.b64encode(content).decode()

    def unpack(self, key: int, packed: str) -> None:
        sys.path.append(str(self._reference.home))
        self._agents[key], folder = pickle.loads(base64.b64decode(packed))
        with suppress(OSError):
            os.chdir(folder)

    def seed(self, key: int, seed: int) -> None:
        """Until the next seed, which first puts the generators back."""
        self._seeding.close()
        if key not in self._generators:
            self._generators[key] = generators_in(self._agents[key], homes=self._homes)
        self._seeding.enter_context(seeded(self._generators[key], seed))

    def act(self, key: int, rows: Array, observations: Array, masks: Array) -> Array:
        actions = np.asarray(ask_about(self._agents[key], rows, observations, masks))
        return checked_actions(actions, (len(rows), *actions.shape[1:]), "the actions")  # the seat checks the rest

    def act_once(self, key: int, observation: Any, layout: tuple[Any, str] | None, mask: bytearray) -> int:
        observation = observation if layout is None else np.ndarray(*layout, observation)
        return self._agents[key].act_once(observation, np.frombuffer(mask, np.bool_))

    def exchange(self, key: int, prompts: dict[int, str]) -> list[tuple[int, object]]:
        return list(self._agents[key].exchange(prompts).items())

    def begin(self, key: int, rows: Array, seeds: Array) -> None:
        self._agents[key].begin(rows, seeds)

    def hide(self, key: int, seeds: Array) -> object:
        return self._agents[key].hide(seeds)
