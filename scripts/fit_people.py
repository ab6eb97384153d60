"""Fit the `people` hider's cell weights: `python -m scripts.fit_people`.

The shares are from github.com/cliambrown/battleship-data (MIT), which sums 56,837 fleets that people placed on the
standard board. No single fleets are public, so of all the mixes with these shares this is the one with most entropy.
"""

from collections import Counter

import numpy as np

from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import Hider, cell_weighted_hider
from battleship_env.geometry import ship_cells

# The share of fleets that cover each cell, averaged over the eight symmetries: the top-left quarter.
QUARTER = np.array(
    [
        [0.178, 0.181, 0.194, 0.191, 0.192],
        [0.181, 0.163, 0.167, 0.170, 0.169],
        [0.194, 0.167, 0.157, 0.154, 0.152],
        [0.191, 0.170, 0.154, 0.152, 0.152],
        [0.192, 0.169, 0.152, 0.152, 0.156],
    ]
)
SHARES = np.pad(QUARTER, (0, 5), "symmetric")


def shares(hider: Hider, rules: Rules, seeds: Array) -> Array:
    counts = np.zeros((rules.height, rules.width))
    for ship, places in enumerate(zip(*hider.hide(seeds), strict=True)):
        for place, count in Counter(places).items():
            counts[tuple(zip(*ship_cells(rules.ships[ship], place), strict=True))] += count
    return counts / len(seeds)


def main() -> None:
    rules, logs, count = Rules(), np.zeros((5, 5)), 100_000
    for step in range(80):
        seeds = np.arange(step * count, (step + 1) * count, dtype=np.uint64)
        found = shares(cell_weighted_hider(rules, logs.tolist(), "fit"), rules, seeds)
        found = np.mean([np.rot90(each, turns) for each in (found, found.T) for turns in range(4)], 0)
        logs += 0.35 * np.log(QUARTER / found[:5, :5])
    print(f"Largest error: {abs(found - SHARES).max():.4f}")
    for far, row in enumerate((logs - logs[-1, -1]).round(3).tolist()):
        print(f"    {tuple(row[: far + 1])},")


if __name__ == "__main__":
    main()
