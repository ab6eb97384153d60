"""Playing all the games of some pairings, chunk by chunk."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple, TypeAlias

from battleship_agents.evaluation.chunk import CHUNK, Chunk, ResultBuilder, play_chunk
from battleship_agents.evaluation.dispatch import play_on
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.timeout import MoveTimer, checked_timeout
from battleship_agents.parallel.workers import WorkerConfig

# Called as an agent's games finish, with its name, the games done and the games in all.
Progress: TypeAlias = Callable[[str, int, int], None]


class OpponentFaultError(ValueError):
    """The opponent failed, so the games say nothing about the agent."""


class Runner(NamedTuple):
    worker_config: WorkerConfig
    move_timeout: float | None
    progress: Progress | None

    def measure(self, pairings: list[Pairing]) -> list[Evaluation | OpponentFaultError]:
        """The opponent is the yardstick, so a pairing in which it fails has no result."""
        sheets = self._play(pairings, opponent_competes=False)
        return [_spoilt(sheet) or sheet.result() for sheet in sheets]

    def hold_duels(self, pairings: list[Pairing]) -> list[Evaluation]:
        """Both sides compete, so whichever fails forfeits that game."""
        return [sheet.result() for sheet in self._play(pairings, opponent_competes=True)]

    def _play(self, pairings: list[Pairing], opponent_competes: bool) -> list[ResultBuilder]:
        """Chunks are taken in order, so what is given up after a fault does not depend on which came back first."""
        sheets = [ResultBuilder(pairing) for pairing in pairings]
        given_up: dict[Player, str] = {}

        def is_open(sheet: ResultBuilder) -> bool:
            is_spoilt = not opponent_competes and sheet.opponents_fault()
            return not (sheet.is_full or is_spoilt or given_up.keys() & sheet.pairing[1:])

        tasks = ((sheet, first) for sheet in sheets for first in range(0, sheet.pairing.trial.games, CHUNK))
        with closing(self._chunks(tasks, is_open)) as chunks:  # type: ignore[type-var]
            for sheet, chunk in chunks:
                trial, player, opponent = sheet.pairing
                if (overrun := chunk.overrun) is None:
                    sheet.add(chunk)
                else:
                    reason = "not played, as the policy had run out of time"
                    sheet.forfeit_the_rest(overrun.side, reason, overrun)
                    given_up[opponent if overrun.side and opponent else player] = reason
                if self.progress is not None:
                    label = f"{player.name} v {trial.opponent}" if opponent_competes else player.name
                    self.progress(label, sheet.done, trial.games)
        for sheet in sheets:
            for side, each in enumerate(sheet.pairing[1:]):
                if each in given_up and not sheet.is_full:
                    sheet.forfeit_the_rest(side, given_up[each])
        return sheets

    def _chunks(
        self, tasks: Iterable[tuple[ResultBuilder, int]], is_open: Callable[[ResultBuilder], bool]
    ) -> Iterator[tuple[ResultBuilder, Chunk]]:
        limit = checked_timeout(self.move_timeout)
        tasks = (task for task in tasks if is_open(task[0]))
        if self.worker_config.is_parallel:
            yield from play_on(self.worker_config, tasks, is_open, limit)
        else:
            for sheet, first in tasks:
                yield sheet, play_chunk(sheet.pairing, first, MoveTimer(limit))


def _spoilt(sheet: ResultBuilder) -> OpponentFaultError | None:
    if (fault := sheet.opponents_fault()) is None:
        return None
    return OpponentFaultError(
        f"{sheet.pairing.player.name} cannot be measured, as its opponent, {sheet.pairing.trial.opponent}, "
        f"failed in game {fault.game} (seed {fault.seed}): {fault.reason}"
    )
