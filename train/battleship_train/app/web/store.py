"""Games on disk, a file each. The file is the game: it is written before a move is answered."""

import hashlib
import json
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from werkzeug.exceptions import Conflict, NotFound

from battleship_env import UserError
from battleship_env.files.reading import MB, checked_version, holds_format, parsing, read_bytes
from battleship_env.files.writing import require_folder, write_whole
from battleship_train.app.web.game import Game
from battleship_train.app.web.paper import PaperGame

Stored = TypeVar("Stored", Game, PaperGame)
_ID = re.compile(r"[0-9a-f]{32}")
_OWNER_DIGITS = 8
_KEPT_IN_MEMORY = 64
_ABANDONED_DAYS = 30
_MOVED_ON = "The game had moved on, perhaps in another tab. This is how it stands now"


class GameStore:
    """A game's id is too long to guess. It starts with a digest of its owner, so that a browser can list its own."""

    def __init__(self, folder: Path, most_games: int) -> None:
        self.folder, self._most_games = require_folder(folder), most_games
        self._writing = FileLock(self.folder / ".lock")  # shared with any other server, so held only briefly
        self._memory = lru_cache(_KEPT_IN_MEMORY)(lambda *_: (threading.Lock(), dict[str, Any]()))

    def add(self, game: Game | PaperGame, owner: str) -> str:
        game_id = _prefix(owner) + secrets.token_hex(16 - _OWNER_DIGITS // 2)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._writing:
            self._make_room()
            write_whole(self._path(game_id), _content(game))
        return game_id

    @contextmanager
    def opened(self, game_id: str, kind: type[Stored]) -> Iterator[Stored]:
        """The game, for this thread alone. It is saved if its revision changes, and an error undoes the change."""
        path, (lock, memory) = self._path(game_id), self._memory(game_id, kind.FORMAT)
        with lock:
            saved = _read(path)
            if not memory or _content(memory["game"]) != saved:
                with parsing(path):
                    memory["game"] = kind.from_fields(_fields(saved, path, kind))
            revision = memory["game"].revision
            yield memory["game"]
            if memory["game"].revision != revision:
                with self._writing:
                    if _read(path) != saved:
                        raise Conflict(_MOVED_ON)
                    write_whole(path, _content(memory["game"]))

    @contextmanager
    def changing(self, game_id: str, kind: type[Stored], revision: object) -> Iterator[Stored]:
        """A request that is made twice, or from a stale tab, names an old revision and is refused."""
        with self.opened(game_id, kind) as game:
            if revision != game.revision:
                raise Conflict(_MOVED_ON)
            game.revision += 1
            yield game

    def delete(self, game_id: str) -> None:
        with self._writing:
            self._path(game_id).unlink(missing_ok=True)

    def latest(self, owner: str | None = None) -> list[dict[str, Any]]:
        """A summary of each of the owner's games, or of everybody's. A file that cannot be read is left alone."""
        found: list[dict[str, Any]] = []
        for path in self._files("" if owner is None else _prefix(owner)):
            with suppress(OSError, UserError), parsing(path):
                kind = PaperGame if holds_format(path, PaperGame.FORMAT) else Game
                summary = _fields(read_bytes(path, MB), path, kind)["summary"]
                told = {name: str(summary[name]) for name in ("title", "board", "phase", "headline")}
                found.append(told | {"id": path.stem, "time": path.stat().st_mtime})
        return sorted(found, key=lambda game: -game["time"])

    def _make_room(self) -> None:
        """By deleting the oldest games that are finished or long abandoned."""
        if (excess := len(self._files()) + 1 - self._most_games) <= 0:
            return
        abandoned = time.time() - _ABANDONED_DAYS * 24 * 3600
        spare = [game["id"] for game in self.latest() if game["phase"] == "over" or game["time"] < abandoned]
        if len(spare) < excess:
            raise UserError(
                f"This server keeps at most {self._most_games:,} games, and they are all under way: "
                "finish or delete one, or start the server with a larger --max-games"
            )
        for game_id in spare[-excess:]:
            self.delete(game_id)

    def _files(self, prefix: str = "") -> list[Path]:
        return [path for path in self.folder.glob(f"{prefix}*.json") if _ID.fullmatch(path.stem)]

    def _path(self, game_id: str) -> Path:
        if not _ID.fullmatch(game_id):
            raise NotFound("There is no such game here")
        return self.folder / f"{game_id}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _prefix(owner: str) -> str:
    return _digest(owner)[:_OWNER_DIGITS]


def _read(path: Path) -> bytes:
    try:
        return read_bytes(path, MB)
    except FileNotFoundError:
        raise NotFound("There is no such game here: it may have been deleted") from None


def _content(game: Game | PaperGame) -> bytes:
    fields = {"format": game.FORMAT, "format_version": game.FORMAT_VERSION, "summary": game.summary()}
    fields |= game.to_fields()
    return json.dumps(fields | {"checksum": _digest(json.dumps(fields, sort_keys=True))}).encode()


def _fields(content: bytes, path: Path, kind: type[Game | PaperGame]) -> dict[str, Any]:
    """One changed digit would make another game, which only the checksum can tell. The first served games had none."""
    fields = checked_version(content, path, kind.FORMAT, "this kind of game", kind.FORMAT_VERSION)
    is_unchecked = kind is Game and fields["format_version"] == 1 and "checksum" not in fields
    if not is_unchecked and fields.pop("checksum") != _digest(json.dumps(fields, sort_keys=True)):
        raise UserError("it has been changed since it was saved")
    return fields
