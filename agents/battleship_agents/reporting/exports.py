"""Every game's result in a file, with the rules, seeds and versions that repeat it."""

import codecs
import csv
import json
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, BinaryIO

from battleship_agents.evaluation.results import Evaluation
from battleship_agents.reporting import records
from battleship_agents.reporting.records import (
    COLUMNS,
    FORMAT,
    FORMAT_VERSION,
    Contents,
    Results,
)
from battleship_env import UserError
from battleship_env.files import parsing, read_versioned, require_new_file, require_version, writing_whole

# Filled in on each result's game 0 only, as they would otherwise be nine tenths of the file.
_SETTING = ("format_version", "kind", "rules", "games", "seed_set", "versions")
_TEXT_COLUMNS = ("fault", "opponent_fault")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READS_AS_A_VALUE = re.compile(rf"(true|false|{_MONTH}[-/., ]*\d[-/., \d]*)\s*", re.IGNORECASE)
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell in the middle of ours.
_CELL_BREAK = re.compile(r"""([;\t\r\n])(?=[ "]*[-=+@'])""")
_GUARDED_BREAK = re.compile(r"([;\t\r\n])'")


def export_games(results: Results, path: str | os.PathLike[str]) -> Path:
    """Write what `evaluate`, `compare`, `compare_all_games` or `round_robin` returned to a new .csv or .json file."""
    path, contents = require_export_path(path), records.take_apart(results)
    with writing_whole(path) as file:
        (_write_csv if _is_csv(path) else _write_json)(contents, file)
    return path


def read_games(path: str | os.PathLike[str]) -> Results:
    """The results that `export_games` wrote, of the same type."""
    path = Path(path).expanduser()
    with parsing(path, csv.Error):
        return records.assemble((_read_csv if _is_csv(path) else _read_json)(path))


def require_export_path(path: str | os.PathLike[str]) -> Path:
    """Refuse, before any game is played, a path that `export_games` would refuse."""
    _is_csv(Path(path))
    return require_new_file(Path(path))


def _is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".json"):
        raise UserError(f"an export's name ends in .csv or .json, and {path} does not")
    return path.suffix.lower() == ".csv"


def _write_csv(contents: Contents, file: BinaryIO) -> None:
    """Excel needs a byte-order mark to read UTF-8. Other readers trip on one, so it comes only with such text."""
    encoding = "utf-8" if all(map(_is_ascii, contents.results)) else "utf-8-sig"
    writer = csv.writer(codecs.getwriter(encoding)(file, "replace"))
    writer.writerow(("agent", "opponent", "game", "seed", *COLUMNS, *_SETTING))
    software, blank = json.dumps(records.versions()), [""] * len(_SETTING)
    for result in contents.results:
        trial, columns = result.trial, records.columns_of(result)
        for name in _TEXT_COLUMNS:
            columns[name] = [reason and guarded(reason) for reason in columns[name]]
        names = guarded(result.agent), guarded(trial.opponent or "")
        setting = FORMAT_VERSION, contents.kind, json.dumps(trial.rules.to_dict()), trial.games, trial.seed, software
        # With underscores a seed is text to a spreadsheet, which would round it, and still a number to Python's int.
        games = zip(trial.seeds, *(columns[name] for name in COLUMNS), strict=True)
        writer.writerows(
            (*names, game, f"{seed:_}", *facts, *(blank if game else setting))
            for game, (seed, *facts) in enumerate(games)
        )


def _read_csv(path: Path) -> Contents:
    results: list[tuple[dict[str, str], dict[str, list[str]]]] = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, strict=True):
            if None in row.values():
                raise UserError("a row is cut short")
            if (version := row["format_version"]) or not results:
                if not version.isdecimal():
                    raise UserError("its rows must stay in order, each result starting with its game 0")
                require_version(path, int(version), FORMAT_VERSION)
                results.append((row, defaultdict(list)))
            for name in ("seed", *COLUMNS):
                results[-1][1][name].append(unguarded(row[name]) if name in _TEXT_COLUMNS else row[name])
    kind = results[0][0]["kind"] if results else "comparison"
    return Contents(kind, [_result(*each) for each in results], {})


def guarded(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet could take for a formula, a number, a date or a truth value."""
    is_plain = not text or text[0].isalpha() or text.startswith(("/", "./", "../", "_", "<", "~"))
    return "'" * (not is_plain or bool(_READS_AS_A_VALUE.fullmatch(text))) + _CELL_BREAK.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    return _GUARDED_BREAK.sub(r"\1", cell.removeprefix("'"))


def _is_ascii(result: Evaluation) -> bool:
    reasons = (fault.reason for fault in (*result.faults, *result.opponent_conduct.faults))
    return f"{result.agent}{result.trial.opponent}".isascii() and all(map(str.isascii, reasons))


def _result(first: dict[str, str], columns: dict[str, list[str]]) -> Evaluation:
    setting = {"rules": json.loads(first["rules"]), "games": int(first["games"]), "seed_set": int(first["seed_set"])}
    return records.make_result(unguarded(first["agent"]), unguarded(first["opponent"]), setting, columns)


def _write_json(contents: Contents, file: BinaryIO) -> None:
    """One result at a time, so that only one is ever held as text."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": contents.kind}
    header |= {"versions": records.versions(), "skipped": contents.skipped}
    file.write(json.dumps(header).removesuffix("}").encode() + b', "results": [')
    for index, result in enumerate(contents.results):
        trial = result.trial
        fields: dict[str, Any] = {"agent": result.agent, "opponent": trial.opponent, "rules": trial.rules.to_dict()}
        fields |= {"games": trial.games, "seed_set": trial.seed}
        fields["by_game"] = {"seed": list(map(str, trial.seeds))} | records.columns_of(result)
        file.write(b",\n" if index else b"\n")
        file.write(json.dumps(fields).encode())
    file.write(b"\n]}\n")


def _read_json(path: Path) -> Contents:
    fields = read_versioned(path, FORMAT, "an export of games", FORMAT_VERSION)
    results = [
        records.make_result(each["agent"], each["opponent"], each, each["by_game"]) for each in fields["results"]
    ]
    return Contents(fields["kind"], results, dict(fields["skipped"]))
