"""Text as people save it: its encoding, its line ends and its separators."""

import csv
import itertools
import re
from collections.abc import Iterator

import charset_normalizer

from battleship_env.checks import UserError

SEPARATORS = "\t|;,"  # the likelier to be meant as one, the earlier
DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)  # a first line, for Excel
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32"]  # the last two only with a byte-order mark, or any bytes pass
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With escapes for the characters that a terminal would obey rather than show, as a file's name may hold any."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def decode(content: bytes) -> str:
    """Text in any encoding that editors and spreadsheets save."""
    # Our files are not prose. Judged by language or at length, UTF-8 with one rare character passes for Windows-1252.
    text = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=64, threshold=1, cp_isolation=_ENCODINGS, language_threshold=1
    ).best()
    if text is None or "\0" in str(text).rstrip("\x1a\0"):
        raise UserError("it is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark: save it as UTF-8")
    return str(text)


def plain_lines(text: str) -> str:
    """With `\\n` ending each line, whichever system saved it."""
    return re.sub(r"\r\r?\n|[\r\u2028\u2029]", "\n", text.rstrip("\x1a\0"))


def split_cells(line: str, separator: str) -> list[str]:
    """For typed files: one line at a time, so that a stray quote in a title cannot swallow the lines under it."""
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def delimited_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not blank, in text as a spreadsheet saves it.

    The separator is the one that a `sep=` line names, or else the one on most of the first lines.
    """
    lines = (line[0] for line in _LINE.finditer(text))
    first = list(itertools.islice(lines, 100))
    if declared := first and DECLARED_SEPARATOR.fullmatch(first[0].rstrip("\r\n")):
        separator, first[0] = declared[1], "\n"
    else:
        unquoted = [re.sub(r'"[^"]*"', "", line) for line in first]
        separator = max(SEPARATORS, key=lambda each: sum(each in line for line in unquoted))
    rows = csv.reader(itertools.chain(first, lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((rows.line_num, cells) for cells in rows if any(map(str.strip, cells)))
    except csv.Error as error:
        raise UserError(f"line {rows.line_num} cannot be split into cells: {error}") from None
