"""One firing table from a file, in whatever form it was saved."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from battleship_agents.tables.decoding import decode
from battleship_agents.tables.layout import find_board
from battleship_agents.tables.numbering import firing_order
from battleship_agents.tables.plan import MisfitError
from battleship_agents.tables.sheet import Sheet
from battleship_agents.tables.text import read_text
from battleship_agents.tables.workbook import MAX_WORKBOOK_BYTES, read_workbook
from battleship_env import Rules
from battleship_env.engine.jit import Array

_ZIP = b"PK\x03\x04"
_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old .xls or .doc file, or has a password",
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": "an OpenDocument file",
    rb"%PDF": "a PDF",
    rb"\{\\rtf": "rich text",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)": "HTML or XML",
}


def read_table(path: str | os.PathLike[str], rules: Rules | None = None, sheet: str | None = None) -> Array:
    """The order of fire, `(height, width)`: 1 for the first cells, 2 for the next, and `BLANK` for none.

    The file's content decides how it is read, not its name. `sheet` picks one of a workbook's.
    """
    path, rules = Path(path).expanduser(), rules or Rules()
    with blaming(path):
        return firing_order(find_board(_cells(path, rules, sheet), rules.height, rules.width))


@contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Begin any complaint with the file, or the part of it, that is being read."""
    try:
        yield
    except OSError as error:
        raise ValueError(f"{culprit}: {error.strerror or error}") from None
    except ValueError as error:
        raise (MisfitError if isinstance(error, MisfitError) else ValueError)(f"{culprit}: {error}") from None


def read_start(path: Path) -> bytes:
    """All of any file that is small enough to be read, and enough of a larger one to show that it is not."""
    with path.open("rb") as file:
        return file.read(MAX_WORKBOOK_BYTES + 1)


def _cells(path: Path, rules: Rules, sheet: str | None) -> Sheet:
    content = read_start(path)
    for signature, kind in _NOT_READ.items():
        if re.match(signature, content, re.DOTALL):
            raise ValueError(f"it is {kind}: save the table as CSV or xlsx")
    if content.startswith(_ZIP):
        return read_workbook(content, sheet, str(path))
    if sheet is not None:
        raise ValueError(f"it is not a workbook, so it has no sheet {sheet!r}")
    return read_text(decode(content), rules.height, rules.width)
