"""What commands show: results on stdout, and progress and warnings on stderr."""

import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache
from typing import Any, TextIO


def say(*lines: str, file: TextIO | None = None) -> None:
    """`print`, for lines that hold a user's text, such as a file's name."""
    print(*map(_printable, lines), sep="\n", file=file)


def _printable(text: str) -> str:
    if text.isprintable():  # so that a mistyped flag is answered without loading the project
        return text
    from battleship_env.files.text import printable

    return printable(text)


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """No character, in or out, stops a command. Nor does a stream that is closed, or a stderr that nobody reads."""
    for name, errors in (("stdin", "replace"), ("stdout", "backslashreplace"), ("stderr", "backslashreplace")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):  # it has been read from already
                stream.reconfigure(errors=errors)
    with redirect_stderr(_Unfailing(sys.stderr)):
        yield


def discard(stream: TextIO) -> None:
    """Send the rest of a broken stream nowhere, or Python would complain of it on the way out."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Unfailing:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            discard(self._stream)
        return len(text)

    def flush(self) -> None:
        self.write("")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function that takes a label, the work done and the work in all."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Starting", total=None)

        def show(label: str, done: int, total: int) -> None:
            if done <= bar.tasks[0].completed:  # the next agent's turn
                bar.reset(task)
            bar.update(task, description=_printable(label), completed=done, total=total)

        yield show


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Each warning once, as one line on stderr, without Python's file name and source line."""
    say_once = cache(lambda text: say(f"battleship: warning: {' '.join(text.split())}", file=sys.stderr))
    with warnings.catch_warnings():
        # By module, as importing the warning's class would make `--help` slow.
        warnings.filterwarnings("always", category=UserWarning, module=r"battleship_agents\.")
        warnings.showwarning = lambda message, *_, **__: say_once(str(message))
        yield


@contextmanager
def playing() -> Iterator[Callable[[str, int, int], None]]:
    """Whatever a policy prints goes to stderr, so that stdout holds the results alone."""
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        yield progress


def show(result: Any, as_json: bool) -> None:
    from rich.console import Console

    if as_json:
        print(json.dumps(result, default=lambda each: each.to_dict()))
    else:
        Console().print(result)
    sys.stdout.flush()
