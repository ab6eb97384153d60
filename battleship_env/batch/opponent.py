"""A batch of games seen from the agent's seat, in which the opponent replies by itself."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.agent import Agent, require_understood
from battleship_env.arrays import Array, BufferPool, boxed
from battleship_env.batch.games import GameBatch
from battleship_env.batch.seat import Seat
from battleship_env.batch.step import StepOutput, play_against_salvo_ai, play_alone, play_shots, reply_all
from battleship_env.batch.threads import share_out, share_size, thread_count
from battleship_env.checks import UserError, unknown
from battleship_env.engine.rewards import ENDED, outcome_arrays
from battleship_env.engine.state import AGENT, OPPONENT, Games
from battleship_env.engine.turns import ALL_PLAYED, first_refused
from battleship_env.fleets.hiders import BuiltInHider, Hider
from battleship_env.fleets.options import Setup
from battleship_env.rules import Rules, opponent_in
from battleship_env.salvo_ai.player import SalvoAI
from battleship_env.salvo_ai.scratch import LEVELS, make_scratch

NO_ACTIONS = np.zeros(0, np.int64)
NO_OUTPUT = (*outcome_arrays(0), np.zeros((0, 0, 0, 0), np.uint8), np.zeros((0, 0), np.int8))
_ROUNDS = {"against": play_against_salvo_ai, "shots": play_shots, "alone": play_alone}


class OpponentBatch(GameBatch):
    """A `GameBatch` in which the caller moves only for the agent, with `play`, and the opponent replies by itself.

    Between calls, every game is either over or waiting for the agent. Both Gymnasium envs are built on this.

    Args:
        rules: As in `GameBatch`, like `count`, `reward` and `hiders`.
        opponent: A SalvoAI level, which replies inside the engine, or any `Agent`. A game for one player takes none.
        threads: How many share a step's games. With None, as many as the batch has work and cores for.
        copy: With False, `step_and_observe` may return read-only views, which the next step overwrites.
    """

    def __init__(
        self,
        rules: Rules,
        count: int,
        opponent: str | Agent | None = None,
        reward: str | None = None,
        threads: int | None = 1,
        hiders: Mapping[int, Hider] | None = None,
        copy: bool = True,
    ) -> None:
        super().__init__(rules, count, reward, hiders)
        self._spec["agent_must_step"] = self._always_waits = rules.is_duel and not rules.traits.places
        opponent = opponent_in(rules, opponent)
        level = opponent if isinstance(opponent, str) else None
        if level is not None:
            if level not in LEVELS:
                role = "opponent" if rules.traits.fires else "seeker"
                raise UserError(f"{unknown(role, level, LEVELS)}, or pass one from battleship_agents.make_agent")
            require_understood(level, SalvoAI.understands, rules.opponent_rules)
            if rules.traits.places:  # the engine's one-call step does not place ships
                opponent, level = SalvoAI(rules.opponent_rules, level), None
        self.seat = None if opponent is None or isinstance(opponent, str) else Seat(opponent, self, OPPONENT)
        self._needs_python |= self.seat is not None
        self.threads = thread_count(threads, rules, count)
        self._boxes = self._spec, self._payoff, self._all_drawn
        self._scratch, *self._scratches = (boxed(make_scratch(level)) if level else None for _ in range(self.threads))
        self._kernel = (
            "against" if level else "shots" if rules.only_shoots else "alone"
        )  # a name, so that it can be pickled
        self._buffers = (
            *(BufferPool(each.shape, each.dtype) for each in outcome_arrays(count)),
            BufferPool((count, *rules.observation_shape), np.dtype(np.uint8), self.games.views),
            BufferPool((count, rules.action_count), np.dtype(np.int8), self.games.masks),
        )
        self._copies = copy or rules.traits.sides == 2  # a view of one side's planes would lead to the other's
        self.one_action = np.zeros(1, np.int64)  # the last that `play_one` was given

    def start_recording(self) -> None:
        super().start_recording()
        if self._scratch is not None:  # replies made inside the engine would miss the log
            self.seat = Seat(SalvoAI(self.rules, LEVELS[self._scratch["level"][0]]), self, OPPONENT)
            self._scratch, self._needs_python = None, True
            self.seat.begin()

    def use_hider(self, side: int, hider: BuiltInHider) -> None:
        super().use_hider(side, hider)
        self._boxes = self._spec, self._payoff, self._all_drawn

    def deal(self, rows: Array, setup: Setup | None = None) -> None:
        super().deal(rows, setup)
        if self.seat is not None:
            self.seat.begin(rows)
        if self.seat is None and self._scratch is None:
            return
        self._spec["agent_must_step"] = self.rules.is_duel
        try:
            self._reply()
        finally:  # where ships are placed, a later reply may follow steps that took no turn
            self._spec["agent_must_step"] = self._always_waits

    def play(self, actions: Array) -> None:
        """Play the agent's int64 actions and the opponent's replies. Games that are over stay as they are."""
        actions = self.checked_actions(actions)
        if self.seat is None and not self.logs:
            self._play_rounds(actions, NO_OUTPUT)
            return
        with self.undone_on_error():
            self.move(AGENT, actions)
            self._reply()

    def play_one(self, action: int) -> tuple[float, bool, bool, bool]:
        """`play`, then `outcome`, for a batch of one game and in a single call to the engine."""
        actions = self.one_action
        actions[0] = action
        if self.seat is not None or self.logs:
            self.play(actions)
            return self.outcome(0)
        rounds = _ROUNDS[self._kernel].unchecked
        refused, _, _, outcome = rounds(self._boxes, self._scratch, self._arrays, 0, 1, actions, NO_OUTPUT)
        if refused != ALL_PLAYED:
            self._raise_if_refused(AGENT, 0, actions)
        return outcome

    def step_and_observe(self, actions: ArrayLike) -> tuple[StepOutput, int, int]:
        """`play`, but a game that was over is dealt anew. Also returns how many ended, and how many were dealt.

        The observations are the engine's bytes, which lack Rangefinder's distances.
        """
        actions = self.checked_actions(actions)
        if self._needs_python or self._recording:
            return self._step_in_python(actions)
        rewards, flags, turns, observations, masks = self._buffers
        if self._copies:
            output = rewards.take(), flags.take(), turns.take(), observations.take(), masks.take()
            ended, dealt = self._play_rounds(actions, output)
            return output, ended, dealt
        outcomes = rewards.take(), flags.take(), turns.take()
        ended, dealt = self._play_rounds(actions, (*outcomes, *NO_OUTPUT[3:]))
        planes, legal = self.games.views.reshape(observations.shape), self.games.masks[:, AGENT].view(np.int8)
        planes.flags.writeable = legal.flags.writeable = False
        return (*outcomes, planes, legal), ended, dealt

    def play_out(self, level: str) -> None:
        """Finish every game with this SalvoAI level in the agent's seat, inside the engine and so unrecorded."""
        scratch, self.logs = boxed(make_scratch(level)), {}
        while not self.over().all():
            reply_all(self._spec, scratch, self._arrays, AGENT)
            self._reply()

    def restore(self, saved: Games | Mapping[str, Array]) -> None:
        super().restore(saved)
        if self.seat is not None:
            self.seat.begin()

    def _rows_in_play(self, side: int) -> Array:
        """A game that was over before the agent's first step waits for one, which only reports that."""
        rows = self.rows_to_move(side)
        turns, lost = self.games.players["turns"][rows], self.games.status["winner"][rows] == OPPONENT
        return rows[~lost & (turns[:, -1] - turns[:, AGENT] < self.rules.turn_limit)] if side == AGENT else rows

    def _reply(self) -> None:
        if self._scratch is not None:
            self._play_rounds(NO_ACTIONS, NO_OUTPUT)
        while self.seat is not None and (actions := self.seat.choose()) is not None:
            self.move(OPPONENT, actions)

    def _step_in_python(self, actions: Array) -> tuple[StepOutput, int, int]:
        finished = np.flatnonzero(self.over())
        self.move(AGENT, actions)
        self._reply()
        rewards, flags, turns = self._deal_and_report(finished)
        output = rewards, flags, turns, self.observations(), self.masks().view(np.int8)
        return output, int(flags[ENDED].sum()), finished.size

    def _play_rounds(self, actions: Array, output: StepOutput) -> tuple[int, int]:
        """For actions as `checked_actions` returns them. Returns how many games ended, and how many were dealt."""
        rounds = _ROUNDS[self._kernel].unchecked
        if self.threads == 1 or not actions.size:
            refused, ended, dealt, _ = rounds(self._boxes, self._scratch, self._arrays, 0, self.count, actions, output)
            self._raise_if_refused(AGENT, refused, actions)
            return ended, dealt

        def play_share(thread: int, first: int, stop: int) -> tuple[int, int]:
            scratch = self._scratches[thread - 1] if thread else self._scratch
            return rounds(self._boxes, scratch, self._arrays, first, stop, actions, output)[1:3]

        self._raise_if_refused(AGENT, first_refused(self._spec[0], self.games, AGENT, actions, 0, self.count), actions)
        shares = share_out(play_share, self.count, share_size(self.rules), self.threads)
        return sum(ended for ended, _ in shares), sum(dealt for _, dealt in shares)
