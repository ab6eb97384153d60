"""One chunk of a pairing's games: the unit of work, here or on a worker."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from battleship_agents.recording import Tape
from battleship_agents.referee.guard import BatchError, GuardedSeat, blame_on_batch, located, parts_of
from battleship_agents.referee.players import Pairing, make_player
from battleship_agents.referee.randomness import seeded
from battleship_agents.referee.stopwatch import OutOfTime, Stopwatch
from battleship_agents.results import Trial
from battleship_agents.seeds import evaluation_seed
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT
from battleship_env.match import DEFAULT_OPPONENT, Match
from battleship_env.table import Table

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


def play_chunk(pairing: Pairing, first: int, watch: Stopwatch) -> Chunk:
    """If a policy runs out of time, the chunk holds its `overrun` and no results."""
    trial, chunk = pairing.trial, Chunk(pairing.trial, first)
    numbers = np.arange(first, first + chunk.count)
    players = [player for player in (pairing.player, pairing.opponent) if player is not None]
    with _one_torch_thread():
        if all(player.is_ours for player in players):
            _play(pairing, numbers, chunk, watch)
            return chunk
        try:
            with seeded(
                [each for player in players for each in player.generators()], evaluation_seed(first, trial.seed)
            ):
                watch.supervise(lambda: _play(pairing, numbers, chunk, watch))
        except OutOfTime:
            if (call := watch.overrun) is None:
                raise
            batch = f" for a batch of {call.games} games" if call.games > 1 else ""
            reason = f"no answer in {watch.limit:g} s{batch} (--move-timeout, or move_timeout=, sets the limit)"
            if trial.rules.illegal == "raise":
                raise located(ValueError(reason), players[call.side].name, call.side, call.game, trial.seed) from None
            chunk = Chunk(trial, first)
            chunk.overrun = Overrun(call.side, int(call.game), reason)
    return chunk


def _play(pairing: Pairing, numbers: Array, chunk: Chunk, watch: Stopwatch) -> None:
    try:
        return _play_together(pairing, numbers, chunk, watch)
    except BatchError as caught:
        side, suspects, error = caught.side, caught.games.tolist(), caught.error
    faults = len(chunk.faults[side])
    for part in parts_of(numbers):
        _play(pairing, part, chunk, watch)
    if len(chunk.faults[side]) == faults:
        if pairing.trial.rules.illegal == "raise":
            name = pairing.player.name if side == AGENT else str(pairing.trial.opponent)
            raise located(error, name, side, suspects[0], pairing.trial.seed)
        for game in suspects:
            chunk.forfeit(side, game, blame_on_batch(error, len(numbers)))


def _play_together(pairing: Pairing, numbers: Array, chunk: Chunk, watch: Stopwatch) -> None:
    trial, player, opponent = pairing
    count, is_recorded = len(numbers), chunk.first < trial.recorded
    if is_recorded and trial.rules.is_duel:  # replies made inside the engine would miss the tape
        opponent = opponent or make_player(DEFAULT_OPPONENT, trial.rules)
    if not is_recorded and (opponent is None or opponent.level):
        table: Table = Match(trial.rules, count, opponent.level if opponent else None)
        players = [player]
    else:
        table, players = Table(trial.rules, count), [player, opponent] if opponent else [player]
    table.seed(np.arange(count), numbers.astype(np.uint64) + np.uint64(evaluation_seed(0, trial.seed)))
    for opener in (AGENT, OPPONENT):
        table.deal(np.flatnonzero(numbers % 2 == opener), make_setup(first=opener))
    seats = [GuardedSeat(each, side, table, numbers, trial.seed, watch) for side, each in enumerate(players)]
    for seat in reversed(seats):
        seat.begin()
    tape = Tape(table)
    if isinstance(table, Match) and player.level:
        table.play_out(player.level)
    _play_out(table, seats, tape.move if is_recorded else table.move)
    if is_recorded:
        chunk.moves.update(zip(numbers.tolist(), tape.moves_by_row(), strict=True))

    rows = numbers - chunk.first
    chunk.turns[rows], chunk.winners[rows] = table.scores()["turns"], table.games.status["winner"]
    for side, seat in enumerate(seats):
        chunk.illegal[side, rows] = seat.illegal
        for game, reason in seat.faults.items():
            chunk.forfeit(side, game, reason)


def _play_out(table: Table, seats: list[GuardedSeat], move: Callable[[int, Array], None]) -> None:
    if isinstance(table, Match):
        while (actions := seats[AGENT].choose()) is not None:
            table.play(actions)
        return
    while not table.over().all():
        while table.rules.is_duel and (actions := seats[OPPONENT].choose()) is not None:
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
