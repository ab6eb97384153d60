"""Whose turn it is, what an action does, and when a game ends."""

from battleship_env.engine.gunnery import fire
from battleship_env.engine.jit import Array, Record, fill, kernel
from battleship_env.engine.reposition import reposition
from battleship_env.engine.sonar import ping
from battleship_env.engine.state import FORFEITED, HIT, MISSED, MOVED, NOBODY, NOTHING_YET, PINGED, Games

ALL_PLAYED = -1


@kernel
def play_all(spec: Record, games: Games, side: int, actions: Array) -> int:
    """Play `actions[game]` wherever it is the side's move.

    Returns ALL_PLAYED or, with no game changed, the first game whose action is out of range or refused as illegal.
    """
    for game in range(actions.size):
        action = actions[game]
        if not 0 <= action < games.masks.shape[2]:
            return game
        if spec.refuse_illegal and games.status[game].to_move == side and not games.masks[game, side, action]:
            return game
    for game in range(actions.size):
        if games.status[game].to_move == side:
            play(spec, games, game, actions[game])
        else:
            games.players[game, side].last_result = NOTHING_YET
    return ALL_PLAYED


@kernel
def play(spec: Record, games: Games, game: int, action: int) -> None:
    """Play one action, within the action space, for the side to move."""
    status = games.status[game]
    side = status.to_move
    player = games.players[game, side]
    if not games.masks[game, side, action]:
        player.last_result = FORFEITED
    elif action < spec.first_ping:
        player.last_result = HIT if fire(spec, games, game, side, action) else MISSED
    elif action < spec.first_move:
        ping(spec, games, game, side, action - spec.first_ping)
        player.last_result = PINGED
    else:
        reposition(spec, games, game, side, action)
        player.last_result = MOVED
        return

    player.turns += 1
    status.to_move = spec.sides - 1 - side
    if player.last_result == HIT and games.fleets[game, 1 - side].afloat == 0:
        status.winner = side
    if status.winner != NOBODY or games.players[game, status.to_move].turns >= spec.turn_limit:
        status.to_move = NOBODY
        # An all-true mask keeps samplers working on the last observation.
        for seat in range(spec.sides):
            fill(games.masks[game, seat], True)
