"""Reading stored files within limits, with errors that name the file."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from battleship_env.checks import UserError
from battleship_env.files.text import decode, plain_lines

KB, MB, GB = 2**10, 2**20, 2**30
MAX_TYPED_BYTES = 128 * KB  # of a recipe, a chain or a table; a 26×26 table takes a twentieth of this
MAX_JSON_BYTES = 16 * MB
MAX_DEPTH = 32
_DAMAGE: tuple[type[Exception], ...] = KeyError, ValueError, TypeError, AttributeError, OverflowError
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_MOST_DOTS = 500  # in a line of TOML, whose parser needs memory by the square of a dotted key's length


class FileError(UserError):
    """A stored file cannot be read. The message names it."""


def require_size(size: int, limit: int) -> None:
    if size > limit:
        unit, name = next(each for each in ((GB, "GB"), (MB, "MB"), (KB, "kB"), (1, "bytes")) if limit >= each[0])
        raise UserError(f"it is over {limit / unit:g} {name}, which is too large for a file of its kind")


def read_bytes(path: Path, limit: int) -> bytes:
    """A larger file is refused unread, and a pipe or a device as soon as it has given more."""
    with path.open("rb") as file:
        require_size(os.fstat(file.fileno()).st_size, limit)
        blocks: list[bytes] = []
        while block := file.read(MB):
            require_size(len(blocks) * MB + len(block), limit)
            blocks.append(block)
    return b"".join(blocks)


def read_lines(path: Path, limit: int, what: str) -> list[str]:
    """Of a file that a person typed, or saved from a spreadsheet. `what` names its kind."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{what} is text: save the sheet as CSV")
    return plain_lines(decode(read_bytes(path, limit))).split("\n")


def read_toml(path: Path) -> dict[str, Any]:
    """What is copied from a page may bring no-break spaces and a code fence with it."""
    text = plain_lines(decode(read_bytes(path, MAX_TYPED_BYTES))).replace("\xa0", " ")
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise UserError(f"{_TOO_DEEP}, or has over {_MOST_DOTS} dots in a line")
    return _shallow(tomllib.loads, re.sub(r"(?m)^```\w* *$", "", text))


def holds_format(name: object, kind: str) -> bool:
    """Whether this names a file of ours whose `format` is `kind`, judged by a look at its start."""
    if not isinstance(name, str | os.PathLike) or not os.path.isfile(path := os.path.expanduser(name)):
        return False
    with open(path, "rb") as file:
        return f'"{kind}"'.encode() in file.read(MB).replace(b"\0", b"")  # in UTF-16 too


def read_versioned(path: Path, kind: str, what: str, version: int, limit: int = MAX_JSON_BYTES) -> dict[str, Any]:
    """A JSON object whose `format` is `kind`, in this version or an earlier one. `what` names it for people."""
    with naming(path):
        content = read_bytes(path, limit)
    return checked_version(content, path, kind, what, version)


def checked_version(text: str | bytes, path: Path, kind: str, what: str, version: int) -> dict[str, Any]:
    """`read_versioned`, for JSON that is only a part of its file."""
    with parsing(path):
        fields = parse_json(text)
    if not isinstance(fields, dict) or fields.get("format") != kind:
        raise FileError(f'{path} is damaged or not {what}: it lacks "format": "{kind}"')
    require_version(path, fields.get("format_version"), version)
    return fields


def parse_json(text: str | bytes) -> Any:
    try:
        return _shallow(json.loads, text)
    except (json.JSONDecodeError, UnicodeError) as error:
        raise UserError(f"it is not valid JSON ({error})") from None


def _shallow(parse: Callable[[Any], Any], text: str | bytes) -> Any:
    try:
        level = [parsed := parse(text)]
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    for _ in range(MAX_DEPTH):
        groups = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [each for group in groups for each in group if isinstance(each, dict | list)]
    if level:
        raise UserError(_TOO_DEEP)
    return parsed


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


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Begin a complaint with the file's name. The system's own errors have it already, and keep their type."""
    try:
        yield
    except UserError as error:
        raise FileError(f"{path}: {error}") from None


@contextmanager
def prefixing_errors(culprit: object) -> Iterator[None]:
    """Begin any complaint with the file, or the part of it, that is being read."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{culprit}: {error.strerror or error}") from None
    except ValueError as error:
        raise (type(error) if isinstance(error, UserError) else UserError)(f"{culprit}: {error}") from None
