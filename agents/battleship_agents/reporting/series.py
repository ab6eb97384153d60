"""An agent's games as a report shows them, whether it met one opponent or each of the others."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from battleship_agents.evaluation.ratings import RoundRobin
from battleship_agents.evaluation.results import Evaluation
from battleship_env import AGENT, NOBODY, OPPONENT
from battleship_env.arrays import Array


class Series(NamedTuple):
    """The games of an evaluation, from one side."""

    result: Evaluation
    side: int = AGENT

    @property
    def name(self) -> str | None:
        return self.result.agent if self.side == AGENT else self.result.trial.opponent

    @property
    def rival(self) -> str | None:
        return self.result.trial.opponent if self.side == AGENT else self.result.agent

    @property
    def won(self) -> Array:
        return self.result.won if self.side == AGENT else self.result.lost

    @property
    def turns(self) -> Array:
        """The opponent's follow from the agent's, as turns alternate."""
        turns, trial = self.result.turns, self.result.trial
        opened = trial.openers(np.arange(trial.games)) == OPPONENT
        return turns if self.side == AGENT else turns + opened - self.result.won

    @property
    def faults(self) -> dict[int, str]:
        """Either side's, by game."""
        return {fault.game: fault.reason for fault in self.result.opponent_conduct.faults + self.result.faults}

    @property
    def played_out(self) -> Array:
        """By game: whether it ended with a sinking, rather than at a fault or the turn limit."""
        played_out = self.result.winners != NOBODY
        played_out[list(self.faults)] = False
        return played_out


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    series: list[Series]

    @cached_property
    def turns(self) -> Array:
        """Of the games that were played out."""
        return np.concatenate([each.turns[each.played_out] for each in self.series])

    @cached_property
    def won(self) -> Array:
        """Of the same games. Only a duel's can be lost."""
        won = np.concatenate([each.won[each.played_out] for each in self.series])
        return won | (self.series[0].result.win_rate is None)

    @property
    def games(self) -> int:
        return sum(each.result.trial.games for each in self.series)

    @cached_property
    def shots(self) -> list[list[int]]:
        """The cells fired at in each recorded game."""
        rules = self.series[0].result.trial.rules
        return [game.shots(rules) for result, side in self.series for game in result.recorded_games(side)]

    def opening(self, shots: int) -> Array:
        """`(height, width)`: the share of games in which each cell is among the first shots."""
        rules = self.series[0].result.trial.rules
        cells = np.array([cell for game in self.shots for cell in game[:shots]], np.int64)
        return np.bincount(cells, minlength=rules.cells).reshape(rules.height, rules.width) / max(len(self.shots), 1)

    def ships(self) -> Array:
        """`(height, width)`: the share of recorded games in which it placed a ship on each cell."""
        rules = self.series[0].result.trial.rules
        boards = [both[side] for result, side in self.series for both in result.recording.ships]
        return (sum(boards, np.zeros(rules.cells)) / max(len(boards), 1)).reshape(rules.height, rules.width)


def round_robin_entrant(robin: RoundRobin, name: str) -> Entrant:
    """Its strongest rival comes first."""
    series = [Series(duel, AGENT) for duel in robin.duels if duel.agent == name]
    series += [Series(duel, OPPONENT) for duel in robin.duels if duel.trial.opponent == name]
    places = {agent: place for place, agent in enumerate(robin.agents)}
    return Entrant(name, sorted(series, key=lambda each: places[str(each.rival)]))
