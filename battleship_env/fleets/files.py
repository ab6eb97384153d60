"""Fleet files: one fleet a line, and each ship as its end cells, as in `A1-E1, A2-D2, A3-C3, A4-C4, A5-B5`."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.files.reading import MB, prefixing_errors, read_lines, require_version
from battleship_env.geometry import Fleet, Place, fleet_places, ship_text
from battleship_env.notation.cells import CELL, TO, plain_text
from battleship_env.rules import Rules

FORMAT_VERSION = 1
MAX_BYTES = 64 * MB  # over a million standard fleets
_VERSION = re.compile(r"\W*battleship-fleets (\d+)\b")
_COMMENT = re.compile(r"#(?!\d)")  # `#7` is a row's number
_EMPTY_ROW = re.compile(r"[\W_]*+\d*+[\W_]*+")  # perhaps with its number
_CLASS = rf"\d+[a-z](?!{TO}\d+[a-z])"  # `7b` starts a ship only as in `7b-7d`
# A ship's ends are joined by a dash; or else by spaces; or else each has a column of its own.
_SHIP_FORMS = [
    re.compile(rf"(?<![^\W_])(?<!\w')(?!{_CLASS})({CELL})(?:(?:{TO}|{joiner})({CELL}))?(?![^\W_])")
    for joiner in ("", " *", r"""["' ]*[,;|\t]["' ]*""")
]
_LETTER = r"(?<![^\W\d_])[^\W\d_](?![^\W\d_])"
_LIKE_A_CELL = re.compile(rf"{_LETTER}\W{{0,3}}\d|\d\W{{0,3}}{_LETTER}")
_Ends = tuple[str, str]  # the second is empty where only one cell is named


def read_fleets(path: Path, rules: Rules) -> Array:
    """As place numbers, `(fleets, ships)`. Any names, numbers or notes beside a fleet's ships are passed over."""
    with prefixing_errors(path):
        lines = map(plain_text, read_lines(path, MAX_BYTES, "a fleet file"))
        ship_at = cache(lambda ends: _ship(rules, *ends))
        fleets: dict[int, list[Place]] = {}  # by line
        titles: set[str] = set()
        for number, line in enumerate(lines, 1):
            if version := _VERSION.match(line):
                require_version("it", int(version[1]), FORMAT_VERSION)
            text = _COMMENT.split(line, 1)[0]
            if version or text in titles or _EMPTY_ROW.fullmatch(text):
                continue
            try:
                fleets[number] = _in_order(rules, [ship_at(ends) for ends in _ships_in(rules, text)])
            except UserError as error:
                if fleets or not _is_title(rules, text):
                    may_be_words = not fleets or _is_title(rules, text)
                    hint = ". If this line is not a fleet, start it with #" * may_be_words
                    raise UserError(f"line {number}: {error}{hint}") from None
                titles.add(text)
        if not fleets:
            raise UserError("it holds no fleet: write one a line, each ship as its end cells, such as A1-E1")
        numbers = list(fleets)
        return fleet_places(rules, fleets.values(), lambda index: f"line {numbers[index]}")


def fleets_text(rules: Rules, fleets: Iterable[Fleet], title: str = "") -> str:
    """A fleet file's content."""
    lines = (", ".join(map(ship_text, rules.ships, fleet)) for fleet in fleets)
    return "\n".join([f"# battleship-fleets {FORMAT_VERSION} {' '.join(title.split())}".rstrip(), *lines, ""])


def _ships_in(rules: Rules, text: str) -> list[_Ends]:
    """In the first form that gives the right number of ships, or else in the one that best shows what is wrong."""
    readings = []
    for form in _SHIP_FORMS:
        if len(ships := form.findall(text)) == len(rules.ships):
            return ships
        readings.append(ships)
    if any(last for _, last in readings[0]):
        return readings[0]
    return min(readings, key=len)


def _ship(rules: Rules, first: str, last: str) -> tuple[int, Place]:
    with prefixing_errors(f"the ship {'-'.join(filter(None, (first, last))).upper()}"):
        cells = rules.grid.line(first, last)
    return len(cells), (*divmod(min(cells), rules.width), rules.grid.way(cells))


def _in_order(rules: Rules, ships: list[tuple[int, Place]]) -> list[Place]:
    """Ships of one length keep the order in which they were written."""
    lengths = tuple(length for length, _ in ships)
    if lengths == rules.ships:
        return [place for _, place in ships]
    if sorted(lengths) == sorted(rules.ships):
        return [ships.pop([each for each, _ in ships].index(length))[1] for length in rules.ships]
    spare, missing = Counter(lengths) - Counter(rules.ships), Counter(rules.ships) - Counter(lengths)
    faults = [
        f"the ship {ship_text(*ship)}, of length {ship[0]}, is one too many" for ship in ships if ship[0] in spare
    ][-1:]
    faults += [f"no ship is given for the length {length}" for length in missing][:1]
    raise UserError(f"{', and '.join(faults)}: the lengths must be {', '.join(map(str, rules.ships))}")


def _is_title(rules: Rules, text: str) -> bool:
    """For a line that is no fleet. One that may be a mistyped fleet is no title either."""
    ships = _SHIP_FORMS[0].findall(text)
    if any(last for _, last in ships):
        return False
    columns = [ord(first[0]) - ord("a") for first, _ in ships]
    if len(set(columns)) == 1 and columns[0] >= rules.width and len(columns) > 1:  # a header such as S1, S2, S3
        return True
    has_words = bool(re.search(r"[^\W\d_]{3}", text))
    on_board, like_cells = sum(column < rules.width for column in columns), len(_LIKE_A_CELL.findall(text))
    return on_board < min(2, len(rules.ships)) and like_cells <= 2 * has_words
