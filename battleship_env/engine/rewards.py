"""What a side is paid for a step."""

import numpy as np

from battleship_env.engine.state import AGENT, NOBODY
from battleship_env.jit import Array, Record, fill, inlined_kernel, kernel

PAYOFF = np.dtype([(name, np.float64) for name in ("hit", "turn", "no_hit", "win")], align=True)
# What each reward pays for a hit, for a turn, and for a turn without a hit.
SHAPING = {"turns": (0, -1, 0), "hits": (1, 0, 0), "misses": (0, 0, -1), "win": (0, 0, 0)}
# Gymnasium wants an array of its own beside each entry of `info`, so some flags repeat or never change.
_FLAGS = range(8)
TERMINATED, TRUNCATED, ILLEGAL, ENDED, ENDED_AGAIN, WON, STEPPED, EVERY_ROW = _FLAGS


def outcome_arrays(count: int) -> tuple[Array, Array, Array]:
    """Room for rewards, flags and turns. The flags share one array, as each array costs time to make and to pass."""
    return np.empty(count), np.empty((len(_FLAGS), count), np.bool_), np.empty(count, np.int64)


@kernel
def outcome(
    boxed_spec: Array, boxed_payoff: Array, statuses: Array, players: Array, game: int, side: int
) -> tuple[float, bool, bool, bool]:
    """The reward, terminated, truncated and illegal of the side's last action and any reply to it."""
    return _outcome(boxed_spec[0], boxed_payoff[0], statuses[game], players[game, side], side)


@inlined_kernel
def _outcome(spec: Record, payoff: Record, status: Record, player: Record, side: int) -> tuple[float, bool, bool, bool]:
    reward = player.hits * payoff.hit
    if player.ended_turn:
        reward += payoff.turn + (payoff.no_hit if player.missed_turn else 0.0)
    terminated = status.winner != NOBODY and status.to_move == NOBODY
    if status.winner == side:
        reward += payoff.win
    elif terminated:
        # The loser pays for the turns it did not live to play, or losing sooner would save it their cost.
        reward += (payoff.turn + payoff.no_hit) * (spec.turn_limit - player.turns) - payoff.win
    return reward, terminated, status.to_move == NOBODY and not terminated, player.was_illegal


@kernel
def clear_outcomes(into: tuple[Array, ...], first: int, stop: int) -> None:
    """To what most steps come to, so that `write_outcome` has little to write."""
    flags, turns = into[1], into[2]
    fill(turns[first:stop], 0)
    for flag in range(len(flags)):
        fill(flags[flag, first:stop], flag >= STEPPED)


@inlined_kernel
def write_outcome(
    spec: Record, payoff: Record, statuses: Array, players: Array, game: int, into: tuple[Array, ...]
) -> bool:
    """The agent's, after `clear_outcomes`. Returns whether the game has ended."""
    rewards, flags, turns = into[0], into[1], into[2]
    status, player = statuses[game], players[game, AGENT]
    rewards[game], terminated, truncated, illegal = _outcome(spec, payoff, status, player, AGENT)
    if illegal:
        flags[ILLEGAL, game] = True
    if status.to_move != NOBODY:
        return False
    flags[TERMINATED, game], flags[TRUNCATED, game], flags[WON, game] = terminated, truncated, status.winner == AGENT
    flags[ENDED, game] = flags[ENDED_AGAIN, game] = True
    turns[game] = player.turns
    return True


@kernel
def write_outcomes(
    boxed_spec: Array, boxed_payoff: Array, statuses: Array, players: Array, into: tuple[Array, Array, Array]
) -> None:
    clear_outcomes(into, 0, statuses.size)
    for game in range(statuses.size):
        write_outcome(boxed_spec[0], boxed_payoff[0], statuses, players, game, into)


@kernel
def write_rewards(boxed_spec: Array, boxed_payoff: Array, statuses: Array, players: Array, rewards: Array) -> None:
    """Both sides', into `(games, 2)`."""
    for game in range(statuses.size):
        for side in range(2):
            rewards[game, side] = _outcome(boxed_spec[0], boxed_payoff[0], statuses[game], players[game, side], side)[0]
