"""SalvoAI as an agent, and as the opponent inside the engine."""

import numpy as np

from battleship_env.agent import KernelAgent
from battleship_env.arrays import Array, Record
from battleship_env.engine.state import OPPONENT, Games
from battleship_env.engine.turns import play
from battleship_env.jit import kernel
from battleship_env.rules import Rules
from battleship_env.salvo_ai.attack import attack
from battleship_env.salvo_ai.dodge import dodge
from battleship_env.salvo_ai.scratch import EASY, NO_ACTION, make_scratch, random_shot, start_move


class SalvoAI(KernelAgent):
    """`level` is `salvo-easy`, `salvo-medium` or `salvo-hard`. With `dodges=False` it never repositions."""

    def __init__(
        self, rules: Rules, level: str = "salvo-hard", seed: int | None = None, *, dodges: bool = True
    ) -> None:
        if rules.is_rangefinder:
            raise ValueError(f"{level} cannot play Rangefinder")
        super().__init__(rules, seed)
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
        action = attack(spec, scratch, view, mask)
    return action if action != NO_ACTION else random_shot(spec, scratch, mask)


@kernel
def _choose_all(spec: Record, scratch: Record, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
    for row in range(actions.size):
        actions[row] = choose(spec, scratch, views[row], masks[row], seeds[row])


@kernel
def reply_all(boxed_spec: Array, boxed_scratch: Array, arrays: tuple[Array, ...], side: int = OPPONENT) -> None:
    """Play the side's turn wherever it is to move. In a game for one, that is the whole game."""
    spec, scratch, games = boxed_spec[0], boxed_scratch[0], Games(*arrays)
    for game in range(games.status.size):
        while games.status[game].to_move == side:
            view, mask = games.views[game, side], games.masks[game, side]
            play(spec, games, game, choose(spec, scratch, view, mask, games.players[game, side].seed))
