import json
import shlex
import subprocess
import sys

import pytest

import battleship_train
from battleship_agents import AGENT_NAMES, evaluate


def test_evaluate_prints_one_json_object_and_nothing_else(run):
    status, output, errors = run("evaluate salvo-hard --games 50 --seed 3 --json --ships '4, 2' --no-touching")
    assert (status, errors) == (0, "")
    assert json.loads(output) == evaluate("salvo-hard", games=50, seed=3, ships=(4, 2), touching=False).to_dict()
    assert "win_rate" not in json.loads(output)
    assert json.loads(run("evaluate salvo-hard --game duel --opponent random --games 9 --json")[1])["win_rate"] == 1


@pytest.mark.parametrize("flags", ["", "--game duel", "--competition", "--all-games"])
def test_compare_shows_every_built_in_agent_whole_in_80_columns(run, flags):
    status, output, _ = run(f"compare --games 2 {flags}")
    assert status == 0
    assert {"random", "hunt-target", "j2fk2", "salvo-medium", "search", "ppo"} <= set(output.split())
    assert "…" not in output


def test_train_then_compare_as_the_demo_does(run, tmp_path):
    flags = "--steps 256 --envs 16 --learning-rate 0.01 --validation-games 4 --threads 1"
    for folder in ("demo-1", "demo-2"):
        status, output, errors = run(f"train demo {flags}")
        assert (status, errors) == (0, "")
        assert folder in output
        assert "did best on the validation fleets, from step 256" in output
    assert json.loads((tmp_path / "runs/demo-1/agent.json").read_text())["recipe"]["learning_rate"] == 0.01
    (tmp_path / "runs/demo-1").rename(tmp_path / "[bold]mine")
    rows = {
        line.split()[0]: line.split()[1:]
        for line in run("compare [bold]mine --baselines --all-games --games 4")[1].splitlines()
        if line.strip()
    }
    assert rows["[bold]mine"][-2:] == ["-", "-"]
    assert "-" not in rows["ppo"]


def test_the_demo_recipe_learns_from_the_command_line(run):
    board = "--height 5 --width 5 --ships 3,2"
    assert run(f"train demo {board} --steps 12288 --envs 64 --validation-games 4 --threads 1 --out mine")[0] == 0
    results = json.loads(run(f"compare mine random {board} --games 500 --json")[1])["results"]
    turns = {result["agent"]: result["mean_turns"] for result in results}
    assert turns["mine"] < 0.75 * turns["random"]


@pytest.mark.parametrize("game", ["duel", "salvo", "classic"])
def test_with_no_recipe_it_learns_from_scratch_and_meets_only_the_opponent_that_is_named(run, game):
    flags = "--height 4 --width 4 --ships 2 --steps 32 --envs 2 --minibatch 32 --validation-games 0"
    status, output, _ = run(f"train --game {game} --opponent parity {flags}")
    assert (status, "Trained for 32 steps" in output, "salvo-hard" in output) == (0, True, False)
    assert "PPO from scratch against parity" in output


def test_two_commands_that_start_together_get_a_folder_each(run, tmp_path, monkeypatch):
    command, load = "train --steps 0 --validation-games 0", battleship_train.load_recipe

    def start_another(*arguments, **overrides):
        monkeypatch.setattr(battleship_train, "load_recipe", load)
        assert run(command)[0] == 0
        return load(*arguments, **overrides)

    monkeypatch.setattr(battleship_train, "load_recipe", start_another)
    assert run(command)[0] == 0
    assert sorted(path.parent.name for path in tmp_path.glob("runs/*/agent.json")) == ["hunt-1", "hunt-2"]


def test_a_saved_start_brings_its_rules_and_a_recipe_for_fine_tuning(run, tmp_path):
    flags = "--steps 0 --imitation-steps 0 --validation-games 0"
    assert run(f"train --game salvo --height 7 --channels 4 {flags}")[0] == 0
    assert run(f"train --start runs/duel-1 --width 8 --pool parity,random {flags}")[0] == 0
    card = json.loads((tmp_path / "runs/fine-tune-duel-1/agent.json").read_text())
    assert [card["rules"][name] for name in ("height", "width", "salvo")] == [7, 8, "ships"]
    assert (card["network"]["channels"], card["recipe"]["pool"]) == (4, ["parity", "random"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate salvo-herd", "did you mean 'salvo-hard'"),
        ("evaluate ''", "unknown agent"),
        ("evaluate runs/none", "no saved agent at runs"),
        ("evaluate .", "has no agent.json"),
        ("evaluate", "Missing argument"),
        ("evalute random", "No such command"),
        ("evaluate random --gmes 3", "No such option"),
        ("evaluate random --games many", "Invalid value for '--games'"),
        ("evaluate random --games 0", "games must be"),
        ("evaluate random --seed -1", "seed must be"),
        ("evaluate random --height 27", "2 to 26"),
        ("evaluate random --ships five", "--ships takes lengths"),
        ("evaluate random --height 5 --width 5 --no-touching", "cannot fit"),
        ("evaluate random --opponent parity", "needs a duel"),
        ("evaluate ppo --sonar --ships 3,2", "no shipped weights"),
        ("compare random nobody", "unknown agent 'nobody'"),
        ("compare --competition --sonar", "sonar cannot be changed"),
        ("compare --all-games --height 8", "default rules"),
        ("train huntt", "did you mean 'hunt'"),
        ("train none.toml", "no recipe file"),
        ("train --gamma 2", "gamma must be"),
        ("train duel --opponent nobody", "unknown agent"),
        (f"train --out {shlex.quote(__file__)}", "already exists"),
        (f"train --out {shlex.quote(__file__)}/run", "is a file"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, tmp_path, command, message):
    status, output, errors = run(command)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


def test_without_the_train_extra_ppo_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for command in ("evaluate ppo", "train demo"):
        status, _, errors = run(command)
        assert (status, errors.count("\n")) == (2, 1)
        assert 'pip install ".[train]"' in errors
    assert list(json.loads(run("compare --games 1 --json")[1])["skipped"]) == ["ppo"]


def test_help_names_every_agent_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "battleship_train", "evaluate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in AGENT_NAMES)
    assert not any(module in done.stderr for module in ("numba", "torch", "gymnasium"))


def test_the_first_help_lists_every_command_in_full_without_loading_rich():
    command = [sys.executable, "-X", "importtime", "-m", "battleship_train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in ("compare", "evaluate", "diagnose", "train", "play", "replay", "locate"))
    assert "..." not in done.stdout.partition("Commands")[2]
    assert "rich.console" not in done.stderr
