"""Starting games from seeds."""

from collections.abc import Sequence

import numpy as np

from battleship_env.actions import FIRE, PING, actions_of
from battleship_env.engine.reposition import allow_moves, paint_ship
from battleship_env.engine.rng import branch
from battleship_env.engine.sample_fleet import draw_fleet
from battleship_env.engine.spec import ABSENT
from battleship_env.engine.state import AGENT, NOBODY, WATER, Games
from battleship_env.engine.turns import forget_last_action
from battleship_env.jit import Array, Kernel, Record, fill, inlined_kernel, kernel

# The branches of a game's seed. The first two are followed by the opponent's.
_FLEET_STREAM, _PLAYER_STREAM, _COIN_STREAM, _LATER_GAMES = 0, 2, 4, 5


def pack_setup(first: int, sources: Sequence[Array]) -> Array:
    """One array, as each costs time to pass: the opener or NOBODY, where each side's source starts, and the sources."""
    return np.concatenate([[first, 3, 3 + len(sources[0])], *sources], dtype=np.int32)


@Kernel
def deal_all(boxed_spec: Array, arrays: tuple[Array, ...], rows: Array, setup: Array) -> None:
    games = Games(*arrays)
    for turn in range(rows.size):
        deal(boxed_spec[0], games, rows[turn], setup, turn)


@kernel
def deal(spec: Record, games: Games, game: int, setup: Array, turn: int) -> None:
    """Start the next game of the row's series. The first game of a series has the series' own seed."""
    draw_game(spec, games, game, setup, turn)
    lay_out(spec, games, game)


@inlined_kernel
def draw_game(spec: Record, games: Games, game: int, setup: Array, turn: int) -> None:
    """All of a deal that follows from the seed."""
    status = games.status[game]
    seed = status.series_seed
    if status.games_dealt > 0:
        seed = branch(seed, _LATER_GAMES + status.games_dealt)
    status.games_dealt += 1
    status.winner = NOBODY
    opener = np.int64(branch(seed, _COIN_STREAM)) if setup[0] == NOBODY else setup[0]
    status.to_move = status.opener = opener & (spec.sides - 1)
    for side in range(2 - spec.sides, 2):
        games.fleets[game, side].rng = branch(seed, _FLEET_STREAM + side)
        draw_fleet(spec, games.fleets[game, side], setup[setup[1 + side] :], turn)
    for side in range(spec.sides):
        games.players[game, side].seed = branch(seed, _PLAYER_STREAM + side)


@inlined_kernel
def lay_out(spec: Record, games: Games, game: int) -> None:
    """The rest: the boards, and what the players see before the first move."""
    for side in range(2 - spec.sides, 2):
        _paint_fleet(spec, games, game, side)
    for side in range(spec.sides):
        _seat_player(spec, games, game, side)


@kernel
def _paint_fleet(spec: Record, games: Games, game: int, side: int) -> None:
    fleet, board = games.fleets[game, side], games.boards[game, side]
    fleet.afloat = spec.ship_count
    fill(board, WATER)
    for ship in range(spec.ship_count):
        fleet.unhit[ship] = spec.lengths[ship]
        paint_ship(spec, fleet, ship, board, ship)


@kernel
def _seat_player(spec: Record, games: Games, game: int, side: int) -> None:
    player, view, mask = games.players[game, side], games.views[game, side], games.masks[game, side]
    player.turns = player.picks_left = player.run = 0
    player.pings_left = spec.max_pings
    forget_last_action(player)
    for plane in range(view.shape[0]):
        fill(view[plane], 0)
    for plane in (spec.pings_left, spec.enemy_pings_left):
        if plane != ABSENT:
            fill(view[plane, : spec.max_pings], 1)
    fill(mask[actions_of(spec, FIRE)], True)
    fill(mask[actions_of(spec, PING)], spec.max_pings > 0)
    if spec.own_0 != ABSENT and (spec.agent_fires or side == AGENT):
        for ship in range(spec.ship_count):
            paint_ship(spec, games.fleets[game, side], ship, view[spec.own_0 + ship], 1)
    if spec.reposition:
        allow_moves(spec, games.fleets[game, side], mask)
