import json

import pytest

from battleship_agents import solve

RULES = "--height 4 --width 3 --ships 2"


def test_solve_prints_both_values_and_saves_a_file_that_evaluate_plays(run):
    status, output, errors = run(f"solve {RULES} --save mix.txt")
    assert (status, errors) == (0, "")
    assert {f"{87 / 17:.6f}", f"{534 / 103:.6f}", "mix.txt,"} <= set(output.split())
    assert json.loads(run(f"evaluate random {RULES} --fleets mix.txt --json")[1])["games"] == 206


def test_solve_prints_one_json_object(run):
    status, output, errors = run(f"solve {RULES} --json --save mix.txt")
    assert (status, errors) == (0, "")
    assert json.loads(output) == solve(height=4, width=3, ships=(2,)).to_dict()


@pytest.mark.parametrize(
    ("flags", "message"),
    [("", "too large"), (f"{RULES} --sonar", "sonar"), ("--save taken", "exists"), ("--save no/mix", "no folder")],
)
def test_a_refusal_is_one_line(run, tmp_path, flags, message):
    (tmp_path / "taken").write_text("mine")
    status, output, errors = run(f"solve {flags}")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert (tmp_path / "taken").read_text() == "mine"
