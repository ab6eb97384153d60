"""Chunks of games on a crew: a few in flight at a time, and each agent unpacked once on each worker."""

import uuid
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from battleship_agents.evaluation.chunk import CHUNK, Chunk, ResultBuilder, play_chunk
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.serialization import pack_players, unpack_players
from battleship_agents.evaluation.timeout import MoveTimer
from battleship_agents.evaluation.trial import Trial
from battleship_agents.parallel.pool import WorkerPool
from battleship_agents.parallel.workers import WorkerConfig

IN_FLIGHT = 4  # chunks for each worker
_SMALL_PAYLOAD = 2**14  # bytes; a larger one goes only with a pairing's first chunks, or when a worker asks
_PAYLOADS_KEPT = 24
_unpacked: OrderedDict[str, list[Player]] = OrderedDict()  # on a worker, by label, latest last


class _Payload(NamedTuple):
    label: str
    content: bytes | None


def play_on(
    worker_config: WorkerConfig,
    tasks: Iterable[tuple[ResultBuilder, int]],
    is_open: Callable[[ResultBuilder], bool],
    limit: float | None,
) -> Iterator[tuple[ResultBuilder, Chunk]]:
    """The chunk of each sheet and first game, in order, leaving out those whose sheet has closed meanwhile."""
    tasks, pending = iter(tasks), deque[tuple[ResultBuilder, int, Future[Chunk | None]]]()
    with worker_config.start() as pool:
        sender = _Sender(pool, limit)
        try:
            while True:
                while len(pending) < IN_FLIGHT * pool.size and (task := next(tasks, None)):
                    sheet, first = task
                    is_early = first // CHUNK <= len(pending)  # no chunk of this pairing has come back yet
                    pending.append((sheet, first, sender.send(sheet.pairing, first, is_early)))
                if not pending:
                    return
                sheet, first, future = pending.popleft()
                if is_open(sheet):
                    yield sheet, pool.result(future) or pool.result(sender.send(sheet.pairing, first, True))
                else:
                    pool.drop(future)
        finally:
            for _, _, future in pending:
                pool.drop(future)


class _Sender:
    def __init__(self, pool: WorkerPool, limit: float | None) -> None:
        self._pool, self._limit = pool, limit
        self._packed: dict[tuple[Player, ...], _Payload] = {}
        self._payloads: dict[Pairing, list[_Payload]] = {}

    def send(self, pairing: Pairing, first: int, with_agents: bool) -> Future[Chunk | None]:
        if pairing not in self._payloads:
            self._payloads[pairing] = [self._payload(party, pairing.trial) for party in _parties(pairing)]
        payloads = [
            payload if with_agents or len(payload.content or b"") <= _SMALL_PAYLOAD else payload._replace(content=None)
            for payload in self._payloads[pairing]
        ]
        return self._pool.submit(_play_here, pairing.trial, first, payloads, self._limit)

    def _payload(self, party: tuple[Player, ...], trial: Trial) -> _Payload:
        if party not in self._packed:
            self._packed[party] = _Payload(uuid.uuid4().hex, pack_players(party, trial.rules))
        return self._packed[party]


def _parties(pairing: Pairing) -> list[tuple[Player, ...]]:
    """Players that draw from one generator travel together, so that they still do when they arrive."""
    _, player, opponent = pairing
    if opponent is None:
        return [(player,)]
    shared = set(map(id, player.generators())) & set(map(id, opponent.generators()))
    return [(player, opponent)] if shared else [(player,), (opponent,)]


def _play_here(trial: Trial, first: int, payloads: list[_Payload], limit: float | None) -> Chunk | None:
    """On a worker. None asks for the agents to be sent."""
    for label, content in payloads:
        if label not in _unpacked:
            if content is None:
                return None
            _unpacked[label] = unpack_players(content)
        _unpacked.move_to_end(label)
    while len(_unpacked) > _PAYLOADS_KEPT:
        _unpacked.popitem(last=False)
    player, *opponent = (each for payload in payloads for each in _unpacked[payload.label])
    return play_chunk(Pairing(trial, player, next(iter(opponent), None)), first, MoveTimer(limit, own_thread=True))
