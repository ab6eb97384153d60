"""How near training against a learning hider comes to the exact value of small games."""

import tempfile
from collections.abc import Sequence

import numpy as np

from battleship_agents import evaluate, solve
from battleship_env import Rules
from battleship_env.geometry import describe_fleets, geometry_of
from battleship_train import load_recipe, train

GAMES = (
    Rules(height=4, width=3, ships=(2,)),
    Rules(height=4, width=4, ships=(3,)),
    Rules(height=4, width=4, ships=(3, 2)),
)
_FINALISTS = 6


def report(games: int, steps: int, seeds: Sequence[int] = (0, 1, 2), boards: Sequence[Rules] = GAMES) -> None:
    """Every fleet is played, and the costliest again on other seeds. The highest of those means errs high."""
    for rules in boards:
        value, every = solve(rules).value, geometry_of(rules).every_fleet(1000)
        assert every is not None  # a game that can be solved has fewer
        fleets = describe_fleets(rules, every)
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                run = train(
                    load_recipe("learning-hider", rules=rules, steps=steps, seed=seed, validation_games=0), folder
                )
                first = evaluate(run, fleets=fleets, games=games // len(fleets) * len(fleets)).turns
                finalists = [fleets[each] for each in np.argsort(-first.reshape(-1, len(fleets)).mean(0))[:_FINALISTS]]
                scores = [evaluate(run, fleets=[fleet], games=games // _FINALISTS, seed=1).score for fleet in finalists]
            worst = max(scores, key=lambda score: score.value)
            print(
                f"{rules.height}×{rules.width}, ships {rules.ships}, seed {seed}: worst fleet {worst.value:.3f} ± "
                f"{worst.margin:.3f}, {worst.value / value - 1:+.1%} on the value {value:.3f}",
                flush=True,
            )
