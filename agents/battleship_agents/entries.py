"""A folder of entries to a competition: firing tables, chains and saved agents."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from battleship_agents.ppo.card import CARD_FILE, WEIGHTS_FILE
from battleship_agents.registry import AGENT_NAMES
from battleship_agents.tables.chain import is_chain, tables_used

MAX_ENTRIES = 2000
_LITTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "icon\r")


def entry_folder(agent: object) -> Path | None:
    """The folder that this names, unless it is a saved agent's, or a built-in agent has the name."""
    if not isinstance(agent, str | os.PathLike) or not agent or agent in AGENT_NAMES:
        return None
    path = Path(agent).expanduser()
    return path if path.is_dir() and not _is_saved_agent(path) else None


def find_entries(folder: Path) -> list[Path]:
    """Whatever was handed in, readable or not, but for litter and the tables that a chain uses."""
    found = list(itertools.islice(_walk(folder, set()), MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise ValueError(f"{folder} holds over {MAX_ENTRIES:,} files: name a folder that holds only the entries")
    if found == [folder]:
        raise ValueError(f"{folder} holds no entries: put a firing table or a chain in it for each")
    used = {table for path in found if is_chain(path) and path.is_file() for table in tables_used(path)}
    return [path for path in found if is_chain(path) or Path(os.path.realpath(path)) not in used]


def require_readable(entry: Path) -> None:
    """Say what is wrong with something that `find_entries` found and that is neither a file nor a saved agent."""
    if entry.is_dir() and not _is_saved_agent(entry):
        raise ValueError(
            f"{entry} is a folder with no entry in it" if os.access(entry, os.R_OK) else f"{entry}: Permission denied"
        )
    if not entry.is_dir() and not entry.is_file():
        raise ValueError(f"{entry} is a broken link, or not an ordinary file")


def _walk(folder: Path, seen: set[str]) -> Iterator[Path]:
    """A folder with nothing to show is listed itself, so that an empty hand-in is reported."""
    seen.add(os.path.realpath(folder))
    paths = sorted(path for path in folder.iterdir() if not _is_litter(path.name)) if os.access(folder, os.R_OK) else []
    if not paths:
        yield folder
    for path in paths:
        if not os.path.isdir(path) or _is_saved_agent(path):
            yield path
        elif os.path.realpath(path) not in seen:
            yield from _walk(path, seen)


def _is_saved_agent(folder: Path) -> bool:
    return any(os.path.exists(folder / file) for file in (CARD_FILE, WEIGHTS_FILE))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _LITTER
