"""The `battleship` command. Commands import the rest of the project only when run, so `--help` is quick."""

import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from battleship_train.app.cli import (
    advise,
    compare,
    diagnose,
    evaluate,
    exploit,
    export,
    hardest,
    locate,
    play,
    record,
    replay,
    serve,
    solve,
    sweep,
    train,
)
from battleship_train.app.cli.output import discard, forgiving_streams, say, warnings_as_lines

USER_ERROR, INTERRUPTED = 2, 130


class _Commands(TyperGroup):
    def format_help(self, *arguments: Any) -> None:
        """In plain text. Loading rich to draw a box round eight lines would double the time that this takes."""
        self.rich_markup_mode = None
        super().format_help(*arguments)


app = typer.Typer(
    cls=_Commands,
    help="Train Battleship agents, find out how good they are, and play against them.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
_JUDGING = (compare, evaluate, diagnose, exploit, solve, hardest)
for _module in (*_JUDGING, train, sweep, export, record, play, serve, replay, advise):
    app.command()(getattr(_module, _module.__name__.rpartition(".")[2]))
app.command(context_settings={"ignore_unknown_options": True})(locate.locate)  # so that -10,-10 is an argument


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """A user's mistake gets one line and exit status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    with forgiving_streams():
        sys.exit(_run(arguments))


def _run(arguments: list[str]) -> int:
    try:
        with warnings_as_lines():
            status = app(arguments, prog_name="battleship", standalone_mode=False, obj=arguments)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        discard(sys.stdout)
        status = 0
    except Exception as error:
        if (message := _explanation(error)) is None:
            raise
        say(f"battleship: {' '.join(message.split())}", file=sys.stderr)
        status = USER_ERROR
    try:
        sys.stdout.flush()
    except OSError:
        discard(sys.stdout)
    return status or 0


def _explanation(error: Exception) -> str | None:
    """What to tell the user, or None for a fault of ours."""
    if hasattr(error, "format_message"):  # a usage error; typer exports no base class for them
        return str(error.format_message())
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, MemoryError):
        return f"not enough memory: {error}".removesuffix(": ")
    from battleship_env import MissingExtraError, UserError

    return str(error) if isinstance(error, UserError | MissingExtraError) else None
