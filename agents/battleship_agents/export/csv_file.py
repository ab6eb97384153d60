"""An export as CSV, one game a row, which a spreadsheet can open without running or rounding any of it."""

import codecs
import csv
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

from battleship_agents.export import records
from battleship_agents.export.records import COLUMNS, FORMAT_VERSION, Contents
from battleship_agents.results import Evaluation

# Filled in on each result's game 0 only, as they would otherwise be nine tenths of the file.
_SETTING = ("format_version", "kind", "rules", "games", "seed_set", "versions")
_TEXT_COLUMNS = ("fault", "opponent_fault")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READS_AS_A_VALUE = re.compile(rf"(true|false|{_MONTH}[-/., ]*\d[-/., \d]*)\s*", re.IGNORECASE)
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell in the middle of ours.
_CELL_BREAK = re.compile(r"""([;\t\r\n])(?=[ "]*[-=+@'])""")
_GUARDED_BREAK = re.compile(r"([;\t\r\n])'")


def write(contents: Contents, file: BinaryIO) -> None:
    """Excel needs a byte-order mark to read UTF-8. Other readers trip on one, so it comes only with such text."""
    encoding = "utf-8" if all(map(_is_ascii, contents.results)) else "utf-8-sig"
    writer = csv.writer(codecs.getwriter(encoding)(file, "replace"))
    writer.writerow(("agent", "opponent", "game", "seed", *COLUMNS, *_SETTING))
    versions, blank = json.dumps(records.versions()), [""] * len(_SETTING)
    for result in contents.results:
        trial, columns = result.trial, records.columns_of(result)
        for name in _TEXT_COLUMNS:
            columns[name] = [reason and as_text(reason) for reason in columns[name]]
        names = as_text(result.agent), as_text(trial.opponent or "")
        setting = FORMAT_VERSION, contents.kind, json.dumps(trial.rules.to_dict()), trial.games, trial.seed, versions
        # With underscores a seed is text to a spreadsheet, which would round it, and still a number to Python's int.
        games = zip(records.seeds_of(trial), *(columns[name] for name in COLUMNS), strict=True)
        writer.writerows(
            (*names, game, f"{seed:_}", *facts, *(blank if game else setting))
            for game, (seed, *facts) in enumerate(games)
        )


def read(path: Path) -> Contents:
    results: list[tuple[dict[str, str], dict[str, list[str]]]] = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            for row in csv.DictReader(file, strict=True):
                if None in row.values():
                    raise ValueError("a row is cut short")
                if row["format_version"] or not results:
                    _check_version(path, row["format_version"])
                    results.append((row, defaultdict(list)))
                for name in ("seed", *COLUMNS):
                    results[-1][1][name].append(from_text(row[name]) if name in _TEXT_COLUMNS else row[name])
        except csv.Error as error:
            raise ValueError(error) from None
    kind = results[0][0]["kind"] if results else "comparison"
    return Contents(kind, [_result(*each) for each in results], {})


def as_text(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet could take for a formula, a number, a date or a truth value."""
    is_plain = not text or text[0].isalpha() or text.startswith(("/", "./", "../", "_", "<", "~"))
    return "'" * (not is_plain or bool(_READS_AS_A_VALUE.fullmatch(text))) + _CELL_BREAK.sub(r"\1'", text)


def from_text(cell: str) -> str:
    return _GUARDED_BREAK.sub(r"\1", cell.removeprefix("'"))


def _is_ascii(result: Evaluation) -> bool:
    reasons = (fault.reason for fault in (*result.faults, *result.opponent_conduct.faults))
    return f"{result.agent}{result.trial.opponent}".isascii() and all(map(str.isascii, reasons))


def _check_version(path: Path, version: str) -> None:
    if not version.isdecimal():
        raise ValueError("its rows must stay in order, each result starting with its game 0")
    if int(version) != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}: try a newer one"
        )


def _result(first: dict[str, str], columns: dict[str, list[str]]) -> Evaluation:
    setting = {"rules": json.loads(first["rules"]), "games": int(first["games"]), "seed_set": int(first["seed_set"])}
    return records.make_result(from_text(first["agent"]), from_text(first["opponent"]), setting, columns)
