"""Firing: single shots, volleys that are picked one at a time and land together, and what a sinking tells."""

from battleship_env.actions import MOVE, PING, actions_of
from battleship_env.engine.bitplanes import count_marks
from battleship_env.engine.geometry import row_and_column, stride
from battleship_env.engine.reposition import allow_moves, mask_moves_under_fire, paint_ship
from battleship_env.engine.sonar import allow_pings, mask_spent_pings
from battleship_env.engine.spec import ABSENT, ONE_FOR_EACH_SHIP, REVEAL_CELLS, REVEAL_NAME
from battleship_env.engine.state import WATER, Games
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel


@inlined_kernel
def fire(spec: Record, games: Games, game: int, side: int, cell: int) -> bool:
    """Land a shot, without announcing a sinking. Returns whether it hit."""
    view, ship = games.views[game, side], games.boards[game, 1 - side, cell]
    view[spec.miss if ship == WATER else spec.hit, cell] = 1
    games.masks[game, side, cell] = False
    if ship == WATER:
        return False

    fleet = games.fleets[game, 1 - side]
    fleet.unhit[ship] -= 1
    if fleet.unhit[ship] == 0:
        fleet.afloat -= 1
    return True


@inlined_kernel
def show_shot(spec: Record, games: Games, game: int, side: int, cell: int) -> None:
    """What a shot that has landed does under the other rules: to pings, to the enemy's view, and to its moves."""
    enemy, view = 1 - side, games.views[game, side]
    if spec.sonar and not (view[spec.sonar_empty, cell] | view[spec.sonar_ship, cell]):
        mask_spent_pings(spec, view, games.masks[game, side], cell, 1)
    if spec.enemy_shots != ABSENT:
        games.views[game, enemy, spec.enemy_shots, cell] = 1
        if spec.reposition and not view[spec.enemy_moved, 0]:
            mask_moves_under_fire(spec, games.masks[game, enemy], cell, games.boards[game, enemy, cell])


@inlined_kernel
def fire_single_shot(spec: Record, games: Games, game: int, side: int, cell: int) -> int:
    """Returns the number of hits."""
    if not fire(spec, games, game, side, cell):
        return 0
    ship = games.boards[game, 1 - side, cell]
    if games.fleets[game, 1 - side].unhit[ship] == 0:
        announce_sinking(spec, games.fleets[game, 1 - side], games.views[game, side], ship, cell)
    return 1


@kernel
def announce_sinking(spec: Record, fleet: Record, view: Array, ship: int, shot: int) -> None:
    """Show what the rules let a player know of a ship that this shot may have sunk."""
    if spec.reveal == REVEAL_CELLS:
        paint_ship(spec, fleet, ship, view[spec.sunk_0 + ship], 1)
    elif spec.reveal == REVEAL_NAME:
        _mark_possible_wrecks(spec, view[spec.hit], view[spec.sunk_0 + ship], spec.lengths[ship], shot)


@kernel
def _mark_possible_wrecks(spec: Record, hits: Array, sunk: Array, length: int, shot: int) -> None:
    """Mark every wholly hit place through the sinking shot: the player cannot tell which of them is the ship."""
    row, column = row_and_column(spec, shot)
    for vertical in range(2):
        step = stride(spec, vertical)
        position, size = (row, spec.height) if vertical else (column, spec.width)
        before = after = 0
        while before < min(length - 1, position) and hits[shot - (before + 1) * step]:
            before += 1
        while after < min(length - 1, size - 1 - position) and hits[shot + (after + 1) * step]:
            after += 1
        if before + 1 + after >= length:
            for offset in range(-before, after + 1):
                sunk[shot + offset * step] = 1


WASTED = -1


@kernel
def pick(spec: Record, games: Games, game: int, side: int, cell: int) -> None:
    """Add a cell to the volley, or with WASTED lose one of its shots. This reads nothing hidden."""
    player, view, mask = games.players[game, side], games.views[game, side], games.masks[game, side]
    if player.picks_left == 0:
        shots = games.fleets[game, side].afloat if spec.salvo == ONE_FOR_EACH_SHIP else spec.salvo
        player.picks_left = min(shots, spec.cells - count_marks(view[spec.miss]) - count_marks(view[spec.hit]))
        for kind in (PING, MOVE):
            fill(mask[actions_of(spec, kind)], False)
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
            show_shot(spec, games, game, side, cell)
    if hits and spec.volley_0 != ABSENT:
        for ship in range(spec.ship_count):
            if games.fleets[game, 1 - side].unhit[ship] == 0 and count_marks(view[spec.volley_0 + ship]) == 0:
                for cell in range(spec.cells):
                    view[spec.volley_0 + ship, cell] = pending[cell]
                    if pending[cell] and view[spec.hit, cell]:
                        announce_sinking(spec, games.fleets[game, 1 - side], view, ship, cell)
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
