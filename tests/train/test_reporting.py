import html
import json
import re
from pathlib import Path

import pytest

from battleship_agents import Report, compare

SMALL = "--height 4 --width 4 --ships 3,2"


def sections(file):
    return re.findall(r'<section id="([a-z]+)', Path(file).read_text(encoding="utf-8"))


def command_in(file):
    words = re.search("<pre>(.*?)</pre>", Path(file).read_text(encoding="utf-8"))[1]
    return html.unescape(re.sub("<.*?>", "", words)).removeprefix("battleship ")


def results_in(file):
    return Path(file).read_text(encoding="utf-8").partition('<section id="method"')[0]


def test_diagnose_saves_replays_that_replay_opens(run):
    Path("sweeper.py").write_text("def policy(observation, mask):\n    print('thinking')\n    return mask.argmax()\n")
    status, out, _ = run(f"diagnose sweeper.py:policy {SMALL} --games 6 --worst 2 --replays worst --json")
    found = json.loads(out)
    assert (status, found["games"], len(found["replays"])) == (0, 6, 2)
    assert f"Fleet sunk after {found['worst_games'][0]['turns']} turns" in run(f"replay {found['replays'][0]}")[1]
    status, out, _ = run(f"diagnose sweeper.py:policy {SMALL} --games 6 --replays worst")
    assert f"{found['finishing']['given_up']:.2f} ±" in out
    assert "…" not in out
    assert (out.count("Saved worst"), len(list(Path("worst").iterdir()))) == (3, 5)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (f"evaluate parity {SMALL} --sonar --salvo 2", "openings diagnosis viewer"),
        (f"compare parity random {SMALL}", "openings matrix diagnosis viewer"),
        (f"compare parity salvo-hard {SMALL} --game duel --opponent random --wrapper none", "openings matrix viewer"),
        (f"compare parity salvo-hard {SMALL} --round-robin", "openings matrix viewer"),
        ("compare heron lattice --low -3,-3", "openings matrix"),
        ("compare j2fk2 --competition --games 1", "published openings diagnosis viewer"),
    ],
)
def test_the_command_on_a_page_repeats_it(run, command, shown):
    verb, _, rest = command.partition(" ")
    status, out, err = run(f"{verb} --games 4 --seed 5 --report=first.html --export games.csv {rest} --json")
    assert (status, json.loads(out)["seed"], err) == (0, 5, "")
    assert set(sections("first.html")) == {"leaderboard", "turns", "method", *shown.split()}
    assert "did not play each other" not in results_in("first.html")
    again = command_in("first.html").split()[-1]
    assert run(command_in("first.html"))[1].endswith(f"Wrote {again}.\n")
    assert results_in(again) == results_in("first.html")


def test_the_command_on_a_repeated_page_runs_too(run):
    command = "compare heron --games 2 --report first.html"
    for _ in range(4):
        assert run(command)[0] == 0
        command = command_in(command.split()[-1])


def test_a_result_is_shown_though_its_files_cannot_be_written(run, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    status, out, err = run(f"evaluate parity {SMALL} --games 4 --export games.csv --report page.html --json")
    assert (status != 0, json.loads(out)["games"], err.count("No space")) == (True, 4, 2)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_a_duels_page_does_not_call_agents_equal_above_a_matrix_that_says_otherwise(run):
    out = run("compare salvo-hard salvo-easy salvo-medium --game duel --games 40 --report page.html")[1]
    page = results_in("page.html")
    assert "but salvo-medium wins 82.5% of their own duels" in page
    assert "Level with #3, but wins their duels" in page
    assert "annot be told apart from #" not in page
    assert "but salvo-medium wins 82.5% of their own duels" in out


def test_the_command_on_a_page_from_python_repeats_it(run):
    comparison = compare(["parity", "random"], games=4, seed=2, height=5, width=4, ships=(2, 2), touching=False)
    Report(comparison, diagnosed_games=2).save("first.html")
    assert run(command_in("first.html"))[0] == 0
    assert results_in(command_in("first.html").split()[-1]) == results_in("first.html")


def test_the_commands_of_two_pages_write_two_files(run):
    for seed in (1, 2):
        run(f"compare heron --games 2 --seed {seed} --report {seed}.html")
    assert [run(command_in(f"{seed}.html"))[0] for seed in (1, 2)] == [0, 0]


def test_all_games_make_one_page(run):
    assert run("compare salvo-hard --all-games --games 1 --report all.html")[0] == 0
    counts = {name: sections("all.html").count(name) for name in ("overview", "leaderboard", "diagnosis", "viewer")}
    assert counts == {"overview": 1, "leaderboard": 3, "diagnosis": 2, "viewer": 3}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate parity --report taken.html", "already exists"),
        ("compare --report nowhere/page.html", "there is no folder nowhere"),
        ("compare --report parity", "ends in .html"),
        ("compare --figures taken.html/figures", "is a file"),
        ("compare --figures full", "turns.svg already exists"),
        ("compare --report a.html --figures a.html", "both a file and"),
        ("compare --report a.html --diagnosed-games 501", "from 1 to 500"),
        ("compare --diagnosed-games 5", "goes with --report"),
        ("compare --game duel --report a.html --diagnosed-games 5", "only Hunt is diagnosed"),
        ("compare --round-robin --figures new --diagnosed-games 5", "only Hunt is diagnosed"),
        ("diagnose parity --replays taken.html", "is a file"),
        ("diagnose parity --worst-by luck", "choose from turns, given-up"),
        ("diagnose parity --worst -1", "--worst"),
        ("diagnose heron", "in Rangefinder the agent fires none"),
    ],
)
def test_a_mistake_is_refused_before_any_game(run, monkeypatch, command, cause):
    monkeypatch.delattr("battleship_agents.evaluation.dispatch.play_chunk")
    Path("taken.html").write_text("mine")
    Path("full").mkdir()
    Path("full/turns.svg").touch()
    status, out, err = run(command)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert sorted(path.name for path in Path().iterdir()) == ["full", "taken.html"]


def test_figures_without_their_extra_are_refused_before_any_game(run, monkeypatch):
    monkeypatch.delattr("battleship_agents.evaluation.dispatch.play_chunk")
    monkeypatch.setattr("battleship_env.checks.find_spec", lambda module: None)
    status, _, err = run("evaluate parity --figures figures")
    assert status == 2
    assert ".[figures]" in err
