"""The agents that the page may name, and asking them for moves from any thread."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from battleship_agents.evaluation.players import isolated, make_player
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT
from battleship_agents.importing import LoadOptions, explain
from battleship_agents.loading.registry import BUILT_IN, shipped_folders
from battleship_agents.loading.resolver import policy_rules
from battleship_env import AGENT, NOBODY, Agent, GameBatch, MissingExtraError, Replay, Rules, Seat, UserError
from battleship_env.agent import UnsuitedRulesError, checked_action, is_built_in, require_understood
from battleship_env.checks import one_of, require_extra
from battleship_env.files.text import printable
from battleship_env.fleets.options import parse_options

_ONLY_GAME = np.arange(1)
_KEPT_PLAYERS = 64
# Roughly the weakest first.
_PLAIN_WORDS = {
    "random": ("Random", "Fires anywhere, even after a hit."),
    "hunt-target": ("Beginner", "Fires at random until it hits, then follows the ship."),
    "salvo-easy": ("Easy", "Leans towards the cells where ships fit best, and follows up a hit."),
    "salvo-medium": ("Medium", "Leans towards likely cells, finishes ships well, and moves a ship if the game allows."),
    "parity": ("Checkerboard", "Searches every other cell, as no ship of two cells can hide between them."),
    "spiral": ("Spiral", "Searches in a fixed spiral that a student team designed."),
    "j2fk2": ("Class champion", "Searches in the fixed order that won a student competition."),
    "spiral-switch": ("Widening spiral", "Searches in a spiral that widens as the small ships sink."),
    "salvo-hard": ("Hard", "Fires where the most ships would fit. It pings and moves a ship if the game allows."),
    "robust": ("Hard to fool", "Counts where ships fit, and varies its search so that no hiding place is safe."),
    "posterior": ("Exact odds", "Counts every fleet that still fits, and fires at the likeliest cell. It only fires."),
    "search-fast": ("Quick look-ahead", "Plans a little way ahead from the odds. It only fires."),
    "search": ("Look-ahead", "Plans its shots ahead from the exact odds. It only fires."),
    "search-duel": (
        "Full look-ahead",
        "Tries its pings on thousands of possible fleets, and keeps its move for its smallest ship.",
    ),
    "heron": ("Geometer", "Guesses two corners, then works out the triangle."),
    "lattice": ("Best guesser", "Guesses the point whose answer tells the most."),
    "ppo": ("Neural network", "Was trained by reinforcement learning, and counts nothing as it plays."),
}


class AgentFailedError(Exception):
    """A user's agent raised an error, crashed or ran out of time."""


class Player:
    """An agent under one set of rules, which every game with those rules shares.

    It follows the last game that it was asked about. An agent with memory is shown any other game from the start.
    """

    def __init__(self, name: str, agent: Agent, rules: Rules, lock: threading.Lock) -> None:
        self.name, self._agent, self._lock = name, agent, lock
        self._remembers = hasattr(agent, "begin") and not is_built_in(agent)
        self._batch = GameBatch(rules)
        self._following: object = None
        self._actions: list[int] = []
        self._choice: int | None = None

    def choose(self, game: Replay, side: int, seed: int) -> int:
        """Its action for the side that is to move at the end of this game."""
        with self._in_use():
            self._follow(game, side, seed)
            return self._ask()

    def think_ahead(self, game: Replay, side: int, seed: int) -> None:
        """Rehearse its next turn. A counting agent then has its odds ready, as no shot at it can change them."""
        with self._in_use():
            self._follow(game, side, seed)
            while self._batch.to_move() not in (side, NOBODY):
                self._move(int(self._batch.masks()[0].argmax()))
            while self._batch.to_move() == side:
                self._move(self._ask())

    def play_unopposed(self, start: dict[str, Any], seed: int) -> Replay:
        """A whole game in the person's seat. An opponent fires at one cell of water, and so forfeits each turn."""
        with self._in_use():
            self._deal(start, AGENT, seed)
            water = int(self._batch.games.boards[0, AGENT].argmin())
            while (side := self._batch.to_move()) != NOBODY:
                self._move(self._ask() if side == AGENT else water)
            return Replay(self._batch.rules, start, tuple(self._actions))

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (Exception, SystemExit) as error:
                self._following = None
                if is_built_in(self._agent):
                    raise
                # The error may show what the agent saw, its own fleet included, so the page is not told it.
                print(printable(f"battleship: {self.name} failed: {explain(error)}"), file=sys.stderr)
                raise AgentFailedError(f"{self.name} failed, and the server's terminal says why") from error

    def _follow(self, game: Replay, side: int, seed: int) -> None:
        if self._following != (game.start, side, seed) or list(game.actions[: len(self._actions)]) != self._actions:
            self._deal(game.start, side, seed)
        for action in game.actions[len(self._actions) :]:
            if self._remembers and self._batch.to_move() == side:
                self._ask()
            self._move(action)

    def _deal(self, start: dict[str, Any], side: int, seed: int) -> None:
        self._batch.seed(0, seed)
        self._batch.deal(_ONLY_GAME, parse_options(self._batch.rules, start))
        self._seat = Seat(self._agent, self._batch, side)
        self._seat.begin()
        self._following, self._actions, self._choice = (start, side, seed), [], None

    def _ask(self) -> int:
        if self._choice is None:
            self._choice = checked_action(self._batch.rules, int(self._seat.ask(_ONLY_GAME)[0]))
        return self._choice

    def _move(self, action: int) -> None:
        self._batch.move(self._batch.to_move(), np.array([action], np.int64))
        self._actions.append(action)
        self._choice = None


class Roster:
    """The built-in agents, and those named on the command line. A name from the page is only ever looked up here."""

    def __init__(
        self,
        named: Sequence[str] = (),
        allow_pickle: bool = False,
        allow_code: bool = False,
        move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    ) -> None:
        self.named, self._options = list(dict.fromkeys(named)), LoadOptions(allow_pickle, allow_code, move_timeout)
        names = [*self.named, *(name for name in _PLAIN_WORDS if name in BUILT_IN), *BUILT_IN]
        self._policies = {name: isolated(name, self._options) for name in dict.fromkeys(names)}
        self._locks = {name: threading.Lock() for name in self._policies}
        self._players = lru_cache(_KEPT_PLAYERS)(self._make)

    def has(self, name: object) -> bool:
        return name in self._policies

    def player(self, name: object, rules: Rules) -> Player:
        name = one_of("agent", name, self._policies)
        with self._locks[name]:
            return self._players(name, rules)

    def _make(self, name: str, rules: Rules) -> Player:
        player = make_player(self._policies[name], rules, self._options)
        return Player(name, player.agent, rules, self._locks[name])

    def own_rules(self, name: str) -> Rules | None:
        return policy_rules(self._policies[name], self._options)

    def refusal(self, name: str, rules: Rules) -> str | None:
        """Why the agent cannot play these rules, if it cannot."""
        try:
            if name == "ppo":  # without loading torch, which takes seconds
                shipped_folders(rules)
                require_extra("train", "a neural network")
            elif is_counting(name):  # without its warning that a large board will be sampled
                require_understood(name, BUILT_IN[name].understands, rules)
            else:
                self.player(name, rules)
        except (UserError, MissingExtraError) as error:
            return str(error)
        return None

    def require_suited(self, name: object, rules: Rules) -> str:
        if refusal := self.refusal(name := one_of("agent", name, self._policies), rules):
            raise UnsuitedRulesError(refusal)
        return name

    def choices(self, rules: Rules) -> list[dict[str, Any]]:
        """For the page's lists. An agent of this game that cannot play these very rules comes with the reason."""
        return [
            describe(name) | {"refusal": self.refusal(name, rules), "named": name in self.named}
            for name in self._policies
            if name not in BUILT_IN or rules.base_game in BUILT_IN[name].understands
        ]


def is_counting(name: str | None) -> bool:
    return name in BUILT_IN and BUILT_IN[name].counts_layouts


def describe(name: str) -> dict[str, Any]:
    about = f"{BUILT_IN[name].about}." if name in BUILT_IN else "Your own agent, named when the server was started."
    title, about = _PLAIN_WORDS.get(name, (name, about))
    return {"name": name, "title": title, "about": about}
