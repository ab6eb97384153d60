"""`fleets` and `own_fleets` in training, sweeps, the SB3 adapter and `battleship play`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from battleship_agents import evaluate
from battleship_agents.players.neural.card import read_card
from battleship_env import ENV_IDS, Replay
from battleship_train import make_sb3_env, resume, sweep, train
from tests.train.small import SMALL, learner_for, small, stop_at, weights

CORNER, MIDDLE = [(0, 0, "h"), (1, 0, "h")], [(1, 2, "v"), (2, 3, "h")]
HIDER = "class Middle:\n    def hide(self, seeds):\n        return [[(1, 2, 'v'), (2, 3, 'h')]] * len(seeds)\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corner.txt").write_text("A1-C1, A2-B2\n")
    Path("two.txt").write_text("A1-C1, A2-B2\nC2-C4, D3-E3\n")
    Path("middle_hider.py").write_text(HIDER)


def fleets_after_many_games(env):
    """Each row's `(fleet, own fleet)`, once every row has been dealt anew."""
    env.reset()
    ended = np.zeros(env.num_envs, bool)
    while not ended.all():
        ended |= env.step(env.action_masks().argmax(1))[2]
    return [(state.fleet, state.own_fleet) for state in env.env_method("get_state")]


def test_a_run_trains_and_validates_on_its_hider_and_records_it():
    run = train(small(fleets=Path("corner.txt"), steps=2560, learning_rate=0.02, critic="fleet"), "run")
    card = read_card(run)
    assert (card.recipe["fleets"], "came from corner.txt" in card.method) == ("corner.txt", True)
    assert card.best_validation[1:] == (evaluate(run, fleets="corner.txt").mean_turns, 0)


def test_each_side_keeps_its_hider_from_game_to_game():
    recipe = small("duel", {"reposition": False}, fleets="corner.txt", own_fleets="middle_hider.py:Middle", envs=16)
    list((learner := learner_for(recipe)).run())
    batch = learner.collectors[0].batch
    assert batch.games.status["games_dealt"].min() > 1
    assert [(batch.state(row).fleet, batch.state(row).own_fleet) for row in range(16)] == [(CORNER, MIDDLE)] * 16


def test_the_sb3_adapter_takes_any_hider_and_any_seeker():
    env = make_sb3_env(f"battleship_env:{ENV_IDS['hunt']}", 4, 0, fleets="middle_hider.py:Middle", **SMALL)
    assert [fleet for fleet, _ in fleets_after_many_games(env)] == [MIDDLE] * 4
    turns = {}
    for seeker in ("random", "salvo-hard"):
        (env := make_sb3_env(ENV_IDS["hide"], 64, 0, seeker=seeker, **SMALL)).reset()
        *_, (_, rewards, ended, infos) = (env.step(env.action_masks().argmax(1)) for _ in SMALL["ships"])
        assert ended.all()
        assert rewards.tolist() == [info["turns"] for info in infos] == [info["episode"]["r"] for info in infos]
        turns[seeker] = rewards.mean()
    assert turns["random"] > turns["salvo-hard"] + 3


def test_a_run_resumes_from_any_folder_but_only_on_the_same_fleets(tmp_path, monkeypatch):
    recipe = small(fleets="two.txt")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, run := tmp_path / "run", stop_at(512))
    unbroken = train(recipe, tmp_path / "unbroken")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    (tmp_path / "two.txt").unlink()
    with pytest.raises(ValueError, match=r"fleets came from .*two\.txt, which is gone"):
        resume(run)
    (tmp_path / "two.txt").write_text("A1-C1, A2-B2\n")
    with pytest.raises(ValueError, match=r"two\.txt, which has changed"):
        resume(run)
    (tmp_path / "two.txt").unlink()
    Path("two.txt").write_text("b2-a2; c1-a1\r\n\r\nc2-c4; d3-e3\r\n")
    assert weights(resume(run)) == weights(unbroken)


def test_a_sweep_sends_its_hiders_to_the_workers():
    recipe = small("duel", fleets="two.txt", own_fleets="middle_hider.py:Middle", steps=128, envs=16)
    with ThreadPoolExecutor(1) as pool:
        (run,) = sweep(recipe, "sweep", executor=pool)
    assert run.error is None
    assert weights(run.folder) == weights(train(recipe, "alone"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --fleets peeple", "did you mean 'people'"),
        ("train --fleets corner.txt", "corner.txt: line 1"),
        ("sweep demo --fleets missing.csv", "missing.csv"),
        ("train --own-fleets people", "Hunt has none"),
        ("train --game hide --fleets people", "Hide has none"),
        ("train --game rangefinder --fleets people", "Rangefinder has none"),
        ("play --game hunt --own-fleets people", "Hunt has none"),
        ("play --place --own-fleets people", "goes without --place"),
    ],
)
def test_a_bad_hider_gets_one_line_before_anything_is_made(run, command, message):
    status, output, errors = run(command)
    assert (status, output, errors.count("\n"), Path("runs").exists()) == (2, "", 1, False)
    assert message in errors


def test_a_recipe_takes_only_hiders_that_it_can_record():
    with pytest.raises(ValueError, match="fleets must be a hider's name, a fleet file"):
        small(fleets=[CORNER])


@pytest.mark.parametrize("game", ["duel", "classic"])
def test_play_deals_both_fleets_from_hiders(run, game):
    flags = "--height 5 --width 5 --ships 3,2 --fleets corner.txt --own-fleets middle_hider.py:Middle"
    status, output, _ = run(f"play --game {game} {flags} --first me --save game.json")
    dealt = Replay.load("game.json").opening()
    assert (status, "Ship of length" in output, dealt.fleet, dealt.own_fleet) == (0, False, CORNER, MIDDLE)
