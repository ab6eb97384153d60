"""The `battleship` command. Commands import the rest of the project only when run, so `--help` is quick."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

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
_GROUPS = {
    "Train and measure": (train.train, evaluate.evaluate, compare.compare, sweep.sweep, diagnose.diagnose),
    "Find weaknesses": (exploit.exploit, hardest.hardest, solve.solve),
    "Share": (export.export, record.record),
    "Play": (play.play, serve.serve, replay.replay, advise.advise, locate.locate),
}


class _Commands(TyperGroup):
    def format_help(self, *arguments: Any) -> None:
        """In plain text. Loading rich to draw boxes would double the time that this takes."""
        self.rich_markup_mode = None
        super().format_help(*arguments)

    def format_commands(self, context: Any, formatter: Any) -> None:
        for title, commands in _GROUPS.items():
            with formatter.section(title):
                names = [command.__name__ for command in commands]
                formatter.write_dl([(name.ljust(8), self.commands[name].get_short_help_str(80)) for name in names])


def _show_version(asked: bool) -> None:
    if asked:
        from battleship_env import __version__

        say(f"battleship {__version__}")
        raise typer.Exit


app = typer.Typer(cls=_Commands, add_completion=False, pretty_exceptions_enable=False)
for _command in (command for group in _GROUPS.values() for command in group):
    # So that -10,-10 is an argument of locate.
    app.command(context_settings={"ignore_unknown_options": _command is locate.locate})(_command)


@app.callback()
def _battleship(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train Battleship agents, find out how good they are, and play against them."""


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
