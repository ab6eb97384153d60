"""Sonar: pings, and which of them are legal."""

from battleship_env.actions import PING, actions_of, ping_action
from battleship_env.engine.bitplanes import marks_from
from battleship_env.engine.geometry import block
from battleship_env.engine.spec import ABSENT, MAX_SIDE
from battleship_env.engine.state import WATER, Games
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_env.jit.simd import copy, flat, lowest_bit


@kernel
def ping(spec: Record, games: Games, game: int, side: int, centre: int) -> None:
    enemy = 1 - side
    view = games.views[game, side]
    rows, columns = block(spec, centre)
    for row in rows:
        for column in columns:
            cell = row * spec.width + column
            view[spec.sonar_empty if games.boards[game, enemy, cell] == WATER else spec.sonar_ship, cell] = 1
            if spec.enemy_scan != ABSENT:
                games.views[game, enemy, spec.enemy_scan, cell] = 1

    player = games.players[game, side]
    player.pings_left -= 1
    if spec.pings_left != ABSENT and player.pings_left < spec.cells:
        view[spec.pings_left, player.pings_left] = 0
        if spec.enemy_pings_left != ABSENT:
            games.views[game, enemy, spec.enemy_pings_left, player.pings_left] = 0

    if player.pings_left == 0:
        fill(games.masks[game, side][actions_of(spec, PING)], False)
    else:
        mask_spent_pings(spec, view, games.masks[game, side], centre, 2)


@kernel
def make_stale(spec: Record, games: Games, game: int, side: int) -> None:
    """The side's enemy has repositioned, so the side's readings are no longer current."""
    view, enemy_view = games.views[game, side], games.views[game, 1 - side]
    _shift(view[spec.sonar_empty], view[spec.stale_empty])
    _shift(view[spec.sonar_ship], view[spec.stale_ship])
    _shift(enemy_view[spec.enemy_scan], enemy_view[spec.enemy_scan_stale])
    allow_pings(spec, games, game, side)


@kernel
def allow_pings(spec: Record, games: Games, game: int, side: int) -> None:
    """Work out the legal pings afresh."""
    if games.players[game, side].pings_left > 0:
        mask = games.masks[game, side]
        fill(mask[actions_of(spec, PING)], True)
        mask_spent_pings(spec, games.views[game, side], mask, 0, MAX_SIDE)


@kernel
def mask_spent_pings(spec: Record, view: Array, mask: Array, cell: int, reach: int) -> None:
    """Mask the pings, up to `reach` rows from this cell, that have nothing left to read. A row is a number's bits."""
    top, bottom = max(spec.row_of[cell] - reach, 0), min(spec.row_of[cell] + reach + 1, spec.height)
    whole_row, above, level = (1 << spec.width) - 1, 0, 0
    for row in range(top - 2, bottom):
        below = 0
        if 0 <= row + 1 < spec.height:
            unread = whole_row & ~_known(spec, flat(view), (row + 1) * spec.width)
            below = unread | unread << 1 | unread >> 1
        if row >= top:
            first = ping_action(spec, row * spec.width)
            spent = whole_row & marks_from(mask, first) & ~(above | level | below)
            while spent:
                mask[first + lowest_bit(spent)] = False
                spent &= spent - 1
        above, level = level, below


@inlined_kernel
def _known(spec: Record, planes: Array, first: int) -> int:
    """As bits, the cells from `first` on that are fired at or currently read."""
    fired = marks_from(planes, spec.miss * spec.cells + first) | marks_from(planes, spec.hit * spec.cells + first)
    read_empty = marks_from(planes, spec.sonar_empty * spec.cells + first)
    return fired | read_empty | marks_from(planes, spec.sonar_ship * spec.cells + first)


@kernel
def _shift(current: Array, stale: Array) -> None:
    copy(current, stale)
    fill(current, 0)
