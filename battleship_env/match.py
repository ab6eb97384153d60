"""A batch of games seen from the agent's seat, in which the opponent replies by itself."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.agent import Agent, checked_actions
from battleship_env.checks import unknown
from battleship_env.engine.jit import Array, Record, boxed
from battleship_env.engine.rewards import ENDED, STEPPED, Outcomes
from battleship_env.engine.state import AGENT, OPPONENT, Games
from battleship_env.engine.turns import ALL_PLAYED
from battleship_env.rounds import Report, play_against_salvo_ai, play_alone
from battleship_env.rules import Rules
from battleship_env.salvo_ai.mind import LEVELS, make_mind
from battleship_env.salvo_ai.player import SalvoAI, reply_all
from battleship_env.seat import Seat
from battleship_env.stepper import NO_ACTIONS, NO_REPORT, Stepper
from battleship_env.table import GameLog

DEFAULT_OPPONENT = "salvo-hard"
_CANNOT_FAIL_HALFWAY = nullcontext()


class Match(Stepper):
    """Between calls, every game is either over or waiting for the agent.

    A SalvoAI level replies inside the engine, exactly as the agent of that name would. Any other opponent has a `Seat`.
    """

    def __init__(
        self,
        rules: Rules,
        count: int,
        opponent: str | Agent | None = None,
        reward: str | None = None,
        threads: int | None = 1,
    ) -> None:
        refuse_opponent(rules, opponent)
        level, self._seat = None, None
        if opponent is not None and not isinstance(opponent, str):
            self._seat = Seat(opponent, rules, OPPONENT)
        elif rules.is_duel:
            level = _checked_level(DEFAULT_OPPONENT if opponent is None else opponent)
        super().__init__(rules, count, level, reward, threads)
        self._one_action = np.zeros(1, np.int64)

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
        actions = checked_actions(actions, self.count, "actions")
        if self._seat is None and self.log is None:
            self._play_rounds(actions, NO_REPORT)
            return
        with self.undone_on_error():
            self.move(AGENT, actions)
            self._reply()

    def play_one(self, action: int) -> tuple[float, bool, bool, bool]:
        """`play`, then `outcome`, for a match of one game and in a single call to the engine."""
        actions = self._one_action
        actions[0] = action
        if self._seat is not None or self.log is not None:
            self.play(actions)
            return self.outcome(0)
        rounds = play_alone if self._mind is None else play_against_salvo_ai
        refused, _, _, outcome = rounds.unchecked(self._boxes, self._mind, self._arrays, 0, 1, actions, NO_REPORT)
        if refused != ALL_PLAYED:
            raise self._refusal(AGENT, 0, action)
        return outcome

    def step(self, actions: Array) -> Outcomes:
        """`play`, but a game that was over is dealt anew. The caller wraps it in `undone_on_error`."""
        return Outcomes.of(self.step_and_observe(actions)[0][:3])

    def step_and_observe(self, actions: ArrayLike) -> tuple[Report, int, int]:
        """`step`. Returns its report, how many games ended, and how many were dealt anew."""
        actions = checked_actions(actions, self.count, "actions")
        if self._seat is not None:
            return self._step_with_seat(actions)
        report = self._new_report()
        ended, dealt = self._play_rounds(actions, report)
        if self.rules.is_rangefinder:
            report = *report[:3], self.observations(), report[4]
        return report, ended, dealt

    def play_out(self, level: str) -> None:
        """Finish every game with this SalvoAI level in the agent's seat, inside the engine and so unrecorded."""
        mind, self.log = boxed(make_mind(level)), None
        while not self.over().all():
            reply_all(self._spec, mind, self._arrays, AGENT)
            self._reply()

    @property
    def cannot_fail_halfway(self) -> bool:
        return self._seat is None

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
            self._play_rounds(NO_ACTIONS, NO_REPORT)
        while self._seat is not None and (actions := self._seat.choose(self.games)) is not None:
            self.move(OPPONENT, actions)

    def _step_with_seat(self, actions: Array) -> tuple[Report, int, int]:
        finished = np.flatnonzero(self.over())
        self.move(AGENT, actions)
        self._reply()
        if finished.size:
            self.deal(finished)
        rewards, flags, turns = self._outcome_arrays()
        flags[STEPPED, finished] = False
        report = rewards, flags, turns, self.observations(), self.masks().view(np.int8)
        return report, int(flags[ENDED].sum()), finished.size


def refuse_opponent(rules: Rules, opponent: object) -> None:
    if opponent is not None and not rules.is_duel:
        raise ValueError(f"an opponent needs a duel: {rules.game.title()} is played alone")


def _checked_level(name: str) -> str:
    if name not in LEVELS:
        raise ValueError(f"{unknown('opponent', name, LEVELS)}, or pass an agent from battleship_agents.make_agent")
    return name
