"""Reading and writing files: within limits, as people save them, and never at the cost of finished work."""

import csv
import itertools
import json
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer

from battleship_env.checks import UserError

KB, MB, GB = 2**10, 2**20, 2**30
MAX_TYPED_BYTES = 128 * KB  # of a recipe, a chain or a table; a 26×26 table takes a twentieth of this
MAX_JSON_BYTES = 16 * MB
MAX_DEPTH = 32
DRAFTS = f".{'[0-9a-f]' * 16}.part*"  # a glob for what a killed writer leaves
DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)  # a first line, for Excel

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_DAMAGE: tuple[type[Exception], ...] = KeyError, ValueError, TypeError, AttributeError, OverflowError
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_MOST_DOTS = 500  # in a line of TOML, whose parser needs memory by the square of a dotted key's length
_LONG_NAME = 240  # bytes; most file systems stop at 255
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class FileError(UserError):
    """A stored file cannot be read. The message names it."""


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file. A crash or a full disk leaves the old one whole."""
    with _draft_for(path) as draft:
        with writing(draft) as file:
            file.write(content)
        draft.replace(path)


def write_new(path: Path, save: Callable[[Path], object]) -> Path:
    """`write_unused`, where the name was promised: if another has taken it since, the error says where the work is."""
    if (written := write_unused(path, save)) != path:
        raise name_taken(path, written)
    return path


def write_unused(path: Path, save: Callable[[Path], object], others: Iterable[Path] = ()) -> Path:
    """`save` writes a file or a folder as a draft, which gets the first free one of `name`, `others`, `name-2`, …"""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _draft_for(path) as draft:
        save(draft)
        return next(name for name in itertools.chain([path], others, _numbered(path)) if _take_name(draft, name))


def name_taken(path: Path, written: Path) -> UserError:
    return UserError(f"{path} was taken in the meantime, so this was saved as {written}")


def unused_path(path: Path) -> Path:
    return next(name for name in _numbered(path) if not os.path.lexists(name))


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


def printable(text: str) -> str:
    """With escapes for the characters that a terminal would obey rather than show, as a file's name may hold any."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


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


def decode(content: bytes) -> str:
    """Text in any encoding that editors and spreadsheets save."""
    # Our files are not prose. Judged by language or at length, UTF-8 with one rare character passes for Windows-1252.
    text = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=64, threshold=1, cp_isolation=_ENCODINGS, language_threshold=1
    ).best()
    if text is None:
        raise UserError("it is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
    return str(text)


def plain_lines(text: str) -> str:
    """With `\\n` ending each line, whichever system saved it."""
    return re.sub(r"\r\r?\n|[\r\u2028\u2029]", "\n", text.rstrip("\x1a\0"))


def delimited_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not blank, in text as a spreadsheet saves it.

    The separator is the one that a `sep=` line names, or else the one on most of the first lines: tab, `;` or `,`.
    """
    lines = (line[0] for line in _LINE.finditer(text))
    first = list(itertools.islice(lines, 100))
    if declared := first and DECLARED_SEPARATOR.fullmatch(first[0].rstrip("\r\n")):
        separator, first[0] = declared[1], "\n"
    else:
        unquoted = [re.sub(r'"[^"]*"', "", line) for line in first]
        separator = max("\t;,", key=lambda each: sum(each in line for line in unquoted))
    rows = csv.reader(itertools.chain(first, lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((rows.line_num, cells) for cells in rows if any(map(str.strip, cells)))
    except csv.Error as error:
        raise UserError(f"line {rows.line_num} cannot be split into cells: {error}") from None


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
    return checked_version(content, path, kind, what, version, _whole_or_float)


def checked_version(
    text: str | bytes, path: Path, kind: str, what: str, version: int, parse_float: Callable[[str], Any] = float
) -> dict[str, Any]:
    """`read_versioned`, for JSON that is only a part of its file."""
    with parsing(path):
        fields = parse_json(text, parse_float)
    if not isinstance(fields, dict) or fields.get("format") != kind:
        raise FileError(f'{path} is damaged or not {what}: it lacks "format": "{kind}"')
    require_version(path, fields.get("format_version"), version)
    return fields


def parse_json(text: str | bytes, parse_float: Callable[[str], Any] = float) -> Any:
    try:
        return _shallow(lambda text: json.loads(text, parse_float=parse_float), text)
    except (json.JSONDecodeError, UnicodeError) as error:
        raise UserError(f"it is not valid JSON ({error})") from None


def _whole_or_float(number: str) -> float:
    """Some tools write 12 back as 12.0."""
    return int(number[:-2]) if number.endswith(".0") else float(number)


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
