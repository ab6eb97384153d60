"""A batch of games seen from the agent's seat, in which the opponent replies by itself."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from battleship_env.agent import Agent
from battleship_env.checks import unknown
from battleship_env.engine.jit import Array, Record, boxed
from battleship_env.engine.rewards import Outcomes, outcome_arrays
from battleship_env.engine.solo import step_all
from battleship_env.engine.state import AGENT, OPPONENT, Games
from battleship_env.rules import Rules
from battleship_env.salvo_ai.mind import LEVELS, make_mind
from battleship_env.salvo_ai.player import SalvoAI, reply_all
from battleship_env.seat import Seat
from battleship_env.table import GameLog, Table

DEFAULT_OPPONENT = "salvo-hard"
_CANNOT_FAIL_HALFWAY = nullcontext()


class Match(Table):
    """Between calls, every game is either over or waiting for the agent.

    A SalvoAI level replies inside the engine, exactly as the agent of that name would. Any other opponent has a `Seat`.
    """

    def __init__(
        self, rules: Rules, count: int, opponent: str | Agent | None = None, reward: str | None = None
    ) -> None:
        super().__init__(rules, count, reward)
        self._mind: Array | None = None
        self._seat: Seat | None = None
        if not rules.is_duel:
            refuse_opponent(rules, opponent)
        elif opponent is None or isinstance(opponent, str):
            self._mind = boxed(make_mind(_checked_level(DEFAULT_OPPONENT if opponent is None else opponent)))
        else:
            self._seat = Seat(opponent, rules, OPPONENT)

    def start_recording(self) -> None:
        super().start_recording()
        if self._mind is not None:  # replies made inside the engine would miss the log
            self._seat = Seat(SalvoAI(self.rules, LEVELS[self._mind["level"][0]]), self.rules, OPPONENT)
            self._mind = None
            self._seat.begin(self.games, np.arange(self.count))

    def deal(self, rows: Array, *setups: Record) -> None:
        super().deal(rows, *setups)
        if self._seat is not None:
            self._seat.begin(self.games, rows)
        self._reply()

    def play(self, actions: Array) -> None:
        """Play the agent's int64 actions and the opponent's replies. Games that are over stay as they are."""
        with self.undone_on_error():
            self.move(AGENT, actions)
            self._reply()

    def step(self, actions: Array) -> Outcomes:
        """`play`, but a game that was over is dealt anew. The caller wraps it in `undone_on_error`."""
        if not self.rules.is_duel:
            into = outcome_arrays(self.count)
            refused = step_all(self._spec, self._payoff, self._all_drawn, self._arrays, actions, into)
            self._raise_if_refused(AGENT, refused, actions)
            return Outcomes.of(into)
        finished = np.flatnonzero(self.over())
        self.move(AGENT, actions)
        self._reply()
        if finished.size:
            self.deal(finished)
        outcomes = self.outcomes()
        outcomes.redealt[finished] = True
        return outcomes

    def play_out(self, level: str) -> None:
        """Finish every game with this SalvoAI level in the agent's seat, inside the engine and so unrecorded."""
        mind, self.log = boxed(make_mind(level)), None
        while not self.over().all():
            reply_all(self._spec, mind, self._arrays, AGENT)
            self._reply()

    def undone_on_error(self) -> AbstractContextManager[None]:
        """An agent object can fail halfway through a round; the games must not be left waiting for it."""
        return _CANNOT_FAIL_HALFWAY if self._seat is None else self._undoing()

    @contextmanager
    def _undoing(self) -> Iterator[None]:
        games, log = self.games.copy(), self.log and GameLog(self.log.dealt, self.log.actions.copy())
        try:
            yield
        except BaseException:
            self.games.restore(games)
            self.log = log
            raise

    def restore(self, saved: Games) -> None:
        super().restore(saved)
        if self._seat is not None:
            self._seat.begin(self.games, np.arange(self.count))

    def _reply(self) -> None:
        if self._mind is not None:
            reply_all(self._spec, self._mind, self._arrays, OPPONENT)
        while self._seat is not None and (actions := self._seat.choose(self.games)) is not None:
            self.move(OPPONENT, actions)


def refuse_opponent(rules: Rules, opponent: object) -> None:
    if opponent is not None and not rules.is_duel:
        raise ValueError(f"an opponent needs a duel: {rules.game.title()} is played alone")


def _checked_level(name: str) -> str:
    if name not in LEVELS:
        raise ValueError(f"{unknown('opponent', name, LEVELS)}, or pass an agent from battleship_agents.make_agent")
    return name
