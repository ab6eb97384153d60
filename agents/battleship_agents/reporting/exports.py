"""Every game's result in a file, with the rules, seeds and versions that repeat it."""

import codecs
import csv
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.spec import LABELS
from battleship_agents.reporting import records
from battleship_agents.reporting.records import (
    COLUMNS,
    FORMAT,
    FORMAT_VERSION,
    HITS,
    REPLY_COLUMNS,
    RETURN,
    Contents,
    Record,
    Results,
)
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
from battleship_env.files.writing import require_new_file, write_new, writing

MAX_EXPORT_BYTES = 2 * GB
# Filled in on each result's game 0 only, as they would otherwise be nine tenths of the file.
_SETTING = ("format_version", "kind", "rules", "games", "seed_set", "versions")
_TEXT_COLUMNS = ("fault", "opponent_fault")
_HEADER = ("agent", "opponent", "game", "seed", *COLUMNS, *_SETTING)
_DETAILS = re.compile(r"details(_\d+)?")  # JSON, cut into cells
_LONGEST_CELL = 30_000  # Excel cuts one at 32,767 characters
_WITH_DECIMALS = re.compile(r"(\d+)[.,]0+")
_WITH_THOUSANDS = re.compile(r"([1-9]\d{0,2}(?:[.,'\s]\d{3})+)(?:[.,]00?)?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READS_AS_A_VALUE = re.compile(rf"(true|false|{_MONTH}[-/., ]*\d[-/., \d]*)\s*", re.IGNORECASE)
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell in the middle of ours.
_CELL_BREAK = re.compile(r"""([;\t\r\n])(?=[ "]*[-=+@'])""")
_GUARDED_BREAK = re.compile(r"([;\t\r\n])'")


def export_games(results: Results, path: str | os.PathLike[str]) -> Path:
    """Write a result that `Report` would take to a new .csv or .json file."""
    path, contents = require_export_path(path), records.take_apart(results)

    def save(draft: Path) -> None:
        with writing(draft) as file:
            (_write_csv if _is_csv(path) else _write_json)(contents, file)

    return write_new(path, save)


def read_games(path: str | os.PathLike[str]) -> Results:
    """The results that `export_games` wrote, of the same type."""
    path = Path(path).expanduser()
    read = _read_csv if _is_csv(path) else _read_json
    with parsing(path):
        return records.assemble(read(path))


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
    results = [each.result for each in contents.records]
    encoding = "utf-8" if all(map(_is_ascii, results)) else "utf-8-sig"
    writer = csv.writer(codecs.getwriter(encoding)(file, "replace"))
    labels = [name for name in LABELS if any(name in each.spec.labels() for each in results)]
    replies = REPLY_COLUMNS if any(each.log.replies or each.opponent_log.replies for each in results) else ()
    further = [HITS] * (results[0].hits is not None) + [RETURN] * (results[0].wrapped_returns is not None)
    summary = {name: value for name, value in contents.summary.items() if value}
    details = [each.details | (summary if each is contents.records[0] else {}) for each in contents.records]
    texts = [json.dumps(each) if each else "" for each in details]
    starts = range(0, max(map(len, texts)), _LONGEST_CELL)
    parts = [f"details_{number + 1}" if number else "details" for number in range(len(starts))]
    writer.writerow((*_HEADER[: -len(_SETTING)], *further, *_SETTING, *labels, *parts, *replies))
    software = json.dumps(records.versions())
    for result, text in zip(results, texts, strict=True):
        spec, columns = result.spec, records.columns_of(result)
        for name in _TEXT_COLUMNS:
            columns[name] = [reason and guarded(reason) for reason in columns[name]]
        names = guarded(result.agent), guarded(spec.opponent or "")
        setting = [FORMAT_VERSION, contents.kind, json.dumps(spec.rules.to_dict()), spec.games, spec.seed, software]
        setting += [guarded(spec.labels().get(name, "")) for name in labels]
        setting += [guarded(text[start : start + _LONGEST_CELL]) for start in starts]
        # With underscores a seed is text to a spreadsheet, which would round it, and still a number to Python's int.
        games = zip(spec.seeds, *(columns[name] for name in (*COLUMNS, *further)), strict=True)
        counts, blank = [columns.get(name, [0] * spec.games) for name in replies], [""] * len(setting)
        writer.writerows(
            (*names, game, f"{seed:_}", *facts, *(blank if game else setting), *(each[game] for each in counts))
            for game, (seed, *facts) in enumerate(games)
        )


def _read_csv(path: Path) -> Contents:
    with naming(path):
        text = decode(read_bytes(path, MAX_EXPORT_BYTES))
    results: list[tuple[dict[str, Any], dict[str, list[Any]]]] = []
    for line, row in _game_rows(text):
        game = _whole(row, "game", line)
        if game == 0 and row["format_version"].strip():
            numbers = {name: _whole(row, name, line) for name in ("format_version", "games", "seed_set")}
            require_version(path, numbers["format_version"], FORMAT_VERSION)
            results.append((row | numbers, defaultdict(list)))
        first, columns = results[-1] if results else ({}, {"seed": []})
        if game != len(columns["seed"]) or any(row[name] != first.get(name) for name in ("agent", "opponent")):
            raise UserError(
                f"line {line} has game {game} of {row['agent']!r} out of turn: "
                "its rows must all stay, in order, each result under one name and starting with its game 0"
            )
        for name in ("seed", *COLUMNS, *row.keys() & REPLY_COLUMNS):
            columns[name].append(unguarded(row[name]) if name in _TEXT_COLUMNS else _whole(row, name, line))
        if HITS in row and "benchmark" in first["rules"]:  # elsewhere it is a column of the user's own
            columns[HITS].append(_whole(row, HITS, line))
        if RETURN in row and first.get("wrapper", "").strip():
            with prefixing_errors(f"the return on line {line}"):
                columns[RETURN].append(float(row[RETURN].replace(",", ".")))
    kind = results[0][0]["kind"].strip() if results else "comparison"
    made = [_record(*each) for each in results]
    return Contents(kind, made, {name: value for each in made for name, value in each.details.items()})


def _game_rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Without any titles, notes, totals and columns of the user's own. A game's row cannot be lost so unnoticed."""
    rows = delimited_rows(text)
    headers = (["_".join(cell.lower().split()) for cell in cells] for _, cells in rows)
    header = next((names for names in headers if len({*names} & {*_HEADER}) > 2), [])
    if missing := [name for name in _HEADER if name not in header]:
        raise UserError(f"it lacks the column {missing[0]!r}" if header else "it has no row of an export's headings")
    known = *_HEADER, HITS, RETURN, *LABELS, *REPLY_COLUMNS, *filter(_DETAILS.fullmatch, header)
    places = {name: header.index(name) for name in known if name in header}
    for line, cells in rows:
        row = {name: cells[place] if place < len(cells) else "" for name, place in places.items()}
        if row["seed"].strip()[:1].isdecimal():
            if len(cells) < len(header) and not text.endswith(("\n", "\r")) and line > text.count("\n"):
                raise UserError(f"line {line} is cut short")
            yield line, row


def _whole(row: dict[str, str], name: str, line: int) -> int:
    """A whole number, however a spreadsheet or pandas has dressed it."""
    cell = row[name].strip()
    if (digits := cell.replace("_", "")).isdecimal():
        return int(digits)
    forms = _WITH_DECIMALS.fullmatch(cell), _WITH_THOUSANDS.fullmatch(cell)
    readings = {int(re.sub(r"\D", "", form[1])) for form in forms if form}
    if len(readings) != 1:
        fault = "may be thousands or decimals" if readings else "is not a whole number, or has been rounded"
        raise UserError(f"line {line} has {cell[:30]!r} for {name}, which {fault}: write it in digits alone")
    return readings.pop()


def guarded(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet could take for a formula, a number, a date or a truth value."""
    is_plain = not text or text[0].isalpha() or text.startswith(("/", "./", "../", "_", "<", "~"))
    return "'" * (not is_plain or bool(_READS_AS_A_VALUE.fullmatch(text))) + _CELL_BREAK.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    return _GUARDED_BREAK.sub(r"\1", cell.removeprefix("'"))


def _is_ascii(result: Evaluation) -> bool:
    reasons = (fault.reason for fault in (*result.faults, *result.opponent_log.faults))
    names = result.agent, result.spec.opponent or "", *result.spec.labels().values()
    return all(map(str.isascii, (*names, *reasons)))


def _record(first: dict[str, Any], columns: dict[str, list[Any]]) -> Record:
    with prefixing_errors(f"the cell of rules for {first['agent']!r}"):
        setting = first | {"rules": parse_json(" ".join(first["rules"].split()))}
    setting |= {name: unguarded(first.get(name, "")) for name in LABELS}
    # In version 1, a column of this name is the user's own.
    parts = sorted(filter(_DETAILS.fullmatch, first), key=lambda name: (len(name), name)) * (
        first["format_version"] > 1
    )
    with prefixing_errors(f"the details of {first['agent']!r}"):
        setting["details"] = parse_json("".join(unguarded(first[name]) for name in parts).strip() or "{}")
    return records.make_record(unguarded(first["agent"]), unguarded(first["opponent"]), setting, columns)


def _write_json(contents: Contents, file: BinaryIO) -> None:
    """One result at a time, so that only one is ever held as text."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": contents.kind}
    header |= {"versions": records.versions()} | contents.summary
    file.write(json.dumps(header).removesuffix("}").encode() + b', "results": [')
    for index, (result, details) in enumerate(contents.records):
        spec = result.spec
        fields: dict[str, Any] = {"agent": result.agent, "opponent": spec.opponent, "rules": spec.rules.to_dict()}
        fields |= {"games": spec.games, "seed_set": spec.seed, **spec.labels(), "details": details}
        fields["by_game"] = {"seed": list(map(str, spec.seeds))} | records.columns_of(result)
        file.write(b",\n" if index else b"\n")
        file.write(json.dumps(fields).encode())
    file.write(b"\n]}\n")


def _read_json(path: Path) -> Contents:
    fields = read_versioned(path, FORMAT, "an export of games", FORMAT_VERSION, MAX_EXPORT_BYTES)
    made = [records.make_record(each["agent"], each["opponent"], each, each["by_game"]) for each in fields["results"]]
    return Contents(fields["kind"], made, fields)
