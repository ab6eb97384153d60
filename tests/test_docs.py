"""The manual builds, its examples run, and its reference is complete and up to date."""

import importlib
import io
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from markdown.extensions.toc import slugify
from PIL import Image

from battleship_env import GAMES
from battleship_train.app.cli import main
from scripts import manual
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
PUBLIC = [
    "battleship_env",
    "battleship_env.two_player",
    "battleship_env.wrappers",
    "battleship_agents",
    "battleship_agents.tables",
    "battleship_train",
]
# Appended to a command, where the last value of a flag wins, to keep it short.
QUICKLY = {
    "train": "--threads 1 --steps 256 --envs 16 --minibatch 128 --imitation-steps 0 --validation-games 2",
    "sweep": "--threads 1 --steps 32 --envs 2 --minibatch 32 --imitation-steps 0 --validation-games 2 --workers 1",
    "evaluate": "--games 4",
    "compare": "--games 4",
    "diagnose": "--games 1",
    "exploit": "--games 16",
    "hardest": "--games 100",
    "record": "--games 4",
}


@pytest.fixture(autouse=True)
def own_data_sets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.setattr("battleship_agents.offline.REFERENCE_GAMES", 10)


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


def for_each(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.relative_to(ROOT).as_posix())


@for_each(page for page in PAGES if blocks(page, "python") and page != TUTORIAL)
def test_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_files(page, tmp_path)
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), {"__name__": "example"})
        assert capsys.readouterr().out or "print(" not in block


def test_the_tutorial_prints_and_draws_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_files(TUTORIAL, tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    session = {"__name__": "example"}  # unlike those of other pages, each block goes on from the last
    for block in blocks(TUTORIAL, "python"):
        exec(compile(block, TUTORIAL.name, "exec"), session)
        if "print(" in block:
            assert f"{block}```\n\n```text\n{capsys.readouterr().out.rstrip()}\n```" in TUTORIAL.read_text("utf-8")
    session["plt"].close(session["figure"])
    del sys.modules["my_agent"]  # the tutorial's commands load it from another folder
    with Image.open("observation.png") as drawn, Image.open(ROOT / "docs/observation.png") as shown:
        assert drawn.size == shown.size
        # Cell by cell, as fonts differ between machines.
        for axis in session["axes"].flat:
            for x, y in axis.transData.transform([(column, row) for column in range(10) for row in range(10)]):
                assert drawn.getpixel((x, drawn.height - y)) == shown.getpixel((x, shown.height - y))


@for_each(page for page in PAGES if blocks(page, "sh"))
@pytest.mark.slow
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


@for_each(PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in [slugify(heading, "-") for heading in headings(target)], anchor


def test_the_generated_parts_are_up_to_date():
    texts = {
        page.name: page.read_text(encoding="utf-8") for page in PAGES if "<!-- generated" in page.read_text("utf-8")
    }
    assert sorted(re.findall(r"<!-- generated: (\S+) -->", "".join(texts.values()))) == sorted(manual.GENERATORS)
    for name, text in texts.items():
        assert manual.rewritten(text) == text, f"{name} is out of date: run python -m scripts.manual"


def test_a_stale_part_is_rewritten_and_the_text_round_it_kept():
    page = manual.rewritten("Before\n<!-- generated: commands -->\nstale\n<!-- end generated -->\nAfter\n")
    assert page.startswith("Before\n")
    assert page.endswith("After\n")
    assert "stale" not in page
    assert "| `--games <int>` | Games for each agent." in page


@pytest.mark.slow
def test_the_site_builds_strictly_with_every_public_name_and_nothing_from_the_network(tmp_path):
    """One test, so that only one worker builds the site."""
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr

    reference = "".join(page.read_text(encoding="utf-8") for page in tmp_path.glob("api/*.html"))
    assert "doc-module" not in reference, "a submodule hides a public name"
    public = {f"{module}.{name}" for module in PUBLIC for name in importlib.import_module(module).__all__}
    # That warning is exported twice, and listed once.
    public = public - {"battleship_agents.tables.FiringTableWarning"}
    assert public - set(re.findall(r'<h3 id="([^"]+)"', reference)) == set()

    for page in tmp_path.rglob("*.html"):
        assert not re.findall(r'<(?!a )\w+ [^>]*(?:src|href)="(?:https?:)?//[^"]*', page.read_text("utf-8")), page


@pytest.mark.parametrize("name", [*GAMES, "two-player"])
def test_each_env_has_a_page_with_the_same_headings(name):
    assert headings(ROOT / f"docs/envs/{name}.md") == ["Rules", "Actions", "Observation", "Reward", "Options"]


def test_the_citations_and_the_changelog_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"version = {{{version}}}" in blocks(ROOT / "README.md", "bibtex")[0]
    assert headings(ROOT / "CHANGELOG.md")[0] == version


def test_the_help_groups_every_command_and_starts_with_the_main_three(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    groups = capsys.readouterr().out.partition("Train and measure:")[2]
    listed = re.findall(r"^  (\w+)  ", groups, re.MULTILINE)
    assert listed[:3] == ["train", "evaluate", "compare"]
    assert listed == headings(ROOT / "docs/commands.md")
