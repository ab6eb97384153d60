"""The examples in the README and the manual run."""

import io
import re
import shlex

import pytest

from battleship_agents import tables
from battleship_env import GAMES, Rules
from battleship_train.cli import main
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Appended to a command, where the last value of a flag wins, to keep it short.
QUICKLY = {
    "train": "--steps 256 --envs 16 --minibatch 128 --imitation-steps 0 --validation-games 2",
    "sweep": "--steps 32 --envs 2 --minibatch 32 --imitation-steps 0 --validation-games 2 --workers 1",
    "evaluate": "--games 4",
    "compare": "--games 4",
    "diagnose": "--games 1",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def save_files(page, folder):
    """A TOML or CSV block names its file in its first line, and so may a Python one."""
    modules = [block for block in blocks(page, "python") if re.match(r"# \S+\.py\n", block)]
    for block in blocks(page, "toml") + blocks(page, "csv") + modules:
        path = folder / block.splitlines()[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block)


def headings(page):
    return re.findall(r"^## (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_files(page, tmp_path)
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), {"__name__": "example"})
        assert capsys.readouterr().out or "print(" not in block


@pages_with("sh")
def test_battleship_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("random\nb7\nquit\n" * 3))
    save_files(page, tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("battleship "):
            arguments = shlex.split(line, comments=True)[1:]
            with pytest.raises(SystemExit) as stop:
                main(arguments + ([] if "--resume" in arguments else QUICKLY.get(arguments[0], "").split()))
            assert stop.value.code == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings(target)], anchor


@pytest.mark.parametrize("name", [*GAMES, "two-player"])
def test_each_env_has_a_page_with_the_same_headings(name):
    assert headings(ROOT / f"docs/envs/{name}.md") == ["Rules", "Actions", "Observation", "Reward", "Options"]


def test_the_manual_shows_the_tables_that_spiral_switch_plays(tmp_path):
    section = (ROOT / "docs/tables.md").read_text(encoding="utf-8").partition("## spiral-switch")[2]
    shown = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)
    for text, stage in zip(shown, tables.spiral_switch(Rules()), strict=True):
        (tmp_path / "shown.md").write_text(text)
        assert (tables.read_table(tmp_path / "shown.md") == stage.table).all()
