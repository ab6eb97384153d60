"""`battleship advise`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import RULE_FLAGS, Json, with_flags
from battleship_train.app.cli.output import progress_bar, show

_HELP = (
    'In the order of play, such as "B7 miss" "C3 hit" "C4 sunk 2", where 2 is the ship\'s length; or a file of them.'
)


@with_flags("rules", "Rules (by default Hunt's)", *RULE_FLAGS)
def advise(
    answers: Annotated[list[str] | None, typer.Argument(help=_HELP, show_default=False)] = None,
    *,
    player: Annotated[str | None, typer.Option(help="Your name, in a log that has both players' shots.")] = None,
    as_json: Json = False,
    rules: dict[str, Any],
) -> None:
    """Get the odds and the best shots in a game on paper."""
    import battleship_agents

    with progress_bar():
        advice = battleship_agents.advise(_sources(answers or []), player=player, **rules)
    show(advice, as_json)


def _sources(arguments: list[str]) -> list[str | Path]:
    """Files, and texts. Answers that were typed without quotes arrive word by word, and are joined up again."""
    unquoted = any(word.strip(",;").isalpha() and not _is_file(word) for word in arguments)
    sources: list[str | Path] = []
    for argument in arguments:
        if _is_file(argument):
            sources.append(Path(argument))
        elif unquoted and sources and isinstance(sources[-1], str):
            sources[-1] += f" {argument}"
        else:
            sources.append(argument)
    return sources


def _is_file(argument: str) -> bool:
    """Or meant for one, so that a mistyped name is told as such."""
    looks_so = re.search(r"^[.~]*/|\.(txt|csv|tsv|md|log|xlsx|json)$", argument, re.IGNORECASE)
    return bool(looks_so) or os.path.isfile(argument)
