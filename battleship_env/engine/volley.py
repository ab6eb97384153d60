"""Volleys: shots that are picked one at a time and land together."""

from battleship_env.engine.gunnery import announce_sinking, fire
from battleship_env.engine.jit import Record, fill, kernel
from battleship_env.engine.marks import count_marks
from battleship_env.engine.reposition import allow_moves, mask_moves_under_fire
from battleship_env.engine.sonar import allow_pings
from battleship_env.engine.spec import ABSENT, ONE_FOR_EACH_SHIP
from battleship_env.engine.state import Games

WASTED = -1


@kernel
def pick(spec: Record, games: Games, game: int, side: int, cell: int) -> None:
    """Add a cell to the volley, or with WASTED lose one of its shots. This reads nothing hidden."""
    player, view, mask = games.players[game, side], games.views[game, side], games.masks[game, side]
    if player.picks_left == 0:
        shots = games.fleets[game, side].afloat if spec.salvo == ONE_FOR_EACH_SHIP else spec.salvo
        player.picks_left = min(shots, spec.cells - count_marks(view[spec.miss]) - count_marks(view[spec.hit]))
        fill(mask[spec.first_ping :], False)
    player.picks_left -= 1
    if cell != WASTED:
        view[spec.pending, cell] = 1
        mask[cell] = False


@kernel
def land_volley(spec: Record, games: Games, game: int, side: int) -> int:
    """Returns the number of hits. Sinkings are told only after every shot has landed, so their order shows nowhere."""
    view = games.views[game, side]
    pending, hits = view[spec.pending], 0
    for cell in range(spec.cells):
        if pending[cell]:
            hits += fire(spec, games, game, side, cell)
    if hits and spec.volley_0 != ABSENT:
        for ship in range(spec.ship_count):
            if games.fleets[game, 1 - side].unhit[ship] == 0 and count_marks(view[spec.volley_0 + ship]) == 0:
                for cell in range(spec.cells):
                    view[spec.volley_0 + ship, cell] = pending[cell]
                    if pending[cell] and view[spec.hit, cell]:
                        announce_sinking(spec, games, game, side, ship, cell)
    fill(pending, 0)
    _allow_pings_and_moves(spec, games, game, side)
    return hits


@kernel
def _allow_pings_and_moves(spec: Record, games: Games, game: int, side: int) -> None:
    """They were masked from the volley's first pick."""
    view, mask = games.views[game, side], games.masks[game, side]
    allow_pings(spec, games, game, side)
    if spec.reposition and not view[spec.own_moved, 0]:
        allow_moves(spec, games.fleets[game, side], mask)
        for cell in range(spec.cells):
            if view[spec.enemy_shots, cell]:
                mask_moves_under_fire(spec, mask, cell, games.boards[game, side, cell])
