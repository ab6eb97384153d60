"""Every form of a table reads alike, and what could be misread is refused."""

import csv
import datetime
import io
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from battleship_agents.tables import read_table
from battleship_env import MissingExtraError, Rules
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples/tables"
PLAIN = (SAMPLES / "commas.csv").read_text()
LABELLED = list(csv.reader(PLAIN.splitlines()))
BARE = [row[1:] for row in LABELLED[1:]]
SPIRAL = np.array([[int(cell[:2] or 0) for cell in row] for row in BARE])
LETTERS, NUMBERS, FROM_0 = LABELLED[0][1:], [str(n) for n in range(1, 11)], [str(n) for n in range(10)]


def joined(rows, separator=",", blank="", end="\n"):
    return "".join(separator.join(cell or blank for cell in row) + end for row in rows)


def labelled(rows, top=LETTERS, side=NUMBERS, corner=""):
    rows = [[label, *row] for label, row in zip(side, rows, strict=False)] if side else rows
    return [[*([corner] if side else []), *top], *rows] if top else rows


def as_cells(table, form="{}"):
    return [[form.format(number) if number else "" for number in row] for row in table]


def changed(text, row=3, column=3, rows=LABELLED):
    return [[text if (r, c) == (row, column) else cell for c, cell in enumerate(each)] for r, each in enumerate(rows)]


@pytest.fixture
def read(tmp_path):
    def read(content, **rules):
        (tmp_path / "plan.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "plan.csv", Rules(**rules))

    return read


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_the_samples_read_alike(path):
    assert (read_table(path) == SPIRAL).all()


FORMS = {
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")},
    "old mac": joined(LABELLED, end="\r"),
    "doubled returns": joined(BARE, end="\r\r\n"),
    "pipes": joined(LABELLED, "|"),
    "bare pipes": joined(BARE, "|"),
    "padded": joined(LABELLED, " , "),
    "quoted decimal commas": joined([[f'"{cell}"' for cell in row] for row in as_cells(SPIRAL, "{},0")]),
    "decimal points": joined(labelled(as_cells(SPIRAL, "{}.0"), side=[f"{n}.0" for n in NUMBERS])),
    "scientific": joined(as_cells(SPIRAL, "{:.18e}"), " ", "nan"),
    "in tens": joined(as_cells(SPIRAL * 10)),
    "from 0": joined([[str(number - 1) if number else "" for number in row] for row in SPIRAL]),
    "spaced range": PLAIN.replace("-", " – "),
    "dots": joined(LABELLED, "  ", "."),
    "single spaces": joined(BARE, " "),
    "no-break spaces": joined(LABELLED, " ", "\xa0"),
    "bare no-break spaces": "My plan\n" + joined(BARE, "  ", "\xa0"),
    "entities": joined(LABELLED, "\t", "&nbsp;"),
    "a cell a line": joined(LABELLED, "\n", "\xa0"),
    "stripped paste": joined(LABELLED, "\t").strip(),
    "left aligned": joined([[cell.ljust(5) for cell in row] for row in BARE], " "),
    "a title like a row": "A plan for 5 ships\n" + joined(labelled(BARE, corner="row"), "  ", "."),
    "labels as exponents": joined(labelled(BARE, side=[f"{n:.0E}" for n in range(1, 11)])),
    "no corner": PLAIN[1:],
    "a word in the corner": joined(labelled(BARE, top=NUMBERS, corner="row")),
    "0 in the corner": joined(labelled(BARE, top=NUMBERS, corner="0")),
    "lower case": PLAIN.lower(),
    "letters only": joined(labelled(BARE, side=None)),
    "row numbers only": joined(labelled(BARE, top=None)),
    "column numbers only": joined(labelled(BARE, NUMBERS, None)),
    "letters down": joined(labelled(BARE, NUMBERS, LETTERS)),
    "pandas": joined(labelled(BARE, FROM_0, FROM_0)),
    "labels all round": joined([*(row + row[:1] for row in LABELLED), LABELLED[0]]),
    "trailing columns": joined(BARE, end=",,,\n"),
    "margins": joined([["", "", *row, ""] for row in [[""] * 10, *BARE, [""] * 10]]),
    "trimmed rows": re.sub(",+\n", "\n", joined(BARE)),
    "double spaced": joined(BARE, end="\n\n"),
    "spacer rows": joined(BARE, end="\n,,,,,,,,,\n"),
    "title and notes": f'"Plan 7,2022\n,,,,,,,,,\n{joined(BARE)}\nShots,50\n',
    "a date above": "2022-10-05\n" + joined(BARE),
    "a student's number above": "12345678\n" + joined(BARE),
    "a team's number above": "7\n" + joined(BARE),
    "captions in a sheet": joined([["12345678", "Ann", *[""] * 8], *BARE, ["5/10/2022", *[""] * 9]]),
    "a date above numbered columns": "2022-10-05\n" + joined(labelled(BARE, NUMBERS)),
    "a date below labels": PLAIN + "2022-10-05\n",
    "a date above aligned columns": "2022-10-05\n" + joined([[cell.ljust(5) for cell in row] for row in BARE], " "),
    "a number above dots": "12345678\n" + joined(BARE, "  ", "."),
    "a note beside": PLAIN.replace("15,,34", "15,,34,the edge"),
    "bare markdown": "| " * 11 + "\n" + "|-" * 10 + "|\n" + joined([["", *row, ""] for row in BARE], "|"),
    "drawn grid": joined([["", *row, ""] for row in LABELLED], "│", end="\n├──┼──┤\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(read, form):
    assert (read(FORMS[form]) == SPIRAL).all()


@pytest.mark.parametrize("labels", [(LETTERS, NUMBERS), (NUMBERS, NUMBERS), (LETTERS, None), (None, None)])
@pytest.mark.parametrize("table", [np.arange(1, 101).reshape(10, 10), np.arange(1, 101).reshape(10, 10).T])
def test_a_row_or_column_that_counts_to_10_is_not_taken_for_labels(read, table, labels):
    assert (read(joined(labelled(as_cells(table), *labels))) == table).all()


@pytest.mark.parametrize("line", [0, 4, 9])
@pytest.mark.parametrize("labels", [(LETTERS, NUMBERS), (None, None)])
def test_a_blank_row_and_column_of_the_board_are_kept(read, line, labels):
    table = np.full((10, 10), 1)
    table[line] = table[:, line] = 0
    assert (read(joined(labelled(as_cells(table * 7), *labels))) == table).all()


@settings(max_examples=25)
@given(st.integers(2, 26), st.integers(2, 26), st.integers(0, 999), st.sampled_from(",;\t| "), st.booleans())
def test_a_table_of_any_size_comes_back(tmp_path_factory, height, width, seed, separator, letters_down):
    rng = np.random.default_rng(seed)
    table = rng.integers(1, 30, (height, width)) * (rng.random((height, width)) < rng.random())
    letters, numbers = [chr(65 + n) for n in range(26)], [str(n) for n in range(1, 27)]
    top, side = (numbers, letters) if letters_down else (letters, numbers)
    path = tmp_path_factory.getbasetemp() / "any-size.txt"
    path.write_text(joined(labelled(as_cells(table), top[:width], side), separator))
    ranks = np.searchsorted(np.union1d(table, [0]), table)
    assert (read_table(path, Rules(height=height, width=width, ships=(2,))) == ranks).all()


@pytest.mark.parametrize("separator", ",;\t")
def test_windows_1252_with_dashes_for_blanks_is_not_taken_for_utf_16(read, separator):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = rng.integers(1, 60, (10, 10)) * (rng.random((10, 10)) < (seed + 2) / 50)
        content = joined(labelled(as_cells(table)) if seed % 2 else as_cells(table), separator, "–")
        assert (read(content.encode("cp1252")) == read(content)).all()


REFUSED = {
    r"cell C3 \(line 4\) holds 'miss', which is not a whole number": joined(changed("miss")),
    r"cell A1 \(line 1\) holds 'start'": joined(changed("start", 0, 0, BARE)),
    r"cell B7 \(line 3\) holds 'x'": joined(changed("x", 2, 7, labelled(BARE, NUMBERS, LETTERS))),
    "cell A10 .* holds 'last'": joined([*BARE[:9], ["last", *[""] * 8, "7"]]),
    "cell C3 .* holds '12.5'": joined(changed("12.5")),
    "cell C3 .* holds '-3'": joined(changed("-3")),
    "C3 .* thousands or decimals": joined(changed("1.000")),
    "C3 .* backwards: write 60-70": joined(changed("70-60")),
    "C3 .* '5-Jan', a date": joined(changed("5-Jan")),
    "C3 .* '46' and cell B1 .* overlap": joined(changed("46")),
    "A1 .* first or never": joined(BARE, blank="0"),
    "9×10 and the board is 10×10: it ends at cell J9, not J10$": joined(LABELLED[:-1]),
    "10×9 .* cell I10, not J10$": joined(row[:-1] for row in LABELLED),
    "10×9 .* label its rows and columns": joined(row[:-1] for row in labelled(BARE, top=None)),
    "11×10 .* cell J11": joined([*BARE, BARE[0]]),
    "11×10 and the board": joined([["7", *[""] * 9], *BARE]),
    "9×10 and the board is 10×10: it ends at cell J9, not J10. If": "2022-10-05\n" + joined(BARE[1:]),
    "9×10 .* If it has a blank row": "Title\n,,,,,,,,,\n" + joined(BARE[1:]),
    "9×10 .* or column, or one": joined([["Title", *[""] * 9], [""] * 10, *BARE[1:], [""] * 10]),
    "9×10 .* label its rows": "12345678\n" + joined(BARE[1:], "  ", "."),
    "line 5 has '5' where the label of row 4 is due": joined(LABELLED[:4] + LABELLED[5:]),
    "line 1 has 'J' where the label of column I is due": PLAIN.replace("I,J", "J,K"),
    "line 1 has 'J' where the label of column A is due": joined(row[::-1] for row in LABELLED),
    "line 2 has '10' where the label of row 1 is due": joined([LABELLED[0], *LABELLED[:0:-1]]),
    "line 6 has '17' past J5": PLAIN.replace("5,,25", "5,,,25"),
    "line 5 runs past J4": PLAIN.replace("4,41,", "4,41,,"),
    "line 5 stops before cell J4": PLAIN.replace("4,41,,", "4,41,"),
    "second table starts in line 13": f"{PLAIN}\n{PLAIN}",
    "put commas between the cells": re.sub(",+", " ", PLAIN),
    "holds no firing table: that is a grid": "",
    "holds no firing table": "Fire at the middle first.\n",
    "too large": "1,2,3\n" * 10**5,
    "line 1 says 'Highest number first'": f"Highest number first\n{PLAIN}",
    "too many lines": "1\n" * 10**4,
    "not text in UTF-8, W": bytes(range(128)),
    "with a byte-order mark": PLAIN.encode("utf-16-le"),
    "not text in UTF-8": b"\x81\xd8\xd8" * 9,
    "save it as UTF-8, in CSV form": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "not an xlsx workbook: save": b"PK\x03\x04" + bytes(26) + b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet",
    "damaged, or not an xlsx": (SAMPLES / "workbook.xlsx").read_bytes()[:900],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, message):
    with pytest.raises(ValueError, match=rf"plan\.csv: .*{message}"):
        read(REFUSED[message])


def workbook(cells=(), merged=(), copies=0, xml=("", "")):
    """The sample, whose board runs from C4 to L13, with changes to its cells and then to its XML."""
    book, saved, edited = openpyxl.load_workbook(SAMPLES / "workbook.xlsx"), io.BytesIO(), io.BytesIO()
    for _ in range(copies):
        book.copy_worksheet(book.active)
    for cell, value in dict(cells).items():
        book.active[cell] = value
    for block in merged:
        book.active.merge_cells(block)
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(*xml, source.read(name).decode()))
    return edited.getvalue()


def test_a_formula_counts_by_its_saved_value(read):
    assert (read(workbook({"G9": "=H8+1"}, xml=("</f><v ?/>|</f><v></v>", "</f><v>2</v>"))) == SPIRAL).all()
    assert (read(workbook({"C4": '=""'}, xml=('<c r="C4"', '<c r="C4" t="str"'))) == SPIRAL).all()


def test_merged_cells_share_their_number(read):
    assert np.argwhere(read(workbook(merged=["H8:I8"])) == 1).tolist() == [[4, 5], [4, 6]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cells": {"G9": "=H8+1"}}, r"cell E6 \(line 9\) .* no saved value"),
        ({"cells": {"C4": datetime.date(2022, 5, 1)}}, "cell A1 .* format the cell as text"),
        ({"cells": {"C4": True}}, "cell A1 .* 'True'"),
        ({"copies": 1}, "sheets 'Spiral', 'Spiral Copy' could each be the table"),
        ({"xml": ("B1:L1", "A20:XFD1048576")}, "too large"),
    ],
)
def test_a_doubtful_workbook_is_refused(read, changes, message):
    with pytest.raises(ValueError, match=message):
        read(workbook(**changes))


def test_a_sheet_can_be_named(tmp_path):
    (tmp_path / "two.xlsx").write_bytes(workbook({"C4": 99}, copies=1))
    assert (read_table(tmp_path / "two.xlsx", sheet="Spiral Copy") == SPIRAL).all()
    with pytest.raises(ValueError, match="did you mean 'Spiral'"):
        read_table(tmp_path / "two.xlsx", sheet="Spirall")


def test_without_the_xlsx_extra_a_workbook_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(MissingExtraError, match=r"workbook\.xlsx needs the xlsx extra"):
        read_table(SAMPLES / "workbook.xlsx")
