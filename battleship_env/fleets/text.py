"""Fleet files: one fleet a line, and each ship as its end cells, as in `A1-E1, A2-D2, A3-C3, A4-C4, A5-B5`."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.files import MB, decode, plain_lines, prefixing_errors, read_bytes, require_version
from battleship_env.fleets.places import Fleet, Place, fleet_places, ship_text
from battleship_env.rules import Rules

FORMAT_VERSION = 1
MAX_BYTES = 64 * MB  # over a million standard fleets
_VERSION = re.compile(r"\W*battleship-fleets (\d+)\b", re.IGNORECASE)
_CELL = r"[a-z] ?\d{1,4}"
_SHIP = re.compile(
    rf"(?<![^\W_])({_CELL})(?: *(?:[-\u2010-\u2015\u2212:]+|\.\.+|to) *({_CELL}))?(?![^\W_])", re.IGNORECASE
)
_Ends = tuple[str, str]  # the second is empty where only one cell is named


def read_fleets(path: Path, rules: Rules) -> Array:
    """As place numbers, `(fleets, ships)`. Any names, numbers or notes beside a fleet's ships are passed over."""
    with prefixing_errors(path):
        lines = plain_lines(decode(read_bytes(path, MAX_BYTES))).replace("\xa0", " ").split("\n")
        ship_at = cache(lambda ends: _ship(rules, *ends))
        fleets: dict[int, list[Place]] = {}  # by line
        titles: set[str] = set()
        for number, line in enumerate(lines, 1):
            if version := _VERSION.match(line):
                require_version("it", int(version[1]), FORMAT_VERSION)
            if line in titles or not (text := line.partition("#")[0].strip(" \t,;|\"'-")):
                continue
            try:
                fleets[number] = _in_order(rules, [ship_at(ends) for ends in _ships_in(rules, text)])
            except UserError as error:
                if fleets or not _is_title(rules, text):
                    raise UserError(f"line {number}: {error}") from None
                titles.add(line)
        if not fleets:
            raise UserError("it holds no fleet: write one a line, each ship as its end cells, such as A1-E1")
        numbers = list(fleets)
        return fleet_places(rules, fleets.values(), lambda index: f"line {numbers[index]}")


def fleets_text(rules: Rules, fleets: Iterable[Fleet], title: str = "") -> str:
    """A fleet file's content."""
    lines = (", ".join(map(ship_text, rules.ships, fleet)) for fleet in fleets)
    return "\n".join([f"# battleship-fleets {FORMAT_VERSION} {' '.join(title.split())}".rstrip(), *lines, ""])


def _ships_in(rules: Rules, text: str) -> list[_Ends]:
    ships: list[_Ends] = _SHIP.findall(text)
    if len(ships) == 2 * len(rules.ships) and not any(last for _, last in ships):  # each end in a column of its own
        return [(first, last) for (first, _), (last, _) in zip(ships[::2], ships[1::2], strict=True)]
    return ships


def _ship(rules: Rules, first: str, last: str) -> tuple[int, Place]:
    name = "-".join(filter(None, (first, last))).upper()
    with prefixing_errors(f"the ship {name}"):
        (top, left), (bottom, right) = sorted(
            divmod(cell, rules.width) for cell in rules.grid.parse(f"{first} {last or first}")
        )
    if top != bottom and left != right:
        raise UserError(f"the ship {name} is diagonal: its ends must share a row or a column")
    return bottom - top + right - left + 1, (top, left, "v" if bottom > top else "h")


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
    """For a line above the first fleet. One that may be a mistyped fleet is not."""
    ships = _SHIP.findall(text)
    is_numbered = [first[1:].strip() for first, last in ships if not last] == [str(n + 1) for n in range(len(ships))]
    has_words = bool(re.search(r"[^\W\d_]", _SHIP.sub("", text)))
    return is_numbered or (has_words and 2 * len(ships) <= len(rules.ships))
