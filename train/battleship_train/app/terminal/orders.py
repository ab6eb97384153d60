"""What a person types, as actions. Anything that is not a legal order raises `UserError` with the reason."""

import numpy as np

from battleship_env import AGENT, WATER, GameState, Rules, UserError, cell_name
from battleship_env.actions import KINDS, split_verb
from battleship_env.arrays import Array
from battleship_env.fleets.places import Place, clash, runs_off
from battleship_env.notation.cells import split_words

_WAYS = {**dict.fromkeys(("h", "horizontal", "across"), "h"), **dict.fromkeys(("v", "vertical", "down"), "v")}
PLACE_FORM = "Give the ship's top-left cell, then h for across or v for down, as in A1 h, or its two ends, as in A1-E1"
_MOVE_FORM = "A move names a cell of the ship, its new top-left cell, and h or v: move A1 C5 v"


def parse_order(line: str, state: GameState, mask: Array) -> list[int]:
    """One action, or several picks of a volley."""
    rules, (kind, rest) = state.rules, split_verb(line)
    if kind not in KINDS:
        raise UserError(_MOVE_FORM)
    if kind == "fire":
        return _shots(state, mask, rules.grid.parse(rest))
    if not (rules.sonar if kind == "sonar" else rules.reposition):
        raise UserError(f"This game has no {'sonar' if kind == 'sonar' else 'reposition'}")
    if state.games.players["picks_left"][0, AGENT]:
        raise UserError(f"A {'ping' if kind == 'sonar' else kind} must come before the first pick of a volley")
    return [_ping(state, mask, rules.grid.parse(rest)) if kind == "sonar" else _move(state, mask, split_words(rest))]


def parse_place(rules: Rules, line: str, length: int) -> Place:
    """A ship's top-left cell and way, such as `a1 h`, or its two ends, such as `a1-e1`."""
    words = [word for word in split_words(line) if word != "to"]
    if len(words) == 4:
        (top, left), (bottom, right) = sorted(divmod(cell, rules.width) for cell in rules.grid.parse(" ".join(words)))
        if top != bottom and left != right:
            raise UserError("A ship cannot lie diagonally: its ends must share a row or a column")
        if (span := bottom - top + right - left + 1) != length:
            raise UserError(f"That is {span} cell{'s' * (span > 1)} long, and this ship has {length}")
        return top, left, "v" if bottom > top else "h"
    if length == 1 and len(words) == 2:
        words.append("h")
    if len(words) != 3 or words[2] not in _WAYS:
        raise UserError(PLACE_FORM)
    row, column = divmod(rules.grid.parse(" ".join(words[:2]))[0], rules.width)
    return row, column, _WAYS[words[2]] if length > 1 else "h"


def check_place(rules: Rules, others: list[tuple[int, Place]], length: int, place: Place) -> None:
    """Refuse a place that is off the board or too near the other ships, given as `(length, place)`."""
    if runs_off(rules, length, place):
        raise UserError("There it would run off the board")
    for other in others:
        if fault := clash(rules, other, (length, place)):
            raise UserError(f"There it would {fault} your ship of length {other[0]}")


def shots_left(state: GameState, mask: Array) -> int:
    """How many more cells the person may pick this turn."""
    rules = state.rules
    volley = state.games.fleets["afloat"][0, AGENT] if rules.salvo == "ships" else rules.salvo
    return int(state.games.players["picks_left"][0, AGENT]) or min(
        int(volley), len(rules.actions.shots(np.flatnonzero(mask)))
    )


def _shots(state: GameState, mask: Array, cells: list[int]) -> list[int]:
    if len(cells) > (left := shots_left(state, mask)):
        raise UserError(f"That is {len(cells)} cells, and you have {left} shot{'s' * (left > 1)}")
    for index, cell in enumerate(cells):
        if cell in cells[:index] or not mask[cell]:
            raise UserError(f"You have already tried {state.rules.cell_name(cell)}")
    return cells


def _ping(state: GameState, mask: Array, cells: list[int]) -> int:
    if len(cells) > 1:
        raise UserError("A ping takes one cell, the centre of its block")
    if not state.games.players["pings_left"][0, AGENT]:
        raise UserError("You have no pings left")
    if not mask[action := state.rules.actions.encode("sonar", cells[0])]:
        raise UserError(f"Every cell round {state.rules.cell_name(cells[0])} is known already")
    return action


def _move(state: GameState, mask: Array, words: list[str]) -> int:
    rules, view = state.rules, state.planes()
    if view["own_moved"].any():
        raise UserError("You have used your one reposition")
    words = [word for word in words if word != "to"]
    if len(words) not in (4, 5) or (len(words) == 5 and words[4] not in _WAYS):
        raise UserError(_MOVE_FORM)
    source, target = rules.grid.parse(" ".join(words[:4]))
    if (ship := int(state.games.boards[0, AGENT, source])) == WATER:
        raise UserError(f"You have no ship at {rules.cell_name(source)}")
    if np.any(view[f"own_{ship}"] & view["enemy_shots"]):
        raise UserError("That ship has been hit, and only an undamaged one may move")
    fleet = list(zip(rules.ships, state.own_fleet or [], strict=True))
    length, now = fleet.pop(ship)
    place = (*divmod(target, rules.width), _WAYS[words[4]] if len(words) == 5 and length > 1 else now[2])
    if place == now:
        raise UserError("That ship lies there already")
    check_place(rules, fleet, length, place)
    action = rules.actions.encode("move", target, ship, place[2])
    if not mask[action]:
        raise UserError("There it would cover a cell that the enemy has fired at")
    return action


def as_order(state: GameState, action: int) -> str:
    """What to type for an action."""
    rules = state.rules
    kind, cell, ship, way = rules.action_parts(action)
    if kind != "move":
        return f"{'ping ' * (kind == 'sonar')}{rules.cell_name(cell)}"
    row, column, _ = (state.own_fleet or [])[ship]
    return f"move {cell_name(row, column)} {rules.cell_name(cell)} {way}"


def describe_orders(rules: Rules) -> str:
    orders = (
        (True, *rules.grid.example),
        (rules.has_volleys, "b2 a1 ...", "pick several cells of a volley at once"),
        (rules.sonar, "ping b2", "read the 3x3 block round B2 instead of firing"),
        (rules.reposition, "move a1 c5 v", "once a game, move your undamaged ship on A1 to start at C5,"),
        (rules.reposition, "", "across (h) or down (v). You keep the turn"),
        (True, "hint", "ask an agent what it would do"),
        ("distance" not in rules.planes, "odds", "show the chance of a ship on each cell"),
        (True, "save FILE", "save the game so far, to go on with it later or to watch it"),
        (True, "board, help, quit", ""),
    )
    return "\n".join(f"  {order:<14}{meaning}" for offered, order, meaning in orders if offered)
