"""A policy that is named by file or module, in a process of its own. The games stay on this side."""

import builtins
import json
import os
import pickle
import signal
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from battleship_agents.importing import PolicyError, Reference
from battleship_agents.loading.text import Outcome, TextOptions
from battleship_agents.parallel import host
from battleship_agents.parallel.launcher import ONE_THREAD, Process
from battleship_env import MissingExtraError, Rules, UserError
from battleship_env.agent import RowAgent, UnsuitedRulesError
from battleship_env.arrays import Array
from battleship_env.memory.rules import rules_from_dict

LOAD_SECONDS = 30.0  # the least that importing or making a policy is allowed, however short the limit on a move
MOST_CRASHES = 100  # in one chunk
MOST_RUNNING = 16  # beyond these, the longest idle process is ended, to be started again if it is needed
_EXIT_SECONDS = 2.0
_ERRORS = vars(builtins) | {kind.__name__: kind for kind in (UserError, UnsuitedRulesError, MissingExtraError)}
_running: "weakref.WeakKeyDictionary[PolicyProcess, None]" = weakref.WeakKeyDictionary()  # latest used last


class NoAnswerError(PolicyError):
    """The time ran out, and the process was killed."""


class KeepsCrashingError(PolicyError):
    """The process has ended too often to be started again in this chunk."""


class BrokenPolicyError(UserError):
    """The policy cannot be imported or made."""


class PolicyProcess:
    """Starts when it is first needed and again after a crash, and ends when nothing refers to it."""

    def __init__(self, name: str, reference: Reference, limit: float | None) -> None:
        self.name, self.reference, self.limit = name, reference, limit
        self._load_limit = limit and max(limit, LOAD_SECONDS)
        self._process: Process | None = None
        self._prepared: set[int | None] = set()  # what this life of the process has: agents, and None for the import
        self._own_rules: Rules | None = None
        self._broken: str | None = None
        self._agents = self._users = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicyProcess, (self.name, self.reference, self.limit)

    @property
    def rules(self) -> Rules | None:
        """The policy's own. One that cannot be imported has none, and `agent` says why."""
        with suppress(BrokenPolicyError):
            self._load()
        return self._own_rules

    def agent(self, rules: Rules) -> "IsolatedAgent":
        self._agents += 1
        traits = self.prepare(self._agents, rules, None)
        return (IsolatedRowAgent if traits["takes_rows"] else IsolatedAgent)(self, self._agents, rules, traits)

    def has(self, key: int) -> bool:
        return key in self._prepared

    def prepare(self, key: int, rules: Rules, packed: str | None) -> Any:
        """Make an agent in the process, or unpack one that was made in another."""
        if packed is None:
            self._load()
        traits = self._setting_up("made", *(("make", key, rules) if packed is None else ("unpack", key, packed)))
        self._prepared.add(key)
        return traits

    def _load(self) -> None:
        if self._broken is not None:
            raise BrokenPolicyError(self._broken)
        if None not in self._prepared:
            try:
                rules = self._setting_up("imported", "load")
            except BrokenPolicyError as error:
                self._broken = None if self._users else str(error)  # so that an import that hangs is waited for once
                raise
            self._own_rules = rules and rules_from_dict(rules)
            self._prepared.add(None)

    def _setting_up(self, step: str, method: str, *arguments: object) -> Any:
        try:
            with self.in_use():
                return self.request(method, *arguments, slow=True)
        except PolicyError as error:
            if isinstance(error.original, UnsuitedRulesError | MissingExtraError):
                raise error.original from None
            is_ours = isinstance(error.original, UserError)
            raise BrokenPolicyError(
                str(error.original) if is_ours else f"{self.name} cannot be {step}: {error}"
            ) from error.original

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            if self._process is not None:
                _running[self] = _running.pop(self)
            yield
        finally:
            self._users -= 1

    def request(self, method: str, *arguments: object, slow: bool = False) -> Any:
        """Call a method of the `Host`. Whatever goes wrong there is a `PolicyError`."""
        if self._process is None:
            self._start()
        return self._exchange((method, arguments), self._load_limit if slow else self.limit)

    def _start(self) -> None:
        for idle in [each for each in list(_running) if not each._users][: max(len(_running) + 1 - MOST_RUNNING, 0)]:
            idle._end(_EXIT_SECONDS)
        self._process = Process(host.__name__)
        self._replies = self._process.channel.makefile("rb")
        self._finalizer = weakref.finalize(self, _end, self._process, self._replies, _EXIT_SECONDS)
        _running[self] = None
        self._exchange((self.name, self.reference, sys.path, os.environ | ONE_THREAD), None)

    def _exchange(self, request: object, limit: float | None) -> Any:
        assert self._process is not None
        channel = self._process.channel
        try:
            if channel.gettimeout() != limit:
                channel.settimeout(limit)
            channel.sendall(pickle.dumps(request))
            kind, content = json.loads(self._replies.readline().decode())
            while kind == "compiling":
                channel.settimeout(None if content else limit)
                kind, content = json.loads(self._replies.readline().decode())
        except TimeoutError:
            self._end(0)
            raise NoAnswerError(f"no answer in {limit:g} s") from None
        except (OSError, ValueError):
            raise PolicyError(_cause_of_death(self._end(_EXIT_SECONDS))) from None
        except BaseException:
            self._end(0)
            raise
        if kind == "error":
            raise _policy_error(content)
        return content

    def _end(self, patience: float) -> int | None:
        process, self._process = self._process, None
        self._finalizer.detach()
        self._prepared.clear()
        _running.pop(self, None)
        return _end(process, self._replies, patience) if process else None


def _end(process: Process, replies: Any, patience: float) -> int | None:
    replies.close()
    return process.end(patience)


def _cause_of_death(code: int | None) -> str:
    if code is not None and code < 0:
        return f"its process was killed by signal {-code} ({signal.strsignal(-code)})"
    return "its process ended" + ("" if code is None else f" with status {code}")


def _policy_error(described: dict[str, Any]) -> PolicyError:
    """Its original is the nearest kind of error that needs none of the policy's code, with the traceback from there."""
    error: BaseException = Exception(described["reason"])
    for kind in map(_ERRORS.get, described["kinds"]):
        if isinstance(kind, type) and issubclass(kind, BaseException):
            with suppress(TypeError):
                error = kind(*described["arguments"])
                break
    error.add_note(f"In the policy's process:\n{described['traceback']}")
    return PolicyError(described["reason"], error)


class IsolatedAgent:
    """Stands in for the agent in a `PolicyProcess`. Pickled, it takes the agent and the user's code along if it can."""

    def __init__(
        self, process: PolicyProcess, key: int, rules: Rules, traits: dict[str, Any], packed: str | None = None
    ) -> None:
        self._process, self._key, self._played, self._traits, self._packed = process, key, rules, traits, packed
        self.name = process.name
        self.is_function: bool = traits["is_function"]
        self.text_options = traits["text_options"] and TextOptions(*traits["text_options"])
        self.rules = traits["rules"] and rules_from_dict(traits["rules"])
        self._seed: int | None = None  # of the chunk in play
        self._is_seeded, self._crashes = False, 0

    def __reduce__(self) -> tuple[Any, ...]:
        packed = self._packed
        with suppress(PolicyError), self._process.in_use():  # or else each worker imports it
            self.prepare()
            packed = packed or self._process.request("pack", self._key, slow=True)
        return type(self), (self._process, self._key, self._played, self._traits, packed)

    def __getattr__(self, name: str) -> Any:
        if name not in host.OPTIONAL_METHODS or name not in self._traits["methods"]:
            raise AttributeError(name)
        return partial(self._call, "forward", name)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """For one chunk. As `randomness.seeded`, in the policy's process."""
        self._seed, self._is_seeded, self._crashes = seed, False, 0
        with self._process.in_use():
            yield

    def act(self, observations: Any, masks: Any) -> Array:
        return self.act_in_rows(np.arange(len(masks)), observations, masks)

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        return np.array(self._call("act", rows, observations, masks), np.int64)

    def act_once(self, observation: Array, mask: Array) -> int:
        shown = bytearray(observation.data), observation.dtype.char, observation.shape, bytearray(mask.data)
        return int(self._call("act_once", *shown))

    def exchange(self, prompts: dict[int, str]) -> dict[int, Outcome]:
        ended = self._call("exchange", prompts)
        return {row: _policy_error(each) if isinstance(each, dict) else each for row, each in ended}

    def prepare(self) -> None:
        if not self._process.has(self._key):
            self._is_seeded = False
            self._process.prepare(self._key, self._played, self._packed)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            self.prepare()
            if not self._is_seeded and self._seed is not None:
                self._process.request("seed", self._key, self._seed + self._crashes, slow=True)
                self._is_seeded = True
            return self._process.request(method, self._key, *arguments)
        except NoAnswerError:
            raise
        except BrokenPolicyError as error:
            raise KeepsCrashingError(f"it could not be started again: {error}") from None
        except PolicyError as error:
            self._crashes += not self._process.has(self._key)
            if self._crashes >= MOST_CRASHES:
                raise KeepsCrashingError(f"{error}, and it has crashed {MOST_CRASHES} times in one chunk") from None
            raise


class IsolatedRowAgent(IsolatedAgent, RowAgent):
    act = RowAgent.act
