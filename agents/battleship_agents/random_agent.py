"""Wholly random fire."""

from battleship_env import Rules
from battleship_env.agent import KernelAgent
from battleship_env.engine.jit import Array, Record, kernel
from battleship_env.salvo_ai.mind import make_mind, random_shot, wake


class RandomAgent(KernelAgent):
    """Fires at any cell not fired at."""

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._mind = make_mind()

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _choose_all(self._spec, self._mind, views, masks, seeds, actions)


@kernel
def _choose_all(spec: Record, mind: Record, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
    for row in range(actions.size):
        wake(mind, seeds[row], views[row])
        actions[row] = random_shot(spec, mind, masks[row])
