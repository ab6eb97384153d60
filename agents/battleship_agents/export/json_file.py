"""An export as JSON. Seeds are text, as JavaScript would round them."""

import json
from pathlib import Path
from typing import BinaryIO

from battleship_agents.export import records
from battleship_agents.export.records import FORMAT, FORMAT_VERSION, Contents
from battleship_env.files import read_versioned


def write(contents: Contents, file: BinaryIO) -> None:
    """One result at a time, so that only one is ever held as text."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": contents.kind}
    header |= {"versions": records.versions(), "skipped": contents.skipped}
    file.write(json.dumps(header).removesuffix("}").encode() + b', "results": [')
    for index, result in enumerate(contents.results):
        trial = result.trial
        fields = {"agent": result.agent, "opponent": trial.opponent} | records.setting_of(trial)
        fields["by_game"] = {"seed": list(map(str, records.seeds_of(trial)))} | records.columns_of(result)
        file.write(b",\n" if index else b"\n")
        file.write(json.dumps(fields).encode())
    file.write(b"\n]}\n")


def read(path: Path) -> Contents:
    fields = read_versioned(path, FORMAT, "an export of games", FORMAT_VERSION)
    results = [
        records.make_result(each["agent"], each["opponent"], each, each["by_game"]) for each in fields["results"]
    ]
    return Contents(fields["kind"], results, dict(fields["skipped"]))
