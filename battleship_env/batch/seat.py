"""An agent object on one side of a batch of games."""

from typing import Any

import numpy as np

from battleship_env.agent import (
    Agent,
    ask_about,
    checked_actions,
    placings,
    require_understood,
    seeds_for,
    sees_every_row,
    ship_to_place,
)
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.checks import UserError
from battleship_env.engine.state import SIDES
from battleship_env.fleets.hiders import ask_hider
from battleship_env.fleets.options import one_way


class Seat:
    """An agent on one side of a `GameBatch`. It is shown copies of that side's observations and masks, and no more.

    Call `begin` after each deal, and pass what `choose` returns to the batch's `move`.

    Args:
        agent: Any `Agent`. It is refused if it does not understand the rules.
        batch: The games that it plays.
        side: `AGENT` or `OPPONENT`.
    """

    def __init__(self, agent: Agent, batch: GameBatch, side: int) -> None:
        self.rules = rules = batch.rules.of_side(side)
        self.hides = rules.traits.places and callable(getattr(agent, "hide", None))
        if not callable(getattr(agent, "act", None)) and (rules.traits.fires or not self.hides):
            raise UserError(
                f"an {SIDES[side]} must be a name or have an act(observations, masks) method, not {agent!r}"
            )
        require_understood(f"the {SIDES[side]}", getattr(agent, "understands", None), rules)
        # A function's notes are the seat's own.
        self._agent: Any = agent.for_seat() if hasattr(type(agent), "for_seat") else agent  # type: ignore[attr-defined]
        self._batch, self._side = batch, side
        self.keeps_rows, self._sees_all = hasattr(agent, "begin"), sees_every_row(agent)
        self._fleets = np.full((batch.count * self.hides, len(rules.ships)), -1, np.int32)  # until `hide` is asked

    def begin(self, rows: Array | None = None) -> None:
        """Tell the agent that games have been dealt in these rows, or in all."""
        rows = np.arange(self._batch.count) if rows is None else rows.copy()
        if self.hides:
            self._fleets[rows] = -1
        if self.keeps_rows:
            self._agent.begin(rows, seeds_for(self._agent, self._batch.player_seeds(self._side, rows)))

    def choose(self) -> Array | None:
        """An action for every game, 0 where it is not this side's move; or None if it is nowhere."""
        if not (rows := self._batch.rows_to_move(self._side)).size:
            return None
        actions = np.zeros(self._batch.count, np.int64)
        actions[rows] = self.ask(rows)
        return actions

    def shown(self, rows: Array) -> tuple[Array, Array]:
        return self._batch.observations(self._side, rows), self._batch.masks(self._side, rows)

    def ask(self, rows: Array) -> Array:
        """The agent's actions in these rows, which are whole numbers but may be out of range."""
        if not self.hides:
            return self._act(rows)
        observations, actions = self._batch.observations(self._side, rows), np.zeros(len(rows), np.int64)
        if (placing := ship_to_place(self.rules, observations) >= 0).any():
            actions[placing] = placings(self.rules, self._hidden(rows[placing]), observations[placing])
        if not placing.all():
            actions[~placing] = self._act(rows[~placing])
        return actions

    def _hidden(self, rows: Array) -> Array:
        if (new := rows[self._fleets[rows, 0] < 0]).size:
            seeds = one_way(self._batch.player_seeds(self._side, new), "hide")
            self._fleets[new] = ask_hider(self._agent, self.rules, seeds)
        return self._fleets[rows]

    def _act(self, rows: Array) -> Array:
        asked = np.arange(self._batch.count) if self._sees_all else rows
        observations, masks = self.shown(asked)
        if self.hides and self._sees_all:  # rows that are still placing, whose answers are not used
            masks[ship_to_place(self.rules, observations) >= 0] = np.arange(masks.shape[1]) < self.rules.cells
        answers = ask_about(self._agent, asked, observations, masks)
        actions = checked_actions(answers, len(asked), f"the {SIDES[self._side]}'s actions")
        return actions[rows] if self._sees_all else actions
