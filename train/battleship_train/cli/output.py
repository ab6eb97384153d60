"""What commands show: results on stdout, and progress and warnings on stderr."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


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
            bar.update(task, description=label, completed=done, total=total)

        yield show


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


@contextmanager
def playing() -> Iterator[Callable[[str, int, int], None]]:
    """Whatever a policy prints goes to stderr, so that stdout holds the results alone."""
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        yield progress


def show(result: Any, as_json: bool) -> None:
    from rich.console import Console

    from battleship_agents.evaluation.results import to_table

    if as_json:
        print(json.dumps(result, default=lambda each: each.to_dict()))
    else:
        Console().print(to_table(result))
