"""The once-a-game reposition, and which moves are legal."""

from battleship_env.engine.geometry import clashes, starts, stride
from battleship_env.engine.jit import Array, Record, fill, kernel
from battleship_env.engine.sonar import make_stale
from battleship_env.engine.state import WATER, Games


@kernel
def move_action(spec: Record, ship: int, vertical: int, cell: int) -> int:
    return spec.first_move + (2 * ship + vertical) * spec.cells + cell


@kernel
def reposition(spec: Record, games: Games, game: int, side: int, action: int) -> None:
    enemy = 1 - side
    plane, cell = divmod(action - spec.first_move, spec.cells)
    ship, vertical = divmod(plane, 2)
    fleet, board = games.fleets[game, side], games.boards[game, side]
    view, enemy_view = games.views[game, side], games.views[game, enemy]

    paint_ship(spec, fleet, ship, board, WATER)
    paint_ship(spec, fleet, ship, view[spec.own_0 + ship], 0)
    fleet.row[ship], fleet.column[ship] = divmod(cell, spec.width)
    fleet.vertical[ship] = vertical
    paint_ship(spec, fleet, ship, board, ship)
    paint_ship(spec, fleet, ship, view[spec.own_0 + ship], 1)

    fill(games.masks[game, side, spec.first_move :], False)
    for cell in range(spec.cells):
        view[spec.own_moved, cell] = enemy_view[spec.enemy_moved, cell] = 1
        enemy_view[spec.fired_before_move, cell] = view[spec.enemy_shots, cell]
    if spec.sonar:
        make_stale(spec, games, game, enemy)


@kernel
def paint_ship(spec: Record, fleet: Record, ship: int, plane: Array, value: int) -> None:
    first, step = fleet.row[ship] * spec.width + fleet.column[ship], stride(spec, fleet.vertical[ship])
    for offset in range(spec.lengths[ship]):
        plane[first + offset * step] = value


@kernel
def allow_moves(spec: Record, fleet: Record, mask: Array) -> None:
    """Shots aside, a ship may go to any other place that is clear of the rest of its fleet."""
    fill(mask[spec.first_move :], False)
    for ship in range(spec.ship_count):
        length = spec.lengths[ship]
        for vertical in range(2):
            rows, columns = starts(spec, length, vertical)
            for row in range(rows):
                for column in range(columns):
                    clear = True
                    for other in range(spec.ship_count):
                        clear &= other == ship or not clashes(spec, fleet, other, length, row, column, vertical)
                    mask[move_action(spec, ship, vertical, row * spec.width + column)] = clear
        here = fleet.row[ship] * spec.width + fleet.column[ship]
        mask[move_action(spec, ship, fleet.vertical[ship], here)] = False


@kernel
def mask_moves_under_fire(spec: Record, mask: Array, cell: int, struck: int) -> None:
    """The enemy fired at this cell: no ship may move onto it, and the ship it struck, if any, may not move at all."""
    row, column = divmod(cell, spec.width)
    for ship in range(spec.ship_count):
        for vertical in range(2):
            if ship == struck:
                first = spec.first_move + (2 * ship + vertical) * spec.cells
                fill(mask[first : first + spec.cells], False)
            else:
                for back in range(min(spec.lengths[ship], (row if vertical else column) + 1)):
                    mask[move_action(spec, ship, vertical, cell - back * stride(spec, vertical))] = False
