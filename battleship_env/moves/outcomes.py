"""One move and its answer, worked out from the player's observations before and after it, and told in words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.batch.snapshot import GameState
from battleship_env.engine.state import AGENT, SIDES
from battleship_env.observations import by_plane
from battleship_env.rules import Rules


@dataclass(frozen=True)
class Answer:
    """Cells are numbered `row * width + column`. Only the last pick of a volley has hits and misses."""

    illegal: bool
    hits: list[int]
    misses: list[int]
    sunk: list[int]  # ships, by index
    contacts: list[int] | None  # for a ping, the cells of its block that hold a ship
    distance: float | None

    def words(self, rules: Rules) -> str:
        """Such as `miss`, `hit, sunk ship 4 (length 2)` or `contact at B2 C2`; empty where nothing is told."""
        sinkings = [f"sunk ship {ship} (length {rules.ships[ship]})" for ship in self.sunk]
        return ", ".join(["illegal"] * self.illegal + self.findings(rules) + sinkings)

    def told(self, rules: Rules) -> str:
        """As a sentence ends, such as `hit, sinking a ship of length 2`."""
        return ", ".join(self.findings(rules) + [f"sinking a ship of length {rules.ships[ship]}" for ship in self.sunk])

    def findings(self, rules: Rules) -> list[str]:
        """What was learnt, sinkings aside. Replay files hold these words, so they must not change."""
        parts = []
        if self.contacts is not None:
            parts.append(f"contact at {rules.grid.names(self.contacts)}" if self.contacts else "no contact")
        if self.distance:
            parts.append(f"distance {self.distance:.{min(rules.decimals, 4)}f}")
        elif rules.has_volleys and (self.hits or self.misses):
            parts.append(f"hit at {rules.grid.names(self.hits)}" if self.hits else "all miss")
        elif self.hits or self.misses:
            parts.append("hit" if self.hits else "miss")
        return parts


def answer_to(rules: Rules, action: int, illegal: bool, before: Array, after: Array) -> Answer:
    planes, new = by_plane(rules.planes, after), by_plane(rules.planes, after > before)
    kind, cell, *_ = rules.action_parts(action)
    contacts = None
    if kind == "sonar" and not illegal:
        # If the enemy's reply was a reposition, the reading is already stale.
        overtaken = "enemy_moved" in new and new["enemy_moved"].any()
        ships = planes["stale_ship" if overtaken else "sonar_ship"]
        contacts = [near for near in rules.grid.block(cell) if near >= 0 and ships[near]]
    return Answer(
        illegal=illegal,
        hits=np.flatnonzero(new.get("hit", ())).tolist(),
        misses=np.flatnonzero(new.get("miss", ())).tolist(),
        sunk=[ship for ship in range(len(rules.ships)) if f"sunk_{ship}" in new and new[f"sunk_{ship}"].any()],
        contacts=contacts,
        distance=float(planes["distance"][cell]) if "distance" in planes else None,
    )


ANSWERED = " -> "


class Move(NamedTuple):
    side: int
    action: int
    answer: Answer
    state: GameState  # after it

    @property
    def rules(self) -> Rules:
        return self.state.rules.of_side(self.side)

    @property
    def ended_turn(self) -> bool:
        return bool(self.state.games.players["ended_turn"][0, self.side])

    @property
    def is_pick(self) -> bool:
        """Whether it only added to a volley that has yet to land."""
        return bool(self.state.games.players["picks_left"][0, self.side])

    @property
    def text(self) -> str:
        """As a file holds it, such as `agent: fire B7 -> miss`."""
        words = self.answer.words(self.rules)
        return f"{SIDES[self.side]}: {self.rules.action_name(self.action)}{ANSWERED * bool(words)}{words}"


def make_move(batch: GameBatch, action: int) -> Move:
    """Play one action for the side to move in a batch of one game."""
    side = batch.to_move()
    before = batch.observations(side)[0]
    batch.move(side, np.array([action], np.int64))
    illegal, after = batch.outcome(0, side)[3], batch.observations(side)[0]
    answer = answer_to(batch.rules.of_side(side), action, illegal, before, after)
    return Move(side, action, answer, batch.state())


def narrate(move: Move, who: str, reveal: bool = False) -> str:
    """One sentence. Where the opponent placed or moved a ship is told only with `reveal`."""
    rules, answer = move.rules, move.answer
    kind, cell, ship, way = rules.action_parts(move.action)
    where = rules.cell_name(cell)
    if answer.illegal:
        deed = f"wasted a {'shot' if rules.has_volleys else 'turn'} on an illegal action"
    elif way and (move.side == AGENT or reveal):
        ship = ship if kind == "move" else int(move.state.games.boards[0, move.side, cell])
        verb, to = ("moved", "to") if kind == "move" else ("placed", "at")
        deed = f"{verb} a ship of length {rules.ships[ship]} {to} {where}, lying {'across' if way == 'h' else 'down'}"
    elif kind == "place":
        deed = "placed a ship"
    elif kind == "move":
        deed = "moved a ship" + (", so the sonar readings are stale" if rules.sonar else "")
    elif kind == "sonar":
        deed = f"pinged {where}"
    elif not rules.has_volleys:
        deed = f"{rules.traits.verb} {where}"
    elif not move.is_pick:
        deed = f"fired at {rules.grid.names(sorted(answer.hits + answer.misses))}"
    else:
        deed = f"picked {where}"
    told = answer.told(rules)
    return f"{who} {deed}{': ' * bool(told)}{told}."
