"""The seeds that are kept for evaluation."""

from battleship_env import FIRST_RESERVED_SEED
from battleship_env.checks import whole_number

MAX_SEED = 2**32 - 1
_SEEDS_IN_A_SET = 2**30


def evaluation_seed(game: int, seed: int = 0) -> int:
    """The seed with which `env.reset` deals evaluation game number `game`, counted from 0."""
    seed, game = whole_number("seed", seed, 0, MAX_SEED), whole_number("game", game, 0, _SEEDS_IN_A_SET - 1)
    return FIRST_RESERVED_SEED + seed * _SEEDS_IN_A_SET + game
