"""Games in which players place their own ships. They have entry kernels of their own, which other games never compile.

A player's fleet has `afloat` ships placed so far, and its plane `to_place` shows the length of the next.
"""

import numpy as np

from battleship_env.actions import MOVE, actions_of
from battleship_env.engine.feasibility import NO_PLACE, allow_places
from battleship_env.engine.reposition import paint_ship
from battleship_env.engine.sample_fleet import put_ship
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, WATER, Games
from battleship_env.engine.turns import ALL_PLAYED, first_refused, play, takes_step
from battleship_env.jit import Array, Record, fill, kernel


@kernel
def begin_placing(
    boxed_spec: Array, boxed_packing: Array, arrays: tuple[Array, ...], rows: Array, by_hand: Array
) -> None:
    """After a deal: take away the fleet of each side that places by hand."""
    spec, games = boxed_spec[0], Games(*arrays)
    for game in rows:
        for side in range(2):
            fleet, mask = games.fleets[game, side], games.masks[game, side]
            fill(mask[actions_of(spec, MOVE)], False)
            if by_hand[side]:
                for ship in range(spec.ship_count):
                    fill(games.views[game, side, spec.own_0 + ship], 0)
                    put_ship(spec, fleet, ship, boxed_packing[0].first_plan[ship])
                fill(games.boards[game, side], WATER)
                fleet.afloat = 0
                _ask_for_next_ship(spec, boxed_packing[0], games, game, side)
        _pass_the_move(spec, games, game)


@kernel
def play_all_placing(
    boxed_spec: Array, boxed_packing: Array, arrays: tuple[Array, ...], side: int, actions: Array
) -> int:
    """As `play_all`."""
    spec, games = boxed_spec[0], Games(*arrays)
    refused = first_refused(spec, games, side, actions, 0, actions.size)
    for game in range(0 if spec.agent_fires or side == AGENT else actions.size):  # a seeker has only Hunt's actions
        if actions[game] >= spec.cells:
            return game
    for game in range(actions.size if refused == ALL_PLAYED else 0):
        mover = games.status[game].to_move
        if not takes_step(games, game, side):
            continue
        if games.players[game, OPPONENT].turns - games.players[game, AGENT].turns >= spec.turn_limit:
            pass  # the step that `agent_must_step` waited for
        elif _is_placing(spec, games, game, mover):
            _place(spec, boxed_packing[0], games, game, mover, actions[game])
        else:
            play(spec, games, game, actions[game])
        _pass_the_move(spec, games, game)
    return refused


@kernel
def _is_placing(spec: Record, games: Games, game: int, side: int) -> bool:
    return (spec.agent_fires or side == AGENT) and games.views[game, side, spec.to_place, 0] != 0


@kernel
def _place(spec: Record, packing: Record, games: Games, game: int, side: int, action: int) -> None:
    """A placing costs no turn, but an illegal one wastes one, as an illegal shot does."""
    player, fleet = games.players[game, side], games.fleets[game, side]
    if not games.masks[game, side, action]:
        player.was_illegal = player.ended_turn = player.missed_turn = True
        player.turns += 1
        return
    ship, place = fleet.afloat, action - spec.first_place
    allow_places(spec, packing, fleet, games.masks[game, side, spec.first_place :], place)
    put_ship(spec, fleet, ship, place)
    paint_ship(spec, fleet, ship, games.boards[game, side], ship)
    paint_ship(spec, fleet, ship, games.views[game, side, spec.own_0 + ship], 1)
    fleet.afloat += 1
    _ask_for_next_ship(spec, packing, games, game, side)


@kernel
def _ask_for_next_ship(spec: Record, packing: Record, games: Games, game: int, side: int) -> None:
    fleet, mask, to_place = games.fleets[game, side], games.masks[game, side], games.views[game, side, spec.to_place]
    fill(mask, False)
    fill(to_place, 0)
    if fleet.afloat == spec.ship_count:
        fill(mask[: spec.first_place], True)
    else:
        fill(to_place[: spec.lengths[fleet.afloat]], 1)
        allow_places(spec, packing, fleet, mask[spec.first_place :], np.int64(NO_PLACE))  # type: ignore[arg-type]


@kernel
def _pass_the_move(spec: Record, games: Games, game: int) -> None:
    """The opener places its whole fleet, and then the other side. After that, whoever has had fewer turns fires."""
    status, players = games.status[game], games.players[game]
    if status.to_move != NOBODY and status.winner == NOBODY:
        first, second = status.opener, 1 - status.opener
        if _is_placing(spec, games, game, first) or _is_placing(spec, games, game, second):
            status.to_move = first if _is_placing(spec, games, game, first) else second
        elif spec.agent_fires:
            status.to_move = second if players[second].turns < players[first].turns else first
        else:
            status.to_move = OPPONENT
        if players[status.to_move].turns >= spec.turn_limit:
            status.to_move = AGENT if spec.agent_must_step else NOBODY
            for side in range(2):
                fill(games.masks[game, side], True)
    if status.to_move == NOBODY and not spec.agent_fires:  # a hider scores, and is paid, the turns that its seeker took
        players[AGENT].turns = players[AGENT].hits = players[OPPONENT].turns
