"""The benchmarks play legally and count honestly. Nothing here is timed."""

import os

import numpy as np
import pytest
from rich.console import Console

from battleship_env import BattleshipVectorEnv
from benchmarks import speed
from benchmarks.racing import machine, ours, peers, sections
from benchmarks.racing.turns import Result, Workload, alone, in_turns

# In CI a skip would hide a broken install.
pytestmark = pytest.mark.skipif(bool(machine.missing_packages()) and not os.environ.get("CI"), reason="needs the peers")
RANDOM_FIRE = 95.39  # shots a game


@pytest.mark.parametrize("make", [peers.popgym, lambda: ours.single_hunt(illegal="raise")], ids=["popgym", "ours"])
def test_both_hunts_are_whole_games_of_random_fire(make):
    one_game = make()
    assert np.mean([one_game() for _ in range(400)]) == pytest.approx(RANDOM_FIRE, abs=0.8)


def test_both_duels_are_whole_games():
    assert 10 + 2 * 17 - 1 <= peers.open_spiel()() < 10 + 200
    assert 17 <= ours.single_duel(illegal="raise")() < 100


@pytest.mark.parametrize(
    ("game", "reads_masks"), [("hunt", False), ("hunt", True), ("duel", True), ("hide", True), ("classic", True)]
)
def test_a_vector_env_plays_legally_and_a_reset_is_not_counted_as_a_step(game, reads_masks, monkeypatch):
    burst = ours.vector(game, 100, reads_masks=reads_masks, illegal="raise")
    step, resets = BattleshipVectorEnv.step, []

    def watched(envs, actions):
        if not resets:
            resets.append(sum(state.over for state in envs.get_states()))
        result = step(envs, actions)
        resets.append(np.sum(result[2] | result[3]))  # at the next step
        return result

    monkeypatch.setattr(BattleshipVectorEnv, "step", watched)
    assert burst() == 100 * len(resets[1:]) - sum(resets[:-1])
    assert sum(resets) > 50


@pytest.mark.parametrize("name", ["popgym-medium", "pobax"])
def test_the_memory_env_never_repeats_a_shot_and_a_reset_is_not_counted_as_a_step(name, monkeypatch):
    burst, step, infos = ours.vector_memory(100, name), BattleshipVectorEnv.step, []

    def watched(envs, actions):
        infos.append((result := step(envs, actions))[4] | {"resets": np.sum(result[1] == 0)})
        return result

    monkeypatch.setattr(BattleshipVectorEnv, "step", watched)
    steps, resets = burst(), sum(info["resets"] for info in infos)
    assert steps == 100 * len(infos) - resets
    assert resets > 50
    assert not any(info["illegal"].any() for info in infos)


@pytest.mark.parametrize(("hider", "kinds"), [(3, 3), ("people", 1024)])
def test_a_hiders_workload_plays_its_fleets(hider, kinds, monkeypatch):
    burst, step, stepped = ours.hidden_by(hider), BattleshipVectorEnv.step, []
    monkeypatch.setattr(BattleshipVectorEnv, "step", lambda envs, actions: stepped.append(envs) or step(envs, actions))
    burst()
    assert len({str(state.fleet) for state in stepped[0].get_states()}) == kinds


@pytest.mark.slow
def test_each_workload_gets_every_round_and_a_process_of_its_own():
    results = in_turns({"small": Workload("peers.popgym"), "large": Workload("ours.only_copying", (50_000,))}, 2, 0)
    assert [len(result.rates) for result in results.values()] == [2, 2]
    assert results["small"].peak_megabytes + 100 < results["large"].peak_megabytes


def test_another_checkout_is_measured_with_its_own_code(tmp_path):
    (racing := tmp_path / "benchmarks/racing").mkdir(parents=True)
    (racing / "ours.py").write_text("import battleship_env\ndef single_hunt():\n    return battleship_env.AGE")
    (tmp_path / "battleship_env.py").write_text("AGE = 'old'")
    assert alone(Workload("ours.single_hunt", checkout=tmp_path)) == "old"


def test_a_ratio_is_taken_within_each_round():
    results = {"ours": Result([10, 200, 30], 1), "theirs": Result([5, 100, 1], 1)}
    console = Console(width=120)
    with console.capture() as shown:
        console.print(*sections.rates_and_ratios(results, [("ours", "theirs")]))
    assert "ours theirs 2.00× 2.00× to 16.00×" in " ".join(shown.get().split())


def test_an_unknown_section_is_refused_before_any_work(capsys):
    with pytest.raises(SystemExit, match="2"):
        speed.main(["peers", "pears"])
    assert "no section 'pears'" in capsys.readouterr().err
