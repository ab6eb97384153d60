"""What a policy did wrong, game by game."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.seeds import evaluation_seed
from battleship_env.engine.jit import Array

_LISTED = 20  # in a summary; an export has them all


class Fault(NamedTuple):
    """A game in which a policy raised, ran out of time, or answered with something that is not an action."""

    game: int
    seed: int  # for `env.reset`
    reason: str


@dataclass(frozen=True, eq=False)
class Conduct:
    illegal: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # masked actions played, by game
    faults: list[Fault] = field(default_factory=list)

    def figures(self, seed: int) -> dict[str, Any]:
        """Seeds are text, as JavaScript would round them."""
        illegal_games = np.flatnonzero(self.illegal)
        return {
            "illegal_actions": int(self.illegal.sum()),
            "games_with_illegal_actions": len(illegal_games),
            "illegal_games": [
                {"game": game, "seed": str(evaluation_seed(game, seed)), "actions": int(self.illegal[game])}
                for game in illegal_games[:_LISTED].tolist()
            ],
            "games_with_faults": len(self.faults),
            "faults": [fault._asdict() | {"seed": str(fault.seed)} for fault in self.faults[:_LISTED]],
        }
