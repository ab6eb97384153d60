"""Games on disk, a file each. The file is the game: it is written before a move is answered."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from werkzeug.exceptions import NotFound

from battleship_env import UserError
from battleship_env.files.reading import MB, checked_version, parsing, read_bytes
from battleship_env.files.writing import require_folder, write_whole
from battleship_train.app.web.game import FORMAT, FORMAT_VERSION, Game

_ID = re.compile(r"[0-9a-f]{32}")
_OWNER_DIGITS = 8
_KEPT_IN_MEMORY = 64
_LOCKS = 64
_ABANDONED_DAYS = 30


class GameStore:
    """A game's id is too long to guess. It starts with a digest of its owner, so that a browser can list its own."""

    def __init__(self, folder: Path, most_games: int) -> None:
        self.folder, self._most_games = require_folder(folder), most_games
        self.folder.mkdir(parents=True, exist_ok=True)
        self._locks = [threading.Lock() for _ in range(_LOCKS)]
        self._adding = threading.Lock()
        self._memory = lru_cache(_KEPT_IN_MEMORY)(lambda _: dict[str, Game]())

    def add(self, game: Game, owner: str) -> str:
        game_id = _prefix(owner) + secrets.token_hex(16 - _OWNER_DIGITS // 2)
        with self._adding:
            self._make_room()
            write_whole(self._path(game_id), game.to_bytes())
        return game_id

    @contextmanager
    def opened(self, game_id: str) -> Iterator[Game]:
        """The game, for this thread alone. It is saved if it changes, and an error undoes the change."""
        path = self._path(game_id)
        with self._locks[int(game_id, 16) % _LOCKS]:
            try:
                saved = read_bytes(path, MB)
            except FileNotFoundError:
                raise NotFound("There is no such game here: it may have been deleted") from None
            memory = self._memory(game_id)
            if "game" not in memory or memory["game"].to_bytes() != saved:
                with parsing(path):
                    memory["game"] = Game.from_fields(_fields(saved, path))
            revision = memory["game"].revision
            yield memory["game"]
            if memory["game"].revision != revision:
                write_whole(path, memory["game"].to_bytes())

    def delete(self, game_id: str) -> None:
        path = self._path(game_id)
        with self._locks[int(game_id, 16) % _LOCKS]:
            path.unlink(missing_ok=True)

    def latest(self, owner: str) -> list[dict[str, Any]]:
        """Games under way come first."""
        games = [summary | {"id": path.stem} for path, _, summary in reversed(self._summaries(_prefix(owner)))]
        return sorted(games, key=lambda game: game["phase"] == "over")

    def _make_room(self) -> None:
        """By deleting the oldest games that are finished or long abandoned."""
        if (excess := len(self._files()) + 1 - self._most_games) <= 0:
            return
        abandoned = time.time() - _ABANDONED_DAYS * 24 * 3600
        spare = [path for path, at, summary in self._summaries() if summary["phase"] == "over" or at < abandoned]
        if len(spare) < excess:
            raise UserError(
                f"This server keeps at most {self._most_games:,} games, and they are all under way: "
                "finish or delete one, or start the server with a larger --max-games"
            )
        for path in spare[:excess]:
            self.delete(path.stem)

    def _files(self, prefix: str = "") -> list[Path]:
        return [path for path in self.folder.glob(f"{prefix}*.json") if _ID.fullmatch(path.stem)]

    def _summaries(self, prefix: str = "") -> list[tuple[Path, float, dict[str, Any]]]:
        """Each game's file, time and summary, the oldest first. A file that cannot be read is left alone."""
        found = []
        for path in self._files(prefix):
            with suppress(OSError, UserError), parsing(path):
                summary = _fields(read_bytes(path, MB), path)["summary"]
                told = {name: str(summary[name]) for name in ("title", "board", "phase", "headline")}
                found.append((path, path.stat().st_mtime, told))
        return sorted(found, key=lambda each: each[1])

    def _path(self, game_id: str) -> Path:
        if not _ID.fullmatch(game_id):
            raise NotFound("There is no such game here")
        return self.folder / f"{game_id}.json"


def _prefix(owner: str) -> str:
    return hashlib.sha256(owner.encode()).hexdigest()[:_OWNER_DIGITS]


def _fields(content: bytes, path: Path) -> dict[str, Any]:
    return checked_version(content, path, FORMAT, "a game of battleship serve", FORMAT_VERSION)
