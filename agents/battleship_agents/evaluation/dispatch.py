"""Chunks of games on workers: a few in flight at a time, and each agent unpacked once on each worker."""

import uuid
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from battleship_agents.evaluation.chunk import CHUNK, Scores, play_chunk
from battleship_agents.evaluation.players import Pairing, Player, pack_players, unpack_players
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.timeout import MoveTimer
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
    tasks: Iterable[tuple[Pairing, int]],
    is_open: Callable[[Pairing], bool],
    limit: float | None,
) -> Iterator[tuple[Pairing, Scores]]:
    """The chunk of each pairing and first game, in order, leaving out the pairings that have closed meanwhile."""
    if not worker_config.is_parallel:
        yield from ((pairing, play_chunk(pairing, first, MoveTimer(limit))) for pairing, first in tasks)
        return
    tasks, pending = iter(tasks), deque[tuple[Pairing, int, Future[Scores | None]]]()
    with worker_config.start() as pool:
        sender = _Sender(pool, limit)
        while True:
            while len(pending) < IN_FLIGHT * pool.size and (task := next(tasks, None)):
                pairing, first = task
                is_early = first // CHUNK <= len(pending)  # no chunk of this pairing has come back yet
                pending.append((pairing, first, sender.send(pairing, first, is_early)))
            if not pending:
                return
            pairing, first, future = pending.popleft()
            if is_open(pairing):
                yield pairing, pool.result(future) or pool.result(sender.send(pairing, first, True))


class _Sender:
    def __init__(self, pool: WorkerPool, limit: float | None) -> None:
        self._pool, self._limit = pool, limit
        self._packed: dict[tuple[Player, ...], _Payload] = {}
        self._payloads: dict[Pairing, list[_Payload]] = {}

    def send(self, pairing: Pairing, first: int, with_agents: bool) -> Future[Scores | None]:
        if pairing not in self._payloads:
            self._payloads[pairing] = [self._payload(party) for party in _parties(pairing)]
        payloads = [
            payload if with_agents or len(payload.content or b"") <= _SMALL_PAYLOAD else payload._replace(content=None)
            for payload in self._payloads[pairing]
        ]
        spec = pairing.spec.only(np.arange(first, first + CHUNK))
        return self._pool.submit(_play_here, spec, first, payloads, self._limit)

    def _payload(self, party: tuple[Player, ...]) -> _Payload:
        if party not in self._packed:
            self._packed[party] = _Payload(uuid.uuid4().hex, pack_players(party))
        return self._packed[party]


def _parties(pairing: Pairing) -> list[tuple[Player, ...]]:
    """Players that draw from one generator travel together, so that they still do when they arrive."""
    _, player, opponent = pairing
    if opponent is None:
        return [(player,)]
    shared = set(map(id, player.generators)) & set(map(id, opponent.generators))
    return [(player, opponent)] if shared else [(player,), (opponent,)]


def _play_here(spec: EvaluationSpec, first: int, payloads: list[_Payload], limit: float | None) -> Scores | None:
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
    return play_chunk(Pairing(spec, player, next(iter(opponent), None)), first, MoveTimer(limit, own_thread=True))
