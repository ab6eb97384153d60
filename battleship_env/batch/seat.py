"""An agent object on one side of a batch of games."""

import hashlib

import numpy as np

from battleship_env.agent import Agent, ask_about, checked_actions, is_built_in, require_understood, sees_every_row
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.checks import UserError
from battleship_env.engine.state import SIDES


def one_way(seeds: Array, purpose: str = "") -> Array:
    """New seeds below 2**62. The engine's own mixing can be run backwards to the game's seed, and a hash cannot."""
    prefix = purpose.encode()
    digests = (hashlib.sha256(prefix + seed.to_bytes(8)).digest()[:8] for seed in seeds.tolist())
    return np.frombuffer(b"".join(digests), "<u8") >> np.uint64(2)


def seeds_for(agent: object, seeds: Array) -> Array:
    """What the agent is given in `begin`, from the engine's seeds for its side."""
    return seeds if is_built_in(agent) else one_way(seeds)


class Seat:
    """Shows the agent copies of its own side's observations and masks, and nothing else."""

    def __init__(self, agent: Agent, batch: GameBatch, side: int) -> None:
        if not callable(getattr(agent, "act", None)):
            raise UserError(
                f"an {SIDES[side]} must be a name or have an act(observations, masks) method, not {agent!r}"
            )
        require_understood(f"the {SIDES[side]}", getattr(agent, "understands", None), batch.rules)
        self._agent, self._batch, self._side = agent, batch, side
        self.keeps_rows, self._sees_all = hasattr(agent, "begin"), sees_every_row(agent)

    def begin(self, rows: Array | None = None) -> None:
        if self.keeps_rows:
            rows = np.arange(self._batch.count) if rows is None else rows.copy()
            seeds = seeds_for(self._agent, self._batch.player_seeds(self._side, rows))
            self._agent.begin(rows, seeds)  # type: ignore[attr-defined]

    def choose(self) -> Array | None:
        """An action for every game, 0 where it is not this side's move; or None if it is nowhere."""
        if not (rows := self._batch.rows_to_move(self._side)).size:
            return None
        actions = np.zeros(self._batch.count, np.int64)
        actions[rows] = self.ask(rows)
        return actions

    def shown(self, rows: Array) -> tuple[Array, Array]:
        return self._batch.observations(self._side, rows), self._batch.games.masks[rows, self._side]

    def ask(self, rows: Array) -> Array:
        """The agent's actions in these rows, which are whole numbers but may be out of range."""
        asked = np.arange(self._batch.count) if self._sees_all else rows
        answers = ask_about(self._agent, asked, *self.shown(asked))
        actions = checked_actions(answers, len(asked), f"the {SIDES[self._side]}'s actions")
        return actions[rows] if self._sees_all else actions
