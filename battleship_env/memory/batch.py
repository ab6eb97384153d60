"""The games of the vector memory env."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.arrays import Array, BufferPool
from battleship_env.batch.opponent import NO_OUTPUT, OpponentBatch
from battleship_env.batch.snapshot import GameState
from battleship_env.batch.step import StepOutput
from battleship_env.engine.rewards import STEPPED
from battleship_env.engine.state import AGENT, NOBODY, Games
from battleship_env.engine.turns import ALL_PLAYED
from battleship_env.fleets.hiders import Hider
from battleship_env.fleets.options import Setup
from battleship_env.jit.simd import LANES
from battleship_env.memory.rules import MemoryRules
from battleship_env.memory.step import (
    DEALT_IN_THIS_STEP,
    FIRED,
    OVER,
    catch_up,
    make_shot_counts,
    open_all,
    step_all,
    write_masks,
)


class MemoryBatch(OpponentBatch):
    """It offers only what a vector env asks. `games` holds each game's fleet, and only `state` all of it."""

    rules: MemoryRules

    def __init__(self, rules: MemoryRules, count: int, reward: str | None, hiders: Mapping[int, Hider]) -> None:
        super().__init__(rules, count, reward=reward, hiders=hiders)
        self._counts, self._bits = self._kept = make_shot_counts(count, rules.cells)
        self._undone += self._kept
        self._hits = BufferPool((count,), np.dtype(np.int64))
        self._has_mask = rules.task.has_mask

    def checked_actions(self, actions: ArrayLike) -> Array:
        return self.rules.checked_actions(actions, self.count)

    def deal(self, rows: Array, setup: Setup | None = None) -> None:
        super().deal(rows, setup)
        open_all(self._spec, self._arrays, *self._kept, rows)

    def restore(self, saved: Games | Mapping[str, Array]) -> None:
        """From whole games, as `state` gives them."""
        super().restore(saved)
        open_all(self._spec, self._arrays, *self._kept, np.arange(self.count))
        counts, players = self._counts, self.games.players[:, AGENT]
        misses, hits = self.games.views[:, AGENT].swapaxes(0, 1)
        counts["phase"][super().over()] = OVER
        counts["unhit"] -= hits.sum(1, np.int16)
        counts["turns"], counts["last_action"] = players["turns"], players["last_action"]
        counts["last_hit"], counts["repeated"] = players["hits"], players["was_illegal"]
        fired = np.pad(misses | hits, ((0, 0), (0, -self.rules.cells % 64)))
        self._bits[..., FIRED] = np.packbits(fired, 1, bitorder="little").view("<i8")
        self.games.status["to_move"], self.games.status["winner"] = AGENT, NOBODY  # `state` plays them from the deal

    def step_and_observe(self, actions: ArrayLike) -> tuple[StepOutput, int, int]:
        actions = self.checked_actions(actions)
        if (self._needs_python or self._recording) and (finished := np.flatnonzero(self.over())).size:
            self.rules.cells_of(actions)  # a refused step must deal nothing
            self.deal(finished)
            self._counts["phase"][finished] = DEALT_IN_THIS_STEP
        pools = self._buffers
        rewards, flags, turns, hits = output = pools[0].take(), pools[1].take(), pools[2].take(), self._hits.take()
        refused, ended, dealt = step_all.unchecked(self._boxes, self._arrays, self._kept, actions, output)
        if refused != ALL_PLAYED:
            self.rules.cells_of(actions)  # which says why
        if self.logs:
            self._log(np.flatnonzero(flags[STEPPED]), self._counts["last_action"])
        observations = self.rules.observe(hits, self._counts["last_action"]) if self.rules.previous_action else hits
        masks = self.masks().view(np.int8) if self._has_mask else NO_OUTPUT[4]
        return (rewards, flags, turns, observations, masks), ended, dealt

    def observations(self, side: int = AGENT, rows: Array | None = None) -> Array:
        counts = self._counts if rows is None else self._counts[rows]
        return self.rules.observe(counts["last_hit"], counts["last_action"])

    def masks(self, side: int = AGENT, rows: Array | None = None) -> Array:
        counts, bits = self._kept if rows is None else (self._counts[rows], self._bits[rows])
        cells = self.rules.cells
        masks = np.empty(len(counts) * cells + LANES, np.bool_)
        write_masks.unchecked(counts, bits, cells, masks)
        return masks[:-LANES].reshape(-1, cells)

    def over(self) -> Array:
        return self._counts["phase"] == OVER

    def state(self, game: int = 0) -> GameState:
        state = super().state(game)
        catch_up(self._spec, tuple(state.games), self._counts[game:], self._bits[game:])
        return state

    def _phases(self) -> tuple[Array, int]:
        return self._counts["phase"], OVER
