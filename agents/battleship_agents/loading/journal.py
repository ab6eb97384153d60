"""The journal: a line of JSON for each call to a text function, so that no reply is lost or paid for twice."""

import json
import os
import secrets
import sys
import time
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from battleship_agents.loading.text import TextAgent, TextOptions
from battleship_env import Rules, UserError
from battleship_env.files.reading import checked_version, holds_format, parsing
from battleship_env.files.text import printable
from battleship_env.files.writing import require_folder
from battleship_env.rules import rules_from_dict

FORMAT = "battleship-journal"
FORMAT_VERSION = 1
_START = json.dumps({"format": FORMAT})[:-1].encode()  # of every line
_KEY = ("agent", "function", "position", "turn", "try")  # not the prompt, which a later release may word anew


class Journal:
    """Workers append to it side by side, each line in one write. With no path, it is a new file in `journals/`."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        if path is None:
            name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
            path = Path(os.environ.get("BATTLESHIP_JOURNALS", "journals"), name)
        if not isinstance(path, str | os.PathLike):
            raise UserError(f"journal must be a file's path, or False for none, not {path!r}")
        self.name, self._path = os.fspath(path), Path(path).expanduser().absolute()
        self.runs: dict[tuple[str, str, Rules], dict[str, Any]] = {}  # their options, by agent, function and rules
        self._replies: dict[tuple[object, ...], Any] = {}
        self._bytes_read, self._is_open = 0, False

    def __reduce__(self) -> tuple[Any, ...]:
        return Journal, (self._path,)

    def earlier_runs(self) -> list[dict[str, Any]]:
        if self._path.exists():
            self.read()
        return list(self.runs.values())

    def open(self, players: list[tuple[str, TextOptions]], rules: Rules, seed: int) -> None:
        """Make the file, or check that it is from these named players' run, and say where it is."""
        if self._is_open:
            return
        require_folder(self._path.parent).mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._path.with_name(f".{self._path.name}.lock"), is_singleton=True, thread_local=False)
        try:
            self._lock.acquire(blocking=False)  # until the run is over and nothing refers to it
        except Timeout:
            raise UserError(f"another command is writing to {self.name}, and both would pay for each call") from None
        if self.earlier_runs():
            self._require_same_run(players, rules, seed)
        with self._path.open("ab") as file:
            file.truncate(self._bytes_read)  # a kill may have cut the last line short
        self._is_open = True
        advice = f"going on after {len(self._replies):,} calls" if self._replies else "to resume, give it as --journal"
        print(printable(f"Journal: {self.name} ({advice})"), file=sys.stderr)

    def _require_same_run(self, players: list[tuple[str, TextOptions]], rules: Rules, seed: int) -> None:
        functions, names = {own.function for _, own in players}, {name for name, _ in players}
        ours = {run: record for run, record in self.runs.items() if run[1] in functions}
        if strangers := [name for name, function, _ in self.runs.keys() - ours.keys() if name in names or not ours]:
            raise UserError(f"{self.name} is the journal of another function, or of {min(strangers)} before an edit")
        if not (records := [record for run, record in ours.items() if run[2] == rules]):
            differences = ", ".join(rules.differences(next(iter(ours))[2]))
            raise UserError(f"{self.name} is the journal of other rules: they differ in {differences}")
        for record in records:
            retries = {own.retries for _, own in players if own.function == record["function"]}
            if record["seed"] != seed or record["retries"] not in retries:
                raise UserError(f"{self.name} is the journal of seed {record['seed']} and {record['retries']} retries")

    def name_for(self, name: str, function: str) -> str:
        """What the records call a player: its own name, unless it has been renamed since."""
        known = {agent for agent, digest, _ in self.runs if digest == function}
        return known.pop() if len(known) == 1 else name

    def read(self) -> None:
        """Take in the lines that are new."""
        if not self._path.is_file():
            raise UserError(f"there is no journal at {self._path}. Workers must see its folder too")
        with self._path.open("rb") as file, parsing(self._path):
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n") and _START.startswith(line[: len(_START)]):
                    break
                record = checked_version(line, self._path, FORMAT, "a journal", FORMAT_VERSION)
                self._replies.setdefault(tuple(record[name] for name in _KEY), (record["reply"], record["move"]))
                run = {name: record[name] for name in ("function", "games", "seed", "retries")}
                self.runs[record["agent"], record["function"], rules_from_dict(record["rules"])] = run
                self._bytes_read += len(line)

    def reply_to(self, call: dict[str, Any]) -> Any:
        """The reply and its move, or None if the call had not been made when the file was last read."""
        return self._replies.get(tuple(call[name] for name in _KEY))

    def write(self, record: dict[str, Any]) -> None:
        line = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION} | record) + "\n"
        with self._path.open("ab") as file:
            file.write(line.encode())


def is_journal(name: object) -> bool:
    return holds_format(name, FORMAT) or (isinstance(name, str | os.PathLike) and Path(name).suffix == ".jsonl")


def journal_agent(path: str | os.PathLike[str]) -> TextAgent:
    """It plays the journal's games again, and calls nothing."""
    (journal := Journal(path)).read()
    if len(players := {(name, function) for name, function, _ in journal.runs}) != 1:
        names = " and ".join(sorted(name for name, _ in players)) or "no function"
        raise UserError(f"{journal.name} holds the calls of {names}: name the function, and give this as --journal")
    (name, function, rules), run = next(iter(journal.runs.items()))
    agent = TextAgent(_missing_reply, rules)
    agent.name, agent.text_options = name, TextOptions(run["retries"], 1, function, journal, name)
    return agent


def _missing_reply(prompt: str) -> str:
    raise UserError("the journal has no reply here, as its run stopped or had other games, fleets or opponents")
