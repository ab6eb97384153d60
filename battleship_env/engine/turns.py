"""Whose turn it is, what an action does, and when a game ends."""

from battleship_env.actions import MOVE, PING, decode_action
from battleship_env.engine.firing import WASTED, fire_single_shot, land_volley, pick, show_shot
from battleship_env.engine.reposition import reposition
from battleship_env.engine.sonar import ping
from battleship_env.engine.spec import ABSENT
from battleship_env.engine.state import AGENT, MOVER, NO_ACTION, NOBODY, Games
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel

ALL_PLAYED = -1


@kernel
def play_all(boxed_spec: Array, arrays: tuple[Array, ...], side: int, actions: Array) -> int:
    """Play `actions[game]` wherever it is the side's move.

    Returns ALL_PLAYED or, with no game changed, the first game whose action is out of range or refused as illegal.
    """
    spec, games = boxed_spec[0], Games(*arrays)
    refused = first_refused(spec, games, side, actions, 0, actions.size)
    if refused != ALL_PLAYED:
        return refused
    for game in range(actions.size):
        if takes_step(games, game, side):
            play(spec, games, game, actions[game])
    return ALL_PLAYED


@inlined_kernel
def takes_step(games: Games, game: int, side: int) -> bool:
    """Whether the side, which may be MOVER, is to move. Either way, its last action is not paid for again."""
    for each in range(games.players.shape[1]):
        if side == each or side == MOVER:  # noqa: SIM109 (a kernel has no `in`)
            forget_last_action(games.players[game, each])
    return _is_to_move(games, game, side)


@inlined_kernel
def _is_to_move(games: Games, game: int, side: int) -> bool:
    mover = games.status[game].to_move
    return bool(mover == side or (side == MOVER and mover != NOBODY))


@kernel
def first_refused(spec: Record, games: Games, side: int, actions: Array, first: int, stop: int) -> int:
    lowest = highest = 0
    for game in range(first, stop):  # a quick look first, as nearly every batch is sound
        lowest, highest = min(lowest, actions[game]), max(highest, actions[game])
    if lowest < 0 or highest >= games.masks.shape[2] or spec.refuse_illegal:
        for game in range(first, stop):
            action, mover = actions[game], games.status[game].to_move
            if not 0 <= action < games.masks.shape[2]:
                return game
            if spec.refuse_illegal and _is_to_move(games, game, side) and not games.masks[game, mover, action]:
                return game
    return ALL_PLAYED


@inlined_kernel
def play(spec: Record, games: Games, game: int, action: int) -> None:
    """Play one action, within the action space, for the side to move."""
    status = games.status[game]
    side = status.to_move
    player = games.players[game, side]
    legal = games.masks[game, side, action]
    forget_last_action(player)
    if status.winner != NOBODY:  # the step that `agent_must_step` waited for
        status.to_move = NOBODY
        return
    player.last_action, player.was_illegal = action, not legal
    kind, cell, ship, vertical = decode_action(spec, action)
    if legal and kind == MOVE:
        reposition(spec, games, game, side, ship, vertical, cell)
        return
    if legal and kind == PING:
        ping(spec, games, game, side, cell)
    elif spec.pending != ABSENT:
        pick(spec, games, game, side, cell if legal else WASTED)
        if player.picks_left:
            return
        player.hits = land_volley(spec, games, game, side)
    elif legal:
        player.hits = fire_single_shot(spec, games, game, side, cell)
        show_shot(spec, games, game, side, cell)
    _settle(spec, games, game, side, spec.sides)


@inlined_kernel
def play_shot(spec: Record, games: Games, game: int, cell: int) -> None:
    """`play` for a lone player who only fires single shots. It is quicker, and far quicker to compile."""
    player, legal = games.players[game, AGENT], games.masks[game, AGENT, cell]
    forget_last_action(player)
    player.last_action, player.was_illegal = cell, not legal
    if legal:
        player.hits = fire_single_shot(spec, games, game, AGENT, cell)
    _settle(spec, games, game, AGENT, 1)


@inlined_kernel
def _settle(spec: Record, games: Games, game: int, side: int, sides: int) -> None:
    """After an attack: who has won, and who moves next."""
    status, player = games.status[game], games.players[game, side]
    if player.hits and games.fleets[game, 1 - side].afloat == 0:
        status.winner = side
    elif player.hits and spec.shoot_again:
        player.run += 1
        return
    player.ended_turn, player.missed_turn, player.run = True, player.hits + player.run == 0, 0
    player.turns += 1
    status.to_move = sides - 1 - side
    if status.winner != NOBODY or games.players[game, status.to_move].turns >= spec.turn_limit:
        status.to_move = AGENT if spec.agent_must_step and games.players[game, AGENT].turns == 0 else NOBODY
        # An all-true mask keeps samplers working on the last observation.
        for seat in range(sides):
            fill(games.masks[game, seat], True)


@kernel
def forget_last_action(player: Record) -> None:
    player.last_action, player.hits = NO_ACTION, 0
    player.ended_turn = player.missed_turn = player.was_illegal = False
