"""A seat that survives its policy, and finds the game in which it failed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from battleship_agents.evaluation.players import Player
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.timeout import GivenUpError, MoveTimer
from battleship_agents.evaluation.wrapped import WrappedBatch
from battleship_agents.importing import explain
from battleship_agents.loading.wrappers import in_rows
from battleship_agents.parallel.isolation import KeepsCrashingError
from battleship_agents.parallel.process import NoAnswerError
from battleship_env import GameBatch, IllegalActionError, Seat, UserError
from battleship_env.agent import is_built_in, refusal, ship_to_place
from battleship_env.arrays import Array
from battleship_env.text.dialogue import ReplyLog

_PARTS = 8


class BatchError(Exception):
    """A policy with memory failed on several rows at once. Only playing them again, apart, can tell on which."""

    def __init__(self, seat: "GuardedSeat", rows: Array, error: BaseException) -> None:
        self.seat, self.rows, self.error = seat, rows, error


def parts_of(batch: Array) -> list[Array]:
    return np.array_split(batch, min(_PARTS, len(batch)))


class GuardedSeat:
    """A game in which the policy fails ends there, as a win for the other side. `numbers` has each row's game."""

    def __init__(
        self, player: Player, side: int, batch: GameBatch, numbers: Array, spec: EvaluationSpec, timer: MoveTimer
    ) -> None:
        agent = batch.numbering(player.agent) if isinstance(batch, WrappedBatch) else player.agent
        self._seat, self.side = Seat(agent, batch, side), side
        self._player, self._batch, self._numbers, self._spec, self._timer = player, batch, numbers, spec, timer
        self._is_trusted = is_built_in(player.agent) and not spec.wrapper  # a wrapper may show it impossible boards
        self._strict = batch.rules.illegal == "raise"
        self._is_timed_here = player.runs_here
        self._function: Any = player.agent if player.is_function else None
        self.illegal = np.zeros(batch.count, np.int32)
        self.faults: dict[int, str] = {}  # by game
        self.replies: dict[int, ReplyLog] = {}  # the same, for a text function

    def begin(self, rows: Array) -> None:
        if (self._seat.keeps_rows or self._seat.hides) and (error := self._try(self._numbers, self._seat.begin)[1]):
            self._attribute(rows, error)

    def choose(self) -> Array | None:
        """As `Seat.choose`."""
        if self._function is not None:
            return self._choose_one()
        if not (rows := self._batch.rows_to_move(self.side)).size:
            return None
        actions = np.zeros(self._batch.count, np.int64)
        self._ask(rows, actions)
        masks = self._batch.masks(self.side)
        for row in np.flatnonzero((actions < 0) | (actions >= masks.shape[1])).tolist():
            self._fail(row, self._refusal(int(actions[row]), masks[row]))
            actions[row] = 0
        illegal = rows[~masks[rows, actions[rows]]]
        if illegal.size and self._strict:
            self._fail(illegal[0], self._refusal(int(actions[illegal[0]]), masks[illegal[0]]))
        self.illegal[illegal] += 1
        return actions

    def fail_together(self, rows: Array, error: BaseException, batch_size: int) -> None:
        for row in rows:
            self._fail(row, error, f", in a batch of {batch_size} games but in no part of it")

    def fail_unplaced(self) -> None:
        """Once the games are over. Otherwise a side that never placed its fleet would draw with everybody."""
        rules = self._seat.rules
        if not self._spec.wrapper and (rows := np.flatnonzero(self.illegal >= rules.turn_limit)).size:
            for row in rows[ship_to_place(rules, self._batch.observations(self.side, rows)) >= 0]:
                self._fail(row, UserError("its fleet was still not placed at the turn limit"))

    def _refusal(self, action: int, mask: Array) -> UserError:
        if len(mask) == self._seat.rules.action_count:
            return refusal(self._seat.rules, action)
        return IllegalActionError(f"action {action} is not a legal one of the wrapper's {len(mask)} actions")

    def _ask(self, rows: Array, actions: Array) -> None:
        answers, error = self._try(self._numbers[rows], self._seat.ask, rows)
        if error is None:
            actions[rows] = answers
        elif self._seat.keeps_rows or len(rows) == 1:
            self._attribute(rows, error)
        else:
            faults = len(self.faults)
            for part in parts_of(rows):
                self._ask(part, actions)
            if len(self.faults) == faults:
                self.fail_together(rows, error, len(rows))
                actions[rows] = 0

    def _choose_one(self) -> Array | None:
        """For a function, whose batch is one game. Arrays of one would take several times as long."""
        batch, side = self._batch, self.side
        if batch.to_move() != side:
            return None
        observation, mask = in_rows(batch.observations(side), 0), batch.masks(side)[0]
        action, error = self._try(self._numbers, self._function.act_once, observation, mask.copy())
        if error is None and (not 0 <= action < len(mask) or (self._strict and not mask[action])):
            error = self._refusal(action, mask)
        if error is not None:
            self._fail(0, error)
            action = 0
        elif not mask[action]:
            self.illegal[0] += 1
        return np.array([action], np.int64)

    def _try(self, games: Array, call: Callable[..., Any], *arguments: object) -> tuple[Any, BaseException | None]:
        """The policy's answer about these games, or its error."""
        if self._is_trusted:
            return call(*arguments), None
        if self._is_timed_here:
            self._timer.start(self.side, games)
        try:
            return call(*arguments), None
        except (KeyboardInterrupt, GivenUpError):
            raise
        except (NoAnswerError, KeepsCrashingError) as error:
            raise GivenUpError(self.side, games, error) from None
        except BaseException as error:
            return None, error
        finally:
            self._timer.stop()

    def _attribute(self, rows: Array, error: BaseException) -> None:
        """A policy with memory is shown the other rows too, so even a lone row to move is only a suspect."""
        if self._seat.keeps_rows and self._batch.count > 1:
            raise BatchError(self, rows, error)
        self._fail(rows[0], error)

    def _fail(self, row: int, error: BaseException, remark: str = "") -> None:
        if self._strict:
            raise GivenUpError(self.side, self._numbers[[row]], error)
        self.faults[int(self._numbers[row])] = explain(error) + remark
        self._batch.forfeit(row, self.side)
