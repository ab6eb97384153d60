"""Playing a batch of actions, with the engine's refusals turned into errors."""

from battleship_env.engine.jit import Array, Record
from battleship_env.engine.state import AGENT, Games
from battleship_env.engine.turns import ALL_PLAYED, play_all
from battleship_env.rules import Rules


class IllegalActionError(ValueError):
    """A masked action was played under `illegal="raise"`."""


def play_or_raise(rules: Rules, spec: Record, games: Games, side: int, actions: Array) -> None:
    game = play_all(spec, games, side, actions)
    if game == ALL_PLAYED:
        return
    action = int(actions[game])
    culprit = f"{'' if side == AGENT else 'opponent '}action {action}{f' in row {game}' if len(actions) > 1 else ''}"
    if not 0 <= action < rules.action_count:
        raise ValueError(f"{culprit} is outside the action space, 0 to {rules.action_count - 1}")
    raise IllegalActionError(f"{culprit} ({rules.action_name(action)}) is illegal: the action mask rules it out")
