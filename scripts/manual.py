"""Rewrite the parts of the manual that come from the code: `python -m scripts.manual`.

A part lies between `<!-- generated: NAME -->` and `<!-- end generated -->`, and `GENERATORS[NAME]` writes it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import typer

from battleship_agents.loading.registry import BUILT_IN, BuiltIn
from battleship_env import GAMES, Rules
from battleship_train.app.cli import app
from battleship_train.app.cli.flags import RECIPE_FLAGS, RULE_FLAGS
from battleship_train.recipe import Recipe

DOCS = Path(__file__).parents[1] / "docs"
_PART = re.compile(r"(<!-- generated: (\S+) -->\n)(.*?)(<!-- end generated -->)", re.DOTALL)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, from cells that are Markdown."""
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def commands() -> str:
    """What each command's `--help` says. A group of flags that several commands share is listed once."""
    group: Any = typer.main.get_command(app)
    root = group.context_class(group, info_name="battleship")
    summaries, sections = [], []
    first_listed: dict[str, str] = {}  # by a table's text: a link to it
    for name in group.list_commands(root):
        command = group.get_command(root, name)
        context = command.context_class(command, info_name=name, parent=root)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        summaries.append((f"[`{name}`](#{name})", _plain(command.help.split("\n\n")[0])))
        sections += [f"## {name}", _plain(command.help), f"```text\n{usage}\n```"]
        for panel, flags in _flag_tables(command, context).items():
            if flags in first_listed:
                sections.append(f"**{panel}:** as for {first_listed[flags]}.")
            else:
                first_listed[flags] = f"[`{name}`](#{name})"
                sections += [f"**{panel}**", flags]
    return "\n\n".join([table(("Command", "Does"), summaries), *sections])


def _flag_tables(command: Any, context: Any) -> dict[str, str]:
    """By the heading that the flags have in the help."""
    panels = defaultdict(list)
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            typed = record[0].replace("|", ", ")  # a bar would end the cell
            panels[parameter.rich_help_panel or "Arguments and options"].append((f"`{typed}`", _plain(record[1])))
    return {panel: table(("Give", "Meaning"), rows) for panel, rows in panels.items()}


def _plain(text: str) -> str:
    """Help text on one line, with nothing in it that Markdown would act on."""
    return re.sub(r"([\\*_|])", r"\\\1", " ".join(text.split())).replace("<", "&lt;")


def rules() -> str:
    def default(name: str) -> str:
        by_game = {game: own[name] for game in GAMES if name in (own := _own_rules(game))}
        (usual, _), *_ = Counter(by_game.values()).most_common()
        others = [f"`{value!r}` in {game.title()}" for game, value in by_game.items() if value != usual]
        return "; ".join([f"`{usual!r}`", *others * (name != "game")])

    return table(("Rule", "Default", "Meaning"), [(f"`{f.name}`", default(f.name), _plain(f.help)) for f in RULE_FLAGS])


def _own_rules(game: str) -> dict[str, object]:
    defaults = Rules(game=game)
    return {name: getattr(defaults, name) for name in defaults.names} | {"game": game}


def recipe_keys() -> str:
    rows = [(f"`{flag.name}`", f"`{getattr(Recipe, flag.name)!r}`", _plain(flag.help)) for flag in RECIPE_FLAGS]
    return table(("Key", "Default", "Meaning"), [("`[rules]`", "Hunt's", "Any [rules](rules.md)."), *rows])


def agents() -> str:
    def games(entry: BuiltIn) -> str:
        return ", ".join(game.title() for game in GAMES if Rules(game=game).base_game in entry.understands)

    return table(
        ("Name", "Plays", "Games"), [(f"`{name}`", each.about, games(each)) for name, each in BUILT_IN.items()]
    )


GENERATORS: dict[str, Callable[[], str]] = {
    "commands": commands,
    "rules": rules,
    "recipe-keys": recipe_keys,
    "agents": agents,
}


def rewritten(page: str) -> str:
    """The page's text, with each generated part up to date."""

    def rewrite(part: re.Match[str]) -> str:
        opening, name, _, closing = part.groups()
        return f"{opening}\n{GENERATORS[name]()}\n\n{closing}"

    return _PART.sub(rewrite, page)


def main() -> None:
    for path in sorted(DOCS.rglob("*.md")):
        old = path.read_text(encoding="utf-8")
        if (new := rewritten(old)) != old:
            path.write_text(new, encoding="utf-8", newline="\n")
            print("Rewrote", path.relative_to(DOCS.parent))


if __name__ == "__main__":
    main()
