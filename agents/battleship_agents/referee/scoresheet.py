"""Gathering a pairing's chunks into its result."""

import sys

import numpy as np

from battleship_agents.conduct import Conduct, Fault
from battleship_agents.recording import Recording
from battleship_agents.referee.chunk import Chunk, Overrun
from battleship_agents.referee.players import Pairing
from battleship_agents.results import Evaluation
from battleship_agents.seeds import evaluation_seed
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT


class Scoresheet:
    """Takes the chunks in order of game."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing, games = pairing, pairing.trial.games
        self.done = 0
        self._turns, self._winners = np.zeros(games, np.int64), np.full(games, NOBODY, np.int8)
        self._moves: dict[int, Array] = {}
        self._conduct = tuple(Conduct(np.zeros(games, np.int32)) for _ in (AGENT, OPPONENT))

    @property
    def is_full(self) -> bool:
        return self.done == self.pairing.trial.games

    def add(self, chunk: Chunk) -> None:
        games = slice(chunk.first, chunk.first + chunk.count)
        self._turns[games], self._winners[games] = chunk.turns, chunk.winners
        for side, conduct in enumerate(self._conduct):
            conduct.illegal[games] = chunk.illegal[side]
            conduct.faults.extend(self._fault(*each) for each in sorted(chunk.faults[side].items()))
        self._moves |= chunk.moves
        self.done = games.stop

    def forfeit_the_rest(self, side: int, reason: str, overrun: Overrun | None = None) -> None:
        """The overrun's own fault is listed before the games that were given up for it."""
        trial = self.pairing.trial
        self._turns[self.done :], self._winners[self.done :] = trial.rules.turn_limit, 1 - side
        faults, rest = self._conduct[side].faults, range(self.done, trial.games)
        faults += [self._fault(overrun.game, overrun.reason)] if overrun else []
        faults += [self._fault(game, reason) for game in rest if overrun is None or game != overrun.game]
        self.done = trial.games

    def opponents_fault(self) -> Fault | None:
        return next(iter(self._conduct[OPPONENT].faults), None)

    def result(self) -> Evaluation:
        trial, (own, opponents) = self.pairing.trial, self._conduct
        drawn = np.flatnonzero((self._winners == NOBODY) & trial.rules.is_duel)
        won, illegal_actions = self._winners == AGENT, int(own.illegal.sum())
        recording = Recording.of(self._moves, min(trial.games, trial.recorded))
        return Evaluation(
            self.pairing.player.name, trial, self._turns, won, illegal_actions, own, opponents, drawn, recording
        )

    def _fault(self, game: int, reason: str) -> Fault:
        return Fault(game, evaluation_seed(0, self.pairing.trial.seed) + game, sys.intern(reason))
