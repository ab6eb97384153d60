"""Warnings as a person at a terminal should see them."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Each warning once, as one line on stderr, without Python's file name and source line."""
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        line = " ".join(str(message).split())
        if line not in shown:
            shown.add(line)
            print(f"battleship: warning: {line}", file=sys.stderr)

    with warnings.catch_warnings():
        # By module, as importing the warning's class would make `--help` slow.
        warnings.filterwarnings("always", category=UserWarning, module=r"battleship_agents\.")
        warnings.showwarning = show
        yield
