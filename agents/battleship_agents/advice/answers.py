"""One line of a paper game, as people type it: `B7 miss`, `C4 sunk 2`, `The enemy fired at C3: hit.`

Every word must be known, and the only ones that are passed over are the fillers in `_SPELLINGS`.
"""

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from battleship_env import Rules, UserError
from battleship_env.notation.cells import CELL, TO, join_cells
from battleship_env.notation.ships import SHIP_NAME

FORM = "write a cell and its answer, as in B7 miss, C3 hit or C4 sunk 2"
WHOSE = 'cannot tell whose shot this is: start it with "me:" or "enemy:"'
_PING_FORM = "write a ping and what it found, as in ping E5 contact D4 E4, or ping E5 no contact"
_SPELLINGS = {
    "miss": "miss missed misses water splash m o",
    "hit": "hit hits h x",
    "sunk": "sunk sank sink sinks sinking sunken",
    "ping": "ping pinged sonar scan",
    "contact": "contact contacts",
    "empty": "empty nothing none clear no",
    "moved": "moved repositioned",
    "": "a all and at fire fired fires guessed is it length long of ship shoots shot shots size the then was",
}
WORDS = {spelling: word for word, spellings in _SPELLINGS.items() for spelling in spellings.split()}
OUTCOMES = ("miss", "hit", "sunk")
ENEMY = "enemy"
SIDES = {
    **dict.fromkeys(("me", "my", "mine", "we", "us", "our", "agent"), "me"),
    **dict.fromkeys(("you", "your", "yours"), "you"),
    **dict.fromkeys(("enemy", "opponent", "opp", "computer", "cpu", "ai", "bot", "they", "them", "their"), ENEMY),
    **dict.fromkeys(("theirs", "he", "him", "his", "she", "her"), ENEMY),
}
SIDE = rf"\b(?:{'|'.join(SIDES)})\b"
NAME = r"player ?(?:\d|[ab]\b)|[^\W\d_]{2,}"
_VERB = " (?:fire[sd]|shoots|guessed|pinged|moved)"
_TOKEN = re.compile(
    rf"(?P<owner>{SIDE})(?:'s)?(?= (?:ship|\d+-ship|length|{SHIP_NAME}))"
    rf"|(?P<who>{SIDE}|\bp[12](?=: *{CELL})|^(?!{CELL}\b)\S+(?= fired at| pinged| moved a))(?:'s)?"
    rf"|(?P<cells>(?P<first>{CELL})(?:(?! *:| *-+>){TO}(?P<last>{CELL}))?)"  # a colon or an arrow leads to an answer
    rf"|(?P<ship>{SHIP_NAME})|(?P<name>^\W*(?:{NAME})(?= *[,;|\t\"])|(?:{NAME})(?=:|{_VERB}))"
    r"""|(?P<number>\d{1,6})(?:\.0+(?!\d))?|(?P<word>[^\W\d_]+|[^-\s,;:.!=()\[\]"'`|*_/>#&\u2022\u2192])"""
)
_ROW_NUMBER = re.compile(r"^\W*(?:(?:turn|move|shot|round)\W*)?\d+\b(?![ ,;\t-]+[a-z][,;\t]+[a-z]{3})(?: of \d+)?")
# Other ways to say what the tokens say. The last three are from our own logs and replays.
_REWORDINGS = {
    rf"(?<!\d )\bi(?=:| [a-z]{{3}})|\bi(?={_VERB})": "me",  # and not column I
    r"\byou (s[au]nk) my\b(?!.*\b[a-z]\d)": r"\1",
    rf"^((?:(?!{SIDE}).)*)(?:[,;|\t(]|  | by| -)\W*(?:the )?({SIDE})\W*$": r"\2: \1",
    rf"((?:{SIDE}\S* )?(?:{SHIP_NAME}|\blength \d+|\b\d+-ship))\W+(?:(?:ship|is|was|has been) )*sunk\b": r"sunk \1",
    r"(?<=s[ua]nk )a(?= \d)|ship \d+(?=\W+length)": "",
    r"(?<=moved a ship)(?:, so the sonar readings are stale| of length \d+ to \w+, lying \w+)": "",
    r"^.*? wasted a \w+ on an illegal action\.$": "",
}
_VOLLEY = re.compile(r"(?<=fired at )((?:[a-z]\d+ ?)+): hit at ((?: ?[a-z]\d+)+)")


@dataclass
class Answer:
    """To a shot, a volley or a ping, or the news that a ship has moved. Cells are numbered."""

    misses: list[int] = field(default_factory=list)
    hits: list[int] = field(default_factory=list)
    sunk: list[int | tuple[int, ...] | None] = field(default_factory=list)  # each by its length or its cells, if told
    ping: int | None = None
    contacts: list[int] = field(default_factory=list)
    moved: bool = False
    who: str = ""  # whose move it was, if the line says: a value of SIDES, or a name
    index: int = 0  # among all the answers
    where: str = ""  # for messages

    def text(self, rules: Rules) -> str:
        """The usual way to write it."""
        name = rules.cell_name
        if self.ping is not None:
            found = f"contact {rules.grid.names(self.contacts)}" if self.contacts else "no contact"
            return f"ping {name(self.ping)} {found}"
        told = (f"{name(ship[0])}-{name(ship[-1])}" if isinstance(ship, tuple) else ship or "" for ship in self.sunk)
        sinkings = [f"sunk {ship}".strip() for ship in told]
        shots = [f"{name(cell)} miss" for cell in self.misses] + [f"{name(cell)} hit" for cell in self.hits]
        if len(shots) == len(sinkings) == len(self.hits) == 1:
            return f"{name(self.hits[0])} {sinkings[0]}"
        return "enemy moved" if self.moved else ", ".join(shots + sinkings)


class Token(NamedTuple):
    kind: str  # "cells", "number", "ship", "who", "owner", "unsure", "unknown", or a key of _SPELLINGS
    value: Any


def tokens_in(line: str) -> list[Token]:
    """Of `plain_text`."""
    line = _ROW_NUMBER.sub("", line).strip(" .:)")
    for pattern, usual in _REWORDINGS.items():
        line = re.sub(pattern, usual, line)
    line, tokens = join_cells(_VOLLEY.sub(_volley_in_full, line)), list[Token]()
    for found in _TOKEN.finditer(line):
        kind, text = str(found.lastgroup), found[found.lastgroup or 0].strip('|*"- \t')
        if kind == "cells":
            tokens.append(Token(kind, (found["first"], found["last"])))
        elif kind == "number":
            tokens.append(Token(kind, int(text)))
        elif kind == "who" and tokens and tokens[0].kind != "who" and re.match(r" *[,;)|\t]", line[found.end() :]):
            tokens.append(Token("unsure", text))  # it may belong to the shot before it, or to the one after
        elif text in ("is", "was") and tokens and tokens[-1].kind == "who":
            tokens.append(Token("unsure", text))  # as in "I was hit"
        elif kind := WORDS.get(text, {"word": "unknown", "name": "who"}.get(kind, kind)):
            tokens.append(Token(kind, SIDES.get(text, text)))
    return tokens


def kinds_in(text: str) -> set[str]:
    return {kind for kind, _ in tokens_in(text)}


def volley_size(rules: Rules) -> int:
    return len(rules.ships) if rules.salvo == "ships" else int(rules.salvo)


def _volley_in_full(found: re.Match[str]) -> str:
    """Our logs name all the cells of a volley, and then its hits."""
    cells = dict.fromkeys(f"{found[1]} {found[2]}".split())
    return " ".join(f"{cell} {'hit' if cell in found[2].split() else 'miss'}" for cell in cells)


def parse_line(rules: Rules, line: str, who: str, lengths: dict[str, int]) -> list[Answer]:
    """`who` is the player that the line's heading or column names, and `lengths` are those of the named ships."""
    runs: list[list[Token]] = []
    for token in tokens_in(line):
        if token.kind == "who" or not runs:
            runs.append([])
        runs[-1].append(token)
    answers = []
    for run in runs:
        said = run.pop(0).value if run[0].kind == "who" else ""
        # In "my destroyer sunk", either player may be speaking.
        owners = {value for kind, value in run if kind == "owner"}
        is_unsure = (said or who) in owners if said or who else owners - {ENEMY}
        if not run or is_unsure or any(kind == "unsure" for kind, _ in run):
            raise UserError(WHOSE)
        for answer in _parse(rules, _with_lengths([token for token in run if token.kind != "owner"], lengths)):
            answer.who = said or who
            answers.append(answer)
    return answers


def _with_lengths(tokens: list[Token], lengths: dict[str, int]) -> list[Token]:
    """A ship's name gives way to its length, unless that follows it or is not known."""
    kept = []
    for index, token in enumerate(tokens):
        after = tokens[index + 1].kind if index + 1 < len(tokens) else ""
        if token.kind != "ship":
            kept.append(token)
        elif not kept or kept[-1].kind not in ("sunk", "number"):
            raise UserError(f"a ship is named only when it sinks, as in C4 sunk {token.value}")
        elif lengths.get(token.value) and "number" not in (kept[-1].kind, after):
            kept.append(Token("number", lengths[token.value]))
    return kept


def _parse(rules: Rules, tokens: list[Token]) -> list[Answer]:
    kinds = [kind for kind, _ in tokens]
    if "unknown" in kinds:
        index = kinds.index("unknown")
        hint = "after sunk, give the ship's length, as in C4 sunk 2" if "sunk" in kinds[:index] else FORM
        raise UserError(
            f"cannot read {tokens[index].value[:30]!r}: {hint}. Put a note after #, and a colon after a name"
        )
    if kinds == ["moved"]:
        return [Answer(moved=True)]
    if kinds[:1] == ["ping"]:
        return [_ping(rules, tokens[1:])]
    if stray := {*kinds} & {"ping", "contact", "empty", "moved"}:
        raise UserError(FORM if stray == {"empty"} else f"a ping or a move takes a line of its own: {_PING_FORM}")
    shots = _shots(rules, tokens)
    if len(shots) > 1 and rules.has_volleys:
        misses, hits = [cell for shot in shots for cell in shot.misses], [cell for shot in shots for cell in shot.hits]
        return [Answer(misses, hits, [ship for shot in shots for ship in shot.sunk])]
    return shots


def _shots(rules: Rules, tokens: list[Token]) -> list[Answer]:
    """An outcome is that of the cells before it or, where the line starts with an outcome, of those after it."""
    shots: list[Answer] = []
    outcome_first = bool(tokens) and tokens[0].kind in OUTCOMES
    cells: list[int] = []
    waiting: list[Any] = []  # the outcome, and for a sinking what is told of the ship

    def settle() -> None:
        outcome, ship = waiting
        shots.extend(Answer([cell]) if outcome == "miss" else Answer(hits=[cell]) for cell in cells)
        if not shots or (not cells and outcome != "sunk"):
            raise UserError(f"{outcome!r} has no cell: {FORM}")
        shots[-1].sunk += [ship] * (outcome == "sunk")
        cells.clear()
        waiting.clear()

    for kind, value in tokens:
        is_sinking = waiting == ["sunk", None]
        if kind == "number" and not is_sinking:
            raise UserError(f"cannot place the number {value}: {FORM}")
        if kind == "number":
            waiting[1] = value
        elif kind == "cells" and waiting[:1] == ["sunk"] and value[1] and (cells or shots):
            waiting[1] = _wreck(rules, value, waiting[1])
        else:
            if waiting and (kind != "cells" or not outcome_first) and (cells or kind != "sunk" or waiting[0] != "hit"):
                settle()
            if kind == "cells":
                cells += rules.grid.line(*value)
            else:
                waiting[:] = kind, None
    if waiting:
        settle()
    if cells:
        raise UserError(f"{rules.cell_name(cells[0])} has no answer: {FORM}")
    return shots


def _wreck(rules: Rules, ends: tuple[str, str], length: object) -> tuple[int, ...]:
    cells = tuple(sorted(rules.grid.line(*ends)))
    if length not in (None, len(cells)):
        raise UserError(f"the ship's ends are {len(cells)} cells apart, which is not the length that is given")
    return cells


def _ping(rules: Rules, tokens: list[Token]) -> Answer:
    kinds = [kind for kind, _ in groupby(kind for kind, _ in tokens)]
    cells = [cell for kind, value in tokens if kind == "cells" for cell in rules.grid.line(*value)]
    found = kinds == ["cells", "contact", "cells"] and tokens[1].kind == "contact"
    if not found and (kinds not in (["cells", "empty"], ["cells", "empty", "contact"]) or len(cells) > 1):
        raise UserError(_PING_FORM)
    return Answer(ping=cells[0], contacts=cells[1:])
