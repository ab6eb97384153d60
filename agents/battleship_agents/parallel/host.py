"""The inside of a policy's own process: it imports the policy, and answers requests. It never sees a hidden game.

Requests are pickles. Replies are lines of JSON, so that the caller loads none of the policy's code.
"""

import base64
import json
import os
import pickle
import socket
import sys
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from battleship_agents.importing import Reference, explain
from battleship_agents.loading.resolver import FunctionAgent, adapted, own_rules
from battleship_agents.loading.text import text_options
from battleship_agents.parallel.launcher import connect
from battleship_agents.parallel.randomness import Generator, seeded
from battleship_agents.parallel.serialization import generators_in, homes_of, pickled_with_code
from battleship_env import Rules
from battleship_env.agent import ask_about, checked_actions, takes_rows
from battleship_env.arrays import Array
from battleship_env.jit.interrupts import CompileWatch

OPTIONAL_METHODS = ("begin", "hide")  # forwarded if the policy has them; what they return must be plain data or arrays


class Host:
    """Each public method is a request. There is an agent for each set of rules that the policy has been made for."""

    def __init__(self, name: str, reference: Reference, path: list[str], environment: dict[str, str]) -> None:
        self._name, self._reference = name, reference
        self._agents: dict[int, Any] = {}
        self._generators: dict[int, list[Generator]] = {}
        self._seeding = ExitStack()
        sys.path[:], sys.argv[:] = path, [reference.source]
        os.environ.clear()
        os.environ.update(environment)
        np.random.seed()  # noqa: NPY002 (or every fork would start from the server's state)
        with suppress(OSError):  # a worker may have no such folder
            os.chdir(reference.folder)

    def load(self) -> dict[str, Any] | None:
        self._policy = self._reference.load()
        rules = own_rules(self._policy)
        return None if rules is None else rules.to_dict()

    def make(self, key: int, rules: Rules) -> dict[str, Any]:
        agent = self._agents[key] = adapted(self._name, self._policy, rules)
        own = getattr(agent, "rules", None)
        return {
            "is_function": isinstance(agent, FunctionAgent),
            "text_options": text_options(agent),
            "takes_rows": takes_rows(agent),
            "methods": [name for name in OPTIONAL_METHODS if hasattr(agent, name)],
            "rules": own.to_dict() if isinstance(own, Rules) else None,
        }

    def pack(self, key: int) -> str:
        self._seeding.close()
        content = pickled_with_code((self._agents[key], os.getcwd()), self._homes(key))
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
            self._generators[key] = generators_in(self._agents[key], self._homes(key))
        self._seeding.enter_context(seeded(self._generators[key], seed))

    def act(self, key: int, rows: Array, observations: Array, masks: Array) -> Array:
        return checked_actions(ask_about(self._agents[key], rows, observations, masks), len(rows), "the actions")

    def act_once(self, key: int, observation: bytearray, dtype: str, shape: tuple[int, ...], mask: bytearray) -> int:
        """From bytes, as pickling arrays would take longer than most functions do."""
        return self._agents[key].act_once(np.ndarray(shape, dtype, observation), np.frombuffer(mask, np.bool_))

    def exchange(self, key: int, prompts: dict[int, str]) -> list[tuple[int, object]]:
        ended = self._agents[key].exchange(prompts)
        return [(row, _described(each) if isinstance(each, BaseException) else each) for row, each in ended.items()]

    def forward(self, key: int, method: str, *arguments: object) -> object:
        answer = getattr(self._agents[key], method)(*arguments)
        return None if method == "begin" else answer

    def _homes(self, key: int) -> list[Path]:
        return [*homes_of(self._agents[key]), self._reference.folder, self._reference.home]


class _CompileNotices(CompileWatch):
    """Tells the caller when to stop and restart its clock."""

    def __init__(self, channel: socket.socket) -> None:
        super().__init__()
        self._channel, self._depth, self._pid = channel, 0, os.getpid()

    def on_start(self, _: object) -> None:
        self._tell(1)

    def on_end(self, _: object) -> None:
        self._tell(-1)

    def _tell(self, change: int) -> None:
        self._depth += change
        if self._depth == (change > 0) and os.getpid() == self._pid:
            self._channel.sendall(_line("compiling", change > 0))


_ENCODER = json.JSONEncoder(default=lambda values: values.tolist() if hasattr(values, "tolist") else list(values))


def _line(kind: str, content: object) -> bytes:
    return f'["{kind}",{content if type(content) is int else _ENCODER.encode(content)}]\n'.encode()


def _described(error: BaseException) -> dict[str, Any]:
    return {
        "reason": explain(error),
        "kinds": [kind.__name__ for kind in type(error).__mro__],
        "arguments": [each for each in error.args if type(each) in (str, int)],
        "traceback": "".join(traceback.format_exception(error)),
    }


def main() -> None:
    with (
        connect() as channel,
        channel.makefile("rb") as requests,
        _CompileNotices(channel).installed(),
        suppress(EOFError, OSError),  # the caller has finished with us
    ):
        host = Host(*pickle.load(requests))
        channel.sendall(_line("answer", None))
        while True:
            method, arguments = pickle.load(requests)
            try:
                reply = _line("answer", getattr(host, method)(*arguments))
            except BaseException as error:
                reply = _line("error", _described(error))
            channel.sendall(reply)
