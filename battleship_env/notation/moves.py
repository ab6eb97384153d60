"""The one parser of a move. It takes a whole move, and refuses any word that it does not know."""

import re
from typing import NamedTuple

from battleship_env.notation.cells import CELL, TO, Grid, Ocean, UnreadableError, join_cells, plain_text

_VERBS = {
    **dict.fromkeys(("fire", "firing", "shoot", "attack", "guess", "f"), "fire"),
    **dict.fromkeys(("ping", "sonar", "scan", "p", "s"), "sonar"),
    **dict.fromkeys(("move", "reposition", "m"), "move"),
    "place": "place",
}
WAY_WORDS = {
    **dict.fromkeys(("h", "across", "right", "horizontal", "horizontally"), "h"),
    **dict.fromkeys(("v", "down", "vertical", "vertically"), "v"),
}
_VERB = re.compile(rf"(?:({'|'.join(_VERBS)})(?: |$))?(?:(?:at|on) )?(.*)")
_PLANE = re.compile(rf"(?:move_(?P<ship>\d\d?)|place)_(?P<way>[hv]) (?P<cell>{CELL})")  # as `action_name` writes
_WAY, _SHIP = rf"(?:lying )?(?P<way>{'|'.join(WAY_WORDS)})", r"(?:(?:it|(?:my |the )?ship) )?(?:(?:at|on|from) )?"
_CELLS = re.compile(rf"{CELL}(?: ?(?:and )?{CELL})*")
_REPOSITION = re.compile(rf"{_SHIP}(?P<source>{CELL})(?: to | ?(?:->|\u2192) ?| )(?P<cell>{CELL})(?: ?{_WAY})?")
_BY_ENDS = re.compile(rf"{_SHIP}(?P<first>{CELL})(?:{TO}| ?)(?P<last>{CELL})")
_BY_START = [
    re.compile(rf"{_SHIP}(?P<cell>{CELL})(?: ?{_WAY})?"),
    re.compile(rf"{_SHIP}{_WAY} (?:at|from) (?P<cell>{CELL})"),
]
PLACE_FORM = "give the ship's top-left cell, then h for across or v for down, as in A1 h, or its two ends, as in A1-E1"
_FORMS = {
    "fire": "name a cell such as B2",
    "sonar": "a ping takes one cell, the centre of its block, as in ping B2",
    "move": "a move names a cell of the ship, its new top-left cell, and h or v, as in move A1 C5 v",
    "place": PLACE_FORM,
}


class WrittenMove(NamedTuple):
    """What the text says. Which actions that makes, and whether they are legal, depends on the position."""

    kind: str  # "fire", "sonar", "move" or "place"
    cells: tuple[int, ...]  # several only for a volley; for a ship, its new top-left cell
    way: str = ""  # "h" or "v", if it was given
    length: int = 0  # of a ship that was given by its ends
    ship: int = -1  # the one to move, by its number
    source: int = -1  # or by a cell that it covers


def parse_move(grid: Grid, text: str, placing: bool = False) -> WrittenMove:
    """Such as `b7`, `fire at B7`, `a1 b2 c3`, `ping E5`, `move A1 to C3 down`, `A1 across`, `A1-E1` or `(3, 4)`.

    Cells with no verb are shots or, while `placing`, a ship. Text in no such form raises `UnreadableError`.
    """
    words = " ".join(re.sub(r"""[,;:()\[\]"']""", " ", plain_text(text)).split()).rstrip(".! ")
    verb, rest = _VERB.findall(words if isinstance(grid, Ocean) else join_cells(words))[0]
    kind = _VERBS.get(verb, "place" if placing else "fire")
    if isinstance(grid, Ocean):
        return WrittenMove(kind, (grid.parse(rest),))
    if not verb and (found := _PLANE.fullmatch(rest)):
        kind = "move" if found["ship"] else "place"
        return WrittenMove(kind, (grid.parse(found["cell"]),), found["way"], ship=int(found["ship"] or -1))
    if (kind == "fire" and _CELLS.fullmatch(rest)) or (kind == "sonar" and re.fullmatch(CELL, rest)):
        return WrittenMove(kind, tuple(map(grid.parse, re.findall(CELL, rest))))
    if kind == "move" and (found := _REPOSITION.fullmatch(rest)):
        way = WAY_WORDS.get(found["way"], "")
        return WrittenMove(kind, (grid.parse(found["cell"]),), way, source=grid.parse(found["source"]))
    if kind == "place" or not verb:
        if found := _BY_ENDS.fullmatch(rest):
            cells = grid.line(found["first"], found["last"])
            return WrittenMove("place", (min(cells),), grid.way(cells), len(cells))
        for form in _BY_START:
            if (found := form.fullmatch(rest)) and (found["way"] or kind == "place"):
                return WrittenMove("place", (grid.parse(found["cell"]),), WAY_WORDS.get(found["way"], ""))
    raise UnreadableError(f"{text.strip()!r} is not an action: {_FORMS[kind]}")
