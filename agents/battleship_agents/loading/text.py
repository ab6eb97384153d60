"""A function from text to text, such as a language model, as an agent with several calls in flight."""

import asyncio
import inspect
import json
import reprlib
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from time import sleep
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.loading.digests import digest_of
from battleship_env import Rules, UserError
from battleship_env.agent import RowAgent, checked_batch
from battleship_env.arrays import Array
from battleship_env.checks import whole_number
from battleship_env.rules import checked_rules
from battleship_env.text.dialogue import DEFAULT_RETRIES, Dialogue, checked_retries

DEFAULT_CONCURRENCY = 8
PAUSES = (0.5, 1, 2, 4, 8)  # seconds, before each new try of a call that raised
_MOST_CONCURRENCY = 500  # the games that are played together
_PROMPT_NAMES = ("prompt", "text", "message", "question")
_ARRAY_NAMES = ("obs", "board", "state", "mask", "seed")  # as prefixes
_LOOP_LOCK = threading.Lock()

Outcome: TypeAlias = tuple[str | Sequence[int], Any] | BaseException  # of one call: its reply and usage, or its error
Exchange: TypeAlias = Callable[[dict[int, str]], dict[int, Outcome]]


class TextOptions(NamedTuple):
    retries: int
    concurrency: int
    function: str = ""  # its digest
    journal: Any = None  # the `Journal`, in an evaluation
    name: str = ""  # in the journal

    def changed(self, retries: int | None = None, concurrency: int | None = None) -> "TextOptions":
        concurrency = self.concurrency if concurrency is None else concurrency
        return self._replace(
            retries=checked_retries(self.retries if retries is None else retries),
            concurrency=whole_number("concurrency", concurrency, 1, _MOST_CONCURRENCY),
        )


def is_text_function(function: Callable[..., Any]) -> bool:
    """Whether it can be called with one argument, which is its only one or is evidently a prompt."""
    try:
        signature = inspect.signature(function)
        (name,) = signature.bind("").arguments
    except (TypeError, ValueError):
        return False
    if name in _PROMPT_NAMES or signature.parameters[name].annotation in (str, "str"):
        return True
    try:
        signature.bind("", "")
    except TypeError:
        return not name.startswith(_ARRAY_NAMES)
    return False


class TextAgent(RowAgent):
    """Plays by the prompts and replies of `TextGame`. `as_agent` makes one of any function of one prompt.

    Args:
        function: Takes a prompt and returns a reply, or a pair of the reply and its usage for the journal.
            It may be `async`. A call that raises is tried five more times, after a growing pause.
        rules: The rules that it will play.
        retries: How many more replies a move may take after a bad one. Then a random legal move is played.
        concurrency: How many calls may be in flight, each about another game and in a thread of its own.
            With 1 they are made in the caller's thread.
    """

    def __init__(
        self,
        function: Callable[[str], Any],
        rules: Rules,
        retries: int = DEFAULT_RETRIES,
        concurrency: int = DEFAULT_CONCURRENCY,
    ) -> None:
        if not callable(function):
            raise UserError(f"a TextAgent needs a function from a prompt to a reply, not {reprlib.repr(function)}")
        self.function, self.rules = function, checked_rules(rules)
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self.text_options = TextOptions(retries, concurrency, digest_of(function)).changed()
        self._dialogues: dict[int, Dialogue] = {}
        self._calls: dict[tuple[int, str], Future[Outcome]] = {}

    def begin(self, rows: ArrayLike, seeds: ArrayLike) -> None:
        """As in `Agent`. Without it a prompt cannot tell what the last move found."""
        self._dialogues |= new_dialogues(self.rules, self.text_options, rows, seeds)

    def act_in_rows(self, rows: Array, observations: ArrayLike, masks: ArrayLike) -> Array:
        """`act` for the games in these rows only."""
        (retries, concurrency, *_), actions = self.text_options, {}
        asked = {row: self._dialogues.get(row) or Dialogue(self.rules, retries, None) for row in rows.tolist()}
        for row, action in decide(asked, *checked_batch(self.rules, observations, masks), self.exchange, concurrency):
            if isinstance(action, BaseException):
                raise action
            actions[row] = action
        return np.array([actions[row] for row in asked], np.int64)

    def exchange(self, prompts: dict[int, str]) -> dict[int, Outcome]:
        """Start a call for each row that has none in flight, and return those that have ended, at least one."""
        if len(prompts) == 1 and not self._calls:
            return {row: self._call(prompt, Exception, SystemExit) for row, prompt in prompts.items()}
        calls, self._calls = self._calls, {}  # so that an interrupted wait leaves nothing behind
        calls = {key: calls.get(key) or self._start(key[1]) for key in prompts.items()}
        done, _ = wait(calls.values(), return_when=FIRST_COMPLETED)
        self._calls = {key: call for key, call in calls.items() if call not in done}
        return {row: call.result() for (row, _), call in calls.items() if call in done}

    def _start(self, prompt: str) -> Future[Outcome]:
        """In a daemon thread, as Python would wait at exit for a pool's, even after Ctrl-C."""
        call: Future[Outcome] = Future()
        threading.Thread(target=lambda: call.set_result(self._call(prompt, BaseException)), daemon=True).start()
        return call

    def _call(self, prompt: str, *caught: type[BaseException]) -> Outcome:
        try:
            reply = self.function(prompt)
            if inspect.iscoroutine(reply):
                with _LOOP_LOCK:
                    loop = _event_loop()
                reply = asyncio.run_coroutine_threadsafe(reply, loop).result()
        except caught as error:
            return error
        match reply:
            case None | str():  # clients give None for a refusal
                return str(reply or ""), None
            case [None | str() as text, usage] if not isinstance(usage, str):
                return str(text or ""), _plain(usage)
            case {"text": None | str() as text, **rest}:
                return str(text or ""), _plain(rest.get("usage"))
            case tuple() if all(isinstance(part, int | np.integer) for part in reply):
                return tuple(map(int, reply)), None
        return UserError(f"a function of one argument gets a prompt, and must return text, not {reprlib.repr(reply)}")


def _plain(usage: object) -> Any:
    """As JSON holds it. Clients give their usage as objects."""
    return json.loads(json.dumps(usage, default=lambda each: getattr(each, "__dict__", str(each)), skipkeys=True))


def text_options(agent: object) -> TextOptions | None:
    """None for an agent that does not play by text."""
    return options if isinstance(options := getattr(agent, "text_options", None), TextOptions) else None


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for the process, as an async client is tied to the loop in which it was first used."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def new_dialogues(rules: Rules, options: TextOptions, rows: ArrayLike, seeds: ArrayLike) -> dict[int, Dialogue]:
    pairs = zip(np.asarray(rows).tolist(), np.asarray(seeds).tolist(), strict=True)
    return {row: Dialogue(rules, options.retries, seed) for row, seed in pairs}


def decide(
    dialogues: Mapping[int, Dialogue], observations: Array, masks: Array, exchange: Exchange, concurrency: int
) -> Iterator[tuple[int, int | BaseException]]:
    """Each row's action, or what went wrong in it for the last time."""
    for dialogue, observation, mask in zip(dialogues.values(), observations, masks, strict=True):
        dialogue.show(observation.copy(), mask)
    for pause in (*PAUSES, None):
        failed = {}
        for row, action in _ask_each(dialogues, exchange, concurrency):
            if isinstance(action, KeyboardInterrupt):
                raise action
            is_final = isinstance(getattr(action, "original", action), int | UserError)  # no other try would mend it
            if is_final or pause is None:
                yield row, action
            else:
                failed[row] = dialogues[row]
        if pause is None or not failed:
            return
        sleep(pause)
        dialogues, concurrency = failed, max(concurrency // 2, 1)  # so that one crash does not take the others along


def _ask_each(
    dialogues: Mapping[int, Dialogue], exchange: Exchange, concurrency: int
) -> Iterator[tuple[int, int | BaseException]]:
    """A new call starts as soon as one ends."""
    waiting, in_flight = deque(dialogues), dict[int, str]()
    while waiting or in_flight:
        while waiting and len(in_flight) < concurrency:
            row = waiting.popleft()
            in_flight[row] = dialogues[row].prompt()
        for row, reply in exchange(in_flight).items():
            del in_flight[row]
            try:
                action = reply if isinstance(reply, BaseException) else dialogues[row].read(reply[0])
            except UserError as error:  # a pair that is off the board, or any bad reply under `illegal="raise"`
                action = error
            if action is None:
                waiting.appendleft(row)
            else:
                yield row, action
