"""One chunk of a pairing's games, which is the unit of work here or on a worker, and gathering the chunks."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from battleship_agents.evaluation.fault_log import Fault, FaultLog
from battleship_agents.evaluation.faults import BatchError, GuardedSeat, parts_of
from battleship_agents.evaluation.players import Pairing
from battleship_agents.evaluation.recording import MoveRecorder, Recording
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.text_seat import TextSeat
from battleship_agents.evaluation.timeout import GivenUpError, MoveTimer
from battleship_agents.evaluation.wrapped import WrappedBatch
from battleship_agents.importing import PolicyError, explain
from battleship_agents.parallel.isolation import IsolatedAgent
from battleship_agents.parallel.randomness import seeded
from battleship_agents.parallel.serialization import generators_in
from battleship_agents.players.neural.agents import NetworkAgent
from battleship_agents.playing import move_in, play_in_kernel, play_out
from battleship_env import (
    AGENT,
    NOBODY,
    OPPONENT,
    WATER,
    GameBatch,
    IllegalActionError,
    MemoryRules,
    OpponentBatch,
    UserError,
)
from battleship_env.agent import is_built_in
from battleship_env.arrays import Array
from battleship_env.fleets.options import one_way
from battleship_env.text.dialogue import ReplyLog

CHUNK = 500  # fixed, as the games that share a batch can sway a network's rounding and a policy's draws


def chunk_size(pairing: Pairing) -> int:
    """Our networks read each distinct position once, so one that never draws gains from more games at a time."""
    is_alone = pairing.opponent is None and pairing.spec.wrapper is None
    return 4 * CHUNK if is_alone and type(pairing.player.agent) is NetworkAgent else CHUNK


class Scores:
    """The results of `count` games from `first` on: one chunk's, or all of a pairing's as its chunks are added."""

    def __init__(self, spec: EvaluationSpec, first: int, count: int) -> None:
        self.first, self.count, self.done, self._worst_turns = first, count, 0, spec.worst_turns
        self.turns = np.zeros(count, np.int64)
        self.hits = np.zeros(count, np.int16)
        self.returns = np.zeros(count if spec.wrapper else 0)
        self.winners = np.full(count, NOBODY, np.int8)
        self.illegal = np.zeros((2, count), np.int32)  # by side
        self.faults: tuple[dict[int, str], dict[int, str]] = {}, {}  # by side, then by game
        self.replies: tuple[dict[int, ReplyLog], dict[int, ReplyLog]] = {}, {}  # the same, for text functions
        self.moves: dict[int, Array] = {}  # by game, if it is recorded
        self.ships: dict[int, Array] = {}  # the same, if players place them
        self.given_up: int | None = None  # the side that was, which leaves the chunk with one fault and no results

    def forfeit(self, side: int, game: int, reason: str) -> None:
        self.faults[side].setdefault(game, sys.intern(reason))
        row = game - self.first
        self.turns[row], self.winners[row], self.hits[row] = self._worst_turns, 1 - side, 0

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

    def result(self, pairing: Pairing) -> Evaluation:
        spec, player, _ = pairing
        faults = [[Fault(game, spec.seeds[game], why) for game, why in each.items()] for each in self.faults]
        log, opponent_log = map(FaultLog, self.illegal, faults, self.replies)
        if spec.wrapper:  # which states no lowest return, so a failed game gets the lowest that was seen
            self.returns[list(self.faults[AGENT])] = self.returns.min()
        return Evaluation(
            player.name,
            spec,
            self.turns,
            self.winners,
            log,
            opponent_log,
            hits=self.hits if isinstance(spec.rules, MemoryRules) else None,
            recording=Recording.of(self.moves, self.ships, 0 if spec.wrapper else min(self.count, spec.recorded)),
            weights=getattr(player.agent, "weights_chosen", ()),
            wrapped_returns=self.returns if spec.wrapper else None,
            card=player.card,
        )


def play_chunk(pairing: Pairing, first: int, timer: MoveTimer) -> Scores:
    spec, players = pairing.spec, pairing.players
    chunk = Scores(spec, first, min(chunk_size(pairing), spec.games - first))
    numbers = np.arange(first, first + chunk.count)
    # A function has no rows to tell games apart by, so it is given whole games in turn.
    in_turn = any(player.is_function for player in players) or _has_seat_inside_env(pairing)

    def play() -> None:
        for games in numbers[:, None] if in_turn else [numbers]:
            _play_finding_faults(pairing, games, chunk, timer)

    try:
        with _repeatable(pairing, first):
            timer.supervise(play) if any(player.runs_here for player in players) else play()
        return chunk
    except GivenUpError as end:
        side, (game, *others), error = end.side, end.games.tolist(), end.error
    if spec.rules.illegal == "raise":
        raise _located(error, f"{'the opponent ' * (side == OPPONENT)}{players[side].name} in {spec.game_text(game)}")
    chunk = Scores(spec, first, chunk.count)
    chunk.given_up = side
    chunk.forfeit(side, game, explain(error) + f", in a batch of {len(others) + 1} games" * bool(others))
    return chunk


def _located(error: BaseException, where: str) -> BaseException:
    """The error to raise under `illegal="raise"`. A policy's own keeps its type."""
    if isinstance(error, PolicyError) and isinstance(error.original, Exception):
        error = error.original
    elif isinstance(error, PolicyError) or not isinstance(error, Exception):  # it must not end the caller's program
        return UserError(f"{where}: {explain(error)}")
    if type(error) in (ValueError, UserError, IllegalActionError):
        error.args = (f"{where}: {error}",)
    else:
        error.add_note(f"Raised by {where}.")
    return error


@contextmanager
def _repeatable(pairing: Pairing, first: int) -> Iterator[None]:
    """Makes a chunk play alike in any process. Its seeds give away neither the games nor the other side's draws."""
    chunk_seed, wrapper = np.array([pairing.spec.seeds[first]], np.uint64), pairing.spec.wrapper
    seeds = {each: int(one_way(chunk_seed, f"generators {side}")[0]) for side, each in enumerate(pairing.players)}
    here = [player for player in seeds if player.runs_here]
    with ExitStack() as stack:
        if (torch := sys.modules.get("torch")) and torch.get_num_threads() > 1:  # threads round sums differently
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        if code := [player.agent for player in here] + ([wrapper.make] if wrapper else []):
            stack.enter_context(chdir(Path.cwd()))  # the user's code must not move the caller's relative paths
            stack.enter_context(seeded(generators_in(*code), seeds[here[0] if here else pairing.player]))
        for player, seed in seeds.items():
            if isinstance(player.agent, IsolatedAgent):
                stack.enter_context(player.agent.seeded(seed))
        yield


def _play_finding_faults(pairing: Pairing, numbers: Array, chunk: Scores, timer: MoveTimer) -> None:
    try:
        return _play(pairing, numbers, chunk, timer)
    except BatchError as caught:
        seat, rows, error = caught.seat, caught.rows, caught.error
    faults = len(chunk.faults[seat.side])
    for part in parts_of(numbers):
        _play_finding_faults(pairing, part, chunk, timer)
    if len(chunk.faults[seat.side]) == faults:
        seat.fail_together(rows, error, len(numbers))
        for game, reason in seat.faults.items():
            chunk.forfeit(seat.side, game, reason)


def _has_seat_inside_env(pairing: Pairing) -> bool:
    """A user's opponent under a wrapper. It plays one game at a time, as a vector env would deal it unscored ones."""
    return bool(pairing.spec.wrapper and pairing.opponent and not is_built_in(pairing.opponent.agent))


def _play(pairing: Pairing, numbers: Array, chunk: Scores, timer: MoveTimer) -> None:
    spec, player, opponent = pairing
    level, is_recorded = opponent.level if opponent else None, chunk.first < spec.recorded and not spec.wrapper

    def seat_in(batch: GameBatch, side: int) -> GuardedSeat:
        sitter = pairing.players[side].in_games(numbers, spec.rules)
        kind = partial(TextSeat, (spec.opponent, player.name)[side]) if sitter.text_options else GuardedSeat
        return kind(sitter, side, batch, numbers, spec, timer)

    batch: Any
    if spec.wrapper:
        batch = WrappedBatch(spec.wrapper, spec.rules, len(numbers), opponent=opponent and (level or opponent.agent))
    elif is_recorded or (opponent and not level):  # replies made inside the engine would not be recorded
        batch = GameBatch(spec.rules, len(numbers))
    else:
        batch = OpponentBatch(spec.rules, len(numbers), level)
    spec.deal(batch, numbers)
    # The two subclasses make the opponent's replies themselves.
    seats = [seat_in(batch, side) for side in range(len(pairing.players) if type(batch) is GameBatch else 1)]
    inner_batches = [env.batch for env in batch.env.plain_envs] if _has_seat_inside_env(pairing) else []
    for inner in inner_batches:
        inner.seat = seat_in(inner, OPPONENT)
    for seat in reversed(seats):
        seat.begin(np.arange(batch.count))
    if isinstance(batch, OpponentBatch) and player.level:
        batch.play_out(player.level)
    recorder = MoveRecorder(batch, play_in_kernel(player.agent, batch))
    play_out(seats, recorder.move if is_recorded else partial(move_in, batch))
    if is_recorded:
        chunk.moves.update(zip(numbers.tolist(), recorder.moves_by_row(), strict=True))
        if spec.rules.traits.places:
            chunk.ships.update(zip(numbers.tolist(), batch.games.boards != WATER, strict=True))
    _score(batch, seats + [inner.seat for inner in inner_batches], numbers - chunk.first, chunk)


def _score(batch: GameBatch, seats: list[GuardedSeat], rows: Array, chunk: Scores) -> None:
    scores = batch.scores()
    chunk.turns[rows], chunk.winners[rows] = scores["turns"], batch.winners()
    chunk.hits[rows] = sum(batch.rules.ships) - batch.games.fleets["unhit"][:, OPPONENT].sum(axis=1)
    if "returns" in scores:
        chunk.returns[rows] = scores["returns"]
    for seat in seats:
        seat.fail_unplaced()
        chunk.illegal[seat.side, rows] = seat.illegal
        chunk.replies[seat.side].update(seat.replies)
        for game, reason in seat.faults.items():
            chunk.forfeit(seat.side, game, reason)
