"""An env's whole step as one kernel: the agent's action, SalvoAI's reply, the next deal, and what the agent is told."""

from battleship_env.engine.dealing import deal
from battleship_env.engine.jit import Array, Record, copy, inlined_kernel, kernel, prefetch, unaliased_kernel
from battleship_env.engine.rewards import STEPPED, clear_outcomes, outcome, write_outcome
from battleship_env.engine.spec import ABSENT
from battleship_env.engine.state import AGENT, OPPONENT, WATER, Games
from battleship_env.engine.turns import ALL_PLAYED, first_refused, forget_last_action, play
from battleship_env.salvo_ai.player import reply

_GAMES_AHEAD = 6


def _play_rounds(
    boxes: tuple[Array, Array, Array],
    boxed_mind: Array | None,
    arrays: tuple[Array, ...],
    first: int,
    stop: int,
    actions: Array,
    report: tuple[Array, Array, Array, Array, Array],
) -> tuple[int, int, int, tuple[float, bool, bool, bool]]:
    """Play games `first` to `stop`. With no actions, only SalvoAI moves.

    With a report, of `outcome_arrays`, observations and masks, it is a vector env's step, in which a game that was
    over is dealt anew. Returns what `play_all` would, how many games ended, how many were dealt, and the first's outcome.
    """
    boxed_spec, boxed_payoff, boxed_setup = boxes
    spec, games = boxed_spec[0], Games(*arrays)
    rewards, flags, turns, observations, masks = report
    outcomes, ended, dealt = (rewards, flags, turns), 0, 0
    refused = first_refused(spec, games, AGENT, actions, first, min(stop, actions.size))
    if refused == ALL_PLAYED:
        if rewards.size:
            clear_outcomes(outcomes, first, stop)
        ended, dealt = _play_games(spec, boxed_payoff[0], boxed_setup[0], boxed_mind, games, first, stop, actions, outcomes)
        if rewards.size:
            _show(games, first, stop, observations, masks)
    return refused, ended, dealt, outcome(boxed_spec, boxed_payoff, games.status, games.players, first, AGENT)


# Two kernels, so that Hunt need not wait for SalvoAI to compile.
play_alone, play_against_salvo_ai = kernel(_play_rounds), kernel(_play_rounds)


@unaliased_kernel
def _play_games(spec, payoff, setup, boxed_mind, games, first, stop, actions, outcomes):
    if boxed_mind is None:
        if spec.sides == 1 and not spec.sonar and spec.pending == ABSENT and actions.size and outcomes[0].size:
            return _loop(spec, payoff, setup, boxed_mind, games, first, stop, actions, outcomes)
    return _loop(spec, payoff, setup, boxed_mind, games, first, stop, actions, outcomes)


@inlined_kernel
def _loop(
    spec: Record,
    payoff: Record,
    setup: Record,
    boxed_mind: Array | None,
    games: Games,
    first: int,
    stop: int,
    actions: Array,
    outcomes: tuple[Array, Array, Array],
) -> tuple[int, int]:
    ended = dealt = 0
    for game in range(first, stop):
        if actions.size:
            if boxed_mind is None:
                _fetch_ahead(spec, games, actions, game, stop)
            else:
                _fetch_view(games.views[min(game + 1, stop - 1), OPPONENT])
            if games.status[game].to_move == AGENT:
                play(spec, games, game, actions[game])
            elif outcomes[0].size:
                deal(spec, games, game, setup)
                outcomes[1][STEPPED, game] = False
                dealt += 1
            else:
                forget_last_action(games.players[game, AGENT])
        if boxed_mind is not None:
            reply(spec, boxed_mind[0], games, game, OPPONENT)
        if outcomes[0].size:
            ended += write_outcome(spec, payoff, games.status, games.players, game, outcomes)
    return ended, dealt


@inlined_kernel
def _fetch_ahead(spec: Record, games: Games, actions: Array, game: int, stop: int) -> None:
    """Copying out the observations empties the processor's cache, so ask early for what later games' shots will touch."""
    far, near = min(game + 2 * _GAMES_AHEAD, stop - 1), min(game + _GAMES_AHEAD, stop - 1)
    prefetch(games.boards[far, OPPONENT], actions[far])
    prefetch(games.masks[far, AGENT], actions[far])
    cell = min(actions[near], spec.cells - 1)
    hits = games.boards[near, OPPONENT, cell] != WATER
    fleet = games.fleets[near if hits else stop - 1, OPPONENT]
    prefetch(games.views[near, AGENT, spec.hit if hits else spec.miss], cell)
    prefetch(fleet.unhit, 0)
    prefetch(fleet.row, -1)  # `afloat`


@inlined_kernel
def _fetch_view(view: Array) -> None:
    for first in range(0, view.size, 64):
        prefetch(view, first)


@kernel
def _show(games: Games, first: int, stop: int, observations: Array, masks: Array) -> None:
    if games.views.shape[1] == 1:  # one long copy is faster than many short ones
        copy(games.views[first:stop], observations[first:stop])
        copy(games.masks[first:stop], masks[first:stop])
        return
    for game in range(first, stop):
        copy(games.views[game, AGENT], observations[game])
        copy(games.masks[game, AGENT], masks[game])
