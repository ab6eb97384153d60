"""`sample_states`: whole games that fit what a player has seen, for planning."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents.players.odds.agent import SamplingWarning
from battleship_agents.players.odds.counter import Counter, checked_view, too_many_layouts
from battleship_agents.players.odds.moved import MovedCounter, has_moved
from battleship_env import FIRST_RESERVED_SEED, GameBatch, GameState, Rules, UserError
from battleship_env.checks import whole_number
from battleship_env.vector import MAX_NUM_ENVS


def sample_states(rules: Rules, observation: ArrayLike, count: int, seed: int | None = None) -> list[GameState]:
    """Games that show the player exactly this observation, each with a hidden fleet drawn by the exact odds.

    As in `posterior`, every legal fleet counts as equally likely. After the enemy's reposition, and where there are
    too many fleets to count, the odds are estimates, and a `SamplingWarning` says so.

    In each state the player is the agent, or `player_0`, and it is to move. What the observation does not record is
    made up to fit: the order of the enemy's shots, its stale readings, and the count of turns after pings or volleys.

    Args:
        rules: Those of a game in which the player fires at a fleet.
        observation: `(planes, height, width)`. Nothing else about the real game is used.
        count: How many states to make.
        seed: Makes the same states again.
    """
    view, count = checked_view(rules, observation), whole_number("count", count, 1, MAX_NUM_ENVS)
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    if has_moved(rules, view):
        layouts, doubt = MovedCounter(rules).layouts(view, count, rng), "the enemy has repositioned"
    else:
        layouts, is_exact = Counter(rules).sample(view, count, rng)
        doubt = "" if is_exact else too_many_layouts(rules)
    if not len(layouts):
        raise UserError("no fleet was found that fits this observation under these rules")
    if doubt:
        warnings.warn(f"{doubt}, so the odds of these states are estimates", SamplingWarning, stacklevel=2)
    batch = GameBatch(rules, count)
    batch.seed(np.arange(count), rng.integers(FIRST_RESERVED_SEED, size=count))
    batch.deal_position(view, layouts)
    return batch.states()
