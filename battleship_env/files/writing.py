"""Writing files, never at the cost of finished work."""

import itertools
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from battleship_env.checks import UserError

DRAFTS = f".{'[0-9a-f]' * 16}.part*"  # a glob for what a killed writer leaves
_LONG_NAME = 240  # bytes; most file systems stop at 255


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file. A crash or a full disk leaves the old one whole."""
    with _draft_for(path) as draft:
        with writing(draft) as file:
            file.write(content)
        draft.replace(path)


def write_new(path: Path, save: Callable[[Path], object]) -> Path:
    """`write_unused`, where the name was promised: if another has taken it since, the error says where the work is."""
    if (written := write_unused(path, save)) != path:
        raise UserError(f"{path} was taken in the meantime, so this was saved as {written}")
    return path


def write_unused(path: Path, save: Callable[[Path], object], others: Iterable[Path] = ()) -> Path:
    """`save` writes a file or a folder as a draft, which gets the first free one of `name`, `others`, `name-2`, …"""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _draft_for(path) as draft:
        save(draft)
        return next(name for name in itertools.chain([path], others, _numbered(path)) if _take_name(draft, name))


@contextmanager
def writing(draft: Path) -> Iterator[BinaryIO]:
    """A new file, whose content is on the disk by the end."""
    with draft.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def remove(path: Path) -> None:
    """A file or a folder, if it is there."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def _draft_for(path: Path) -> Iterator[Path]:
    """A name that no other writer shares, and that is short however long the file's is."""
    draft = path.with_name(f".{secrets.token_hex(8)}.part{path.suffix[:12]}")
    try:
        yield draft
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        remove(draft)


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    stem = path.stem if len(os.fsencode(path.name)) < _LONG_NAME else path.stem[: _LONG_NAME // 5]
    yield from (path.with_name(f"{stem}-{number}{path.suffix}") for number in itertools.count(2))


def _take_name(draft: Path, name: Path) -> bool:
    """In one step that fails if the name is taken, so that of two writers only one succeeds."""
    try:
        if draft.is_dir():
            draft.rename(name)
        else:
            os.link(draft, name)
    except OSError:
        if os.path.lexists(name):
            return False
        if draft.is_dir():
            raise
        name.touch(exist_ok=False)  # a memory stick or a shared drive may have no links
        draft.replace(name)
    return True


def require_new_file(path: Path) -> Path:
    """Refuse, before any work is done, a path that is taken or cannot be written."""
    path = path.expanduser()
    if _is_taken(path):
        raise UserError(f"{path} already exists: choose a new name")
    if not path.parent.is_dir():
        raise UserError(f"{path} cannot be written: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"{path} cannot be written: its folder is read-only")
    return path


def require_folder(path: Path) -> Path:
    """Refuse, before any work is done, a folder that can be neither written in nor made."""
    path = path.expanduser()
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise UserError(f"{path} cannot be used as a folder: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise UserError(f"{path} cannot be written: the folder {nearest} is read-only")
    for name in path.parts:
        _is_taken(nearest / name, path)
    return path


def _is_taken(path: Path, wanted: Path | None = None) -> bool:
    """A name that the file system would not take, such as too long a one, is refused."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise UserError(f"{wanted or path} cannot be written: {error.strerror}") from None
    return True
