"""The command line that repeats results which were made from Python."""

import shlex
from collections.abc import Iterator

from battleship_agents.page.chapter import Chapter
from battleship_agents.results import Comparison
from battleship_agents.wording import rule_changes
from battleship_env import Rules


def command_for(chapters: list[Chapter]) -> str:
    """One line for each game."""
    return "\n".join(shlex.join(_words(chapter, number)) for number, chapter in enumerate(chapters))


def _words(chapter: Chapter, number: int) -> Iterator[str]:
    trial = chapter.trial
    yield from ("battleship", "compare", *chapter.scores)
    if not isinstance(chapter.result, Comparison):
        yield "--round-robin"
    yield from ["--competition"] if getattr(chapter.result, "published", None) else _rule_flags(trial.rules)
    if trial.opponent is not None:
        yield from ("--opponent", trial.opponent)
    yield from ("--games", str(trial.games), "--seed", str(trial.seed))
    if chapter.diagnoses:
        yield from ("--diagnosed-games", str(chapter.diagnoses[0].trial.games))
    yield from ("--report", f"again-{number + 1}.html" if number else "again.html")


def _rule_flags(rules: Rules) -> Iterator[str]:
    yield from ("--game", rules.preset)
    for name, value in rule_changes(rules).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif name != "illegal":  # which has no flag
            yield f"--{flag}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
