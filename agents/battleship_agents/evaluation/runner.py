"""Playing all the games of some pairings, chunk by chunk."""

from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple, TypeAlias

from battleship_agents.evaluation.chunk import CHUNK, Scores
from battleship_agents.evaluation.dispatch import play_on
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.timeout import checked_timeout
from battleship_agents.parallel.workers import WorkerConfig
from battleship_env import OPPONENT, UserError

# Called as an agent's games finish, with its name, the games done and the games in all.
Progress: TypeAlias = Callable[[str, int, int], None]


class OpponentFaultError(UserError):
    """The opponent failed, so the games say nothing about the agent."""


class Runner(NamedTuple):
    worker_config: WorkerConfig
    move_timeout: float | None
    progress: Progress | None

    def measure(self, pairings: list[Pairing]) -> list[Evaluation | OpponentFaultError]:
        """The opponent is the yardstick, so a pairing in which it fails has no result."""
        totals = self._play(pairings, opponent_competes=False)
        return [_spoilt(pairing, scores) or scores.result(pairing.player) for pairing, scores in totals.items()]

    def hold_duels(self, pairings: list[Pairing]) -> list[Evaluation]:
        """Both sides compete, so whichever fails forfeits that game."""
        return [scores.result(each.player) for each, scores in self._play(pairings, opponent_competes=True).items()]

    def _play(self, pairings: list[Pairing], opponent_competes: bool) -> dict[Pairing, Scores]:
        """Chunks are taken in order, so what is given up after a fault does not depend on which came back first."""
        totals = {pairing: Scores(pairing.trial, 0, pairing.trial.games) for pairing in pairings}
        given_up: dict[Player, str] = {}  # with what each had done

        def is_open(pairing: Pairing) -> bool:
            is_spoilt = not opponent_competes and totals[pairing].faults[OPPONENT]
            return given_up.keys().isdisjoint(pairing.players) and not is_spoilt

        def forfeit_the_rest(pairing: Pairing, side: int) -> None:
            scores = totals[pairing]
            for game in range(scores.done, scores.count):
                scores.forfeit(side, game, f"not played, as the policy had {given_up[pairing.players[side]]}")
            scores.done = scores.count

        limit = checked_timeout(self.move_timeout)
        tasks = ((each, first) for each in pairings for first in range(0, each.trial.games, CHUNK) if is_open(each))
        with closing(play_on(self.worker_config, tasks, is_open, limit)) as chunks:  # type: ignore[type-var]
            for pairing, chunk in chunks:
                totals[pairing].add(chunk)
                if chunk.given_up is not None:
                    side, having = chunk.given_up
                    given_up[pairing.players[side]] = having
                    forfeit_the_rest(pairing, side)
                if self.progress is not None:
                    label = pairing.player.name + f" v {pairing.trial.opponent}" * opponent_competes
                    self.progress(label, totals[pairing].done, pairing.trial.games)
        for pairing in pairings:
            for side, each in enumerate(pairing.players):
                if each in given_up:
                    forfeit_the_rest(pairing, side)
        return totals


def _spoilt(pairing: Pairing, scores: Scores) -> OpponentFaultError | None:
    trial = pairing.trial
    for game, reason in scores.faults[OPPONENT].items():
        return OpponentFaultError(
            f"{pairing.player.name} cannot be measured, as its {trial.opponent_role}, {trial.opponent}, "
            f"failed in {trial.game_text(game)}: {reason}"
        )
    return None
