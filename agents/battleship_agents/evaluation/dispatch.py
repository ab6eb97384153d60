"""Chunks of games on workers: a few in flight at a time, and each agent unpacked once on each worker."""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from battleship_agents.evaluation.chunk import Scores, chunk_size, play_chunk
from battleship_agents.evaluation.players import Pairing, Player, pack_players, unpack_players
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.timeout import MoveTimer
from battleship_agents.importing import explaining
from battleship_agents.loading.wrappers import Wrapper
from battleship_agents.parallel.serialization import generators_in, homes_of, pickled_with_code
from battleship_agents.parallel.workers import WorkerConfig

IN_FLIGHT = 4  # chunks for each worker
_PAYLOADS_KEPT = 24  # unpacked, on a worker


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
    tasks, pending = iter(tasks), deque[tuple[Pairing, Future[Scores]]]()
    payload_of = cache(lambda party: (uuid.uuid4().hex, pack_players(party)))
    parties_of, packed = cache(_parties), cache(_packed)
    with worker_config.start() as pool:
        while True:
            while len(pending) < IN_FLIGHT * pool.size and (task := next(tasks, None)):
                pairing, first = task
                spec = pairing.spec.only(np.arange(first, first + chunk_size(pairing)))
                spec = replace(spec, wrapper=spec.wrapper and packed(spec.wrapper))
                payloads = [payload_of(party) for party in parties_of(pairing)]
                pending.append((pairing, pool.submit(_play_here, spec, first, payloads, limit)))
            if not pending:
                return
            pairing, future = pending.popleft()
            if is_open(pairing):
                yield pairing, pool.result(future)


def _parties(pairing: Pairing) -> list[tuple[Player, ...]]:
    """Players that draw from one generator travel together, so that they still do when they arrive."""
    drawn_from = [set(map(id, generators_in(each.agent))) for each in pairing.players if each.runs_here]
    is_shared = len(drawn_from) == 2 and set.intersection(*drawn_from)
    return [tuple(pairing.players)] if is_shared else [(each,) for each in pairing.players]


def _packed(wrapper: Wrapper) -> Wrapper:
    """With the user's code, as bytes."""
    with explaining(f"the wrapper {wrapper.name} cannot be sent to a worker"):
        return replace(wrapper, make=pickled_with_code(wrapper.make, homes_of(wrapper.make)))


@lru_cache(_PAYLOADS_KEPT)
def _unpacked(label: str, content: bytes) -> list[Player]:
    """The label keeps apart two players that are packed alike, such as one policy in both seats."""
    return unpack_players(content)


def _play_here(spec: EvaluationSpec, first: int, payloads: list[tuple[str, bytes]], limit: float | None) -> Scores:
    """On a worker."""
    players = [player for payload in payloads for player in _unpacked(*payload)]
    wrapper = spec.wrapper and replace(spec.wrapper, make=pickle.loads(spec.wrapper.make))
    return play_chunk(Pairing(replace(spec, wrapper=wrapper), *players), first, MoveTimer(limit, own_thread=True))
