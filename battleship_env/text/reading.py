"""Answers as actions, and the reason why one cannot be played."""

import reprlib
from typing import Any

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.fleets.places import runs_off, ship_cells
from battleship_env.observations import by_plane
from battleship_env.rules import Rules
from battleship_env.text.mentions import AMBIGUOUS, ILLEGAL, BadReplyError, Order, find_order
from battleship_env.text.prompt import length_to_place

_WAY_NAMES = {"h": "across", "v": "down"}


def read_answer(rules: Rules, answer: Any, observation: Array) -> int:
    """From a number, text, `(row, column)` or, for a placing, `(row, column, way)`. The mask is not consulted."""
    if isinstance(answer, str):
        return read_text(rules, answer, observation)
    if isinstance(answer, tuple | list) and len(answer) == 3 and isinstance(answer[2], str) and answer[2] in WAYS:
        return _encode(rules, "place", _cell_at(rules, answer[:2], answer), way=answer[2])
    if isinstance(answer, tuple | list) and len(answer) == 2:
        return _encode(rules, "fire", _cell_at(rules, answer, answer))
    action = np.asarray(answer)
    if action.shape == (2,) and action.dtype.kind in "iu":
        return read_answer(rules, action.tolist(), observation)
    if action.shape or action.dtype.kind not in "iu":
        raise _no_action(f"{action.dtype} of shape {action.shape}" if action.shape else reprlib.repr(answer))
    return int(action.astype(np.int64))


def _no_action(shown: str) -> UserError:
    return UserError(f'an action must be text such as "B7", (row, column) or one whole number, not {shown}')


def _cell_at(rules: Rules, pair: Any, answer: object) -> int:
    if any((part := np.asarray(each)).shape or part.dtype.kind not in "iu" for each in pair):
        raise _no_action(reprlib.repr(answer))
    row, column = map(int, pair)
    if "distance" in rules.planes:
        raise UserError(f'{row, column} could be (x, y) or (row, column): give the point as text, as in "3,4"')
    if not (0 <= row < rules.height and 0 <= column < rules.width):
        raise UserError(
            f"{row, column} is off the board, whose last (row, column) is {rules.height - 1, rules.width - 1}"
        )
    return row * rules.width + column


def read_text(rules: Rules, reply: str, observation: Array) -> int:
    """The action that a reply means, or `BadReplyError`. The mask is not consulted."""
    length = length_to_place(rules, observation)
    order = find_order(reply, points="distance" in rules.planes, placing=length > 0)
    try:
        cells = [rules.grid.parse(name)[0] for name in order.cells]
        if "_" in order.verb:
            return rules.parse_action(f"{order.verb} {order.cells[0]}")
    except UserError as error:
        raise BadReplyError(ILLEGAL, str(error)) from None
    if order.verb == "place":
        return _placing(rules, order, sorted(cells), length)
    if order.verb == "move":
        return _reposition(rules, order, cells, observation)
    return _encode(rules, order.verb, cells[0])


def _encode(rules: Rules, kind: str, cell: int, ship: int = -1, way: str = "") -> int:
    if not any(plane.startswith(kind) for plane in rules.action_planes):
        lacking = {"fire": "shots", "sonar": "pings", "move": "moving of ships", "place": "placing of ships"}
        raise BadReplyError(ILLEGAL, f"this game has no {lacking[kind]}")
    return rules.actions.encode(kind, cell, ship, way)


def _placing(rules: Rules, order: Order, cells: list[int], length: int) -> int:
    way = "h" if length == 1 else order.way
    if len(cells) == 2:
        start, end = (divmod(cell, rules.width) for cell in cells)
        way = next((way for way in WAYS if ship_cells(length, (*start, way))[-1] == end), "")
        if not way:
            raise BadReplyError(ILLEGAL, f"{' and '.join(order.cells).upper()} are not the ends of a ship of {length}")
    if not way:
        raise BadReplyError(AMBIGUOUS, "it does not say whether the ship lies across or down")
    return _encode(rules, "place", cells[0], way=way)


def _reposition(rules: Rules, order: Order, cells: list[int], observation: Array) -> int:
    planes, (source, target) = by_plane(rules.planes, observation), cells
    _encode(rules, "move", target, 0, "h")
    for ship, length in enumerate(rules.ships):
        if (hull := planes[f"own_{ship}"])[source]:
            now = "v" if np.ptp(np.flatnonzero(hull)) >= length else "h"
            return _encode(rules, "move", target, ship, order.way if order.way and length > 1 else now)
    raise BadReplyError(ILLEGAL, f"you have no ship at {rules.cell_name(source)}")


def why_illegal(rules: Rules, action: int, observation: Array) -> str:
    """For an action that the mask rules out."""
    planes, (kind, cell, ship, way) = by_plane(rules.planes, observation), rules.action_parts(action)
    name, to_place = rules.cell_name(cell), length_to_place(rules, observation)
    if (kind == "place") != (to_place > 0):
        return "a ship is still to be placed" if to_place else "your fleet is placed already"
    is_mid_volley = "pending" in planes and planes["pending"].any()
    if kind == "fire":
        return f"you have already {'picked' if is_mid_volley and planes['pending'][cell] else 'tried'} {name}"
    if is_mid_volley:
        return "a volley has begun, so only a shot is allowed"
    if kind == "sonar":
        is_spent = "pings_left" in planes and not planes["pings_left"].any()
        return "you have no pings left" if is_spent else f"every cell round {name} is known already"
    if kind == "move" and planes["own_moved"].any():
        return "you have already moved a ship"
    if kind == "move" and (planes[f"own_{ship}"] * planes["enemy_shots"]).any():
        return "that ship has been hit, so it cannot move"
    length = to_place or rules.ships[ship]
    there = f"{_WAY_NAMES[way]} from {name}, a ship of length {length} would"
    if runs_off(rules, length, (*divmod(cell, rules.width), way)):
        return f"{there} run off the board"
    last = "leave no room for the rest" if to_place else "cover a cell that was fired at, or lie where it lies now"
    return f"{there} {'overlap' if rules.touching else 'touch'} another or {last}"
