"""Reading and writing the project's stored files."""

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer

from battleship_env.checks import UserError

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_DAMAGE: tuple[type[Exception], ...] = KeyError, ValueError, TypeError, AttributeError, OverflowError


class FileError(UserError):
    """A stored file cannot be read. The message names it."""


def write_whole(path: Path, content: bytes) -> None:
    with writing_whole(path) as file:
        file.write(content)


@contextmanager
def writing_whole(path: Path) -> Iterator[BinaryIO]:
    """A crash or a full disk leaves any old file whole."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def decode(content: bytes) -> str:
    """Text in any encoding that editors and spreadsheets save."""
    return str(charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best() or "")


def read_versioned(path: Path, kind: str, what: str, version: int) -> dict[str, Any]:
    """A JSON object whose `format` is `kind`, in this version or an earlier one. `what` names it for people."""
    return checked_version(path.read_bytes(), path, kind, what, version)


def checked_version(text: str | bytes, path: Path, kind: str, what: str, version: int) -> dict[str, Any]:
    """`read_versioned`, for JSON that is only a part of its file."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is damaged: it is not valid JSON ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != kind:
        raise FileError(f'{path} is damaged or not {what}: it lacks "format": "{kind}"')
    require_version(path, fields.get("format_version"), version)
    return fields


def require_version(file: Path | str, found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise FileError(f"{file} is damaged: its format version is {found!r}")
    if found > newest:
        raise FileError(f"{file} has format version {found}, and this release reads {newest}: try a newer one")


@contextmanager
def parsing(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Whatever goes wrong in making sense of the file's content is damage to the file."""
    try:
        yield
    except FileError:
        raise
    except _DAMAGE + library_errors as error:
        raise FileError(f"{path} is damaged: {'it lacks ' * isinstance(error, KeyError)}{error}") from None


def require_new_file(path: Path) -> Path:
    """Refuse, before any work is done, a path that is taken or cannot be written."""
    path = path.expanduser()
    if path.exists():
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
    return path


def unused_path(path: Path) -> Path:
    """The path itself or, if that is taken, the first free one of `name-2`, `name-3`, …"""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not os.path.lexists(each))


@contextmanager
def prefixing_errors(culprit: object) -> Iterator[None]:
    """Begin any complaint with the file, or the part of it, that is being read."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{culprit}: {error.strerror or error}") from None
    except ValueError as error:
        raise (type(error) if isinstance(error, UserError) else UserError)(f"{culprit}: {error}") from None
