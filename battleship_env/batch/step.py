"""An env's whole step as one kernel: the agent's action, SalvoAI's reply, the next deal, and what the agent is told."""

from battleship_env.actions import FIRE, PING, actions_of
from battleship_env.arrays import CACHE_LINE, Array, Record
from battleship_env.engine.dealing import deal
from battleship_env.engine.rewards import STEPPED, clear_outcomes, outcome, write_outcome
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, Games
from battleship_env.engine.turns import ALL_PLAYED, first_refused, forget_last_action, play, play_shot
from battleship_env.jit import Kernel, inlined_kernel, kernel, unaliased_kernel
from battleship_env.jit.simd import copy, flat, prefetch
from battleship_env.salvo_ai.player import choose

StepOutput = tuple[Array, Array, Array, Array, Array]  # `outcome_arrays`, observations, and masks as int8
# What `play_all` would return, how many games ended, how many were dealt, and the first game's outcome.
Rounds = tuple[int, int, int, tuple[float, bool, bool, bool]]
_GAMES_AHEAD = 8
_GAMES_A_COPY = 128  # enough for one long copy, which is faster than many short ones, and few enough to stay in cache


def _play_rounds(
    boxes: tuple[Array, Array, Array],
    boxed_scratch: Array | None,
    arrays: tuple[Array, ...],
    first: int,
    stop: int,
    actions: Array,
    output: StepOutput,
) -> Rounds:
    """Play games `first` to `stop`. With no actions, only SalvoAI moves.

    With room for output it is a vector env's step, in which a game that was over is dealt anew.
    """
    boxed_spec, boxed_payoff, setup = boxes
    spec, payoff, games = boxed_spec[0], boxed_payoff[0], Games(*arrays)
    ended = dealt = 0
    refused = _begin(spec, games, first, stop, actions, output)
    for game in range(first, stop if refused == ALL_PLAYED else first):
        status, agent_waits = games.status[game], actions.size > 0
        if agent_waits and status.to_move == NOBODY:
            dealt += _deal_or_rest(spec, setup, games, game, output)
            agent_waits = False
        if boxed_scratch is not None and game + 1 < stop:
            _fetch_game(spec, games, game + 1)  # it arrives while SalvoAI thinks
        while agent_waits or status.to_move == OPPONENT:
            play(
                spec, games, game, actions[game] if agent_waits else _reply(spec, boxed_scratch, games, game, OPPONENT)
            )
            if agent_waits and boxed_scratch is not None and output[3].size:
                _fetch(flat(games.views[game, AGENT]))
                _fetch(games.masks[game, AGENT])
            agent_waits = False
        if output[0].size:
            ended += write_outcome(spec, payoff, games.status, games.players, game, output)
        if output[3].size:
            copy(games.views[game, AGENT], output[3][game])
            copy(games.masks[game, AGENT], output[4][game])
    return refused, ended, dealt, outcome(boxed_spec, boxed_payoff, games.status, games.players, first, AGENT)


# Two kernels, so that a game for one need not wait for SalvoAI to compile.
play_alone, play_against_salvo_ai = Kernel(_play_rounds), Kernel(_play_rounds)


@inlined_kernel
def _reply(spec: Record, boxed_scratch: Array | None, games: Games, game: int, side: int) -> int:
    if boxed_scratch is None:
        return 0
    view, mask = games.views[game, side], games.masks[game, side]
    return choose(spec, boxed_scratch[0], view, mask, games.players[game, side].seed)


@Kernel
def play_shots(
    boxes: tuple[Array, Array, Array],
    _: None,
    arrays: tuple[Array, ...],
    first: int,
    stop: int,
    actions: Array,
    output: StepOutput,
) -> Rounds:
    """`play_alone` for the rules of `play_shot`."""
    boxed_spec, boxed_payoff, setup = boxes
    games, ended, dealt = Games(*arrays), 0, 0
    refused = _begin(boxed_spec[0], games, first, stop, actions, output)
    for low in range(first, stop if refused == ALL_PLAYED else first, _GAMES_A_COPY):
        high = min(low + _GAMES_A_COPY, stop)
        counts = _shoot_each(boxed_spec[0], boxed_payoff[0], setup, games, low, high, actions, output)
        ended, dealt = ended + counts[0], dealt + counts[1]
        if output[3].size:
            copy(games.views[low:high], output[3][low:high])
            copy(games.masks[low:high], output[4][low:high])
    return refused, ended, dealt, outcome(boxed_spec, boxed_payoff, games.status, games.players, first, AGENT)


@unaliased_kernel
def _shoot_each(
    spec: Record, payoff: Record, setup: Array, games: Games, first: int, stop: int, actions: Array, output: StepOutput
) -> tuple[int, int]:
    ended = dealt = 0
    for game in range(first, stop):
        _fetch_shot(games, min(game + _GAMES_AHEAD, actions.size - 1), actions)
        if games.status[game].to_move == AGENT:
            play_shot(spec, games, game, actions[game])
        else:
            dealt += _deal_or_rest(spec, setup, games, game, output)
        if output[0].size:
            ended += write_outcome(spec, payoff, games.status, games.players, game, output)
    return ended, dealt


@inlined_kernel
def _begin(spec: Record, games: Games, first: int, stop: int, actions: Array, output: StepOutput) -> int:
    refused = first_refused(spec, games, AGENT, actions, first, min(stop, actions.size))
    if output[0].size:
        clear_outcomes(output, first, stop)
    return refused


@inlined_kernel
def _deal_or_rest(spec: Record, setup: Array, games: Games, game: int, output: StepOutput) -> bool:
    """For a game that is over. Returns whether it was dealt anew."""
    if not output[0].size:
        forget_last_action(games.players[game, AGENT])
        return False
    deal(spec, games, game, setup, 0)
    output[1][STEPPED, game] = False
    return True


@inlined_kernel
def _fetch_shot(games: Games, game: int, actions: Array) -> None:
    """Copying out the observations empties the processor's cache, so ask early for what a later shot will touch."""
    prefetch(games.boards[game, OPPONENT], actions[game])
    prefetch(games.masks[game, AGENT], actions[game])
    prefetch(games.fleets[game, OPPONENT].unhit, 0)


@inlined_kernel
def _fetch_game(spec: Record, games: Games, game: int) -> None:
    _fetch(flat(games.boards[game]))
    for side in range(2):
        prefetch(games.fleets[game, side].unhit, 0)
        for kind in (FIRE, PING):
            _fetch(games.masks[game, side][actions_of(spec, kind)])
    _fetch(flat(games.views[game, OPPONENT]))


@kernel
def _fetch(array: Array) -> None:
    for first in range(0, array.size, CACHE_LINE):
        prefetch(array, first)


@kernel
def reply_all(boxed_spec: Array, boxed_scratch: Array, arrays: tuple[Array, ...], side: int) -> None:
    """Play the side's turn wherever it is to move. In a game for one, that is the whole game."""
    spec, games = boxed_spec[0], Games(*arrays)
    for game in range(games.status.size):
        while games.status[game].to_move == side:
            play(spec, games, game, _reply(spec, boxed_scratch, games, game, side))
