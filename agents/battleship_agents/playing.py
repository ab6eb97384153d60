"""The one loop that plays a batch of games to their end."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from battleship_env import AGENT, OPPONENT, Agent, GameBatch, OpponentBatch, Seat
from battleship_env.agent import is_built_in
from battleship_env.arrays import Array
from battleship_env.fleets.options import Setup

# Plays one side's actions, of which there is one for each game.
Move: TypeAlias = Callable[[int, Array], None]


class Chooser(Protocol):
    def choose(self) -> Array | None:
        """As `Seat.choose`."""


def play_out(seats: Sequence[Chooser], move: Move) -> None:
    """Ask the seats, which are by side, until none has a move to make.

    The loop knows nothing of the game. The seats decide what an agent is shown and `move` what an action does, so
    whatever records, scores or changes the games goes in those two.
    """
    while True:
        while seats[OPPONENT:] and (actions := seats[OPPONENT].choose()) is not None:
            move(OPPONENT, actions)
        if (actions := seats[AGENT].choose()) is None:
            return
        move(AGENT, actions)


def move_in(batch: GameBatch, side: int, actions: Array) -> None:
    """The plain move. In an `OpponentBatch` the opponent then replies."""
    if isinstance(batch, OpponentBatch):
        batch.play(actions)
    else:
        batch.move(side, actions)


def play_in_kernel(agent: Any, batch: GameBatch) -> Array | None:
    """Finish the games in one call, if the agent and the batch allow it, and return each row's actions and then -1s."""
    is_plain = type(batch) in (GameBatch, OpponentBatch) and batch.rules.only_shoots and not batch.logs
    if is_plain and is_built_in(agent) and hasattr(agent, "play_out") and agent.rules == batch.rules:
        return np.asarray(agent.play_out(batch))
    return None


def play_games(
    agent: Agent, batch: GameBatch, seeds: Array, setup: Setup | None = None, move: Move | None = None
) -> dict[str, Array]:
    """Deal a game from each seed, play the agent's side for as long as it has moves, and return the batch's scores."""
    seat, rows = Seat(agent, batch, AGENT), np.arange(batch.count)
    batch.seed(rows, seeds)
    batch.deal(rows, setup)
    seat.begin()
    if move is None:
        play_in_kernel(agent, batch)
    play_out([seat], move or partial(move_in, batch))
    return batch.scores()
