"""A game told move by move, for people."""

from collections.abc import Iterator
from typing import NamedTuple

from battleship_env.engine.state import AGENT
from battleship_env.fleets import SIDES
from battleship_env.replay import Move, Replay
from battleship_env.snapshot import GameState


class Frame(NamedTuple):
    caption: str
    state: GameState


def frames(replay: Replay, reveal: bool = False) -> Iterator[Frame]:
    """The deal, then the game after each move."""
    yield Frame("The game begins.", replay.opening())
    for move in replay.moves():
        yield Frame(narrate(move, f"The {SIDES[move.side]}", reveal), move.state)


def narrate(move: Move, who: str, reveal: bool = False) -> str:
    """One sentence. Where the opponent moved a ship is told only with `reveal`."""
    rules, answer = move.state.rules, move.answer
    kind, cell, ship, way = rules.action_parts(move.action)
    where = rules.cell_name(cell)
    if answer.illegal:
        deed = f"wasted a {'shot' if rules.has_volleys else 'turn'} on an illegal action"
    elif kind == "move" and (move.side == AGENT or reveal):
        lying = "across" if way == "h" else "down"
        deed = f"moved a ship of length {rules.ships[ship]} to {where}, lying {lying}"
    elif kind == "move":
        deed = "moved a ship" + (", so the sonar readings are stale" if rules.sonar else "")
    elif kind == "sonar":
        deed = f"pinged {where}"
    elif not rules.has_volleys:
        deed = f"{'guessed' if rules.is_rangefinder else 'fired at'} {where}"
    elif move.ended_turn:
        deed = f"fired at {' '.join(map(rules.cell_name, sorted(answer.hits + answer.misses)))}"
    else:
        deed = f"picked {where}"
    told = ", ".join(answer.findings(rules) + [f"sinking a ship of length {rules.ships[ship]}" for ship in answer.sunk])
    return f"{who} {deed}{': ' * bool(told)}{told}."
