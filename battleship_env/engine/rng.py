"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014): whole-number arithmetic, so alike on every platform."""

import numpy as np

from battleship_env.jit import Record, kernel

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)

FIRST_RESERVED_SEED = 2**62
"""Seeds from here up are kept for evaluation: no seed that the engine derives reaches them."""


@kernel
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@kernel
def branch(seed: np.uint64, label: int) -> np.uint64:
    """A new seed below `FIRST_RESERVED_SEED`, unrelated to the seed's other branches."""
    trunk = scramble(np.uint64(seed) + _GOLDEN_GAMMA)
    return scramble(trunk + np.uint64(label) * _GOLDEN_GAMMA) >> np.uint64(2)


@kernel
def draw_below(owner: Record, count: int) -> int:
    """Draw from `range(count)`, advancing the record's `rng` field."""
    owner.rng += _GOLDEN_GAMMA
    return int(np.int64(scramble(owner.rng) % np.uint64(count)))


@kernel
def skip_draws(owner: Record, draws: int) -> None:
    """Advance the record's `rng` field as that many draws would."""
    owner.rng += np.uint64(draws) * _GOLDEN_GAMMA
