import json
from dataclasses import fields

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from battleship_agents import compare, evaluate
from battleship_agents.registry import SHIPPED_WEIGHTS
from battleship_train import Recipe, load_recipe, train
from battleship_train.cli.flags import RECIPE_FLAGS

SMALL = {"height": 5, "width": 5, "ships": [3, 2]}


def small(recipe="hunt", rules=None, **overrides):
    sizes = {"envs": 64, "rollout_steps": 8, "minibatch": 128, "channels": 16, "steps": 1024, "imitation_steps": 0}
    return load_recipe(recipe, **sizes | overrides, rules=SMALL | (rules or {}))


def test_ppo_learns_a_small_board_and_records_its_run(tmp_path):
    recipe = small(steps=20_000, seed=3)
    trained, untrained = train(recipe, tmp_path / "run"), train(small(steps=0, seed=3), tmp_path / "new")
    results = compare({"trained": trained, "untrained": untrained, "baseline": "hunt-target"}, games=1000)
    assert results["baseline"].behind(results["trained"]).low > 0.5
    assert results["untrained"].behind(results["trained"]).low > 2

    card = json.loads((trained / "agent.json").read_text())
    assert (card["format_version"], card["seed"], card["steps"]) == (1, 3, 20_480)
    assert (card["rules"], card["recipe"]) == (recipe.rules.to_dict(), recipe.to_dict())
    logs = EventAccumulator(str(trained / "tensorboard")).Reload()
    assert {"game/turns", "time/fps", "train/approx_kl"} <= set(logs.Tags()["scalars"])


def test_imitation_learns_to_duel(tmp_path):
    run = train(small("duel", imitation_steps=40_000, steps=512, blocks=1), tmp_path / "run")
    assert evaluate(run, games=500, opponent="hunt-target").score.low > 0.7


def test_the_seed_decides_the_weights(tmp_path):
    runs = [
        train(small("duel", seed=seed, imitation_steps=512), tmp_path / str(run)) for run, seed in enumerate((1, 1, 2))
    ]
    first, twin, other = ((run / "weights.safetensors").read_bytes() for run in runs)
    assert first == twin != other


@pytest.mark.parametrize(
    "rules",
    [
        {"height": 2, "width": 9, "ships": [6, 1], "reveal": "nothing", "sonar": False},
        {"ships": [1, 1], "touching": False, "max_pings": 1, "reposition": False},
    ],
)
def test_odd_rules_train_against_any_agent(tmp_path, rules):
    run = train(small("duel", rules, opponent="parity", reward="misses"), tmp_path / "run")
    assert evaluate(run, games=10).illegal_actions == 0


def test_volleys_train(tmp_path):
    run = train(small("duel", {"game": "salvo"}, imitation_steps=512), tmp_path / "run")
    result = evaluate(run, games=10)
    assert (result.trial.rules.salvo, result.illegal_actions) == ("ships", 0)


@pytest.mark.parametrize("method", [{"steps": 8000}, {"steps": 0, "imitation_steps": 8000, "teacher": "heron"}])
def test_rangefinder_is_learnt(tmp_path, method):
    recipe = load_recipe("rangefinder", envs=32, rollout_steps=8, minibatch=64, rules={"high": (5, 4)}, **method)
    assert evaluate(train(recipe, tmp_path / "run"), games=300).mean_turns < 4  # guessing at random takes 15.5


def test_ctrl_c_keeps_the_agent_so_far_and_a_run_is_never_overwritten(tmp_path):
    def interrupt(done, figures):
        if done == 1024:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(small(steps=10**6), tmp_path, interrupt)
    with pytest.raises(ValueError, match="never overwrites"):
        train(small(), tmp_path)
    assert json.loads((tmp_path / "agent.json").read_text())["steps"] == 1024
    assert evaluate(tmp_path, games=2).won.all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learning_rte = 0.1", "unknown recipe key 'learning_rte' .did you mean 'learning_rate'"),
        ("[rules]\nhieght = 8", "did you mean 'height'"),
        ("rules = 3", "rules must be a table"),
        ("steps = ", "mine.toml: Invalid value"),
        ('steps = "many"', "steps must be a whole number"),
        ("gamma = 1.5", "gamma must be a number from 0 to 1"),
        ("entropy = nan", "entropy must be a number"),
        ("minibatch = 100", "must divide"),
        ('reward = "win"', "needs a duel"),
        (f"seed = {2**62}", "seed must be a whole number from 0 to 4294967295"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        load_recipe(tmp_path / "mine.toml")


def test_a_recipe_saved_on_windows_is_read(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbfsteps = 1e6\r\n[rules]\r\nsonar = true\r\n")
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.steps, recipe.rules.sonar) == (1_000_000, True)


@pytest.mark.parametrize("folder", sorted(SHIPPED_WEIGHTS.iterdir()), ids=lambda folder: folder.name)
def test_each_shipped_agent_was_trained_by_the_recipe_of_its_name(folder):
    card, recipe = json.loads((folder / "agent.json").read_text()), load_recipe(folder.name)
    assert card["recipe"] == recipe.to_dict()
    assert card["steps"] >= recipe.steps


def test_every_recipe_key_has_a_flag():
    assert {flag.name for flag in RECIPE_FLAGS} == {field.name for field in fields(Recipe)} - {"rules"}
