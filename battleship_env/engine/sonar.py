"""Sonar: pings, and which of them are legal."""

from battleship_env.engine.geometry import block
from battleship_env.engine.jit import Array, Record, fill, kernel
from battleship_env.engine.spec import ABSENT
from battleship_env.engine.state import WATER, Games


@kernel
def ping(spec: Record, games: Games, game: int, side: int, centre: int) -> None:
    enemy = 1 - side
    view = games.views[game, side]
    rows, columns = block(spec, centre)
    for row in rows:
        for column in columns:
            cell = row * spec.width + column
            view[spec.sonar_empty if games.boards[game, enemy, cell] == WATER else spec.sonar_ship, cell] = 1
            if spec.sides == 2:
                games.views[game, enemy, spec.enemy_scan, cell] = 1

    player = games.players[game, side]
    player.pings_left -= 1
    if spec.pings_left != ABSENT and player.pings_left < spec.cells:
        view[spec.pings_left, player.pings_left] = 0
        if spec.sides == 2:
            games.views[game, enemy, spec.enemy_pings_left, player.pings_left] = 0

    if player.pings_left == 0:
        fill(games.masks[game, side, spec.first_ping : spec.first_move], False)
    else:
        mask_spent_pings(spec, view, games.masks[game, side], rows, columns)


@kernel
def mask_spent_pings(spec: Record, view: Array, mask: Array, rows: range, columns: range) -> None:
    """The cells in these rows and columns have become known: mask the pings that now have nothing left to read."""
    for row in range(max(rows.start - 1, 0), min(rows.stop + 1, spec.height)):
        for column in range(max(columns.start - 1, 0), min(columns.stop + 1, spec.width)):
            centre = row * spec.width + column
            if mask[spec.first_ping + centre]:
                mask[spec.first_ping + centre] = _reads_something(spec, view, centre)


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
    view = games.views[game, side]
    if games.players[game, side].pings_left > 0:
        for centre in range(spec.cells):
            games.masks[game, side, spec.first_ping + centre] = _reads_something(spec, view, centre)


@kernel
def _shift(current: Array, stale: Array) -> None:
    for cell in range(current.size):
        stale[cell] = current[cell]
        current[cell] = 0


@kernel
def _reads_something(spec: Record, view: Array, centre: int) -> bool:
    rows, columns = block(spec, centre)
    for row in rows:
        for column in columns:
            cell = row * spec.width + column
            fired = view[spec.miss, cell] | view[spec.hit, cell]
            if not (fired | view[spec.sonar_empty, cell] | view[spec.sonar_ship, cell]):
                return True
    return False
