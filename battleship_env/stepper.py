"""A table that plays whole rounds inside the engine, with as little Python as can be."""

import numpy as np

from battleship_env.engine.jit import Array, boxed
from battleship_env.engine.rewards import outcome_arrays
from battleship_env.engine.state import AGENT
from battleship_env.engine.turns import ALL_PLAYED, first_refused
from battleship_env.recycling import Recycler
from battleship_env.rounds import Report, play_against_salvo_ai, play_alone
from battleship_env.rules import Rules
from battleship_env.salvo_ai.mind import make_mind
from battleship_env.table import Table
from battleship_env.threads import share_out, share_size, thread_count

NO_ACTIONS = np.zeros(0, np.int64)
NO_REPORT = (*outcome_arrays(0), np.zeros((0, 0, 0, 0), np.uint8), np.zeros((0, 0), np.int8))


class Stepper(Table):
    """`level` is the SalvoAI that replies, if any."""

    def __init__(self, rules: Rules, count: int, level: str | None, reward: str | None, threads: int | None) -> None:
        super().__init__(rules, count, reward)
        self.threads = thread_count(threads, rules, count)
        self._boxes = self._spec, self._payoff, self._all_drawn
        self._mind = None if level is None else boxed(make_mind(level))
        self._minds = [None if level is None else boxed(make_mind(level)) for _ in range(1, self.threads)]
        self._recyclers = (
            *(Recycler(each.shape, each.dtype) for each in outcome_arrays(count)),
            Recycler((count, *rules.observation_shape), np.dtype(np.uint8), self.games.views),
            Recycler((count, rules.action_count), np.dtype(np.int8), self.games.masks),
        )

    def _new_report(self) -> Report:
        rewards, flags, turns, observations, masks = self._recyclers
        return rewards.take(), flags.take(), turns.take(), observations.take(), masks.take()

    def _play_rounds(self, actions: Array, report: Report) -> tuple[int, int]:
        """For actions as `checked_actions` returns them. Returns how many games ended, and how many were dealt."""
        rounds = (play_alone if self._mind is None else play_against_salvo_ai).unchecked
        if self.threads == 1 or not actions.size:
            refused, ended, dealt, _ = rounds(self._boxes, self._mind, self._arrays, 0, self.count, actions, report)
            if refused != ALL_PLAYED:
                self._raise_if_refused(AGENT, refused, actions)
            return ended, dealt

        def play_share(thread: int, first: int, stop: int) -> tuple[int, int]:
            mind = self._minds[thread - 1] if thread else self._mind
            return rounds(self._boxes, mind, self._arrays, first, stop, actions, report)[1:3]

        self._raise_if_refused(AGENT, first_refused(self._spec[0], self.games, AGENT, actions, 0, self.count), actions)
        shares = share_out(play_share, self.count, share_size(self.rules), self.threads)
        return sum(ended for ended, _ in shares), sum(dealt for _, dealt in shares)
