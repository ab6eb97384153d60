import json
import time
from dataclasses import fields, replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from battleship_agents import compare, evaluate
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_agents.players.neural.card import DESIGNS, NetworkShape, Validation, best_of, read_card
from battleship_agents.players.neural.network import BattleshipNetwork
from battleship_env import Rules
from battleship_env.geometry import legal_places
from battleship_train import Recipe, load_recipe, resume, sweep, train
from battleship_train.app.cli.flags import RECIPE_FLAGS
from battleship_train.recipe import RECIPE_NAMES
from battleship_train.training.checkpoint import read_checkpoint
from battleship_train.training.opponents import Pool
from battleship_train.training.torch_utils import choose_device, gradient_step
from tests.train.small import learner_for, plays_properly, small, stop_at, weights


@pytest.mark.slow
def test_ppo_learns_a_small_board_and_records_its_run(tmp_path):
    recipe = small(steps=20_000, seed=3, validate_every=10**6)
    untrained, clock = train(small(steps=0, seed=3), tmp_path / "new"), [time.process_time()]
    trained = train(recipe, tmp_path / "run", lambda *_: clock.append(time.process_time()))
    results = compare({"trained": trained, "untrained": untrained, "baseline": "hunt-target"}, games=1000)
    assert results["baseline"].behind(results["trained"]).low > 0.5
    assert results["untrained"].behind(results["trained"]).low > 5

    card = json.loads((trained / "agent.json").read_text())
    assert (card["format_version"], card["seed"], card["steps"]) == (3, 3, 20_480)
    assert card["method"] == "PPO from scratch."
    assert round(clock[-2] - clock[1]) <= card["cpu_seconds"] <= round(clock[-1] - clock[0])
    assert (card["rules"], card["recipe"]) == (recipe.rules.to_dict(), recipe.to_dict())
    logs = EventAccumulator(str(trained / "tensorboard")).Reload()
    assert {"game/turns", "time/fps", "train/approx_kl", "validation/turns"} <= set(logs.Tags()["scalars"])


@pytest.mark.slow
def test_the_fleet_critic_teaches_a_lattice_network_and_narrows_its_validation(tmp_path):
    recipe = small("hunt-lattice", steps=25_000, warm_up=0, blocks=1, learning_rate=0.01, validation_games=1000)
    run = train(recipe, tmp_path)
    results = compare({"trained": run, "baseline": "hunt-target"}, games=4000)
    assert results["baseline"].behind(results["trained"]).low > 0.8
    validation, measured = read_card(run).best_validation, results["trained"].score
    assert validation.score == pytest.approx(results["trained"].mean_turns, abs=0.15)
    assert validation.margin < (measured.high - measured.low) / 2  # with a quarter of the games


def test_the_best_weights_are_kept_when_training_makes_them_worse(tmp_path):
    first = train(small(imitation_steps=8000, steps=0), tmp_path / "first")
    spoiling = {"learning_rate": 0.3, "entropy": 100, "validation_games": 200, "validate_every": 512}
    second = train(small(start=str(first), **spoiling), tmp_path / "second")
    card = read_card(second)
    assert [point.steps for point in card.validation] == [0, 512, 1024]
    assert card.validation[0].score + 1 < card.validation[-1].score
    assert (card.steps, weights(second)) == (0, weights(first))


@pytest.mark.parametrize(("game", "kept"), [("hunt", 2), ("duel", 3)])
def test_of_scores_that_cannot_be_told_apart_the_latest_is_best(game, kept):
    curve = tuple(Validation(step, score, 0.05) for step, score in enumerate((0.7, 0.4, 0.44, 0.68, 0.5)))
    assert best_of(curve, Rules(game=game)).steps == kept


def test_a_lucky_rough_score_does_not_beat_a_later_precise_one():
    assert best_of((Validation(1, 43.7, 0.5), Validation(2, 44.0, 0.1)), Rules()).steps == 2


@pytest.mark.parametrize(
    ("start", "design", "rules"),
    [
        ("ppo", "lattice", {"height": 7, "width": 12}),
        ("ppo", "general", {"touching": False}),
        ("ppo/duel", "lines", {"touching": False, "sonar": True}),
        ("ppo/duel", "lines", {"height": 8}),
    ],
)
def test_a_shipped_agent_is_carried_over_to_other_rules(tmp_path, start, design, rules):
    run = train(load_recipe("hunt", start=start, steps=0, validation_games=0, rules=rules), tmp_path)
    results = compare({"carried": run, "baseline": "hunt-target"}, games=100)
    assert (read_card(run).network.design, read_card(run).method) == (design, f"The weights of {start}.")
    assert results["baseline"].behind(results["carried"]).low > 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"start": "salvo-hard"}, "has no weights to start from"),
        ({"start": "ppo/dule"}, "did you mean 'ppo/duel'"),
        ({"start": "ppo/hunt-lattice", "rules": {"ships": [3, 2], "touching": False}}, r"ships=.* \(not \(3, 2\)\)$"),
        ({"start": "ppo/hunt-lattice", "other_rules": [{"height": 8}]}, 'need Hunt and design="general"'),
        ({"start": "ppo", "channels": 8}, "takes its shape from ppo"),
        ({"device": "cuda:99"}, "finds no device"),
    ],
)
def test_a_bad_start_or_device_is_refused_before_a_folder_is_made(tmp_path, overrides, message):
    with pytest.raises(ValueError, match=message):
        train(load_recipe("hunt", **overrides), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("found", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_a_gpu_is_chosen_if_there_is_one(monkeypatch, found, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: found)
    assert choose_device("auto").type == chosen


@pytest.mark.parametrize("design", DESIGNS)
def test_a_network_makes_no_tensor_off_its_device(design):
    rules = Rules(game="salvo", sonar=True)
    network = BattleshipNetwork(rules, NetworkShape(design=design)).to("meta")
    batch = np.zeros((2, *rules.observation_shape), np.uint8), np.ones((2, rules.action_count), bool)
    assert network.greedy(*map(network.as_tensor, batch)).device.type == "meta"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_run_begun_on_a_gpu_is_resumed_on_the_cpu(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(small("duel", critic="fleet", snapshots=1, imitation_steps=512), tmp_path, stop_at(1024))
    assert "random/cuda" in read_checkpoint(tmp_path).tensors
    assert plays_properly(evaluate(resume(tmp_path, device="cpu"), games=10))


def test_each_game_keeps_one_member_of_the_pool_and_a_repeated_member_plays_more():
    first, second = (SimpleNamespace(act=lambda seen, masks, n=n: np.full(len(masks), n)) for n in (1, 2))
    pool, batch = Pool([first, second, first], 3000, Rules(game="duel")), np.zeros((3000, 1))
    pool.begin(np.arange(3000), np.random.default_rng(0).integers(2**62, size=3000, dtype=np.uint64))
    players = pool.act(batch, batch)
    assert (players == 1).mean() == pytest.approx(2 / 3, abs=0.03)
    assert (pool.act_in_rows(np.arange(0, 3000, 7), batch[::7], batch[::7]) == players[::7]).all()


def test_snapshots_hold_the_recent_and_the_distant_past():
    recipe = small("duel", snapshots=2, snapshot_every=256, envs=16, steps=896)
    learner = learner_for(recipe)
    past = [learner.network.attack.head.weight.clone() for _ in learner.run()]
    ages = [[n for n, each in enumerate(past, 1) if each.equal(one.attack.head.weight)] for one in learner.snapshots]
    assert ages == [[7], [6]]


def test_a_duellist_that_samples_plays_legally_and_variously(tmp_path):
    """The fleet critic meets fleets that have repositioned, for which the learning hider has no odds."""
    run = train(small("duel", sample=True, snapshots=1, fleets="learning", critic="fleet"), tmp_path)
    result = evaluate(run, games=6, fleets=[[(0, 0, "h"), (2, 0, "h")]], own_fleets=[[(0, 0, "v"), (0, 2, "v")]])
    assert plays_properly(result)
    assert len({tuple(game.shots(result.trial.rules)) for game in result.recorded_games()}) == 6


def test_a_learning_seeker_soon_finds_ships_that_keep_to_one_place():
    recipe = small("hide", seeker="learning", steps=2048, learning_rate=0)
    learner = learner_for(recipe)
    learner.network.placing.place.data[:, [0, 18]] = torch.eye(2)
    turns = [figures["game/turns"] for figures in learner.run()]
    assert turns[-1] < 6 < turns[0]


@pytest.mark.slow
def test_imitation_learns_to_duel(tmp_path):
    run = train(small("duel", imitation_steps=40_000, steps=512, blocks=1), tmp_path / "run")
    assert evaluate(run, games=500, opponent="hunt-target").score.low > 0.7


def test_the_seed_decides_the_weights(tmp_path):
    runs = [
        train(small("duel", seed=seed, imitation_steps=512), tmp_path / str(run)) for run, seed in enumerate((1, 1, 2))
    ]
    first, twin, other = map(weights, runs)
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
    assert plays_properly(evaluate(run, games=10))


@pytest.mark.slow
def test_one_network_learns_several_rules_and_plays_one_that_it_never_met(tmp_path):
    others = [{"height": 4, "ships": [4, 2], "reveal": "cells"}, {"width": 6, "ships": [2, 2], "touching": False}]
    run = train(small(design="general", other_rules=others, steps=24_000, learning_rate=0.01), tmp_path)
    results = compare({"trained": run, "baseline": "hunt-target"}, games=1000, height=6, ships=(3, 3, 2))
    assert results["baseline"].behind(results["trained"]).low > 0.5
    assert read_card(run).method == "PPO from scratch on 3 sets of rules."


@pytest.mark.slow
def test_against_a_learning_hider_a_network_nears_the_value_of_a_small_game(tmp_path):
    """Every fleet is played, so this is its worst case. The best reply to uniform fleets needs 9 shots for some."""
    rules = Rules(height=4, width=3, ships=(2,))
    recipe = small("learning-hider", rules.to_dict(), steps=60_000, envs=128, learning_rate=0.01, warm_up=0)
    fleets = [[place] for place in legal_places(rules, 2)]
    turns = evaluate(train(recipe, tmp_path), fleets=fleets, games=600 * len(fleets)).turns
    assert turns.reshape(-1, len(fleets)).mean(0).max() < 1.08 * 534 / 103


def test_volleys_train(tmp_path):
    run = train(small("duel", {"game": "salvo"}, imitation_steps=512), tmp_path / "run")
    result = evaluate(run, games=10)
    assert result.trial.rules.salvo == "ships"
    assert plays_properly(result)


@pytest.mark.parametrize("method", [{"steps": 8000}, {"steps": 0, "imitation_steps": 8000, "teacher": "heron"}])
@pytest.mark.slow
def test_rangefinder_is_learnt(tmp_path, method):
    recipe = load_recipe("rangefinder", envs=32, rollout_steps=8, minibatch=64, rules={"high": (5, 4)}, **method)
    assert evaluate(train(recipe, tmp_path / "run"), games=300).mean_turns < 4  # guessing at random takes 15.5


def test_ctrl_c_keeps_the_agent_so_far_and_a_run_is_never_overwritten(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(small(steps=10**6), tmp_path, stop_at(1024))
    with pytest.raises(ValueError, match="never overwrites"):
        train(small(), tmp_path)
    assert json.loads((tmp_path / "agent.json").read_text())["steps"] == 1024
    assert evaluate(tmp_path, games=2).won.all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learning_rte = 0.1", "unknown recipe key 'learning_rte' .did you mean 'learning_rate'"),
        ("[rules]\nhieght = 8", "did you mean 'height'"),
        ('critic = "flet"', "did you mean 'fleet'"),
        ('critic = "fleet"\n[rules]\ngame = "rangefinder"', "Rangefinder has none"),
        ('design = "latice"', "did you mean 'lattice'"),
        ('device = "gpu"', "device must be auto, cpu"),
        ("focus = 0", "focus must be above 0"),
        ("validation_games = 1", "at least 2"),
        ('pool = "ppo"', "pool must be a list"),
        ("other_rules = [8]", "other_rules must be a list of tables"),
        ("other_rules = [{height = 8}]", 'need Hunt and design="general"'),
        ('design = "general"\nother_rules = [{sonar = true}]', "unknown rule in other_rules 'sonar'"),
        ('design = "general"\nother_rules = [{height = 2, width = 2}]', "other_rules: a ship of length 5 cannot fit"),
        ('design = "general"\nfleets = "people"\nother_rules = [{height = 8}]', "neither imitation nor fleets"),
        ('own_fleets = "learning"\n[rules]\ngame = "duel"', "give it as fleets"),
        ("snapshots = 2", "needs a duel"),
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


@pytest.mark.parametrize(
    ("recipe", "overrides", "cause"),
    [
        ("hunt", {"teacher": "salvo-hard"}, "imitation_steps = 0"),
        ("duel", {"imitation_learning_rate": 0.1, "imitation_steps": 0}, "imitation_steps = 0"),
        ("duel", {"snapshot_every": 5}, "snapshots = 0"),
        ("hunt", {"validate_every": 5, "validation_games": 0}, "validation_games = 0"),
        ("duel", {"learning_rate": 0.1, "steps": 0}, "steps = 0"),
        ("hunt", {"channels": 8, "design": "mine.py:Net"}, "design = 'mine.py:Net'"),
        ("hunt", {"reposition_entropy": 0.1}, "reposition = False"),
        ("general", {"magnet": 0.1}, "other_rules = "),
        ("rangefinder", {"design": "lattice"}, "game = 'rangefinder'"),
        ("hide", {"blocks": 2}, "game = 'hide'"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(tmp_path, recipe, overrides, cause):
    key = next(iter(overrides))
    with pytest.raises(ValueError, match=f"{key} would do nothing with {cause}"):
        load_recipe(recipe, **overrides)
    if key != "teacher":  # a Recipe cannot tell its default from a choice
        with pytest.raises(ValueError, match="would do nothing"):
            train(replace(load_recipe(recipe), **overrides), tmp_path)


def test_an_override_may_switch_off_what_a_recipe_has_settings_for(tmp_path):
    recipe = load_recipe("duel-self-play", snapshots=0, validation_games=0, start="ppo/salvo")
    assert (recipe.snapshot_every, recipe.validate_every, recipe.blocks) == (200_000, 250_000, 1)
    (tmp_path / "mine.toml").write_text('teacher = "parity"')
    assert load_recipe(tmp_path / "mine.toml", imitation_steps=5).teacher == "parity"
    with pytest.raises(ValueError, match="teacher would do nothing"):
        load_recipe(tmp_path / "mine.toml")


def test_the_networks_own_critic_learns_when_it_replaces_a_recipes_fleet_critic():
    assert [load_recipe("duel-scratch", critic=each).value_weight for each in ("fleet", "network")] == [0, 0.5]
    assert load_recipe("duel-scratch", critic="network", value_weight=0).value_weight == 0


def test_a_setting_that_another_overrules_is_refused(tmp_path):
    with pytest.raises(ValueError, match="sample cannot be off"):
        load_recipe("learning-hider", sample=False)
    with pytest.raises(ValueError, match="takes its shape from ppo"):
        train(Recipe(start="ppo", channels=8), tmp_path)
    with pytest.raises(ValueError, match="seed would do nothing beside seeds"):
        sweep("demo", tmp_path, seeds=[0, 1], seed=2)


@pytest.mark.parametrize("name", RECIPE_NAMES)
def test_a_built_in_recipe_loads_and_takes_one_thread(name):
    assert load_recipe(name).threads == 1


def test_an_untrained_network_is_validated_but_never_kept(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(small(steps=10**6), tmp_path, stop_at(512))
    card = read_card(tmp_path)
    assert ([point.steps for point in card.validation], card.steps) == ([0], 512)
    assert card.validation[0].score > 12


def test_an_empty_start_turns_a_recipes_off():
    assert load_recipe("duel-self-play", start="", design="lattice").method.startswith("PPO from scratch against")


def test_a_recipe_saved_on_windows_is_read(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbfsteps = 1e6\r\n[rules]\r\nsonar = true\r\n")
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.steps, recipe.rules.sonar) == (1_000_000, True)


@pytest.mark.parametrize("folder", sorted(SHIPPED_WEIGHTS.iterdir()), ids=lambda folder: folder.name)
def test_each_shipped_agent_was_trained_by_the_recipe_of_its_name(folder):
    card, recipe = read_card(folder), load_recipe(folder.name)
    assert (Recipe.from_dict(card.recipe), card.method) == (recipe, recipe.method)
    assert card.steps >= recipe.steps
    assert card.results["games"] >= 10_000


def test_every_recipe_key_has_a_flag():
    assert {flag.name for flag in RECIPE_FLAGS} == {field.name for field in fields(Recipe)} - {"rules"}


def test_gradients_are_clipped_on_a_device_that_has_no_foreach_kernels(monkeypatch):
    """As on MPS, which is only mocked here."""
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{check}", lambda *_: False)
    weight = torch.nn.Parameter(torch.zeros(2))
    gradient_step(torch.optim.SGD([weight]), weight @ torch.tensor([30.0, 40.0]), rate=2, max_grad_norm=0.5)
    assert weight.tolist() == pytest.approx([-0.6, -0.8])


@pytest.mark.parametrize(("game", "critic"), [("hunt", "fleet"), ("duel", "fleet"), ("rangefinder", "network")])
def test_the_demo_recipe_suits_a_game_with_no_fleet_to_see(game, critic):
    assert load_recipe("demo", rules={"game": game}).critic == critic
