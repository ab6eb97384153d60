"""Every game's result in a file, with the rules, seeds and versions that repeat it."""

import os
from pathlib import Path

from battleship_agents.export import csv_file, json_file
from battleship_agents.export.records import Results, assemble, take_apart
from battleship_env.files import require_new_file, writing_whole

_FORMS = {".csv": csv_file, ".json": json_file}


def export_games(results: Results, path: str | os.PathLike[str]) -> Path:
    """Write what `evaluate`, `compare`, `compare_all_games` or `round_robin` returned to a new .csv or .json file."""
    path, contents = require_export_path(path), take_apart(results)
    with writing_whole(path) as file:
        _FORMS[path.suffix.lower()].write(contents, file)
    return path


def read_games(path: str | os.PathLike[str]) -> Results:
    """The results that `export_games` wrote, of the same type."""
    path = _with_known_suffix(Path(path).expanduser())
    try:
        return assemble(_FORMS[path.suffix.lower()].read(path))
    except KeyError as error:
        raise ValueError(f"{path} is damaged or not an export of games: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        if str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path} is damaged: {error}") from None


def require_export_path(path: str | os.PathLike[str]) -> Path:
    """Refuse, before any game is played, a path that `export_games` would refuse."""
    return require_new_file(_with_known_suffix(Path(path)))


def _with_known_suffix(path: Path) -> Path:
    if path.suffix.lower() not in _FORMS:
        raise ValueError(f"an export's name ends in .csv or .json, and {path} does not")
    return path
