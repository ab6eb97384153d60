"""Reading a line from the person."""

import contextlib
import io
import sys


def ask(question: str) -> str:
    """The next line that is not blank. Raises `EOFError` at the end of input, and when the person quits."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (gives `input` arrow keys and history)
    while True:
        line = input(f"{question} > ").strip()
        if not sys.stdin.isatty():
            print(line)
        if line.lower() in ("quit", "exit", "q"):
            raise EOFError
        if line:
            return line


def tolerate_any_bytes() -> None:
    """Stray bytes in a line must read as a typo rather than end the game."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            with contextlib.suppress(io.UnsupportedOperation):  # it has been read from already
                stream.reconfigure(errors="replace")
