"""A teacher's folder of entries, from the command line."""

import json
import shutil

import pytest

from battleship_agents import compare, evaluate
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_agents.tables.chain import SHIPPED_TABLES
from tests.helpers import ROOT

SPIRAL = (SHIPPED_TABLES / "spiral.csv").read_text()


@pytest.fixture
def hand_in(tmp_path):
    def hand_in(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return hand_in


def test_bad_entries_are_reported_and_the_rest_are_ranked(run, hand_in, tmp_path):
    hand_in({f"entries/{name}": SPIRAL for name in ("coil.csv", "coil.txt", "spiral", "broken/opening.csv")})
    hand_in({f"entries/{name}": "\0" for name in (".DS_Store", "~$coil.xlsx", "__MACOSX/coil.csv", "photo.png")})
    hand_in({"entries/wordy.csv": SPIRAL.replace("48", "last"), "entries/gappy.csv": SPIRAL.replace("48", "")})
    hand_in({"entries/broken/chain.toml": "[[stage]]\ntable = opening.csv", "entries/run/agent.json": "{"})
    shutil.copytree(
        SHIPPED_TABLES, tmp_path / "entries/diagonals", ignore=lambda _, names: [n for n in names if "j2" not in n]
    )
    (tmp_path / "entries/empty").mkdir()

    status, output, errors = run("compare --competition entries/ --games 20 --json")
    assert status == 0
    turns = {result["agent"]: result["mean_turns"] for result in json.loads(output)["results"]}
    assert set(turns) == {"coil.csv", "coil.txt", "entries/spiral", "gappy.csv", "diagonals/j2fk2.toml"}
    assert turns["diagonals/j2fk2.toml"] == evaluate("j2fk2", games=20, placement="sequential").mean_turns
    skipped = json.loads(output)["skipped"]
    assert set(skipped) == {"wordy.csv", "photo.png", "broken/chain.toml", "empty", "run"}
    assert "cell B1" in skipped["wordy.csv"]
    assert errors == (
        "battleship: warning: entries/gappy.csv can run out, and then goes on at random: "
        "the 3-ship could hide from it at A1-C1, and so could the 2-ship\n"
    )
    assert "Left out: entries/wordy.csv: cell B1" in run("compare --competition entries --games 2")[1]


def test_all_games_takes_a_folder_and_warns_once(run, hand_in):
    hand_in({"entries/gappy.csv": SPIRAL.replace("48", ""), "entries/blank.csv": ""})
    status, output, errors = run("compare entries --all-games --games 2")
    assert (status, errors.count("\n")) == (0, 1)
    assert "Left out: entries/blank.csv" in output


def test_two_folders_keep_their_entries_apart_and_a_saved_agent_is_one_entry(hand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hand_in({"monday/coil.csv": SPIRAL, "friday/coil.csv": SPIRAL})
    shutil.copytree(SHIPPED_WEIGHTS / "hunt-lattice", "friday/network")
    names = {result.agent for result in compare(["monday", "friday", "friday/network"], games=2).results}
    assert names == {"monday/coil.csv", "friday/coil.csv", "friday/network", "friday/friday/network"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare empty", "empty holds no entries"),
        ("compare bad", "no entry can play: bad/short.csv: the table is 9×10"),
        ("compare parity bad/short.csv", "bad/short.csv: the table is 9×10"),
        ("evaluate bad", "use compare"),
        ("evaluate plan.csv", "no firing table at plan.csv"),
        ("train --teacher bad/short.csv --imitation-steps 1", "the table is 9×10"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, hand_in, command, message):
    hand_in({"empty/.DS_Store": "", "bad/short.csv": SPIRAL.partition("\n10,")[0]})
    status, output, errors = run(command)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_a_file_can_be_an_opponent_and_a_teacher(run, tmp_path):
    shutil.copy(ROOT / "tests/samples/tables/markdown.md", tmp_path)
    status, output, _ = run("evaluate parity --game duel --opponent markdown.md --games 4 --json")
    assert (status, json.loads(output)["opponent"]) == (0, "markdown.md")
    briefly = "--imitation-steps 32 --steps 0 --envs 2 --minibatch 32 --validation-games 2 --threads 1"
    status, _, errors = run(f"train demo --teacher markdown.md {briefly}")
    assert (status, errors) == (0, "")
