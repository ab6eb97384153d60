"""A seat that survives its policy, and finds the game in which it failed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from battleship_agents.evaluation.players import Player
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.timeout import MoveTimer, OutOfTime, lateness
from battleship_agents.evaluation.wrapped import WrappedBatch
from battleship_agents.importing import PolicyError, explain
from battleship_agents.loading.wrappers import in_rows
from battleship_agents.parallel.isolation import KeepsCrashingError
from battleship_agents.parallel.process import NoAnswerError
from battleship_env import AGENT, OPPONENT, GameBatch, IllegalActionError, Rules, Seat, UserError
from battleship_env.agent import checked_actions, is_built_in, refusal, ship_to_place
from battleship_env.arrays import Array
from battleship_env.text.dialogue import ReplyLog

_PARTS = 8


class BatchError(Exception):
    """A policy with memory failed on several games at once. Only playing them again, apart, can tell on which."""

    def __init__(self, side: int, games: Array, error: BaseException) -> None:
        self.side, self.games, self.error = side, games, error


class GivenUpError(BaseException):
    """A policy is not to be asked again. `reason` is for the game, and `having` ends "as the policy had".

    Not an Exception, so that a wrapper lets it through.
    """

    def __init__(self, side: int, game: int, reason: str, having: str = "run out of time") -> None:
        self.side, self.game, self.reason, self.having = side, int(game), reason, having


def parts_of(batch: Array) -> list[Array]:
    return np.array_split(batch, min(_PARTS, len(batch)))


def batch_fault(error: BaseException, games: int) -> str:
    return f"{explain(error)}, in a batch of {games} games but in no part of it"


class GuardedSeat:
    """A game in which the policy fails ends there, as a win for the other side. `numbers` has each row's game."""

    def __init__(
        self, player: Player, side: int, batch: GameBatch, numbers: Array, spec: EvaluationSpec, timer: MoveTimer
    ) -> None:
        self._seat = Seat(
            batch.numbering(player.agent) if isinstance(batch, WrappedBatch) else player.agent, batch, side
        )
        self._player, self._side, self._batch, self._timer = player, side, batch, timer
        self._numbers, self._spec = numbers, spec
        self._is_trusted = is_built_in(player.agent) and not spec.wrapper  # which may show it what cannot be
        self._strict = batch.rules.illegal == "raise"
        self._is_timed_here = player.runs_here
        self._function: Any = player.agent if player.is_function else None
        self.illegal = np.zeros(batch.count, np.int32)
        self.faults: dict[int, str] = {}  # by game
        self.replies: dict[int, ReplyLog] = {}  # the same, for a text function

    def begin(self) -> None:
        rows = np.arange(self._batch.count)
        if (self._seat.keeps_rows or self._seat.hides) and (error := self._try(rows, self._seat.begin)[1]):
            self._attribute(rows, error)

    def choose(self) -> Array | None:
        """As `Seat.choose`."""
        if self._function is not None:
            return self._choose_one()
        if not (rows := self._batch.rows_to_move(self._side)).size:
            return None
        actions = np.zeros(self._batch.count, np.int64)
        self._ask(rows, actions)
        masks = self._batch.masks(self._side)
        for row in np.flatnonzero((actions < 0) | (actions >= masks.shape[1])).tolist():
            self._fail(row, self._refusal(int(actions[row]), masks[row]))
            actions[row] = 0
        illegal = rows[~masks[rows, actions[rows]]]
        if illegal.size and self._strict:
            self._fail(illegal[0], self._refusal(int(actions[illegal[0]]), masks[illegal[0]]))
        self.illegal[illegal] += 1
        return actions

    def _refusal(self, action: int, mask: Array) -> UserError:
        if len(mask) == self._seat.rules.action_count:
            return refusal(self._seat.rules, action)
        return IllegalActionError(f"action {action} is not a legal one of the wrapper's {len(mask)} actions")

    def fail_unplaced(self) -> None:
        """Once the games are over. Otherwise a side that never placed its fleet would draw with everybody."""
        rules = self._seat.rules
        if (rows := np.flatnonzero(self.illegal >= rules.turn_limit)).size:
            for row in rows[ship_to_place(rules, self._batch.observations(self._side, rows)) >= 0]:
                self._fail(row, UserError("its fleet was still not placed at the turn limit"))

    def _ask(self, rows: Array, actions: Array) -> None:
        answers, error = self._try(rows, self._seat.ask, rows)
        if error is None:
            actions[rows] = answers
        elif self._seat.keeps_rows or len(rows) == 1:
            self._attribute(rows, error)
        else:
            faults = len(self.faults)
            for part in parts_of(rows):
                self._ask(part, actions)
            if len(self.faults) == faults:
                for row in rows:
                    self._fail(row, error, batch_fault(error, len(rows)))
                actions[rows] = 0

    def _choose_one(self) -> Array | None:
        """For a function, whose batch is one game. Arrays of one would take several times as long."""
        batch, side = self._batch, self._side
        if batch.to_move() != side:
            return None
        observation, mask = in_rows(batch.observations(side), 0), batch.masks(side)[0]
        action, error = self._try((0,), self._function.act_once, observation, mask.copy())
        if error is None and (not 0 <= action < len(mask) or (self._strict and not mask[action])):
            error = self._refusal(action, mask)
        if error is not None:
            self._fail(0, error)
            action = 0
        elif not mask[action]:
            self.illegal[0] += 1
        return np.array([action], np.int64)

    def _try(self, rows: Any, call: Callable[..., Any], *arguments: object) -> tuple[Any, BaseException | None]:
        if self._is_trusted:
            return call(*arguments), None
        game = self._numbers[rows[0]]
        if self._is_timed_here:
            self._timer.start(self._side, game, len(rows))
        try:
            return call(*arguments), None
        except (KeyboardInterrupt, OutOfTime):
            raise
        except NoAnswerError:
            raise GivenUpError(self._side, game, lateness(self._timer.limit, len(rows))) from None
        except KeepsCrashingError as error:
            raise GivenUpError(self._side, game, str(error), "kept crashing") from None
        except BaseException as error:
            return None, error
        finally:
            self._timer.stop()

    def _attribute(self, rows: Array, error: BaseException) -> None:
        """A policy with memory is shown the other rows too, so even a lone row to move is only a suspect."""
        if self._seat.keeps_rows and self._batch.count > 1:
            raise BatchError(self._side, self._numbers[rows], error)
        self._fail(rows[0], error)

    def _fail(self, row: int, error: BaseException, reason: str | None = None) -> None:
        game = int(self._numbers[row])
        if self._strict:
            raise located(error, self._player.name, self._side, game, self._spec)
        self.faults[game] = reason or explain(error)
        self._batch.forfeit(row, self._side)


class GuardedOpponent:
    """A user's opponent inside a wrapped env, for one game. If it fails there is no result, so it is given up."""

    def __init__(self, player: Player, game: int, rules: Rules, timer: MoveTimer) -> None:
        self._player, self._game, self._rules, self._timer = player, game, rules, timer
        self.illegal = 0
        for name in ("begin", "hide"):
            if hasattr(player.agent, name):
                setattr(self, name, partial(self._call, getattr(player.agent, name)))

    def act(self, observations: Array, masks: Array) -> Any:
        return self._call(self._act, observations, masks)

    def _act(self, observations: Array, masks: Array) -> Array:
        (action,) = actions = checked_actions(self._player.agent.act(observations, masks.copy()), 1, "its actions")
        if not 0 <= action < masks.shape[1] or (self._rules.illegal == "raise" and not masks[0, action]):
            raise refusal(self._rules, int(action))
        self.illegal += not masks[0, action]
        return actions

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        if self._player.runs_here:
            self._timer.start(OPPONENT, self._game, 1)
        try:
            return method(*arguments)
        except (Exception, SystemExit) as error:
            raise GivenUpError(OPPONENT, self._game, explain(error), "failed") from None
        finally:
            self._timer.stop()


def located(error: BaseException, name: str, side: int, game: int, spec: EvaluationSpec) -> BaseException:
    """The error to raise under `illegal="raise"`. A policy's own keeps its type."""
    where = f"{'' if side == AGENT else 'the opponent '}{name} in {spec.game_text(game)}"
    if isinstance(error, PolicyError) and isinstance(error.original, Exception):
        error = error.original
    elif isinstance(error, PolicyError) or not isinstance(error, Exception):  # it must not end the caller's program
        return UserError(f"{where}: {explain(error)}")
    if type(error) in (ValueError, UserError, IllegalActionError):
        error.args = (f"{where}: {error}",)
    else:
        error.add_note(f"Raised by {where}.")
    return error
