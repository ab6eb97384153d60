"""A vector env's whole step in one pass, for games without an opponent to wait for."""

from battleship_env.engine.dealing import deal
from battleship_env.engine.jit import Array, kernel
from battleship_env.engine.rewards import REDEALT, write_outcome
from battleship_env.engine.state import AGENT, Games
from battleship_env.engine.turns import ALL_PLAYED, first_refused, play


@kernel
def step_all(
    boxed_spec: Array,
    boxed_payoff: Array,
    boxed_setup: Array,
    arrays: tuple[Array, ...],
    actions: Array,
    outcomes: tuple[Array, Array, Array],
) -> int:
    """Play each game's action or, where it was over, deal the next. Returns what `play_all` would."""
    spec, games = boxed_spec[0], Games(*arrays)
    refused = first_refused(spec, games, AGENT, actions)
    if refused != ALL_PLAYED:
        return refused
    for game in range(actions.size):
        if games.status[game].to_move == AGENT:
            play(spec, games, game, max(actions[game], 0))  # known not to be negative, it indexes without a check
        else:
            deal(spec, games, game, boxed_setup[0])
            outcomes[1][REDEALT, game] = True
        write_outcome(boxed_spec, boxed_payoff, games.status, games.players, game, outcomes)
    return ALL_PLAYED
