"""The titles, headings, columns and notes round a paper game's answers. All text here is `plain_text`.

Text is passed over only if it cannot say whose a shot is, or what came of it.
"""

import re
from itertools import zip_longest

from battleship_agents.advice.answers import ENEMY, NAME, OUTCOMES, SIDE, SIDES, WHOSE, WORDS, kinds_in, tokens_in
from battleship_env import UserError
from battleship_env.files.text import SEPARATORS, split_cells
from battleship_env.notation.cells import join_cells

# `#7` is a row's number, `#` may head their column, and `#N/A` or `#REF!` is a spreadsheet's error.
_COMMENT = re.compile(r"#(?![\d,;\t]| *\||n/a|[a-z/0]+[!?][,;\t])")
_FULL_NAME = rf"(?!{SIDE})[^\W\d_]+ (?!{SIDE})[^\W\d_]+"
_HEADING = re.compile(
    rf"\W*(?:shots (?:by|of|from) )?(?:the )?({NAME}|p[12]|(?<=by ){_FULL_NAME}|{_FULL_NAME}(?='s))"
    r"(?:'s?)?(?:[ _](?:shot|turn|move|guess|result)e?s?)?\W*"
)
_ENEMY = rf"\b(?:{'|'.join(word for word, side in SIDES.items() if side == ENEMY)})\b"
_AGAINST = re.compile(rf"\b(?:against|versus|vs\.?|with|at) (?:the |my )?{_ENEMY}")
_ENEMYS_SHOTS = re.compile(
    rf"{_ENEMY}|incoming|received|\b(?:my|your) (?:board|grid|ocean|fleet|ship)|\b(?:at|on|against) me\b|^\W*{SIDE}\W*$"
)
_COLUMNS = {
    **dict.fromkeys(("note", "notes", "comment", "comments", "remark", "remarks"), "note"),
    **dict.fromkeys(("time", "date"), "time"),
    **dict.fromkeys(("player", "who", "shooter", "attacker", "side", "by", "name"), "player"),
    **dict.fromkeys(("turn", "round", "move", "moves", "number", "no", "#"), "turn"),
    **dict.fromkeys(("cell", "square", "target", "position", "result", "answer", "outcome"), "answer"),
    **{spelling: word for spelling, word in WORDS.items() if word in OUTCOMES and len(spelling) > 1},
}


def split_comment(line: str) -> tuple[str, str]:
    """Before a shot, a `#` may be part of a name, such as `Team #A`."""
    name = re.match(r"(?:(?![a-z]\W?\d)[^#])*\w ?#\w(?=.*[a-z]\d)", line)
    found = _COMMENT.search(line, name.end() if name else 0)
    return (line[: found.start()], line[found.end() :]) if found else (line, "")


def is_title(width: int, line: str) -> bool:
    """Or a heading, or a header. A line that may be a mistyped answer is none."""
    tokens, kinds = tokens_in(line), kinds_in(line)
    names = [value[0] for kind, value in tokens if kind == "cells"]
    on_board = any(re.sub(r"[^a-z]", "", name) < chr(ord("a") + width) for name in names)
    has_words = any(kind in ("who", "ship") or (kind == "unknown" and len(value) > 2) for kind, value in tokens)
    is_answered = bool(kinds & {*OUTCOMES} and kinds & {"cells", "number"}) or "moved" in kinds
    return (has_words or bool(player_in(line))) and not on_board and not is_answered


def player_in(heading: str) -> str:
    """The player that a heading such as `Enemy's shots:` names, if it is one."""
    found = _HEADING.fullmatch(heading)
    return "" if not found or found[1] in WORDS or found[1] in _COLUMNS else SIDES.get(found[1], found[1])


def require_harmless(note: str, rest: str | None = None) -> None:
    """Refuse a title, or a note beside the `rest` of its line, that could change what is read."""
    if _ENEMYS_SHOTS.search(_AGAINST.sub("", note.replace("_", " "))):
        raise UserError(
            f"{note.strip()!r} may say whose shots these are: reword it, or head each side's with me: or enemy:"
        )
    if rest is not None:
        told = kinds_in(note) - kinds_in(rest)
        if told & {"sunk", "moved"} or (told & {*OUTCOMES} and not kinds_in(rest)):
            raise UserError(f"the note {note.strip()!r} may be part of the answer: reword it, or move it there")


class Columns:
    """What a header says of each column. `above` is that of the row before it, as a header may take two."""

    def __init__(self, header: str, above: "Columns | None") -> None:
        self._separator = next((each for each in (*SEPARATORS, "  ") if each in header), "\t")
        self.header, labels = header, self._split(header)
        self._roles = [_COLUMNS.get(label.rstrip("?.:"), "answer") for label in labels]
        self._players = [player_in(label) or label * bool(re.fullmatch(_FULL_NAME, label)) for label in labels]
        for label in labels:
            if not player_in(label):
                require_harmless(label)
        if not {*self._players} & {*SIDES.values()}:  # then other words need not be names
            self._players = above._players if above else []

    def _split(self, line: str) -> list[str]:
        if self._separator == "  ":
            return re.split("  +", line.strip())
        return [cell.strip(" *") for cell in split_cells(line, self._separator)]

    def parts(self, line: str, who: str) -> tuple[list[tuple[str, str]], list[str]]:
        """A row's players, each with their text, and its notes. `who` is the one that its heading names."""
        cells = self._split(line)
        is_short = self._separator == "  " and len(cells) < len(self._roles)
        if any(self._players) and (is_short or any(cells[len(self._roles) :])):
            raise UserError("it does not have one cell for each column of the header, so a shot may be either player's")
        texts: dict[str, list[str]] = {}
        player, notes = "", []
        for cell, role, heads in zip_longest(cells, self._roles, self._players, fillvalue=""):
            player = heads or player
            if role == "player" and not ("cells" in kinds_in(cell) and kinds_in(cell) & {*OUTCOMES}):
                who = player_called(cell) or who
            elif role in ("note", "time"):
                notes += [cell] * (role == "note" or not re.search(r"\d", cell))
            elif role == "answer" and kinds_in(f"{cell}:") == {"who"}:
                raise UserError(f"{cell!r} may be the player who fired or the one fired at: head its column player")
            elif role in ("miss", "sunk") and cell == "x":
                raise UserError(f"an x means a hit, and this one is under {role}: write the answer as a word")
            elif cell and not (role == "turn" and re.fullmatch(r"[\d.]+", cell)):
                texts.setdefault(player, []).append(cell)
        if texts and not who and "player" in self._roles:
            raise UserError(WHOSE)
        return [(player or who, ",".join(each)) for player, each in texts.items()], notes


def shape_of(line: str) -> tuple[str, int, int]:
    """The number that a line starts with, if any; the column of its first cell; and how many outcomes it tells."""
    before = re.split(r"\b[a-z]\d", join_cells(line))[0]
    row = re.match(r"\D*(\d+)\b(?![-:/]\d)", before)  # and not a time or a date
    outcomes = sum(kind in OUTCOMES for kind, _ in tokens_in(line))
    return row[1] if row else "", len(re.findall(r"[,;|\t]|^ {6}", before)), outcomes


def player_called(name: str) -> str:
    name = name.strip(" .:").removeprefix("the ")
    return SIDES.get(name, name)
