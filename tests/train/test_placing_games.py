"""Hide and Classic, as networks and people play them."""

import re

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from battleship_agents import AGENT_NAMES, as_hider, evaluate, make_agent
from battleship_agents.loading.registry import BUILT_IN
from battleship_agents.players.neural.card import read_card
from battleship_env import ENV_IDS, Replay, Rules
from battleship_env.batch.opponent import OpponentBatch
from battleship_train import load_recipe, make_sb3_env, resume, train
from battleship_train.training.opponents import Pool
from tests.helpers import ROWS_FLEET
from tests.train.small import SMALL, plays_properly, small, stop_at, weights

SMALL_FLAGS = "--height 5 --width 5 --ships 3,2"


@pytest.fixture(scope="module")
def hiding_run(tmp_path_factory):
    return train(small("hide", steps=8192, learning_rate=0.006, validation_games=400), tmp_path_factory.mktemp("hide"))


def test_a_hider_learns_and_is_validated_on_the_fleets_that_it_draws(hiding_run):
    learnt, uniform = (evaluate(each, game="hide", games=400, **SMALL) for each in (hiding_run, "uniform"))
    assert plays_properly(learnt)
    assert learnt.score.low > uniform.score.high + 1
    validation = read_card(hiding_run).best_validation
    assert validation.score == pytest.approx(learnt.mean_turns, abs=2 * validation.margin)


def test_a_hide_run_is_a_hider_whose_fleets_follow_from_their_seeds(hiding_run):
    hider, seeds = as_hider(hiding_run, Rules(**SMALL)), np.arange(300, dtype=np.uint64)
    fleets = hider.hide(seeds)
    assert len(set(map(tuple, fleets))) > 10
    assert hider.hide(seeds[::-7]) == fleets[::-7]


def test_placings_are_drawn_with_the_networks_chances(hiding_run):
    batch, rows = OpponentBatch(rules := read_card(hiding_run).rules, 4000), np.arange(4000)
    batch.deal(rows)
    (agent := make_agent(hiding_run, rules)).begin(rows, rows.astype(np.uint64))
    shown = batch.observations(), batch.masks()
    chances = agent.network(*(agent.network.as_tensor(each[:1]) for each in shown))[0].exp().detach().numpy()[0]
    assert np.bincount(agent.act(*shown), minlength=len(chances)) / 4000 == pytest.approx(chances, abs=0.025)


@pytest.mark.slow
def test_classic_is_learnt_both_in_firing_and_in_placing(tmp_path):
    run = train(
        small("classic", imitation_steps=8000, imitation_learning_rate=0.02, steps=10_000, learning_rate=0.004),
        tmp_path,
    )
    placed, drawn = (evaluate(run, games=1000, own_fleets=own) for own in (None, "uniform"))
    assert plays_properly(placed)
    assert drawn.score.low > 0.3
    assert placed.score.low > drawn.score.high


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("hide", {"seeker": "random", "pool": ["salvo-easy"], "teacher": "edges", "imitation_steps": 128}),
        ("classic", {"snapshots": 1, "critic": "fleet"}),
    ],
)
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, game, options):
    recipe = small(game, envs=16, rollout_steps=7, minibatch=112, steps=336, **options)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "run", stop_at(112 + recipe.whole(recipe.imitation_steps)))
    assert weights(resume(tmp_path / "run")) == weights(train(recipe, tmp_path / "unbroken"))


@pytest.mark.parametrize(
    ("flags", "folder"),
    [
        (f"--game hide --seeker random {SMALL_FLAGS}", "hide-1"),
        (f"--game classic --imitation-steps 0 {SMALL_FLAGS}", "classic-1"),
        ("--game classic --start ppo", "fine-tune-classic-1"),
    ],
)
def test_the_game_picks_the_recipe(run, flags, folder):
    assert run(f"train {flags} --steps 0 --validation-games 0")[0] == 0
    assert plays_properly(evaluate(f"runs/{folder}", games=4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"snapshots": 1}, "in Hide it only places ships"),
        ({"critic": "fleet"}, "in Hide it only places ships"),
        ({"start": "ppo/hunt-lattice"}, "has not learnt to place ships"),
        ({"seeker": "random", "opponent": "random"}, "in place of opponent"),
    ],
)
def test_what_makes_no_sense_in_hide_is_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        train(load_recipe("hide", **options), tmp_path)


def test_every_agent_that_plays_hunt_plays_classic():
    assert [name for name in AGENT_NAMES if "classic" in BUILT_IN[name].understands] == [
        name for name in AGENT_NAMES if "hunt" in BUILT_IN[name].understands
    ]


@pytest.mark.parametrize("changes", [{}, {"shoot_again": True}])
def test_ppo_fires_in_classic_as_it_does_in_hunt_and_varies_its_fleet(changes):
    """One game at a time, as the size of a batch can break a tie between mirrored cells."""
    options = {"game": "classic", "opponent": "random", "fleets": [ROWS_FLEET], **changes}
    games = [game for seed in range(3) for game in evaluate("ppo", seed=seed, **options).recorded_games()]
    (alone,) = evaluate("ppo", fleets=[ROWS_FLEET]).recorded_games()
    assert [game.shots(game.spec.rules) for game in games] == [alone.shots(Rules())] * 3
    assert len({tuple(list(game.replay(game.spec.rules).moves())[-1].state.own_fleet) for game in games}) == 3


def test_a_network_plays_classic_only_with_the_shots_that_it_learnt():
    assert plays_properly(evaluate("ppo", game="classic", salvo="ships", games=2))
    with pytest.raises(ValueError, match=r"sonar=True \(not False\)"):
        make_agent("ppo/duel", Rules(game="classic"))
    with pytest.raises(ValueError, match="game='rangefinder'"):
        make_agent("ppo/rangefinder", Rules(game="classic"))


def test_a_member_of_a_pool_that_has_hide_places_its_own_fleet():
    class Rows:
        def hide(self, seeds):
            return [ROWS_FLEET] * len(seeds)

        def act(self, observations, masks):
            assert masks[:, :100].any(1).all()
            return masks.argmax(1)

    batch = OpponentBatch(rules := Rules(game="classic"), 4, Pool([Rows()], 4, rules))
    batch.seed(np.arange(4), np.arange(4))
    batch.deal(np.arange(4))
    for _ in range(6):
        batch.play(batch.masks().argmax(1))
    assert [batch.state(row).fleet for row in range(4)] == [ROWS_FLEET] * 4


@pytest.mark.parametrize("game", ["hide", "classic"])
def test_a_stock_sb3_zip_is_known_by_its_spaces(tmp_path, game):
    MaskablePPO("MlpPolicy", make_sb3_env(ENV_IDS[game])).save(tmp_path / "model.zip")
    result = evaluate(tmp_path / "model.zip", games=2, allow_pickle=True)
    assert (result.trial.rules.game, plays_properly(result)) == (game, True)


@pytest.mark.parametrize("first", ["me", "opponent"])
def test_a_person_places_ships_in_classic_and_the_replay_shows_it(run, first):
    typed = "a1-d1\na1-b2\nhelp\nj1 v\nundo\ne1 to a1\nb1 v\na3 h\na5 c5\na7 h\nA9-B9\nb7\n"
    status, output, _ = run(f"play --game classic --seed 1 --first {first} --save game.json", typed)
    assert status == 0
    assert all(words in output for words in ("4 cells long", "diagonally", "would overlap", "You fired at B7"))
    assert not any("S" in row[:24] for row in re.findall(r"^[ \d]\d .{30,}", output, re.MULTILINE))
    assert list(Replay.load("game.json").moves())[-1].state.own_fleet == ROWS_FLEET
    shown = run("replay game.json")[1]
    assert "The agent placed a ship of length 4 at A3, lying across." in shown
    assert shown.count("The opponent placed a ship.") == 5


def test_a_person_hides_a_random_fleet_and_is_told_how_long_it_lasted(run):
    output = run("play --game hide --seeker hunt-target --seed 1 --save game.json", "random\n")[1]
    shots = [move for move in Replay.load("game.json").moves() if move.side == 1]
    assert f"Your fleet lasted {len(shots)} turns against hunt-target." in output
    assert shots[-1].state.over
