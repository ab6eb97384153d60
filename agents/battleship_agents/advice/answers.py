"""Reading a paper game's answers, as people type them: `B7 miss`, `C3 hit`, `C4 sunk 2`, `ping E5 contact D4`."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from battleship_env import Rules, UserError
from battleship_env.files.reading import MAX_TYPED_BYTES, prefixing_errors, read_lines
from battleship_env.files.text import DECLARED_SEPARATOR, plain_lines
from battleship_env.notation.cells import CELL, TO, join_cells, plain_text

_FORM = "write a cell and its answer, as in B7 miss, C3 hit or C4 sunk 2"
_PING_FORM = "write a ping and what it found, as in ping E5 contact D4 E4, or ping E5 no contact"
_SPELLINGS = {
    "miss": "miss missed misses water splash m o",
    "hit": "hit hits h x",
    "sunk": "sunk sank sink sinks sinking sunken",
    "ping": "ping pinged sonar scan",
    "contact": "contact contacts",
    "empty": "empty nothing none clear no",
    "moved": "moved repositioned",
    "": "a and at enemy fire fired is length long my of ship shot size the then was you",
}
_WORDS = {spelling: word for word, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_QUOTED = 80  # characters of a line, in a message
_OUTCOMES = ("miss", "hit", "sunk")
_TOKEN = re.compile(
    rf"(?P<cells>(?P<first>{CELL})(?:(?! *:| *-+>){TO}(?P<last>{CELL}))?)"  # a colon or an arrow leads to an answer
    r"|(?P<number>\d{1,6})(?:\.0+(?!\d))?|(?P<word>[^\W\d_]+)"
)
# A row's number, "sunk a 2", a replay's "sunk ship 4 (length 2)", and a note.
_PASSED_OVER = re.compile(
    r"^\W*(?:(?:turn|move|shot|round)\W*)?\d+\b|(?<=s[ua]nk )a(?= \d)|ship \d+(?=\W+length)|#(?!\d).*"
)


@dataclass
class Answer:
    """To a shot, a volley or a ping, or the news that the enemy has moved a ship. Cells are numbered."""

    misses: list[int] = field(default_factory=list)
    hits: list[int] = field(default_factory=list)
    sunk: list[int | tuple[int, ...] | None] = field(default_factory=list)  # each by its length or its cells, if told
    ping: int | None = None
    contacts: list[int] = field(default_factory=list)
    moved: bool = False
    where: str = ""  # for messages


class _Token(NamedTuple):
    kind: str  # "cells", "number", "unknown", or a key of _SPELLINGS
    value: Any


def read_answers(rules: Rules, sources: Iterable[str | os.PathLike[str]]) -> Iterator[Answer]:
    """Text holds answers, and only a path object names a file. With volleys, a line is one volley."""
    count = 0
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise UserError(f"an answer is text such as 'B7 miss', or a file's Path, not {source!r}")
        is_text = isinstance(source, str)
        lines = [("", line) for line in plain_lines(f"{source}").split("\n")] if is_text else _file_lines(rules, source)
        for place, line in lines:
            with prefixing_errors(f"{place or f'answer {count + 1}'} ({line.strip()[:_QUOTED]!r})"):
                answers = _parse(rules, _tokens(line))
            for answer in answers:
                count += 1
                text = line.strip()[:_QUOTED] if len(answers) == 1 else _shot_text(rules, answer)
                answer.where = f"{place or f'answer {count}'} ({text!r})"
                yield answer


def _shot_text(rules: Rules, shot: Answer) -> str:
    lengths = "".join(f" {ship}" for ship in shot.sunk if isinstance(ship, int))
    outcome = "miss" if shot.misses else f"sunk{lengths}" if shot.sunk else "hit"
    return f"{rules.cell_name((shot.misses + shot.hits)[0])} {outcome}"


def _file_lines(rules: Rules, file: str | os.PathLike[str]) -> list[tuple[str, str]]:
    """Each with its place, for messages. Titles and headers are left out."""
    with prefixing_errors(path := Path(file)):
        lines = read_lines(path, MAX_TYPED_BYTES, "a file of answers")
        titles = {}
        for line in lines:
            if not DECLARED_SEPARATOR.fullmatch(line) and not _is_title(rules, _tokens(line)):
                break
            titles[line] = bool(_tokens(line))
        kept = [(f"{path}: line {number}", line) for number, line in enumerate(lines, 1) if line not in titles]
        if not kept and any(titles.values()):
            raise UserError(f"it holds no answer: {_FORM}")
    return kept


def _is_title(rules: Rules, tokens: list[_Token]) -> bool:
    """A line that may be a mistyped answer is none."""
    kinds = {kind for kind, _ in tokens}
    names = [value[0] for kind, value in tokens if kind == "cells"]
    on_board = any(re.sub(r"[^a-z]", "", name) < chr(ord("a") + rules.width) for name in names)
    has_words = any(kind == "unknown" and len(value) > 2 for kind, value in tokens)
    is_answered = bool(kinds & {*_OUTCOMES} and kinds & {"cells", "number"})
    return not tokens or (has_words and not on_board and not is_answered)


def _tokens(line: str) -> list[_Token]:
    tokens = []
    for found in _TOKEN.finditer(join_cells(_PASSED_OVER.sub("", plain_text(line)))):
        if found["cells"]:
            tokens.append(_Token("cells", (found["first"], found["last"])))
        elif found["number"]:
            tokens.append(_Token("number", int(found["number"])))
        elif kind := _WORDS.get(found["word"], "unknown"):
            tokens.append(_Token(kind, found["word"]))
    return tokens


def _parse(rules: Rules, tokens: list[_Token]) -> list[Answer]:
    kinds = [kind for kind, _ in tokens]
    if "unknown" in kinds:
        index = kinds.index("unknown")
        hint = "after sunk, give the ship's length, as in C4 sunk 2" if "sunk" in kinds[:index] else _FORM
        raise UserError(f"cannot read {tokens[index].value!r}: {hint}")
    if kinds == ["moved"]:
        return [Answer(moved=True)]
    if kinds[:1] == ["ping"]:
        return [_ping(rules, tokens[1:])]
    if stray := {*kinds} & {"ping", "contact", "empty", "moved"}:
        raise UserError(_FORM if stray == {"empty"} else f"a ping or a move takes a line of its own: {_PING_FORM}")
    shots = _shots(rules, tokens)
    if len(shots) > 1 and rules.has_volleys:
        misses, hits = [cell for shot in shots for cell in shot.misses], [cell for shot in shots for cell in shot.hits]
        return [Answer(misses, hits, [ship for shot in shots for ship in shot.sunk])]
    return shots


def _shots(rules: Rules, tokens: list[_Token]) -> list[Answer]:
    """An outcome is that of the cells before it or, where the line starts with an outcome, of those after it."""
    shots: list[Answer] = []
    outcome_first = bool(tokens) and tokens[0].kind in _OUTCOMES
    cells: list[int] = []
    waiting: list[Any] = []  # the outcome, and for a sinking what is told of the ship

    def settle() -> None:
        outcome, ship = waiting
        shots.extend(Answer([cell]) if outcome == "miss" else Answer(hits=[cell]) for cell in cells)
        if not shots or (not cells and outcome != "sunk"):
            raise UserError(f"{outcome!r} has no cell: {_FORM}")
        shots[-1].sunk += [ship] * (outcome == "sunk")
        cells.clear()
        waiting.clear()

    for kind, value in tokens:
        is_sinking = waiting == ["sunk", None]
        if kind == "number" and not is_sinking:
            raise UserError(f"cannot place the number {value}: {_FORM}")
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
        raise UserError(f"{rules.cell_name(cells[0])} has no answer: {_FORM}")
    return shots


def _wreck(rules: Rules, ends: tuple[str, str], length: object) -> tuple[int, ...]:
    cells = tuple(sorted(rules.grid.line(*ends)))
    if length not in (None, len(cells)):
        raise UserError(f"the ship's ends are {len(cells)} cells apart, which is not the length that is given")
    return cells


def _ping(rules: Rules, tokens: list[_Token]) -> Answer:
    kinds = [kind for kind, _ in groupby(kind for kind, _ in tokens)]
    cells = [cell for kind, value in tokens if kind == "cells" for cell in rules.grid.line(*value)]
    found = kinds == ["cells", "contact", "cells"] and tokens[1].kind == "contact"
    if not found and (kinds not in (["cells", "empty"], ["cells", "empty", "contact"]) or len(cells) > 1):
        raise UserError(_PING_FORM)
    return Answer(ping=cells[0], contacts=cells[1:])
