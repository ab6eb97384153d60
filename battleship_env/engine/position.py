"""Bringing newly dealt games to the position that the agent has observed, by playing again what the observation shows.

It does not show the order of the enemy's shots, the number of pings, or where the agent's ship lay before it moved.
So the enemy's shots land in a random order, the turns are the fewest that fit, and its stale readings are of now.
"""

from battleship_env.actions import MOVE, PING, actions_of
from battleship_env.engine.bitplanes import count_marks
from battleship_env.engine.firing import fire_single_shot, pick, show_shot
from battleship_env.engine.rng import draw_below
from battleship_env.engine.sonar import allow_pings
from battleship_env.engine.spec import ABSENT, ONE_FOR_EACH_SHIP
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, WATER, Games
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import copy

_CELLS_IN_A_PING = 9


@kernel
def reach_position(boxed_spec: Array, arrays: tuple[Array, ...], seen: Array, enemy_shots: Array) -> None:
    """Every game's fleets must fit the view `seen`. `enemy_shots` lists cells, and is shuffled."""
    spec, games = boxed_spec[0], Games(*arrays)
    for game in range(games.status.size):
        for cell in range(spec.cells):
            if seen[spec.miss, cell] | seen[spec.hit, cell]:
                _fire(spec, games, game, AGENT, cell)
        for shot in range(enemy_shots.size):
            other = shot + draw_below(games.fleets[game, AGENT], enemy_shots.size - shot)
            enemy_shots[shot], enemy_shots[other] = enemy_shots[other], enemy_shots[shot]
            _fire(spec, games, game, OPPONENT, enemy_shots[shot])
        copy(seen, games.views[game, AGENT])
        if spec.enemy_shots != ABSENT:
            _show_enemy(spec, games.views[game, OPPONENT], games.boards[game, AGENT], seen)
        for side in range(spec.sides):
            _resume(spec, games, game, side)
        for cell in range(spec.cells if spec.pending != ABSENT else 0):
            if seen[spec.pending, cell]:
                pick(spec, games, game, AGENT, cell)
        _give_the_move(spec, games, game)


@kernel
def _fire(spec: Record, games: Games, game: int, side: int, cell: int) -> None:
    """As a volley of one shot."""
    hit, ship = fire_single_shot(spec, games, game, side, cell), games.boards[game, 1 - side, cell]
    if hit and spec.volley_0 != ABSENT and games.fleets[game, 1 - side].unhit[ship] == 0:
        games.views[game, side, spec.volley_0 + ship, cell] = 1
    show_shot(spec, games, game, side, cell)


@kernel
def _show_enemy(spec: Record, view: Array, board: Array, seen: Array) -> None:
    """Its readings of the agent's board, and the planes that each side has of the other."""
    for cell in range(spec.cells if spec.sonar else 0):
        is_water = board[cell] == WATER
        view[spec.sonar_empty if is_water else spec.sonar_ship, cell] = seen[spec.enemy_scan, cell]
        view[spec.enemy_scan, cell] = seen[spec.sonar_empty, cell] | seen[spec.sonar_ship, cell]
        if spec.reposition:
            view[spec.stale_empty if is_water else spec.stale_ship, cell] = seen[spec.enemy_scan_stale, cell]
            view[spec.enemy_scan_stale, cell] = seen[spec.stale_empty, cell] | seen[spec.stale_ship, cell]
    for own, enemys in ((spec.own_moved, spec.enemy_moved), (spec.pings_left, spec.enemy_pings_left)):
        if own != ABSENT:
            copy(seen[own], view[enemys])
            copy(seen[enemys], view[own])


@kernel
def _resume(spec: Record, games: Games, game: int, side: int) -> None:
    """The side's pings, moves and turns, from its view."""
    player, view, mask = games.players[game, side], games.views[game, side], games.masks[game, side]
    read = 0
    for plane in (spec.sonar_empty, spec.sonar_ship, spec.stale_empty, spec.stale_ship):
        read += 0 if plane == ABSENT else count_marks(view[plane])
    pings = (read + _CELLS_IN_A_PING - 1) // _CELLS_IN_A_PING
    if spec.pings_left != ABSENT and not view[spec.pings_left, spec.cells - 1]:
        pings = spec.max_pings - count_marks(view[spec.pings_left])
    elif spec.pings_left != ABSENT:  # the plane is full, so at least that many are left
        pings = min(pings, spec.max_pings - spec.cells)
    player.pings_left = spec.max_pings - pings
    fill(mask[actions_of(spec, PING)], False)
    allow_pings(spec, games, game, side)
    if spec.reposition and view[spec.own_moved, 0]:
        fill(mask[actions_of(spec, MOVE)], False)
    shots = count_marks(view[spec.miss]) + (0 if spec.shoot_again else count_marks(view[spec.hit]))
    volley = spec.ship_count if spec.salvo == ONE_FOR_EACH_SHIP else spec.salvo
    player.turns = pings + (shots + volley - 1) // volley


@kernel
def _give_the_move(spec: Record, games: Games, game: int) -> None:
    """To the agent, which has had as many turns as the enemy or one fewer; or to nobody, if a fleet is sunk."""
    status, players = games.status[game], games.players[game]
    status.to_move = AGENT
    if spec.enemy_shots != ABSENT:
        players[AGENT].turns = max(players[AGENT].turns, players[OPPONENT].turns - 1)
        players[OPPONENT].turns = max(players[AGENT].turns, players[OPPONENT].turns)
        status.opener = OPPONENT if players[OPPONENT].turns > players[AGENT].turns else AGENT
    for side in range(spec.sides):
        if games.fleets[game, 1 - side].afloat == 0:
            status.to_move, status.winner = NOBODY, side
            for seat in range(spec.sides):
                fill(games.masks[game, seat], True)
