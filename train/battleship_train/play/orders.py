"""What a person types, as actions. Anything that is not a legal order raises `ValueError` with the reason."""

import re
import unicodedata

import numpy as np

from battleship_env import GameState, Rules, cell_name
from battleship_env.arrays import Array
from battleship_env.coordinates import parse_point, point_cell
from battleship_env.engine.state import AGENT, WATER
from battleship_env.fleets import Place, clash, runs_off

_VERBS = {
    **dict.fromkeys(("fire", "shoot", "f"), "fire"),
    **dict.fromkeys(("ping", "sonar", "scan", "p", "s"), "ping"),
    **dict.fromkeys(("move", "reposition", "m"), "move"),
}
_WAYS = {**dict.fromkeys(("h", "horizontal", "across"), "h"), **dict.fromkeys(("v", "vertical", "down"), "v")}
_MOVE_FORM = "A move names a cell of the ship, its new top-left cell, and h or v: move A1 C5 v"


def split_words(line: str) -> list[str]:
    """Runs of letters and of digits, so that `b7`, `B 7` and `b-7` read alike."""
    return re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", line).lower())


def parse_order(line: str, state: GameState, mask: Array) -> list[int]:
    """One action, or several picks of a volley."""
    rules = state.rules
    if rules.is_rangefinder:
        return _shots(state, mask, [point_cell(rules, parse_point(line))])
    words, verb = split_words(line), "fire"
    # `p 7` is a cell, and `p b7` a ping.
    if words and words[0] in _VERBS and not re.match(r"[a-z] \d", " ".join(words)):
        verb, words = _VERBS[words[0]], words[1:]
    if verb == "fire":
        return _shots(state, mask, _cells(rules, words, line))
    if not (rules.sonar if verb == "ping" else rules.reposition):
        raise ValueError(f"This game has no {'sonar' if verb == 'ping' else 'reposition'}")
    if state.games.players["picks_left"][0, AGENT]:
        raise ValueError(f"A {verb} must come before the first pick of a volley")
    return [_ping(state, mask, _cells(rules, words, line)) if verb == "ping" else _move(state, mask, words, line)]


def parse_place(rules: Rules, line: str, length: int) -> Place:
    """A ship's top-left cell and way, such as `a1 h`."""
    words = split_words(line)
    if length == 1 and len(words) == 2:
        words.append("h")
    if len(words) != 3 or words[2] not in _WAYS:
        raise ValueError("Give the ship's top-left cell, then h for across or v for down: A1 h")
    row, column = divmod(_cells(rules, words[:2], line)[0], rules.width)
    return row, column, _WAYS[words[2]] if length > 1 else "h"


def check_place(rules: Rules, others: list[tuple[int, Place]], length: int, place: Place) -> None:
    """Refuse a place that is off the board or too near the other ships, given as `(length, place)`."""
    if runs_off(rules, length, place):
        raise ValueError("There it would run off the board")
    for other in others:
        if fault := clash(rules, other, (length, place)):
            raise ValueError(f"There it would {fault} your ship of length {other[0]}")


def _cells(rules: Rules, words: list[str], line: str) -> list[int]:
    pairs = [sorted(words[first : first + 2], key=str.isdecimal) for first in range(0, len(words), 2)]
    if not pairs or not all(re.fullmatch(r"[a-z] \d{1,6}", " ".join(pair)) for pair in pairs):
        raise ValueError(f"{line.strip()!r} is not an order: name a cell such as B2, or type help")
    cells = []
    for letter, number in pairs:
        row, column = int(number) - 1, ord(letter) - ord("a")
        if not (0 <= row < rules.height and column < rules.width):
            last = cell_name(rules.height - 1, rules.width - 1)
            raise ValueError(f"{cell_name(row, column)} is off the board, which runs from A1 to {last}")
        cells.append(row * rules.width + column)
    return cells


def shots_left(state: GameState, mask: Array) -> int:
    """How many more cells the person may pick this turn."""
    rules = state.rules
    volley = state.games.fleets["afloat"][0, AGENT] if rules.salvo == "ships" else rules.salvo
    return int(state.games.players["picks_left"][0, AGENT]) or min(int(volley), int(mask[: rules.cells].sum()))


def _shots(state: GameState, mask: Array, cells: list[int]) -> list[int]:
    if len(cells) > (left := shots_left(state, mask)):
        raise ValueError(f"That is {len(cells)} cells, and you have {left} shot{'s' * (left > 1)}")
    for index, cell in enumerate(cells):
        if cell in cells[:index] or not mask[cell]:
            raise ValueError(f"You have already tried {state.rules.cell_name(cell)}")
    return cells


def _ping(state: GameState, mask: Array, cells: list[int]) -> int:
    if len(cells) > 1:
        raise ValueError("A ping takes one cell, the centre of its block")
    if not state.games.players["pings_left"][0, AGENT]:
        raise ValueError("You have no pings left")
    if not mask[state.rules.cells + cells[0]]:
        raise ValueError(f"Every cell round {state.rules.cell_name(cells[0])} is known already")
    return state.rules.cells + cells[0]


def _move(state: GameState, mask: Array, words: list[str], line: str) -> int:
    rules, view = state.rules, dict(zip(state.rules.planes, state.games.views[0, AGENT], strict=True))
    if view["own_moved"].any():
        raise ValueError("You have used your one reposition")
    words = [word for word in words if word != "to"]
    if len(words) not in (4, 5) or (len(words) == 5 and words[4] not in _WAYS):
        raise ValueError(_MOVE_FORM)
    source, target = _cells(rules, words[:4], line)
    if (ship := int(state.games.boards[0, AGENT, source])) == WATER:
        raise ValueError(f"You have no ship at {rules.cell_name(source)}")
    if np.any(view[f"own_{ship}"] & view["enemy_shots"]):
        raise ValueError("That ship has been hit, and only an undamaged one may move")
    fleet = list(zip(rules.ships, state.own_fleet or [], strict=True))
    length, now = fleet.pop(ship)
    place = (*divmod(target, rules.width), _WAYS[words[4]] if len(words) == 5 and length > 1 else now[2])
    if place == now:
        raise ValueError("That ship lies there already")
    check_place(rules, fleet, length, place)
    action = rules.action_planes.index(f"move_{ship}_{place[2]}") * rules.cells + target
    if not mask[action]:
        raise ValueError("There it would cover a cell that the enemy has fired at")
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
        (rules.is_rangefinder, "3,4", "guess the point x=3, y=4"),
        (not rules.is_rangefinder, "b2", "fire at B2 (B 2 and 2b work too)"),
        (rules.has_volleys, "b2 a1 ...", "pick several cells of a volley at once"),
        (rules.sonar, "ping b2", "read the 3x3 block round B2 instead of firing"),
        (rules.reposition, "move a1 c5 v", "once a game, move your undamaged ship on A1 to start at C5,"),
        (rules.reposition, "", "across (h) or down (v). You keep the turn"),
        (True, "hint", "ask an agent what it would do"),
        (True, "save FILE", "save the game so far, for battleship replay"),
        (True, "board, help, quit", ""),
    )
    return "\n".join(f"  {order:<14}{meaning}" for offered, order, meaning in orders if offered)
