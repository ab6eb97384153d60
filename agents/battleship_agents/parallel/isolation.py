"""A policy or a hider that is named by file or module, in a process of its own. The games stay on this side."""

import itertools
import math
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space

from battleship_agents.importing import LoadOptions, PolicyError, Reference, parse_reference
from battleship_agents.loading.hiders import load_hider
from battleship_agents.loading.journal import is_journal, journal_agent
from battleship_agents.loading.text import Outcome, TextOptions
from battleship_agents.parallel.host import OPTIONAL_METHODS, Host
from battleship_agents.parallel.process import CrashError, Process, policy_error
from battleship_env import Hider, MissingExtraError, Rules, UserError
from battleship_env.agent import RowAgent, UnsuitedRulesError
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import BuiltInHider, FleetList
from battleship_env.rules import rules_from_dict

LOAD_SECONDS = 30.0  # the least that importing or making a policy is allowed, however short the limit on a move
MOST_CRASHES = 100  # in one chunk
MOST_CRASHES_WITHOUT_A_MOVE = 10  # ever, as each restart takes about a second
MOST_RUNNING = 16  # beyond these, the longest idle process is ended, to be started again if it is needed
_running: "weakref.WeakKeyDictionary[PolicyProcess, None]" = weakref.WeakKeyDictionary()  # latest used last


class KeepsCrashingError(PolicyError):
    """The process has ended too often to be started again in this chunk."""


class BrokenPolicyError(UserError):
    """The policy cannot be imported or made."""


def checked_timeout(seconds: object) -> float | None:
    if seconds is not None and (isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0):
        raise UserError(f"move_timeout must be a number of seconds, or 0 for no limit, not {seconds!r}")
    return float(seconds) if seconds and math.isfinite(seconds) else None


def isolated(policy: Any, options: LoadOptions) -> Any:
    """A policy that is named by file or module gets a process of its own, which lasts as long as its players do."""
    if is_journal(policy):
        return journal_agent(policy)
    reference = parse_reference(policy)
    if reference is None or reference.source == "__main__":  # which no other process can import
        return policy
    reference.file()  # a mistyped path is the caller's mistake, rather than the policy's
    return PolicyProcess(policy, reference, checked_timeout(options.move_timeout))


def isolated_hider(hider: Any, rules: Rules, options: LoadOptions) -> Hider:
    """As `load_hider`, but named code runs in a process of its own."""
    process = isolated(hider, options)
    return process.hider(rules, options) if isinstance(process, PolicyProcess) else load_hider(hider, rules, options)


class PolicyProcess:
    """Starts again after a crash, and ends when nothing refers to it."""

    def __init__(self, name: str, reference: Reference, limit: float | None) -> None:
        self.name, self.reference, self.limit = name, reference, limit
        self._load_limit = limit and max(limit, LOAD_SECONDS)
        self._answers: dict[tuple[Any, ...], Any] = {}  # to the requests that have set up the running process
        self._broken: str | None = None
        self._keys, self._users = itertools.count(), 0
        if len(_running) < MOST_RUNNING:  # now, so that the entries of a competition start side by side
            self._start()

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicyProcess, (self.name, self.reference, self.limit)

    @property
    def rules(self) -> Rules | None:
        """The policy's own. One that cannot be imported has none, and `agent` says why."""
        with suppress(BrokenPolicyError):
            return (rules := self.set_up("load")) and rules_from_dict(rules)
        return None

    @property
    def needs_rules(self) -> bool:
        """Whether it is a model that does not state those that it was trained on."""
        with suppress(BrokenPolicyError):
            return self.set_up("load") is None and self.set_up("needs_rules")
        return False

    def agent(self, rules: Rules, wrapped: Space | None = None) -> "IsolatedAgent":
        traits = self.set_up(*(making := ("make", next(self._keys), rules, wrapped)))
        return (IsolatedRowAgent if traits["takes_rows"] else IsolatedAgent)(self, making, traits)

    def hider(self, rules: Rules, options: LoadOptions) -> Hider:
        """As `load_hider`. A list of fleets or a built-in hider comes back as itself, and needs no process."""
        traits = self.set_up(*(making := ("make_hider", next(self._keys), rules, options)))
        if "places" in traits:
            return FleetList(rules, np.array(traits["places"], np.int32), traits["weights"], self.name)
        if "source" in traits:
            return BuiltInHider(rules, self.name, np.array(traits["source"], np.int32))
        return IsolatedAgent(self, making, traits)

    def set_up(self, method: str, *arguments: object) -> Any:
        """A request that is made once in each life of the process."""
        if self._broken is not None:
            raise BrokenPolicyError(self._broken)
        if method.startswith("make"):
            self.set_up("load")
        try:
            with self.in_use():
                if (key := (method, *arguments[:1])) not in self._answers:
                    self._answers[key] = self.request(method, *arguments, slow=True)
                return self._answers[key]
        except PolicyError as error:
            if isinstance(error.original, UnsuitedRulesError | MissingExtraError):
                raise error.original from None
            failure = f"{self.name} cannot be {'imported' if method == 'load' else 'made'}: {error}"
            failure = str(error.original) if isinstance(error.original, UserError) else failure
            if method == "load" and not self._users:  # so that an import that hangs is waited for once
                self._broken = failure
            raise BrokenPolicyError(failure) from error.original

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            if self in _running:
                _running[self] = _running.pop(self)
            yield
        finally:
            self._users -= 1

    def request(self, method: str, *arguments: object, slow: bool = False) -> Any:
        """Call a method of the `Host`. Whatever goes wrong there is a `PolicyError`."""
        if self not in _running:
            self._start()
        try:
            return self._process.call(method, *arguments, limit=self._load_limit if slow else self.limit)
        finally:
            if self._process.has_ended:
                self._end()

    def _start(self) -> None:
        for idle in [each for each in list(_running) if not each._users][: max(len(_running) + 1 - MOST_RUNNING, 0)]:
            idle._end()
        self._process, _running[self] = Process(Host, self.name, self.reference), None
        self._finalize = weakref.finalize(self, self._process.end)

    def _end(self) -> None:
        del _running[self]
        self._answers.clear()
        self._finalize()


class IsolatedAgent:
    """Stands in for the agent in a `PolicyProcess`. Pickled, it takes the agent and the user's code along if it can."""

    def __init__(self, process: PolicyProcess, making: tuple[Any, ...], traits: dict[str, Any]) -> None:
        self._process, self._making, self._key, self._traits = process, making, making[1], traits
        self.name = process.name
        self.is_function: bool = traits.get("is_function", False)
        self.text_options = (options := traits.get("text_options")) and TextOptions(*options)
        self.rules = (rules := traits.get("rules")) and rules_from_dict(rules)
        self.listed = None if (listed := traits.get("listed")) is None else np.array(listed, np.int32)
        self._seed: int | None = None  # of the chunk in play
        self._is_ready, self._crashes, self._has_moved = False, 0, False

    def __reduce__(self) -> tuple[Any, ...]:
        making = self._making
        with suppress(PolicyError), self._process.in_use():  # or else each worker imports it
            self.prepare()
            making = "unpack", self._key, self._process.request("pack", self._key, slow=True)
        return type(self), (self._process, making, self._traits)

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONAL_METHODS or name not in self._traits["methods"]:
            raise AttributeError(name)
        return partial(self._call, name)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """For one chunk. As `randomness.seeded`, in the policy's process."""
        self._seed, self._is_ready, self._crashes = seed, False, 0
        try:
            with self._process.in_use():
                yield
        finally:
            self._seed, self._is_ready = None, False

    def act(self, observations: Any, masks: Any) -> Array:
        return self.act_in_rows(np.arange(len(masks)), observations, masks)

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        return np.array(self._call("act", rows, observations, masks), np.int64)

    def act_once(self, observation: Any, mask: Array) -> int:
        """Arrays go as bytes, as pickling them would take longer than most functions do."""
        if type(observation) is not np.ndarray:  # a wrapper's
            return int(self._call("act_once", observation, None, bytearray(mask.data)))
        layout = observation.shape, observation.dtype.char
        return int(self._call("act_once", bytearray(observation.data), layout, bytearray(mask.data)))

    def exchange(self, prompts: dict[int, str]) -> dict[int, Outcome]:
        ended = self._call("exchange", prompts)
        return {row: policy_error(each) if isinstance(each, dict) else each for row, each in ended}

    def prepare(self) -> None:
        self._process.set_up(*self._making)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            if not (self._is_ready and self._process in _running):
                self.prepare()
                if self._seed is not None:
                    self._process.request("seed", self._key, self._seed + self._crashes, slow=True)
                self._is_ready = self._seed is not None
            answer = self._process.request(method, self._key, *arguments)
        except BrokenPolicyError as error:
            raise KeepsCrashingError(f"it could not be started again: {error}") from None
        except CrashError as error:
            self._crashes += 1
            if self._crashes >= (MOST_CRASHES if self._has_moved else MOST_CRASHES_WITHOUT_A_MOVE):
                raise KeepsCrashingError(f"{error}, and it has crashed {self._crashes} times in one chunk") from None
            raise
        self._has_moved |= method != "begin"
        return answer


class IsolatedRowAgent(IsolatedAgent, RowAgent):
    act = RowAgent.act
