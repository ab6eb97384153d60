"""The agents that the page may name, and asking them for moves from any thread."""

import os
import shlex
import sys
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from werkzeug.exceptions import BadGateway

from battleship_agents.evaluation.players import make_player
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT
from battleship_agents.importing import LoadOptions, explain
from battleship_agents.loading.networks import shipped_folders
from battleship_agents.loading.registry import BUILT_IN
from battleship_agents.loading.resolver import policy_rules
from battleship_agents.parallel.isolation import isolated
from battleship_env import OPPONENT, Agent, MissingExtraError, Replay, Rules, UserError
from battleship_env.agent import UnsuitedRulesError, is_built_in, require_understood
from battleship_env.checks import one_of, require_extra
from battleship_env.files.text import printable
from battleship_env.session import Player, Session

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


class SharedPlayer(Player):
    """Every game with these rules shares it, from any thread."""

    def __init__(self, name: str, agent: Agent, rules: Rules, lock: threading.Lock) -> None:
        super().__init__(agent, rules)
        self.name, self._lock = name, lock

    def choose(self, game: Replay, side: int, seed: int) -> int:
        with self._lock:
            try:
                return super().choose(game, side, seed)
            except (Exception, SystemExit) as error:
                if is_built_in(self.agent):
                    raise
                # The error may show what the agent saw, its own fleet included, so the page is not told it.
                print(printable(f"battleship: {self.name} failed: {explain(error)}"), file=sys.stderr)
                raise BadGateway(f"{describe(self.name)['title']} failed. The server's terminal says why") from error

    def think_ahead(self, game: Replay, side: int, seed: int) -> None:
        with self._lock:
            super().think_ahead(game, side, seed)


class Roster:
    """The built-in agents, and those named on the command line. A name from the page is only ever looked up here."""

    def __init__(self, named: Sequence[str] = (), **handling: Any) -> None:
        self.named = list(dict.fromkeys(map(full_name, named)))
        self._options = LoadOptions(move_timeout=DEFAULT_MOVE_TIMEOUT)._replace(**handling)
        names = [*self.named, *(name for name in _PLAIN_WORDS if name in BUILT_IN), *BUILT_IN]
        self.policies = {name: isolated(name, self._options) for name in dict.fromkeys(names)}
        self._locks = {name: threading.Lock() for name in self.policies}
        self._players = lru_cache(_KEPT_PLAYERS)(self._make)

    def player(self, name: object, rules: Rules, seed: int | None = None) -> Player:
        """A function may keep notes, which no other game may share. So it has a player for each game's `seed`."""
        name = one_of("agent", name, self.policies)
        with self._locks[name]:
            shared, is_function = self._players(name, rules, None)
            return self._players(name, rules, seed)[0] if is_function else shared

    def reply(self, game: Session) -> None:
        """Make the opponent's moves. A counting agent then prepares its next, while the person thinks."""
        name = full_name(str(game.opponent))
        if game.to_move == OPPONENT:
            if name not in self.policies:
                raise UserError(f"To go on with this game, start the server with: battleship serve {shlex.quote(name)}")
            game.reply(self.player(name, game.rules, game.seed))
        if _is_counting(name) and not game.over:
            think = self.player(name, game.rules).think_ahead
            threading.Thread(target=think, args=(game.replay, OPPONENT, game.seed), daemon=True).start()

    def _make(self, name: str, rules: Rules, _seed: int | None) -> tuple[Player, bool]:
        player = make_player(self.policies[name], rules, self._options)
        return SharedPlayer(name, player.agent, rules, self._locks[name]), player.is_function

    def own_rules(self, name: str) -> Rules | None:
        return policy_rules(self.policies[name], self._options)

    def refusal(self, name: str, rules: Rules) -> str | None:
        """Why the agent cannot play these rules, if it cannot."""
        try:
            if name == "ppo":  # without loading torch, which takes seconds
                shipped_folders(rules)
                require_extra("train", "a neural network")
            elif _is_counting(name):  # without its warning that a large board will be sampled
                require_understood(name, BUILT_IN[name].understands, rules)
            else:
                self.player(name, rules)
        except (UserError, MissingExtraError) as error:
            return str(error)
        return None

    def require_suited(self, name: object, rules: Rules) -> str:
        if refusal := self.refusal(name := one_of("agent", name, self.policies), rules):
            raise UnsuitedRulesError(refusal)
        return name

    def choices(self, rules: Rules) -> list[dict[str, Any]]:
        """For the page's lists. An agent of this game that cannot play these very rules comes with the reason."""
        return [
            describe(name) | {"refusal": self.refusal(name, rules), "named": name in self.named}
            for name in self.policies
            if name not in BUILT_IN or rules.base_game in BUILT_IN[name].understands
        ]


def _is_counting(name: str) -> bool:
    return name in BUILT_IN and BUILT_IN[name].counts_layouts


def full_name(name: str) -> str:
    """One name for a folder, a file or `file.py:attribute`, however it was typed and wherever the server started."""
    path = os.path.expanduser(name)
    is_path = name not in BUILT_IN and (os.path.exists(path) or path.rpartition(":")[0].endswith(".py"))
    return os.path.abspath(path) if is_path else name


def describe(name: str) -> dict[str, Any]:
    name = full_name(name)
    about = f"{BUILT_IN[name].about}." if name in BUILT_IN else "Your own agent, named when the server was started."
    title, about = _PLAIN_WORDS.get(name, (os.path.basename(name) if os.path.isabs(name) else name, about))
    return {"name": name, "title": title, "about": about}
