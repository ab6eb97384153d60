"""Chunks of games on a crew: a few in flight at a time, and each agent unpacked once on each worker."""

import uuid
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from battleship_agents.parallel.crew import Crew, Staffing
from battleship_agents.parallel.parcels import pack_players, unpack_players
from battleship_agents.referee.chunk import CHUNK, Chunk, play_chunk
from battleship_agents.referee.players import Pairing, Player
from battleship_agents.referee.scoresheet import Scoresheet
from battleship_agents.referee.stopwatch import Stopwatch
from battleship_agents.results import Trial

IN_FLIGHT = 4  # chunks for each worker
_SMALL_PARCEL = 2**14  # bytes; a larger one goes only with a pairing's first chunks, or when a worker asks
_PARCELS_KEPT = 24
_unpacked: OrderedDict[str, list[Player]] = OrderedDict()  # on a worker, by label, latest last


class _Parcel(NamedTuple):
    label: str
    content: bytes | None


def play_on(
    staffing: Staffing,
    tasks: Iterable[tuple[Scoresheet, int]],
    is_open: Callable[[Scoresheet], bool],
    limit: float | None,
) -> Iterator[tuple[Scoresheet, Chunk]]:
    """The chunk of each sheet and first game, in order, leaving out those whose sheet has closed meanwhile."""
    tasks, flying = iter(tasks), deque[tuple[Scoresheet, int, Future[Chunk | None]]]()
    with staffing.hire() as crew:
        sender = _Sender(crew, limit)
        try:
            while True:
                while len(flying) < IN_FLIGHT * crew.size and (task := next(tasks, None)):
                    sheet, first = task
                    is_early = first // CHUNK <= len(flying)  # no chunk of this pairing has come back yet
                    flying.append((sheet, first, sender.send(sheet.pairing, first, is_early)))
                if not flying:
                    return
                sheet, first, future = flying.popleft()
                if is_open(sheet):
                    yield sheet, crew.result(future) or crew.result(sender.send(sheet.pairing, first, True))
                else:
                    crew.drop(future)
        finally:
            for _, _, future in flying:
                crew.drop(future)


class _Sender:
    def __init__(self, crew: Crew, limit: float | None) -> None:
        self._crew, self._limit = crew, limit
        self._packed: dict[tuple[Player, ...], _Parcel] = {}
        self._parcels: dict[Pairing, list[_Parcel]] = {}

    def send(self, pairing: Pairing, first: int, with_agents: bool) -> Future[Chunk | None]:
        if pairing not in self._parcels:
            self._parcels[pairing] = [self._parcel(party, pairing.trial) for party in _parties(pairing)]
        parcels = [
            parcel if with_agents or len(parcel.content or b"") <= _SMALL_PARCEL else parcel._replace(content=None)
            for parcel in self._parcels[pairing]
        ]
        return self._crew.submit(_play_here, pairing.trial, first, parcels, self._limit)

    def _parcel(self, party: tuple[Player, ...], trial: Trial) -> _Parcel:
        if party not in self._packed:
            self._packed[party] = _Parcel(uuid.uuid4().hex, pack_players(party, trial.rules))
        return self._packed[party]


def _parties(pairing: Pairing) -> list[tuple[Player, ...]]:
    """Players that draw from one generator travel together, so that they still do when they arrive."""
    _, player, opponent = pairing
    if opponent is None:
        return [(player,)]
    shared = set(map(id, player.generators())) & set(map(id, opponent.generators()))
    return [(player, opponent)] if shared else [(player,), (opponent,)]


def _play_here(trial: Trial, first: int, parcels: list[_Parcel], limit: float | None) -> Chunk | None:
    """On a worker. None asks for the agents to be sent."""
    for label, content in parcels:
        if label not in _unpacked:
            if content is None:
                return None
            _unpacked[label] = unpack_players(content)
        _unpacked.move_to_end(label)
    while len(_unpacked) > _PARCELS_KEPT:
        _unpacked.popitem(last=False)
    player, *opponent = (each for parcel in parcels for each in _unpacked[parcel.label])
    return play_chunk(Pairing(trial, player, next(iter(opponent), None)), first, Stopwatch(limit, own_thread=True))
