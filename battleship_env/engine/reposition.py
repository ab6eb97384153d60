"""The once-a-game reposition, and which moves are legal."""

from battleship_env.actions import MOVE, actions_of, move_action
from battleship_env.engine.bitplanes import write_marks
from battleship_env.engine.geometry import last_cell, row_and_column, starts, stride
from battleship_env.engine.sonar import make_stale
from battleship_env.engine.state import WATER, Games
from battleship_env.jit import Array, Record, fill, kernel
from battleship_env.jit.simd import LANES, copy, load, to_bits


@kernel
def reposition(spec: Record, games: Games, game: int, side: int, ship: int, vertical: int, cell: int) -> None:
    enemy = 1 - side
    fleet, board = games.fleets[game, side], games.boards[game, side]
    view, enemy_view = games.views[game, side], games.views[game, enemy]

    paint_ship(spec, fleet, ship, board, WATER)
    paint_ship(spec, fleet, ship, view[spec.own_0 + ship], 0)
    fleet.row[ship], fleet.column[ship] = row_and_column(spec, cell)
    fleet.vertical[ship] = vertical
    paint_ship(spec, fleet, ship, board, ship)
    paint_ship(spec, fleet, ship, view[spec.own_0 + ship], 1)

    fill(games.masks[game, side][actions_of(spec, MOVE)], False)
    fill(view[spec.own_moved], 1)
    fill(enemy_view[spec.enemy_moved], 1)
    copy(view[spec.enemy_shots], enemy_view[spec.fired_before_move])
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
    for ship in range(spec.ship_count):
        for vertical in range(2):
            moves = move_action(spec, ship, vertical, 0)
            for first in range(0, spec.cells, LANES):
                clear = _clear_places(spec, fleet, ship, vertical, first)
                write_marks(mask[moves : moves + spec.cells], first, clear)
        here = fleet.row[ship] * spec.width + fleet.column[ship]
        mask[move_action(spec, ship, fleet.vertical[ship], here)] = False


@kernel
def _clear_places(spec: Record, fleet: Record, ship: int, vertical: int, first: int) -> int:
    """As bits, the cells from `first` on where the ship could start. Each other ship rules out a rectangle of them."""
    rows, columns, gap = load(spec.row_of, first), load(spec.column_of, first), spec.gap
    row_count, column_count = starts(spec, spec.lengths[ship], vertical)
    down, across = last_cell(spec.lengths[ship], 0, 0, vertical)
    clear = to_bits((rows < row_count) & (columns < column_count))
    for other in range(spec.ship_count):
        if other != ship:
            top, left = fleet.row[other], fleet.column[other]
            bottom, right = last_cell(spec.lengths[other], top, left, fleet.vertical[other])
            in_rows = (rows + (down + gap) >= top) & (rows <= bottom + gap)
            clear &= ~to_bits(in_rows & (columns + (across + gap) >= left) & (columns <= right + gap))
    return clear


@kernel
def mask_moves_under_fire(spec: Record, mask: Array, cell: int, struck: int) -> None:
    """The enemy fired at this cell: no ship may move onto it, and the ship it struck, if any, may not move at all."""
    row, column = row_and_column(spec, cell)
    for ship in range(spec.ship_count):
        for vertical in range(2):
            if ship == struck:
                first = move_action(spec, ship, vertical, 0)
                fill(mask[first : first + spec.cells], False)
            else:
                for back in range(min(spec.lengths[ship], (row if vertical else column) + 1)):
                    mask[move_action(spec, ship, vertical, cell - back * stride(spec, vertical))] = False
