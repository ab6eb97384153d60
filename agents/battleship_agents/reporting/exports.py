"""Every game's result in a file, with the rules, seeds and versions that repeat it."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from battleship_agents.evaluation.spec import LABELS
from battleship_agents.reporting.records import COLUMNS, FORMAT, FORMAT_VERSION, Data, Results, from_data, to_data
from battleship_env import UserError
from battleship_env.files.reading import (
    GB,
    naming,
    parse_json,
    parsing,
    prefixing_errors,
    read_bytes,
    read_versioned,
    require_version,
)
from battleship_env.files.text import decode, delimited_rows
from battleship_env.files.writing import require_new_file, write_new, write_whole
from battleship_env.text.dialogue import REPLY_COUNTS

MAX_EXPORT_BYTES = 2 * GB
_HEADER = ("agent", "opponent", "game", *COLUMNS, "format_version", "kind", "rules", "games", "seed_set", "versions")
_REPLY_COLUMNS = tuple(f"{prefix}text_{name}" for prefix in ("", "opponent_") for name in REPLY_COUNTS)
_SUMMARY = ("skipped", "skipped_by_game", "published")  # a CSV keeps these in its first result's details
_LONGEST_CELL = 30_000  # Excel cuts one at 32,767 characters, so longer details go on in further columns
_THOUSANDS_MARK = re.compile(r"(?<=\d)(['\s](?=\d{3})|[.,](?=\d{3}[.,]))")
_WHOLE_NUMBER = re.compile(r"(\d+)(?:[.,]00?)?")  # not 1.000, which may be a thousand
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READS_AS_A_VALUE = re.compile(rf"(true|false|{_MONTH}[-/., ]*\d[-/., \d]*)\s*", re.IGNORECASE)
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell in the middle of ours.
_CELL_BREAK = re.compile(r"""([;\t\r\n])(?=[ "]*[-=+@'])""")
_GUARDED_BREAK = re.compile(r"([;\t\r\n])'")


def export_games(results: Results, path: str | os.PathLike[str]) -> Path:
    """Write a result that `Report` would take to a new .csv or .json file."""
    path, data = require_export_path(path), to_data(results)
    # In JSON the seeds are text, as JavaScript would round them.
    text = _csv_text(data) if _is_csv(path) else json.dumps(data, default=lambda seeds: list(map(str, seeds))) + "\n"
    # Excel needs a byte-order mark to read UTF-8. Other readers trip on one, so it comes only with such text.
    content = text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")
    return write_new(path, partial(write_whole, content=content))


def read_games(path: str | os.PathLike[str]) -> Results:
    """The results that `export_games` wrote, of the same type."""
    is_csv = _is_csv(path := Path(path).expanduser())
    with parsing(path):
        if is_csv:
            return from_data(_read_csv(path))
        return from_data(read_versioned(path, FORMAT, "an export of games", FORMAT_VERSION, MAX_EXPORT_BYTES))


def require_export_path(path: str | os.PathLike[str]) -> Path:
    """Refuse, before any game is played, a path that `export_games` would refuse."""
    _is_csv(Path(path))
    return require_new_file(Path(path))


def _is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".json"):
        raise UserError(f"an export's name ends in .csv or .json, and {path} does not")
    return path.suffix.lower() == ".csv"


def _csv_text(data: Data) -> str:
    tables = [_csv_columns(data, record) for record in data["results"]]
    header = dict.fromkeys(chain(*tables))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(header)
    for table in tables:
        columns = (table.get(name, repeat(0 if name in _REPLY_COLUMNS else "")) for name in header)
        writer.writerows(zip(*columns, strict=False))
    return text.getvalue()


def _csv_columns(data: Data, record: Data) -> dict[str, Iterable[Any]]:
    """The setting is filled in on game 0 only, as it would otherwise be nine tenths of the file."""
    setting = {"format_version": FORMAT_VERSION, "kind": data["kind"], "rules": json.dumps(record["rules"])}
    setting |= {"games": record["games"], "seed_set": record["seed_set"], "versions": json.dumps(data["versions"])}
    setting |= {name: guarded(record[name]) for name in LABELS if name in record}
    summary = {name: data[name] for name in _SUMMARY if data.get(name) and record is data["results"][0]}
    details = json.dumps(record["details"] | summary) if record["details"] or summary else ""
    for number, start in enumerate(range(0, len(details), _LONGEST_CELL), 1):
        setting[_details_column(number)] = guarded(details[start : start + _LONGEST_CELL])
    columns: dict[str, Iterable[Any]] = {name: repeat(guarded(record[name] or "")) for name in ("agent", "opponent")}
    columns |= {"game": range(record["games"])} | record["by_game"]
    columns |= {name: map(guarded, columns[name]) for name in ("fault", "opponent_fault")}
    # With underscores a seed is text to a spreadsheet, which would round it, and still a number to Python's int.
    columns["seed"] = map("{:_}".format, columns["seed"])
    return columns | {name: chain([value], repeat("")) for name, value in setting.items()}


def _details_column(number: int) -> str:
    return "details" if number == 1 else f"details_{number}"


def _read_csv(path: Path) -> Data:
    with naming(path):
        text = decode(read_bytes(path, MAX_EXPORT_BYTES))
    records: list[Data] = []
    for line, row in _game_rows(text):
        game, agent = _cell(row, "game", line), _cell(row, "agent", line)
        if game == 0 and row["format_version"].strip():
            require_version(path, _cell(row, "format_version", line), FORMAT_VERSION)
            records.append(_empty_record(row, line))
        due = records and (len(records[-1]["by_game"]["seed"]), records[-1]["agent"], records[-1]["opponent"])
        if (game, agent, _cell(row, "opponent", line)) != due:
            raise UserError(
                f"line {line} has game {game} of {agent!r} out of turn: "
                "its rows must all stay, in order, each result under one name and starting with its game 0"
            )
        for name, column in records[-1]["by_game"].items():
            column.append(_cell(row, name, line))
    summary = {name: value for record in records for name, value in record["details"].items() if name in _SUMMARY}
    return summary | {"kind": records[0]["kind"] if records else "comparison", "results": records}


def _empty_record(row: dict[str, str], line: int) -> Data:
    """From the row of a result's game 0. A column that this result has no use for may be the user's own."""
    record = {name: _cell(row, name, line) for name in ("agent", "opponent", "games", "seed_set", *LABELS)}
    parts = map(_details_column, range(1, len(row))) if _cell(row, "format_version", line) > 1 else ()
    with prefixing_errors(f"the cell of rules for {record['agent']!r}"):
        record["rules"] = parse_json(" ".join(row["rules"].split()))
    with prefixing_errors(f"the details of {record['agent']!r}"):
        record["details"] = parse_json("".join(unguarded(row.get(name, "")) for name in parts).strip() or "{}")
    further = ["hits"] * ("benchmark" in record["rules"]) + ["return"] * bool(record["wrapper"])
    columns: Data = {name: [] for name in (*COLUMNS, *further, *_REPLY_COLUMNS) if name in row}
    return record | {"kind": row["kind"].strip(), "by_game": columns}


def _game_rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each with its line number. Titles, notes and totals are left out, and a game lost that way shows as a gap."""
    rows = delimited_rows(text)
    headers = (["_".join(cell.lower().split()) for cell in cells] for _, cells in rows)
    header = next((names for names in headers if len({*names} & {*_HEADER}) > 2), [])
    if missing := [name for name in _HEADER if name not in header]:
        raise UserError(f"it lacks the column {missing[0]!r}" if header else "it has no row of an export's headings")
    places = {name: header.index(name) for name in header}
    for line, cells in rows:
        row = {name: cells[place] if place < len(cells) else "" for name, place in places.items()}
        if row["seed"].strip()[:1].isdecimal():
            if len(cells) < len(header) and not text.endswith(("\n", "\r")) and line > text.count("\n"):
                raise UserError(f"line {line} is cut short")
            yield line, row


def _cell(row: dict[str, str], name: str, line: int) -> Any:
    """Its value, also where a spreadsheet or pandas has saved it again."""
    if name in ("agent", "opponent", "fault", "opponent_fault") or name in LABELS:
        return unguarded(row.get(name, ""))
    if name == "return":
        with prefixing_errors(f"the return on line {line}"):
            return float(row[name].replace(",", "."))
    if (digits := row[name].replace("_", "")).isdecimal():
        return int(digits)
    if whole := _WHOLE_NUMBER.fullmatch(_THOUSANDS_MARK.sub("", digits.strip())):
        return int(whole[1])
    fault = "is not a whole number, has been rounded, or may be thousands or decimals"
    raise UserError(f"line {line} has {row[name][:30]!r} for {name}, which {fault}: write it in digits alone")


def guarded(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet could take for a formula, a number, a date or a truth value."""
    if not text:
        return text
    is_plain = text[0].isalpha() or text.startswith(("/", "./", "../", "_", "<", "~"))
    return "'" * (not is_plain or bool(_READS_AS_A_VALUE.fullmatch(text))) + _CELL_BREAK.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    return _GUARDED_BREAK.sub(r"\1", cell.removeprefix("'"))
