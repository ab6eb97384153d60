"""`battleship advise`."""

import json
from pathlib import Path

import pytest

from battleship_agents import advise

ANSWERS = '"B7 miss" "C3 hit" "C4 sunk 2"'


@pytest.mark.parametrize("typed", [ANSWERS, "B7 miss C3 hit C4 sunk 2", "b7:miss c3:hit c4:sunk2", 'mine "C4 sunk 2"'])
def test_answers_come_as_arguments_or_in_a_file(run, typed):
    Path("mine").write_text("B7 miss\nC3 hit\n")
    status, out, err = run(f"advise {typed} --height 7 --width 8 --ships 3,2 --json")
    wanted = advise(["B7 miss", "C3 hit", "C4 sunk 2"], height=7, width=8, ships=(3, 2))
    assert (status, err, json.loads(out)["best"], json.loads(out)["odds"]) == (0, "", wanted.best, wanted.odds.tolist())


def test_the_odds_are_drawn_as_a_board(run):
    out = run('advise "A1 hit" "A2 miss" --height 2 --width 4 --ships 3')[1]
    assert [line.split() for line in out.splitlines()[1:4]] == [[*"ABCD"], ["1", "X", "100", "100", "0"], [*"2o000"]]
    assert out.endswith("Afloat: 3\nBest shots: B1 (100.0%), C1 (100.0%)\n")


@pytest.mark.parametrize(
    ("typed", "message"),
    [("A1 hit A2 miss B1 miss", "answer 3 ('B1 miss') cannot be true"), ("mine.txt", "mine.txt: No such file")],
)
def test_a_mistake_gets_one_line(run, typed, message):
    status, out, err = run(f"advise {typed} --json")
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)
