"""The whole state of a batch of games, as plain arrays."""

from typing import NamedTuple

import numpy as np

from battleship_env.arrays import Array
from battleship_env.engine.spec import MAX_SHIPS

AGENT = 0
"""The side that a Gymnasium env's caller plays. In PettingZoo it is `player_0`."""
OPPONENT = 1
"""The other side. In a game for one player, it only owns the hidden fleet."""
SIDES = ("agent", "opponent")
"""The name of each side."""
NOBODY = -1
"""In place of a side: the player to move once a game is over, and the winner until then."""
MOVER = -2
"""In place of a side: in each game, whichever side is to move."""
WATER = -1
"""In place of a ship's index, on a cell that holds no ship."""
NO_ACTION = -1
"""In place of an action, before the first of a game."""

STATUS = np.dtype(
    [
        ("series_seed", np.uint64),  # the seed given to `reset`; later games branch from it
        ("games_dealt", np.int64),
        ("to_move", np.int64),  # NOBODY once the game is over
        ("winner", np.int64),
        ("opener", np.int64),
    ],
    align=True,
)

PLAYER = np.dtype(
    [
        ("seed", np.uint64),  # for the agent that plays this side
        ("turns", np.int64),
        ("pings_left", np.int64),
        ("picks_left", np.int64),  # in the volley being chosen; 0 between volleys
        ("run", np.int64),  # hits so far in this turn, under `shoot_again`
        # What the side's last action came to.
        ("hits", np.int64),
        ("ended_turn", np.bool_),
        ("missed_turn", np.bool_),  # ended a turn that had no hit
        ("was_illegal", np.bool_),
        ("last_action", np.int32),  # or NO_ACTION
    ],
    align=True,
)

FLEET = np.dtype(
    [
        ("rng", np.uint64),
        ("afloat", np.int64),
        ("unhit", np.int8, MAX_SHIPS),  # small, so that a hit reads one line of the processor's cache
        *((name, np.int32, MAX_SHIPS) for name in ("row", "column", "vertical")),
    ],
    align=True,
)


class Games(NamedTuple):
    """Indexed by game, then by side. Hunt has one player, the agent, and uses only the opponent's fleet.

    `views` and `masks` are kept up to date move by move, so observing is a copy. They are all that a player sees.
    """

    status: Array  # (games,) STATUS
    players: Array  # (games, sides) PLAYER
    fleets: Array  # (games, 2) FLEET
    boards: Array  # (games, 2, cells) int8: the ship on each cell, or WATER
    views: Array  # (games, sides, planes, cells) uint8
    masks: Array  # (games, sides, actions) bool
