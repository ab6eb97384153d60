"""A written move as actions, and why one is illegal. Both come from the observation, so they give nothing away."""

from collections.abc import Sequence

import numpy as np

from battleship_env.agent import ship_to_place
from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.geometry import Place, clash, runs_off
from battleship_env.notation.cells import cell_name
from battleship_env.notation.moves import PLACE_FORM, WrittenMove
from battleship_env.observations import by_plane
from battleship_env.rules import Rules

_STILL_PLACING = "a ship is still to be placed"


class AmbiguousMoveError(UserError):
    """The text could mean more than one move."""


def length_to_place(rules: Rules, observation: Array) -> int:
    """Of the ship that is to be placed now, or 0."""
    ship = int(ship_to_place(rules, observation[None])[0])
    return 0 if ship < 0 else rules.ships[ship]


def open_kinds(rules: Rules, mask: Array) -> set[str]:
    """Those of "fire", "sonar", "move" and "place" that have a legal action."""
    planes = np.flatnonzero(mask.reshape(-1, rules.cells).any(1))
    return {rules.action_planes[plane].partition("_")[0] for plane in planes}


def actions_for(rules: Rules, move: WrittenMove, observation: Array) -> list[int]:
    """One action, or the picks of a volley. The mask may still rule them out."""
    ship, way, length = move.ship, move.way, length_to_place(rules, observation)
    if length and move.kind != "place":
        raise UserError(_STILL_PLACING)
    rules.actions.require_kind(move.kind)
    if length:
        way = _way_to_place(move, length)
    elif move.source >= 0:
        planes = by_plane(rules.planes, observation)
        ship = next((ship for ship in range(len(rules.ships)) if planes[f"own_{ship}"][move.source]), -1)
        if ship < 0:
            raise UserError(f"you have no ship at {rules.cell_name(move.source)}")
        way = way if way and rules.ships[ship] > 1 else _own_fleet(rules, planes)[ship][2]
    elif ship >= len(rules.ships):
        raise UserError(f"you have no ship number {ship}")
    return [rules.actions.encode(move.kind, cell, ship, way or "h") for cell in move.cells]


def _way_to_place(move: WrittenMove, length: int) -> str:
    if move.length not in (0, length):
        raise UserError(f"that is {move.length} cell{'s' * (move.length > 1)} long, and this ship has {length}")
    if not move.way and length > 1:
        raise AmbiguousMoveError(f"it does not say which way the ship lies: {PLACE_FORM}")
    return move.way if length > 1 else "h"


def move_text(rules: Rules, action: int, observation: Array) -> str:
    """What a person would type for an action."""
    kind, cell, ship, way = rules.action_parts(action)
    if kind != "move":
        return f"{'ping ' * (kind == 'sonar')}{rules.cell_name(cell)} {way}".strip()
    row, column, _ = _own_fleet(rules, by_plane(rules.planes, observation))[ship]
    return f"move {cell_name(row, column)} {rules.cell_name(cell)} {way}"


def why_misplaced(rules: Rules, fleet: Sequence[Place], ship: int, place: Place) -> str | None:
    """Why this ship cannot lie there, beside the others of a fleet that may be incomplete. None if it can."""
    if runs_off(rules, rules.ships[ship], place):
        return "there it would run off the board"
    for other, there in enumerate(fleet):
        if other != ship and (fault := clash(rules, (rules.ships[other], there), (rules.ships[ship], place))):
            return f"there it would {fault} your ship of length {rules.ships[other]}"
    return None


def why_illegal(rules: Rules, action: int, observation: Array) -> str:
    """For an action that the mask rules out."""
    planes, (kind, cell, ship, way) = by_plane(rules.planes, observation), rules.action_parts(action)
    name, is_placing = rules.cell_name(cell), length_to_place(rules, observation) > 0
    if (kind == "place") != is_placing:
        return _STILL_PLACING if is_placing else "your fleet is placed already"
    is_mid_volley = "pending" in planes and planes["pending"].any()
    if kind == "fire":
        return f"you have already {'picked' if is_mid_volley and planes['pending'][cell] else 'tried'} {name}"
    if is_mid_volley:
        return f"a {'ping' if kind == 'sonar' else kind} must come before the first pick of a volley"
    if kind == "sonar":
        is_spent = "pings_left" in planes and not planes["pings_left"].any()
        return "you have no pings left" if is_spent else f"every cell round {name} is known already"
    fleet, place = _own_fleet(rules, planes), (*divmod(cell, rules.width), way)
    if way == "v" and rules.ships[len(fleet) if is_placing else ship] == 1:
        return "a ship of length 1 always lies across"
    if is_placing:
        return why_misplaced(rules, fleet, len(fleet), place) or "there it would leave no room for your other ships"
    if planes["own_moved"].any():
        return "you have used your one reposition"
    if (planes[f"own_{ship}"] * planes["enemy_shots"]).any():
        return "that ship has been hit, and only an undamaged one may move"
    if place == fleet[ship]:
        return "that ship lies there already"
    return why_misplaced(rules, fleet, ship, place) or "there it would cover a cell that the enemy has fired at"


def _own_fleet(rules: Rules, planes: dict[str, Array]) -> list[Place]:
    """The ships that have been placed."""
    hulls = (np.flatnonzero(planes[f"own_{ship}"]).tolist() for ship in range(len(rules.ships)))
    return [(*divmod(cells[0], rules.width), rules.grid.way(cells)) for cells in hulls if cells]
