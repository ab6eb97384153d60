"""A batch of Hunts as a memory benchmark shows and pays them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.arrays import Array
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.batch.step import StepOutput
from battleship_env.engine.rewards import TRUNCATED
from battleship_env.engine.state import AGENT
from battleship_env.fleets.hiders import Hider
from battleship_env.memory_rules import MemoryRules


class MemoryBatch(OpponentBatch):
    rules: MemoryRules

    def __init__(
        self, rules: MemoryRules, count: int, threads: int | None = 1, hiders: Mapping[int, Hider] | None = None
    ) -> None:
        super().__init__(rules, count, threads=threads, hiders=hiders)
        for name, value in rules.payoff.items():
            self._payoff[name] = value
        self._make_buffers(planes=False, masks=rules.task.has_mask)

    def observations(self, side: int = AGENT, rows: Array | None = None) -> Array:
        players = self.games.players[slice(None) if rows is None else rows, side]
        return self.rules.observe(players["hits"], players["last_action"])

    def step_and_observe(self, actions: ArrayLike) -> tuple[StepOutput, int, int]:
        (rewards, flags, turns, _, masks), ended, dealt = super().step_and_observe(actions)
        if ended:  # as in POPGym, a game that is won at its last step is truncated too
            np.equal(turns, self.rules.turn_limit, out=flags[TRUNCATED])
        return (rewards, flags, turns, self.observations(), masks), ended, dealt
