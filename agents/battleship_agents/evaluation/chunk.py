"""One chunk of a pairing's games, which is the unit of work here or on a worker, and gathering the chunks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from battleship_agents.evaluation.fault_log import Fault, FaultLog
from battleship_agents.evaluation.faults import (
    BatchError,
    GivenUpError,
    GuardedOpponent,
    GuardedSeat,
    batch_fault,
    located,
    parts_of,
)
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.recording import MoveRecorder, Recording
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.text_seat import TextSeat
from battleship_agents.evaluation.timeout import MoveTimer, OutOfTime, lateness
from battleship_agents.evaluation.wrapped import WrappedBatch
from battleship_agents.loading.wrappers import Wrapper
from battleship_agents.parallel.isolation import IsolatedAgent
from battleship_agents.parallel.randomness import seeded
from battleship_agents.parallel.serialization import generators_in, homes_of
from battleship_agents.playing import move_in, play_out
from battleship_env import AGENT, NOBODY, OPPONENT, WATER, GameBatch, MemoryRules, OpponentBatch, UserError
from battleship_env.agent import is_built_in
from battleship_env.arrays import Array
from battleship_env.fleets.options import one_way
from battleship_env.text.dialogue import ReplyLog

CHUNK = 500  # fixed, as the games that share a batch can sway a network's rounding and a policy's draws


class Scores:
    """The results of `count` games from `first` on: one chunk's, or all of a pairing's as its chunks are added."""

    def __init__(self, spec: EvaluationSpec, first: int, count: int) -> None:
        self.spec, self.first, self.count, self.done = spec, first, count, 0
        self.turns = np.zeros(count, np.int64)
        self.hits = np.zeros(count, np.int16)
        self.returns = np.zeros(count if spec.wrapper else 0)
        self.winners = np.full(count, NOBODY, np.int8)
        self.illegal = np.zeros((2, count), np.int32)  # by side
        self.faults: tuple[dict[int, str], dict[int, str]] = {}, {}  # by side, then by game
        self.replies: tuple[dict[int, ReplyLog], dict[int, ReplyLog]] = {}, {}  # the same, for text functions
        self.moves: dict[int, Array] = {}  # by game, if it is recorded
        self.ships: dict[int, Array] = {}  # the same, if players place them
        # The side that was, and what it had done. That leaves the chunk with one fault and no results.
        self.given_up: tuple[int, str] | None = None

    def forfeit(self, side: int, game: int, reason: str) -> None:
        self.faults[side].setdefault(game, sys.intern(reason))
        self.turns[game - self.first], self.winners[game - self.first] = self.spec.worst_turns, 1 - side
        self.hits[game - self.first] = 0

    def add(self, chunk: "Scores") -> None:
        """Chunks come in order of game."""
        games = slice(chunk.first, chunk.first + chunk.count)
        self.turns[games], self.winners[games], self.illegal[:, games] = chunk.turns, chunk.winners, chunk.illegal
        self.hits[games], self.returns[games] = chunk.hits, chunk.returns
        for side, faults in enumerate(chunk.faults):
            self.faults[side].update((game, sys.intern(reason)) for game, reason in sorted(faults.items()))
            self.replies[side].update(chunk.replies[side])
        self.moves |= chunk.moves
        self.ships |= chunk.ships
        self.done = games.stop if chunk.given_up is None else games.start

    def log(self, side: int) -> FaultLog:
        faults = [Fault(game, self.spec.seeds[game], why) for game, why in self.faults[side].items()]
        return FaultLog(self.illegal[side], faults, self.replies[side])

    def result(self, player: Player) -> Evaluation:
        recording = Recording.of(
            self.moves, self.ships, 0 if self.spec.wrapper else min(self.count, self.spec.recorded)
        )
        hits = self.hits if isinstance(self.spec.rules, MemoryRules) else None
        logs, weights = (self.log(AGENT), self.log(OPPONENT)), getattr(player.agent, "weights_chosen", ())
        more: dict[str, Any] = {"wrapped_returns": self.returns if self.spec.wrapper else None, "card": player.card}
        return Evaluation(player.name, self.spec, self.turns, self.winners, *logs, hits, recording, weights, **more)


def play_chunk(pairing: Pairing, first: int, timer: MoveTimer) -> Scores:
    spec, players = pairing.spec, pairing.players
    chunk = Scores(spec, first, min(CHUNK, spec.games - first))
    numbers = np.arange(first, first + chunk.count)
    # A function has no rows to tell games apart by, so it is given whole games in turn. So is a user's opponent inside
    # a wrapped env, where nothing else could tell in which game it failed.
    in_turn = any(player.is_function for player in players) or (spec.wrapper and _is_users(pairing.opponent))
    batches = numbers[:, None] if in_turn else numbers[None]

    def play() -> None:
        for batch in batches:
            _play(pairing, batch, chunk, timer)

    try:
        with _one_torch_thread(), _policies_seeded(pairing, first):
            _timed(play, timer) if any(player.runs_here for player in players) else play()
    except GivenUpError as end:
        if spec.rules.illegal == "raise":
            raise located(UserError(end.reason), players[end.side].name, end.side, end.game, spec) from None
        chunk = Scores(spec, first, chunk.count)
        chunk.given_up = end.side, end.having
        chunk.forfeit(end.side, end.game, end.reason)
    return chunk


def _is_users(player: Player | None) -> bool:
    return player is not None and not is_built_in(player.agent)


def _timed(play: Callable[[], None], timer: MoveTimer) -> None:
    try:
        timer.supervise(play)
    except OutOfTime:
        if (call := timer.overrun) is None:
            raise
        raise GivenUpError(call.side, call.game, lateness(timer.limit, call.games)) from None


@contextmanager
def _policies_seeded(pairing: Pairing, first: int) -> Iterator[None]:
    """Each process's generators, from a seed that gives away neither the games nor the other side's draws."""
    chunk_seed = np.array([pairing.spec.seeds[first]], np.uint64)
    seeds = {each: int(one_way(chunk_seed, f"generators {side}")[0]) for side, each in enumerate(pairing.players)}
    here = [player for player in seeds if player.runs_here]
    generators = [each for player in here for each in player.generators]
    if wrapper := pairing.spec.wrapper:
        generators += generators_in(wrapper.make, homes_of(wrapper.make))
    with ExitStack() as stack:
        if here or wrapper:
            stack.enter_context(seeded(generators, seeds[here[0] if here else pairing.player]))
        for player, seed in seeds.items():
            if isinstance(player.agent, IsolatedAgent):
                stack.enter_context(player.agent.seeded(seed))
        yield


def _play(pairing: Pairing, numbers: Array, chunk: Scores, timer: MoveTimer) -> None:
    try:
        if wrapper := pairing.spec.wrapper:
            return _play_wrapped(wrapper, pairing, numbers, chunk, timer)
        return _play_together(pairing, numbers, chunk, timer)
    except BatchError as caught:
        side, suspects, error = caught.side, caught.games.tolist(), caught.error
    faults = len(chunk.faults[side])
    for part in parts_of(numbers):
        _play(pairing, part, chunk, timer)
    if len(chunk.faults[side]) == faults:
        if pairing.spec.rules.illegal == "raise":
            raise located(error, pairing.players[side].name, side, suspects[0], pairing.spec)
        for game in suspects:
            chunk.forfeit(side, game, batch_fault(error, len(numbers)))


def _play_together(pairing: Pairing, numbers: Array, chunk: Scores, timer: MoveTimer) -> None:
    spec, player, opponent = pairing
    is_recorded = chunk.first < spec.recorded
    if is_recorded or (opponent and not opponent.level):  # replies made inside the engine would not be recorded
        batch, players = GameBatch(spec.rules, len(numbers)), pairing.players
    else:
        batch, players = OpponentBatch(spec.rules, len(numbers), opponent.level if opponent else None), [player]
    spec.deal(batch, numbers)
    seats = _seated(pairing, len(players), batch, numbers, timer)
    recorder = MoveRecorder(batch)
    if isinstance(batch, OpponentBatch) and player.level:
        batch.play_out(player.level)
    play_out(seats, recorder.move if is_recorded else partial(move_in, batch))
    if is_recorded:
        chunk.moves.update(zip(numbers.tolist(), recorder.moves_by_row(), strict=True))
        if spec.rules.traits.places:
            chunk.ships.update(zip(numbers.tolist(), batch.games.boards != WATER, strict=True))

    rows = numbers - chunk.first
    chunk.turns[rows], chunk.winners[rows] = batch.scores()["turns"], batch.games.status["winner"]
    chunk.hits[rows] = sum(spec.rules.ships) - batch.games.fleets["unhit"][:, OPPONENT].sum(axis=1)
    for side, seat in enumerate(seats):
        seat.fail_unplaced()
        _log(seat, side, rows, chunk)


def _play_wrapped(wrapper: Wrapper, pairing: Pairing, numbers: Array, chunk: Scores, timer: MoveTimer) -> None:
    spec, _, rival = pairing
    opponent: Any = rival and (rival.level or rival.agent)
    if rival and _is_users(rival):
        opponent = GuardedOpponent(rival, numbers[0], spec.rules.opponent_rules, timer)
    spec.deal(batch := WrappedBatch(wrapper, spec.rules, len(numbers), opponent=opponent), numbers)
    play_out(seats := _seated(pairing, 1, batch, numbers, timer), batch.move)
    rows = numbers - chunk.first
    chunk.turns[rows], chunk.winners[rows], chunk.returns[rows] = batch.turns, batch.winning_sides, batch.returns
    chunk.illegal[OPPONENT, rows] = getattr(opponent, "illegal", 0)
    _log(seats[AGENT], AGENT, rows, chunk)


def _seated(pairing: Pairing, sides: int, batch: GameBatch, numbers: Array, timer: MoveTimer) -> list[GuardedSeat]:
    spec, rivals = pairing.spec, (pairing.spec.opponent, pairing.player.name)
    seats = [
        (partial(TextSeat, rivals[side]) if each.text_options else GuardedSeat)(
            each.in_games(numbers, spec.rules), side, batch, numbers, spec, timer
        )
        for side, each in enumerate(pairing.players[:sides])
    ]
    for seat in reversed(seats):
        seat.begin()
    return seats


def _log(seat: GuardedSeat, side: int, rows: Array, chunk: Scores) -> None:
    chunk.illegal[side, rows] = seat.illegal
    chunk.replies[side].update(seat.replies)
    for game, reason in seat.faults.items():
        chunk.forfeit(side, game, reason)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Sums split among threads round differently, and workers have one thread each."""
    with ExitStack() as stack:
        if (torch := sys.modules.get("torch")) and torch.get_num_threads() > 1:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
