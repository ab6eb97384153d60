"""The one place that encodes an action. Each plane has one for each cell: shots, pings, moves, then placings.

A shot's action is its cell. Kernels pass these functions the spec, and `ActionCodec` passes itself.
"""

from inspect import unwrap
from typing import NamedTuple

from battleship_env.checks import UserError, whole_number
from battleship_env.jit import Array, Record, inlined_kernel
from battleship_env.notation.cells import Grid
from battleship_env.notation.moves import parse_move

KINDS = ("fire", "sonar", "move")
FIRE, PING, MOVE = range(3)
WAYS = ("h", "v")
_PAST_THE_END = 2**31
_DEEDS = {"fire": "a shot", "sonar": "a ping", "move": "moving a ship", "place": "placing a ship"}


@inlined_kernel
def ping_action(spec: Record, cell: int) -> int:
    return spec.first_ping + cell


@inlined_kernel
def move_action(spec: Record, ship: int, vertical: int, cell: int) -> int:
    return spec.first_move + (2 * ship + vertical) * spec.cells + cell


@inlined_kernel
def decode_action(spec: Record, action: int) -> tuple[int, int, int, int]:
    """Its kind and its cell, and for a move the ship and whether it will lie vertically."""
    if action < spec.first_ping:
        return FIRE, action, -1, 0
    if action < spec.first_move:
        return PING, action - spec.first_ping, -1, 0
    plane, cell = divmod(action - spec.first_move, spec.cells)
    return MOVE, cell, plane >> 1, plane & 1


@inlined_kernel
def actions_of(spec: Record, kind: int) -> slice:
    """The part of a mask that holds one kind of action. It is empty for a kind that is off."""
    first = 0 if kind == FIRE else spec.first_ping if kind == PING else spec.first_move
    return slice(first, spec.first_ping if kind == FIRE else spec.first_move if kind == PING else _PAST_THE_END)


@inlined_kernel
def place_number(spec: Record, vertical: int, cell: int) -> int:
    """Where a ship lies, as one number: its top-left cell, across or down. A placing is `first_place` more."""
    return vertical * spec.cells + cell


@inlined_kernel
def decode_place(spec: Record, place: int) -> tuple[int, int]:
    vertical = int(place >= spec.cells)
    return vertical, place - vertical * spec.cells


class ActionParts(NamedTuple):
    kind: str  # one of KINDS, or "place"
    cell: int
    ship: int = -1  # a move's
    way: str = ""  # "h" or "v", for a move or a placing


class ActionCodec:
    """Actions as numbers, as parts and as words."""

    def __init__(self, grid: Grid, fires: bool, sonar: bool, movable_ships: int, places: bool) -> None:
        moves = [f"move_{ship}_{way}" for ship in range(movable_ships) for way in WAYS]
        self.grid, self.planes = grid, (*["fire"] * fires, *["sonar"] * sonar, *moves, *["place_h", "place_v"] * places)
        self.cells = self.first_ping = grid.height * grid.width
        self.first_move, self.count = self.cells * (1 + sonar), self.cells * len(self.planes)
        self.first_place = self.count - 2 * self.cells * places

    def encode(self, kind: str, cell: int, ship: int = -1, way: str = "") -> int:
        if kind == "place":
            return self.first_place + self.place(cell, way)
        if kind == "move":
            return unwrap(move_action)(self, ship, WAYS.index(way), cell)
        return unwrap(ping_action)(self, cell) if kind == "sonar" else cell

    def place(self, cell: int, way: str) -> int:
        return unwrap(place_number)(self, WAYS.index(way), cell)

    def decode(self, action: int) -> ActionParts:
        if action >= self.first_place:
            vertical, cell = unwrap(decode_place)(self, int(action) - self.first_place)
            return ActionParts("place", cell, way=WAYS[vertical])
        kind, cell, ship, vertical = unwrap(decode_action)(self, int(action))
        return ActionParts(KINDS[kind], cell, ship, WAYS[vertical] if kind == MOVE else "")

    def shots(self, actions: Array) -> Array:
        """The cells at which these actions fire, in order."""
        return actions[actions < min(self.first_ping, self.first_place)]

    def name(self, action: int) -> str:
        plane, cell = divmod(whole_number("action", action, 0, self.count - 1), self.cells)
        return f"{self.planes[plane]} {self.grid.name(cell)}"

    def require_kind(self, kind: str) -> None:
        if not any(plane.startswith(kind) for plane in self.planes):
            raise UserError(f"{_DEEDS[kind]} is not an action under these rules")

    def parse(self, text: str) -> int:
        """For a move that means the same in any position."""
        if not isinstance(text, str):
            raise UserError(f"an action in words must be text such as {self.grid.example[0]!r}, not {text!r}")
        move = parse_move(self.grid, text)
        self.require_kind(move.kind)
        if len(move.cells) > 1:
            raise UserError(f"{text!r} names {len(move.cells)} cells, and an action takes one")
        plane = "_".join(str(part) for part in (move.kind, move.ship, move.way) if part not in (-1, ""))
        if plane not in self.planes or move.length:
            raise UserError(f"{text!r} is not an action by itself: start it with one of {', '.join(self.planes)}")
        return self.encode(move.kind, move.cells[0], move.ship, move.way)
