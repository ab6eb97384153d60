"""How the shipped agents fare, untrained, under rules that they never met."""

import tempfile
from collections.abc import Sequence
from typing import Any

from battleship_agents import evaluate
from battleship_env import Rules
from battleship_train import Recipe, train

BASELINES = ("salvo-hard", "posterior", "search")
_CHANGES: dict[str, dict[str, Any]] = {
    '`placement="edges"`': {"placement": "edges"},
    "No touching": {"touching": False},
    "8×8": {"height": 8, "width": 8},
    "12×12": {"height": 12, "width": 12},
}
_GAMES = {"Hunt": Rules(), "Sonar": Rules(sonar=True), "Duel": Rules(game="duel"), "Salvo": Rules(game="salvo")}
_SHARE_OF_GAMES = {"Hunt": 1, "Sonar": 0.2, "Duel": 0.4, "Salvo": 0.4}


def report(games: int, baselines: Sequence[str]) -> None:
    for game, home in _GAMES.items():
        for place, changes in _CHANGES.items():
            rules, count = home.changed(**changes), max(round(games * _SHARE_OF_GAMES[game]), 2)
            with tempfile.TemporaryDirectory() as folder:
                carried = train(Recipe(rules=rules, start="ppo", steps=0, validation_games=0), folder)
                result = evaluate(carried, games=count)
            scale = 100 if rules.is_duel else 1
            figures = [f"ppo {scale * result.score.value:.2f} ± {scale * result.score.margin:.2f}"]
            for name in () if rules.is_duel else baselines[:1] if rules.sonar else baselines:
                gap = result.behind(evaluate(name, rules, games=count))
                figures.append(f"behind {name} {gap.value:+.2f} ± {gap.margin:.2f}")
            print(f"{game}, {place}, {count:,} games: {'; '.join(figures)}", flush=True)
