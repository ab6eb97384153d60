"""SalvoAI's choice of move, and SalvoAI as an agent."""

import numpy as np

from battleship_env.agent import BOARD_RULES, KernelAgent, built_in, require_understood
from battleship_env.jit import Array, Record, kernel
from battleship_env.rules import Rules
from battleship_env.salvo_ai.dodge import dodge
from battleship_env.salvo_ai.scratch import EASY, NO_ACTION, make_scratch, random_shot, start_move
from battleship_env.salvo_ai.shot_choice import shot_or_ping


@built_in
class SalvoAI(KernelAgent):
    """The heuristic opponent, as an agent for Hunt or for either side of a duel.

    Args:
        rules: The rules that it will play.
        level: "salvo-easy", "salvo-medium" or "salvo-hard".
        seed: For its draws in games for which `begin` was not called.
        dodges: Whether it may reposition.
    """

    understands = BOARD_RULES

    def __init__(
        self, rules: Rules, level: str = "salvo-hard", seed: int | None = None, *, dodges: bool = True
    ) -> None:
        require_understood(level, self.understands, rules)
        super().__init__(rules, seed)
        self.level, self.dodges = level, dodges
        self._scratch = make_scratch(level, dodges)

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        _choose_all(self._spec, self._scratch, views, masks, seeds, actions)


@kernel
def choose(spec: Record, scratch: Record, view: Array, mask: Array, seed: np.uint64) -> int:
    start_move(scratch, seed, view)
    action = NO_ACTION
    if spec.reposition and scratch.dodges and scratch.level != EASY and not view[spec.own_moved, 0]:
        action = dodge(spec, scratch, view, mask)
    if action == NO_ACTION:
        action = shot_or_ping(spec, scratch, view, mask)
    return action if action != NO_ACTION else random_shot(spec, scratch, mask)


@kernel
def _choose_all(spec: Record, scratch: Record, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
    for row in range(actions.size):
        actions[row] = choose(spec, scratch, views[row], masks[row], seeds[row])
