"""A batch of games seen from the agent's seat: the one shell that the envs and evaluation share."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.agent import Agent
from battleship_env.engine.dealing import deal_all, make_setup
from battleship_env.engine.jit import Array, Record
from battleship_env.engine.rewards import Outcomes, make_payoff, outcome, write_outcomes
from battleship_env.engine.spec import make_spec
from battleship_env.engine.state import AGENT, NOBODY, Games, make_games
from battleship_env.moves import play_or_raise
from battleship_env.opponents import make_opponent
from battleship_env.rules import Rules


class Match:
    """Between calls, every game is either over or waiting for the agent."""

    def __init__(
        self, rules: Rules, count: int, opponent: str | Agent | None = None, reward: str | None = None
    ) -> None:
        self.rules = rules
        self.count = count
        self._spec = make_spec(rules)
        self._payoff = make_payoff(rules, reward)
        self._opponent = make_opponent(rules, opponent)
        self._all_drawn = make_setup()
        self._batch_shape = (count, *rules.observation_shape)
        self.games = make_games(rules, count)

    def seed(self, rows: int | list[int] | Array, seeds: ArrayLike) -> None:
        """Make each row's next game the first of its seed's series."""
        self.games.status["series_seed"][rows] = seeds
        self.games.status["games_dealt"][rows] = 0

    def deal(self, rows: Array, *setups: Record) -> None:
        """Start each row's next game. The rows take the setups in turn; with none, everything is drawn."""
        setups = setups or (self._all_drawn,)
        for turn, setup in enumerate(setups):
            deal_all(self._spec, self.games, rows[turn :: len(setups)].copy(), setup)
        if self._opponent is not None:
            self._opponent.begin(self.games, rows)
            self._opponent.reply(self.rules, self._spec, self.games)

    def play(self, actions: Array) -> None:
        """Play the agent's int64 actions and the opponent's replies. Games that are over stay as they are."""
        if self._opponent is None:
            play_or_raise(self.rules, self._spec, self.games, AGENT, actions)
            return
        with self.undone_on_error():
            play_or_raise(self.rules, self._spec, self.games, AGENT, actions)
            self._opponent.reply(self.rules, self._spec, self.games)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """An agent object can fail halfway through a round; the games must not be left waiting for it."""
        saved = self.games.copy() if self._opponent is not None and self._opponent.can_fail else None
        try:
            yield
        except BaseException:
            if saved is not None:
                self.games.restore(saved)
            raise

    def restore(self, saved: Games) -> None:
        self.games.restore(saved)
        if self._opponent is not None:
            self._opponent.begin(self.games, np.arange(self.count))

    def observations(self) -> Array:
        return self.games.views[:, AGENT].copy().reshape(self._batch_shape)

    def masks(self) -> Array:
        return self.games.masks[:, AGENT].copy()

    def outcome(self, game: int) -> tuple[float, bool, bool, bool]:
        """The last step's reward, terminated, truncated and illegal."""
        return outcome(self._spec, self._payoff, self.games, game)

    def outcomes(self) -> Outcomes:
        """`outcome` for every game."""
        count = self.count
        into = Outcomes(
            np.empty(count), np.empty(count, np.bool_), np.empty(count, np.bool_), np.empty(count, np.bool_)
        )
        write_outcomes(self._spec, self._payoff, self.games, into)
        return into

    def over(self) -> Array:
        return self.games.status["to_move"] == NOBODY

    def scores(self) -> dict[str, Array]:
        """What `info` reports when a game ends, for every game."""
        scores = {"turns": self.games.players["turns"][:, AGENT].copy()}
        if self.rules.is_duel:
            scores["won"] = self.games.status["winner"] == AGENT
        return scores
