"""Other people's policies on the command line."""

import json
import os
import sys
from pathlib import Path

import pytest

from battleship_agents import as_agent, evaluate, read_games
from battleship_agents.importing import parse_reference
from battleship_env import Rules

MODULE = """
print("imported")
not_a_policy = 3

def first(observation, mask):
    return mask.argmax()

class First:
    def __init__(self, rules):
        self.cells = rules.cells

    def begin(self, rows, seeds):
        pass

    def act(self, observations, masks):
        return masks[:, : self.cells].argmax(1)

def build(rules):
    return First(rules)

class Needy(First):
    def __init__(self, weights):
        pass

import battleship_env
made = First(battleship_env.Rules())
"""


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    files = dict.fromkeys(("mine.py", "random.py", "far away/mine.py", "lab/policies.py"), MODULE)
    files |= {"typo.py": "def (", "quits.py": "raise SystemExit(1)", "needy.py": "import not_installed", "bad.zip": ""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    yield
    for name in ("mine", "loud", "lab", "lab.policies"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "policy",
    [
        "mine:first",
        pytest.param("mine:First", marks=pytest.mark.slow),
        pytest.param("mine:made", marks=pytest.mark.slow),
        pytest.param("mine:build", marks=pytest.mark.slow),
        pytest.param("random:first", marks=pytest.mark.slow),
        pytest.param("lab.policies:first", marks=pytest.mark.slow),
        pytest.param("far away/mine.py:made", marks=pytest.mark.slow),
    ],
)
def test_a_policy_in_a_module_plays_either_seat(run, policy):
    def first(observation, mask):
        return mask.argmax()

    status, output, _ = run(f"evaluate '{policy}' --games 8 --json")
    assert (status, json.loads(output)) == (0, evaluate(first, games=8).to_dict() | {"agent": policy})
    duel = json.loads(run(f"evaluate '{policy}' --opponent '{policy}' --game duel --games 8 --json")[1])
    assert duel["win_rate"] == evaluate(first, opponent=first, game="duel", games=8).win_rate


def test_a_policy_that_fails_in_every_game_ends_the_command_with_its_reason(run):
    Path("broken.py").write_text("def policy(observation, mask):\n    return 1 / 0\n")
    status, output, error = run("evaluate broken.py:policy --games 3")
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert "failed in every game" in error
    assert "(broken.py, line 2)" in error


def test_a_wrapper_is_named_by_a_flag_and_its_output_stays_off_stdout(run):
    Path("chatty.py").write_text("def same(env):\n    print('wrapping')\n    return env\n")
    result = json.loads(run("evaluate parity --wrapper chatty.py:same --games 8 --json")[1])
    assert (result["wrapper"], result["mean_return"]) == ("chatty.py:same", -evaluate("parity", games=8).mean_turns)
    status, _, error = run("compare parity random --round-robin --wrapper chatty.py:same")
    assert (status, "leave out --wrapper" in error) == (2, True)


@pytest.mark.parametrize("path", [r"C:\runs\mine", "C:/runs/mine", r"C:\tables\coil.csv", "runs/12:30"])
def test_a_path_with_a_colon_is_not_a_module(path):
    assert parse_reference(path) is None
    assert parse_reference(f"{path}.py:first")[:2] == (f"{path}.py", "first")


def test_nothing_in_a_folder_of_entries_is_imported_unless_allowed(run, tmp_path):
    (tmp_path / "lab/policies.py").write_text("open('ran', 'w').close()\npolicy = lambda _, mask: mask.argmax()")
    status, output, errors = run("compare lab parity --games 2")
    assert (status, errors, (tmp_path / "ran").exists()) == (0, "", False)
    assert "Left out: lab/policies.py" in output
    assert "--allow-code" in output
    status, output, _ = run("compare lab --allow-code --games 2 --json")
    assert (status, json.loads(output)["results"][0]["agent"], (tmp_path / "ran").exists()) == (0, "policies.py", True)


def test_a_policys_output_and_change_of_folder_stay_its_own(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loud.py").write_text(
        "import os, subprocess, sys\nos.chdir('lab')\nos.write(1, b'from C')\n"
        "subprocess.run([sys.executable, '-S', '-c', 'print(7)'])\n"
        "def first(observation, mask):\n    assert os.path.exists('policies.py')\n    return mask.argmax()"
    )
    result = evaluate("loud.py:first", games=2)
    assert (result.faults, Path.cwd(), *capfd.readouterr()) == ([], tmp_path, "", f"from C7{os.linesep}")
    as_agent("loud.py:first", Rules())  # as training and play do, in this process
    assert Path.cwd() == tmp_path


def test_a_round_robin_is_shown_and_exported(run):
    status, output, _ = run("compare mine:first parity random --round-robin --games 6 --export games.csv")
    assert status == 0
    assert output.split() == str(read_games("games.csv")).split()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate absent:first", "No module named 'absent'"),
        ("evaluate absent.py:first", "no Python file at absent.py"),
        ("compare absent.py:first parity", "no Python file at absent.py"),
        ("compare typo:first quits:first", "no entry can play: typo cannot be imported"),
        ("evaluate mine:frist", "did you mean 'first'"),
        ("evaluate mine.py", "as in mine.py:my_policy"),
        ("evaluate mine:not_a_policy", "mine:not_a_policy is 3"),
        ("evaluate mine:Needy", "cannot be made: TypeError"),
        ("evaluate os:getcwd", "must take an observation and a mask"),
        ("evaluate typo:first", "(typo.py, line 1)"),
        ("evaluate quits:first", "SystemExit"),
        ("evaluate needy:first", "No module named 'not_installed' (needy.py, line 1)"),
        ("evaluate bad.zip", "pass --allow-pickle"),
        ("evaluate bad.zip --allow-pickle", "cannot be loaded as a Stable-Baselines3 model"),
        ("evaluate absent:first --export games.txt", "ends in .csv or .json"),
        ("evaluate absent:first --export nowhere/games.csv", "no folder nowhere"),
        ("evaluate random --move-timeout -1", "move_timeout must be"),
        ("evaluate random --workers 0", "workers must be"),
        ("evaluate random --workers 2 --scheduler 127.0.0.1:1", "give only one"),
        ("compare parity --round-robin", "two agents or more"),
        ("compare parity random --round-robin --game hunt", "needs a duel"),
        ("compare --round-robin --opponent parity", "leave out"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, command, message):
    status, output, errors = run(command)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
