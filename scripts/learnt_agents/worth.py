"""What sonar, the reposition and the first move are each worth, to an agent that plays a copy of itself."""

import numpy as np
from numpy.typing import ArrayLike

from battleship_agents import evaluate, make_agent
from battleship_agents.statistics import rate_of
from battleship_env import Rules
from battleship_env.agent import RowAgent, ask_about, built_in
from battleship_env.arrays import Array


@built_in
class Denied(RowAgent):
    """An agent whose mask never allows one kind of action."""

    def __init__(self, name: str, rules: Rules, kind: str) -> None:
        self._agent, self.rules = make_agent(name, rules, 0), rules
        self._allowed = np.repeat([not plane.startswith(kind) for plane in rules.action_planes], rules.cells)

    def begin(self, rows: Array, seeds: Array) -> None:
        if hasattr(self._agent, "begin"):
            self._agent.begin(rows, seeds)

    def act_in_rows(self, rows: Array, observations: ArrayLike, masks: ArrayLike) -> Array:
        return ask_about(self._agent, rows, np.asarray(observations), np.asarray(masks) & self._allowed)


def report(games: int) -> None:
    duel = Rules(game="duel")
    for name in ("salvo-hard", "ppo"):
        for kind, right in (("sonar", "sonar"), ("move", "the reposition")):
            won = evaluate(name, duel, opponent=Denied(name, duel, kind), games=games).won
            _show(f"{name}, against a copy without {right}", won)
        for game in ("duel", "salvo"):
            result = evaluate(name, Rules(game=game), opponent=name, games=games)
            _show(f"{name}, moving first in {game}", np.concatenate([result.won[::2], result.lost[1::2]]))


def _show(label: str, won: Array) -> None:
    rate = rate_of(won)
    print(f"{label}: wins {rate.value:.1%} ± {100 * rate.margin:.1f}", flush=True)
