"""One chunk of a pairing's games, which is the unit of work here or on a worker, and gathering the chunks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from battleship_agents.evaluation.faults import BatchError, GuardedSeat, batch_fault, located, parts_of
from battleship_agents.evaluation.players import Pairing, make_player
from battleship_agents.evaluation.randomness import seeded
from battleship_agents.evaluation.results import Evaluation, Fault, FaultLog
from battleship_agents.evaluation.timeout import MoveTimer, OutOfTime
from battleship_agents.evaluation.trial import MoveRecorder, Recording, Trial, evaluation_seed
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.batch.opponent import DEFAULT_OPPONENT, OpponentBatch
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT

CHUNK = 500  # fixed, as the games that share a batch can sway a network's rounding and a policy's draws


class Chunk:
    """The results of the games from `first` on."""

    def __init__(self, trial: Trial, first: int) -> None:
        self.first, self.count = first, min(CHUNK, trial.games - first)
        self._turn_limit = trial.rules.turn_limit
        self.turns = np.zeros(self.count, np.int16)
        self.winners = np.full(self.count, NOBODY, np.int8)
        self.illegal = np.zeros((2, self.count), np.int32)  # by side
        self.faults: tuple[dict[int, str], dict[int, str]] = {}, {}  # by side, then by game
        self.moves: dict[int, Array] = {}  # by game, if it is recorded
        self.overrun: Overrun | None = None

    def forfeit(self, side: int, game: int, reason: str) -> None:
        self.faults[side][game] = reason
        self.turns[game - self.first], self.winners[game - self.first] = self._turn_limit, 1 - side


class Overrun(NamedTuple):
    side: int
    game: int
    reason: str


def play_chunk(pairing: Pairing, first: int, timer: MoveTimer) -> Chunk:
    """If a policy runs out of time, the chunk holds its `overrun` and no results."""
    trial, chunk = pairing.trial, Chunk(pairing.trial, first)
    numbers = np.arange(first, first + chunk.count)
    players = [player for player in (pairing.player, pairing.opponent) if player is not None]
    with _one_torch_thread():
        if all(player.is_ours for player in players):
            _play(pairing, numbers, chunk, timer)
            return chunk
        try:
            with seeded(
                [each for player in players for each in player.generators()], evaluation_seed(first, trial.seed)
            ):
                timer.supervise(lambda: _play(pairing, numbers, chunk, timer))
        except OutOfTime:
            if (call := timer.overrun) is None:
                raise
            batch = f" for a batch of {call.games} games" if call.games > 1 else ""
            reason = f"no answer in {timer.limit:g} s{batch} (--move-timeout, or move_timeout=, sets the limit)"
            if trial.rules.illegal == "raise":
                raise located(ValueError(reason), players[call.side].name, call.side, call.game, trial.seed) from None
            chunk = Chunk(trial, first)
            chunk.overrun = Overrun(call.side, int(call.game), reason)
    return chunk


def _play(pairing: Pairing, numbers: Array, chunk: Chunk, timer: MoveTimer) -> None:
    try:
        return _play_together(pairing, numbers, chunk, timer)
    except BatchError as caught:
        side, suspects, error = caught.side, caught.games.tolist(), caught.error
    faults = len(chunk.faults[side])
    for part in parts_of(numbers):
        _play(pairing, part, chunk, timer)
    if len(chunk.faults[side]) == faults:
        if pairing.trial.rules.illegal == "raise":
            name = pairing.player.name if side == AGENT else str(pairing.trial.opponent)
            raise located(error, name, side, suspects[0], pairing.trial.seed)
        for game in suspects:
            chunk.forfeit(side, game, batch_fault(error, len(numbers)))


def _play_together(pairing: Pairing, numbers: Array, chunk: Chunk, timer: MoveTimer) -> None:
    trial, player, opponent = pairing
    count, is_recorded = len(numbers), chunk.first < trial.recorded
    if is_recorded and trial.rules.is_duel:  # replies made inside the engine would miss the tape
        opponent = opponent or make_player(DEFAULT_OPPONENT, trial.rules)
    if not is_recorded and (opponent is None or opponent.level):
        batch: GameBatch = OpponentBatch(trial.rules, count, opponent.level if opponent else None)
        players = [player]
    else:
        batch, players = GameBatch(trial.rules, count), [player, opponent] if opponent else [player]
    batch.seed(np.arange(count), numbers.astype(np.uint64) + np.uint64(evaluation_seed(0, trial.seed)))
    for opener in (AGENT, OPPONENT):
        batch.deal(np.flatnonzero(numbers % 2 == opener), make_setup(first=opener))
    seats = [GuardedSeat(each, side, batch, numbers, trial.seed, timer) for side, each in enumerate(players)]
    for seat in reversed(seats):
        seat.begin()
    recorder = MoveRecorder(batch)
    if isinstance(batch, OpponentBatch) and player.level:
        batch.play_out(player.level)
    _play_out(batch, seats, recorder.move if is_recorded else batch.move)
    if is_recorded:
        chunk.moves.update(zip(numbers.tolist(), recorder.moves_by_row(), strict=True))

    rows = numbers - chunk.first
    chunk.turns[rows], chunk.winners[rows] = batch.scores()["turns"], batch.games.status["winner"]
    for side, seat in enumerate(seats):
        chunk.illegal[side, rows] = seat.illegal
        for game, reason in seat.faults.items():
            chunk.forfeit(side, game, reason)


def _play_out(batch: GameBatch, seats: list[GuardedSeat], move: Callable[[int, Array], None]) -> None:
    if isinstance(batch, OpponentBatch):
        while (actions := seats[AGENT].choose()) is not None:
            batch.play(actions)
        return
    while not batch.over().all():
        while batch.rules.is_duel and (actions := seats[OPPONENT].choose()) is not None:
            move(OPPONENT, actions)
        if (actions := seats[AGENT].choose()) is not None:
            move(AGENT, actions)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Sums split among threads round differently, and workers have one thread each."""
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    if torch is None or threads == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class ResultBuilder:
    """Takes the chunks in order of game."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing, games = pairing, pairing.trial.games
        self.done = 0
        self._turns, self._winners = np.zeros(games, np.int64), np.full(games, NOBODY, np.int8)
        self._moves: dict[int, Array] = {}
        self._conduct = tuple(FaultLog(np.zeros(games, np.int32)) for _ in (AGENT, OPPONENT))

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
