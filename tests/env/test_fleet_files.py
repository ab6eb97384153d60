"""Fleet files as people type and save them."""

import re

import pytest

from battleship_env import Rules, UserError, cell_name, make_hider
from battleship_env.fleets.files import fleets_text, read_fleets
from battleship_env.geometry import describe_fleets
from tests.helpers import ROOT

SAMPLE = ROOT / "tests/samples/fleets-v1.txt"
FLEETS = [
    [(0, 0, "h"), (1, 0, "h"), (2, 0, "h"), (3, 0, "h"), (4, 0, "h")],
    [(5, 9, "v"), (1, 1, "v"), (8, 3, "h"), (0, 7, "v"), (9, 0, "h")],
    [(6, 2, "h"), (0, 4, "v"), (7, 0, "v"), (3, 6, "h"), (8, 8, "v")],
]
AS_DRAWN = [[*fleet[:2], *sorted(fleet[2:4]), fleet[4]] for fleet in FLEETS]  # ships of one length, from the top
CLEAN = SAMPLE.read_text().partition("\n")[2]
GOOD = CLEAN.splitlines()[0]


def ships(form):
    return re.sub(r"([A-J])(\d+)-([A-J])(\d+)", form, CLEAN)


def rows(form, text=CLEAN):
    return "".join(form.format(n=n, fleet=line) + "\n" for n, line in enumerate(text.splitlines(), 1))


def hulls(fleet):
    for length, (row, column, way) in zip(Rules().ships, fleet, strict=True):
        yield [(row + step * (way == "v"), column + step * (way == "h")) for step in range(length)]


def by_ship(above, form):
    lines = []
    for fleet in FLEETS:
        for n, hull in enumerate(hulls(fleet)):
            cells, name = [cell_name(*cell) for cell in hull], NAMES[n]
            facts = {"cells": cells, "last": cells[-1], "listed": ",".join(cells), "row": cells[0][1:]}
            line = form.format(n=n + 1, name=name, length=len(hull), way=fleet[n][2].upper(), **facts)
            lines.append(above * (n == 0) + line)
    return "\n".join(lines)


def drawn(above, form="{marks}", separator="", water=".", marks="CBRSD", fleets=FLEETS):
    lines = []
    for fleet in fleets:
        at = {cell: mark for mark, hull in zip(marks, hulls(fleet), strict=True) for cell in hull}
        for row, letter in enumerate("ABCDEFGHIJ"):
            cells = separator.join(at.get((row, column), water) for column in range(10))
            lines.append(above * (row == 0) + form.format(n=row + 1, letter=letter, marks=cells))
    return "\n".join(lines) + "\n"


NAMES = ["Aircraft carrier", "Battleship", "Cruiser", "Submarine", "Destroyer"]
COLUMNS = ships(r"\1\2,\3\4").replace(" ", "")
TYPED = {
    "other end first": ships(r"\3\4-\1\2"),
    "lower case": CLEAN.lower(),
    "number first": ships(r"\2\1-\4\3"),
    "spaced": ships(r"\1 \2 - \3 \4"),
    "hyphenated cells": ships(r"\1-\2 \3-\4"),
    "copied from a report": CLEAN.replace("-", "\u2060-\u2060"),
    "another order": re.sub(r"(?m)^(\S+), (\S+), (.*), (\S+)$", r"\4, \3, \1, \2", CLEAN),
    **{f"ends joined by {each!r}": CLEAN.replace("-", each) for each in ("–", "—", " to ", ":", "..", "->", " ", "")},
    **{
        f"ships parted by {each!r}": CLEAN.replace(", ", each)
        for each in (",", "; ", "\t", " ", "\xa0", " | ", " and ")
    },
    "only spaces": COLUMNS.replace(",", " "),
    "a column for each end": "bow 1,stern 1,bow 2,stern 2,bow 3,stern 3,bow 4,stern 4,bow 5,stern 5\n" + COLUMNS,
    "quoted ends": "sep=;\n" + re.sub(r"(\w+)", r'"\1"', COLUMNS).replace(",", ";"),
    "numbered ends": rows("{n}\t{fleet}\t\t", COLUMNS.replace(",", "\t")),
    "a class beside the ends": rows("7b,{fleet}", COLUMNS),
    "one quoted column": "fleet\n" + rows('"{fleet}"'),
    "row numbers": rows("{n}. {fleet}"),
    "hashed row numbers": rows("#{n} {fleet}"),
    "names and notes": "name,fleet,shots\n" + rows("Zoë's {n}, Fleet #{n}: {fleet}, 47 # was B2"),
    **{
        f"rows named {name}": rows(name + ",{fleet}")
        for name in ("Team #A", "#N/A", "#DIV/0!", '"#Ann"', "P{n}", "B{n}")
    },
    "a name like a cell beside the ends": rows("P{n},{fleet}", COLUMNS),
    "a name like a cell at the end": rows("{fleet},P{n}"),
    "fleets commented out": rows("# {fleet}\n#{fleet}\n#old: {fleet}\n#tip, spread out\n{fleet}"),
    "one ship a line": CLEAN.replace(", ", "\n"),
    "one ship a line, under names": rows("\nTeam {n}\n{fleet}").replace(", ", "\n"),
    "one ship a line, by its start": by_ship("Ship,Place,Way\n", "{name},{cells[0]},{way}"),
    "one ship a line, with numbers": by_ship("", "{n}. {name}: {cells[0][0]} {row} {way}"),
    "one ship a line, with its length": by_ship("", "{cells[0]} {way} {length}"),
    "one ship a line, after its length": by_ship("", "P1;Boat;{length};{cells[0]};{way}"),
    "one ship a line, by its cells": by_ship("\n", "{name},{listed}"),
    "one ship a line, by its ends": by_ship("", "{name} ({length})\t{cells[0]}\t{last}"),
    "a title": "Class 7b, room B2\n10x10 board, 5 ships\n\nCarrier,Battleship,Cruiser,Submarine,Destroyer\n" + CLEAN,
    "numbered headers": ",0,1,2,3,4\nS1,S2,S3,S4,S5\nShip 1,Ship 2,Ship 3,Ship 4,Ship 5\n" + CLEAN,
    "a repeated header": rows("Fleet,Ships\n{fleet}"),
    "empty rows": rows("\n,,,,\n{fleet}\n4,,,,\n \t"),
    "comments": rows("# A1-B2 is no ship\n{fleet}"),
    "markdown": "```\n| Fleet |\n|:--|\n" + rows("| {fleet} |") + "```",
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
}
DRAWN = {
    "drawn": drawn("Battleship\n"),
    "drawn with labels": drawn("Ann\n   A B C D E F G H I J\n", "{n:2} {marks}", " ", "~"),
    "drawn with letters down the side": drawn("  1 2 3 4 5 6 7 8 9 10\n", "{letter} {marks}", " ", "0"),
    "drawn in a sheet": drawn("Our plan,,,,,,,,,,\n,A,B,C,D,E,F,G,H,I,J\n", "{n},{marks}", ",", ""),
    "drawn in a bare sheet": drawn("", "{marks}", ";", ""),
    "drawn in Markdown": drawn("| |A|B|C|D|E|F|G|H|I|J|\n" + "|---" * 11 + "|\n", "| {n} | {marks} |", " | ", " "),
}


@pytest.fixture
def read(tmp_path):
    def read(text, rules=None, encoding="utf-8"):
        rules = rules or Rules()
        (tmp_path / "fleets.csv").write_bytes(text.encode(encoding))
        return describe_fleets(rules, read_fleets(tmp_path / "fleets.csv", rules))

    return read


def test_version_1_opens_and_is_what_we_write():
    assert describe_fleets(Rules(), make_hider(SAMPLE, Rules()).listed) == FLEETS
    assert fleets_text(Rules(), FLEETS, "Three fleets for\nthe standard game") == SAMPLE.read_text()


@pytest.mark.parametrize("form", TYPED)
def test_any_way_of_typing_gives_the_same_fleets(read, form):
    assert read(TYPED[form]) == FLEETS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_encoding_gives_the_same_fleets(read, encoding):
    assert read(CLEAN.replace("-", "–"), encoding=encoding) == FLEETS


@pytest.mark.parametrize(
    "line", ["C3, B1-A1, A4", "C3-C3 A1-B1 A4", "C3, A1 B1, A4", "C3,C3,A1,B1,A4,A4", "A1,B1,C3,,A4,", "c3 a1-b1 a4"]
)
def test_a_ship_of_length_1_is_one_cell_or_the_same_twice(read, line):
    assert read(line, Rules(ships=(1, 2, 1))) == [[(2, 2, "h"), (0, 0, "h"), (3, 0, "h")]]


@pytest.mark.parametrize("above", ["", "My fleets\n\n", f"{GOOD}\n"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (GOOD.replace("A2-D2", "E1-E4"), r"ship 0 \(A1-E1\) and ship 1 \(E1-E4\) overlap"),
        (GOOD.replace("A2-D2", "H2-K2"), "the ship H2-K2: K2 is off the board"),
        (GOOD.replace("A2-D2", "J0-J3"), "the ship J0-J3: J0 is off the board"),
        (GOOD.replace("A2-D2", "F2-I5"), "F2-I5 lies diagonally"),
        (GOOD.replace("A2-D2", "A2-F2"), "the ship A2-F2, of length 6, is one too many, and no ship .* length 4"),
        (GOOD.replace("A2-D2", "A2-DD2"), "the ship A2, of length 1"),
        (GOOD.replace("A2-D2,", ""), "no ship is given for the length 4"),
        (f"{GOOD}, J1-J2", "the ship J1-J2, of length 2, is one too many"),
        ("A1,E1,A2,D2,A3,C3,A4,C4,A5", "the ship A5, of length 1"),
        ("Robert: A1-E1", "no ship is given for the length 4"),
        ("Robert: A1 E1, A2 D2", "no ship is given for the length 3"),
        ("A1, A2, A3, A4, A5", "the lengths must be 5, 4, 3, 3, 2"),
        ("Robert: A.1 E.1, A.2 D.2, A.3 C.3, A.4 C.4, A.5 B.5", "no ship is given"),
        (GOOD.translate(str.maketrans("ABCDE", "АБВГД")), "no ship is given"),
        (str(FLEETS[0]), "no ship is given"),
    ],
)
def test_a_bad_fleet_is_named_by_line_and_ship_and_never_taken_for_a_title(read, above, line, message):
    with pytest.raises(UserError, match=f"fleets.csv: line {above.count(chr(10)) + 1}: .*{message}"):
        read(f"{above}{line}\n{CLEAN}")


@pytest.mark.parametrize(
    ("text", "rules", "message"),
    [
        (CLEAN, {"touching": False}, r"line 1: ship 0 \(A1-E1\) and ship 1 \(A2-D2\) touch, which these rules forbid"),
        ("Robert: A1-C\nA1-C1", {"ships": (3,)}, "line 1: the ship A1, of length 1"),
        (f"{CLEAN}Carol,,,,,", {}, "line 4: no ship is given .* start it with #"),
        ("A1,H\nA2,H", {}, "line 1: it does not say how long the ship is"),
        ("Carrier,I5,HL", {}, "line 1: 'l' may change how the ship lies"),
        ("B2 h 49", {}, "line 1: a ship of length 49 runs off the board"),
        ("Destroyer,A1,H", {}, "line 1: it does not say how long the ship is"),
        ("Carrier,A1,H\nCruiser,A2,H", {"ships": (5, 3)}, "line 1: it does not say how long"),
        ("A1 H 3\nB1 H 2", {"ships": (3, 2)}, r"line 1 \(letters are columns.* overlap"),
        ("A1-C1\nA3-B3\nA5-C5", {"ships": (3, 2)}, "line 3: no ship is given for the length 2"),
        ("A1-C1\nBob\nA3-B3", {"ships": (3, 2)}, "line 2: no ship is given"),
        ("A1,A2,A4\nC1,C2", {"ships": (3, 2)}, "line 1: "),
        ("Team B2 #A,A1-C1\nA1-C1", {"ships": (3,)}, "line 1: "),
        ("B2,A1-C1,C3", {"ships": (3, 1)}, "line 1: the ship B2"),
        (drawn("", marks="XXXXX"), {}, "grid in line 1: a ship may be .* a letter of its own"),
        (drawn("").replace(".", "D", 1), {}, "grid in line 1: it needs 17 cells of ships"),
        (drawn("").replace("CCCCC.", "CCCC.C"), {}, "grid in line 1: its marks do not make straight ships"),
        (drawn("").replace("DD.", "DD", 1), {}, "line 1 starts no grid of 10 rows with 10 marks"),
        (",,,,,,,,,\n" + drawn("", separator=",", water=""), {}, "line 1 starts no grid .* label the rows"),
        (drawn("", "{n} {marks}").replace("2 ", "7 "), {}, "labelled in order"),
        (drawn(""), {"width": 8, "height": 8}, "starts no grid of 8 rows"),
        ("fleet,weight\n" + rows('"{fleet}",{n}'), {}, "line 1: fleets have no weights"),
        ("length,row,column,way\n3,A,1,H\n2,C,4,H", {"ships": (3, 2)}, "its header calls the letters rows"),
        ("Fleets\n\n", {}, "it holds no fleet"),
        ("", {}, "it holds no fleet"),
        (f"# battleship-fleets 2\n{CLEAN}", {}, "format version 2, .* try a newer one"),
    ],
)
def test_other_faults_are_named(read, text, rules, message):
    with pytest.raises(UserError, match=message):
        read(text, Rules(**rules))


@pytest.mark.parametrize("form", DRAWN)
def test_any_way_of_drawing_gives_the_same_fleets(read, form):
    assert read(DRAWN[form]) == AS_DRAWN


@pytest.mark.parametrize("mark", "#X1")
def test_one_mark_serves_for_all_ships_where_they_part_in_one_way(read, mark):
    assert read(drawn("", marks=mark * 5, water="0", fleets=FLEETS[2:])) == AS_DRAWN[2:]


def test_a_destroyer_has_three_cells_beside_a_patrol_boat(read):
    text = TYPED["one ship a line, by its start"]
    assert read(text.replace("Destroyer", "Patrol Boat").replace("Cruiser", "Destroyer")) == FLEETS


def test_many_fleets_on_the_largest_board_come_back_as_they_were_written(read):
    rules = Rules(height=26, width=26, ships=(1, 26, 3, 3, 1))
    fleets = make_hider("edges", rules).hide(range(500))
    assert read(fleets_text(rules, fleets), rules) == fleets
