"""What the agent is paid for a step."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from battleship_env.checks import one_of
from battleship_env.engine.jit import Array, Record, kernel
from battleship_env.engine.state import AGENT, FORFEITED, HIT, MOVED, NOBODY, NOTHING_YET, OPPONENT, Games

if TYPE_CHECKING:
    from battleship_env.rules import Rules

PAYOFF = np.dtype([(name, np.float64) for name in ("hit", "no_hit", "win")], align=True)
# What a turn pays: with a hit, and without one.
_TURN_PAY = {"turns": (-1, -1), "hits": (1, 0), "misses": (0, -1), "win": (0, 0)}


class Outcomes(NamedTuple):
    rewards: Array
    terminated: Array
    truncated: Array
    illegal: Array


def make_payoff(rules: "Rules", reward: str | None) -> Record:
    if reward is None:
        reward = "win" if rules.is_duel else "turns"
    hit, no_hit = _TURN_PAY[one_of("reward", reward, _TURN_PAY)]
    if not rules.is_duel:
        if reward == "win":
            raise ValueError('reward="win" needs a duel; in Hunt choose from turns, hits, misses')
        return np.array([(hit, no_hit, 0)], PAYOFF)[0]
    # A whole game's shaping stays within 1, so every win pays more than every loss.
    scale = sum(rules.ships) if reward == "hits" else rules.turn_limit
    return np.array([(hit / scale, no_hit / scale, 1)], PAYOFF)[0]


@kernel
def outcome(spec: Record, payoff: Record, games: Games, game: int) -> tuple[float, bool, bool, bool]:
    """The reward, terminated, truncated and illegal of the agent's last step, once the opponent has replied."""
    status, agent = games.status[game], games.players[game, AGENT]
    reward = 0.0
    if agent.last_result == HIT:
        reward = payoff.hit
    elif agent.last_result != MOVED and agent.last_result != NOTHING_YET:
        reward = payoff.no_hit
    if status.winner == AGENT:
        reward += payoff.win
    elif status.winner == OPPONENT:
        # The loser pays for the turns it did not live to play, or losing sooner would save it their cost.
        reward += payoff.no_hit * (spec.turn_limit - agent.turns) - payoff.win
    terminated = status.winner != NOBODY
    return reward, terminated, status.to_move == NOBODY and not terminated, agent.last_result == FORFEITED


@kernel
def write_outcomes(spec: Record, payoff: Record, games: Games, into: Outcomes) -> None:
    rewards, terminated, truncated, illegal = into
    for game in range(rewards.size):
        rewards[game], terminated[game], truncated[game], illegal[game] = outcome(spec, payoff, games, game)
