"""Fleet files: one fleet a line, as in `A1-E1, A2-D2, A3-C3, A4-C4, A5-B5`; or one ship a line; or drawn."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.files.reading import MB, prefixing_errors, read_lines, require_version
from battleship_env.fleets.drawn import Ship, drawn_fleets
from battleship_env.geometry import Fleet, Place, fleet_places, runs_off, ship_text
from battleship_env.notation.cells import CELL, TO, plain_text
from battleship_env.notation.moves import WAY_WORDS
from battleship_env.notation.ships import SHIP_NAME, named_lengths
from battleship_env.rules import Rules

FORMAT_VERSION = 1
MAX_BYTES = 64 * MB  # over a million standard fleets
_VERSION = re.compile(r"\W*battleship-fleets (\d+)\b")
# A `#` at the start makes a line a comment, unless it begins a row's number or name, as in `#7` or `#N/A,`.
_COMMENTED_OUT = re.compile(rf"\W*#(?!\d|(?!{CELL}\b)[a-z][^\d,;|\t]*\d?\W*[,;|\t].*\d)")
_EMPTY_ROW = re.compile(r"[\W_]*+\d*+[\W_]*+")  # perhaps with its number
_CLASS = rf"\d+[a-z](?!{TO}\d+[a-z])"  # `7b` starts a ship only as in `7b-7d`
# A ship's ends are joined by a dash; or else by spaces; or else each has a column of its own.
_SHIP_FORMS = [
    re.compile(rf"(?<![^\W_])(?<!\w')(?!{_CLASS})({CELL})(?:(?:{TO}|{joiner})({CELL}))?(?![^\W_])")
    for joiner in ("", " *", r"""["' ]*[,;|\t]["' ]*""")
]
_LETTER = r"(?<![^\W\d_])[^\W\d_](?![^\W\d_])"
_LIKE_A_CELL = re.compile(rf"{_LETTER}\W{{0,3}}\d|\d\W{{0,3}}{_LETTER}")
_DASHED = re.compile(r"[a-z]\d+ ?- ?[a-z]\d")  # as in `a1-e1`
_FIRST_CELL = re.compile(rf"(?:(?![a-z]\d).)*?\b([a-z]\d+)\b(?! ?-| to )(\W+{_DASHED.pattern})?")
_LAST_CELL = re.compile(r"-[a-z]\d+\b.*?[,;|\t]\W*([a-z]\d+)\W*$")
_BY_START = re.compile(  # as in `a1 h`, perhaps with a length before or after it
    rf"(?:\b(?P<before>\d+)\W+)?\b(?P<cell>[a-z][ ,-]?\d+|\d+[a-z])\W+(?P<way>{'|'.join(WAY_WORDS)})"
    r"(?:\W+(?P<after>\d+))?(?P<rest>[lrud]?\b.*)"
)
_WEIGHTS = re.compile(r"""(?:^|[,;|\t])[" ]*(?:weight|count|chance|prob|freq)(?:s|ability|uency)?[" ]*(?:$|[,;|\t])""")
_ROWS_FIRST = re.compile(r"row\W+(?:\w+[ _])?col")
_AXES = " (letters are columns, so h runs from A1 to B1)"
_Ends = tuple[str, str]  # the second is empty where only one cell is named


def read_fleets(path: Path, rules: Rules) -> Array:
    """As place numbers, `(fleets, ships)`. Any names, numbers or notes beside a fleet's ships are passed over."""
    with prefixing_errors(path):
        lines = [plain_text(line) for line in read_lines(path, MAX_BYTES, "a fleet file")]
        for version in filter(None, map(_VERSION.match, lines)):
            require_version("it", int(version[1]), FORMAT_VERSION)
        drawn = {} if any(map(_DASHED.search, lines)) else drawn_fleets(rules, lines)
        fleets: dict[int, list[Place]] = {}  # by line
        for number, ships in drawn.items() or _written_fleets(rules, lines):
            with prefixing_errors(f"line {number}"):
                fleets[number] = _in_order(rules, ships)
        if not fleets:
            raise UserError("it holds no fleet: write each ship as its ends, such as A1-E1, or as in Carrier,A1,H")
        numbers = list(fleets)
        axes = _AXES * bool(not drawn and _BY_START.search(lines[numbers[0] - 1]))
        if axes and _ROWS_FIRST.search("\n".join(lines[: numbers[0] - 1])):
            raise UserError("its header calls the letters rows, but they are columns: give each ship's two ends")
        return fleet_places(rules, fleets.values(), lambda index: f"line {numbers[index]}{axes}")


def _written_fleets(rules: Rules, lines: list[str]) -> Iterator[tuple[int, list[Ship]]]:
    """Each with its first line. One that lacks ships is given too, to be refused."""
    ship_at = cache(lambda ends: _ship(rules, *ends))
    lengths = named_lengths(rules.ships, "\n".join(lines))
    titles: set[str] = set()
    begun: dict[int, Ship] = {}  # the fleet that is being given one ship a line
    expects_title = True
    for number, line in enumerate(lines, 1):
        if line in titles or _VERSION.match(line) or _EMPTY_ROW.fullmatch(text := _without_comment(line)):
            continue
        try:
            ships = _line(rules, _without_names(rules, text), ship_at, lengths)
        except UserError as error:
            may_be_words = _is_title(rules, text) and not _DASHED.search(line) and not _BY_START.search(text)
            if not (expects_title and may_be_words):
                hint = ". If this line is not a fleet, start it with # and a space" * (expects_title or may_be_words)
                raise UserError(f"line {number}: {error}{hint}") from None
            if _WEIGHTS.search(text):
                raise UserError(f"line {number}: fleets have no weights: repeat a fleet's line instead") from None
            titles.add(line)
            continue
        is_whole = len(ships) == len(rules.ships)
        if not is_whole:
            begun[number] = ships[0]
        if begun and (is_whole or len(begun) == len(rules.ships)):
            yield min(begun), [*begun.values()]
            begun.clear()
        if is_whole:
            yield number, ships
        expects_title = not is_whole and not begun
    if begun:
        yield min(begun), [*begun.values()]


def _without_comment(line: str) -> str:
    """Before the first cell, a `#` is part of a name such as `Team #A`."""
    if "#" not in line:
        return line
    start = first.start() if (first := _SHIP_FORMS[0].search(line)) else 0
    return "" if _COMMENTED_OUT.match(line) else line[:start] + re.split(r"#(?!\d)", line[start:])[0]


def _without_names(rules: Rules, text: str) -> str:
    """A name such as `P1` looks like a cell. It is none if it stands first or last, and no ship could be that cell."""
    if (first := _FIRST_CELL.match(text)) and (_is_off(rules, first[1]) or (first[2] and 1 not in rules.ships)):
        text = text[: first.start(1)] + text[first.end(1) :]
    last = _LAST_CELL.search(text)
    return text[: last.start(1)] if last and _is_off(rules, last[1]) else text


def _is_off(rules: Rules, cell: str) -> bool:
    return ord(cell[0]) - ord("a") >= rules.width


def _line(rules: Rules, text: str, ship_at: Callable[[_Ends], Ship], lengths: dict[str, int]) -> list[Ship]:
    """A whole fleet, or else one ship: by its start and its way, by its ends, or by all its cells."""
    found = None if _DASHED.search(text) else _BY_START.search(text)
    if found and not _SHIP_FORMS[0].search(f"{text[: found.start()]},{found['rest']}"):
        return [_ship_by_start(rules, found, lengths)]
    try:
        ships = [ship_at(ends) for ends in _ships_in(rules, text)]
        _in_order(rules, ships[:])
        return ships
    except UserError:
        cells = [cell for ends in _SHIP_FORMS[0].findall(text) for cell in ends if cell]
        with suppress(UserError):
            numbers = sorted(map(rules.grid.parse, cells))
            if len(numbers) > (1 not in rules.ships):
                ends = rules.cell_name(numbers[0]), rules.cell_name(numbers[-1])
                if len(numbers) < 3 or numbers == rules.grid.line(*ends):
                    return [ship_at(ends)]
        raise


def _ship_by_start(rules: Rules, found: re.Match[str], lengths: dict[str, int]) -> Ship:
    if rest := re.search(r"\w+", found["rest"]):
        raise UserError(f"{rest[0]!r} may change how the ship lies: give h or v from its top left, and notes after #")
    name = re.search(SHIP_NAME, found.string)
    length = int(found["after"] or found["before"] or (lengths.get(name[0], 0) if name else 0))
    if not length:
        raise UserError("it does not say how long the ship is: add its length, as in A1 h 5, or give its two ends")
    row, column = divmod(rules.grid.parse(found["cell"].replace(",", "")), rules.width)
    if runs_off(rules, length, place := (row, column, WAY_WORDS[found["way"]] if length > 1 else "h")):
        raise UserError(f"a ship of length {length} runs off the board from there{_AXES}")
    return length, place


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


def _ship(rules: Rules, first: str, last: str) -> Ship:
    with prefixing_errors(f"the ship {'-'.join(filter(None, (first, last))).upper()}"):
        cells = rules.grid.line(first, last)
    return len(cells), (*divmod(min(cells), rules.width), rules.grid.way(cells))


def _in_order(rules: Rules, ships: list[Ship]) -> list[Place]:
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
