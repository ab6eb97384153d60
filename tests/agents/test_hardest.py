"""The hardest mix: the seeker that knows it, the command that makes it, its file, and the shipped one."""

import json
import re
import shlex
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from battleship_agents import compare, evaluate, hardest_mix
from battleship_agents.players.heuristics.robust import MixAgent
from battleship_agents.players.heuristics.weighted_counting import WeightedCounter
from battleship_env import Rules, UserError, make_hider
from battleship_env.fleets.mixes import SHIPPED, read_mix, write_mix
from battleship_env.geometry import fleet_places
from battleship_train.app.cli import main
from tests.helpers import HUNT, ROOT

SAMPLE = ROOT / "tests/samples/mix-v1.json"
SMALL = Rules(height=4, width=5, ships=(3, 2))
SEEDS = np.arange(2000, dtype=np.uint64)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code, *capsys.readouterr()


@pytest.mark.slow
def test_the_shipped_mix_costs_a_seeker_that_knows_it():
    """The gap is a shot, with a standard error here of 0.1."""
    knowing = MixAgent(Rules(), read_mix(SHIPPED, Rules())._replace(seeker={}))
    on_mix = evaluate(knowing, fleets="hardest", games=12_000).mean_turns
    on_uniform = evaluate(WeightedCounter(Rules()), games=12_000).mean_turns
    assert on_uniform < 44.3
    assert on_mix > on_uniform + 0.7


def test_the_shipped_mix_is_no_easier_for_salvo_hard():
    assert evaluate("salvo-hard", fleets="hardest", games=2000).score.low > 44.14 + 0.5


@pytest.mark.slow
def test_tuning_finds_a_harder_mix_with_the_boards_symmetries():
    mix = hardest_mix(height=6, width=6, ships=(2,), games=40_000)
    assert mix.turns.low > mix.uniform_turns.high
    across, down = mix.weights.reshape(2, 6, 6)
    assert (across == down.T).all()
    assert (across == across[::-1]).all()
    assert (across[:, :5] == across[:, 4::-1]).all()
    assert across[0, 0] > across[2, 2]


@pytest.mark.parametrize(
    "rules",
    [
        Rules(height=2, width=2, ships=(2, 2)),  # every game is as long as every other
        Rules(height=2, width=7, ships=(1, 4), reveal="nothing"),
        Rules(height=5, width=6, ships=(2, 3, 2), touching=False, reveal="cells"),
        Rules(game="duel", height=5, width=5, ships=(3, 2)),
        Rules(game="hide", height=26, width=3, ships=(26, 2)),
    ],
)
def test_a_saved_mix_deals_the_same_legal_fleets_under_any_rules(rules, tmp_path):
    mix = hardest_mix(rules, games=100)
    fleets = make_hider(mix.save(tmp_path / "mix"), rules).hide(SEEDS[:50])
    assert fleets == mix.hider.hide(SEEDS[:50])
    assert len(fleet_places(rules, fleets, str)) == 50


def test_a_seed_repeats_its_mix_and_the_budget_is_kept():
    calls = []
    one = hardest_mix(SMALL, games=333, seed=1, progress=lambda *call: calls.append(call))
    assert calls[-1] == ("hardest", 2 * (333 + one.fresh_games), 2 * (333 + one.fresh_games))
    assert (one.weights == hardest_mix(SMALL, games=333, seed=1).weights).all()
    assert (one.weights != hardest_mix(SMALL, games=333, seed=2).weights).any()


def test_the_command_that_an_error_names_makes_a_mix_for_those_rules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rules = SMALL.changed(touching=False)
    with pytest.raises(UserError, match="shipped for the standard") as error:
        make_hider("hardest", rules)
    command = shlex.split(re.search(r"`battleship (.*)`", str(error.value))[1])
    status, out, _ = run(capsys, *command, "--games", 100)
    assert status == 0
    assert re.search(r"This mix +\d+\.\d\d ± ", out)

    gym.make(HUNT, fleets="mix.json", **rules.to_dict()).reset(seed=0)
    board = command[1:-2]
    status, out, _ = run(capsys, "evaluate", "salvo-hard", *board, "--fleets", "mix.json", "--games", 4, "--json")
    assert (status, json.loads(out)["fleets"]) == (0, "mix.json")
    assert evaluate("mix.json", games=4).trial.rules == rules.changed(game="hide")

    made = (tmp_path / "mix.json").read_bytes()
    status, _, err = run(capsys, *command, "--games", 10**9)
    assert (status, (tmp_path / "mix.json").read_bytes()) == (2, made)
    assert "already exists" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--games 5", "games must be a whole number from 100"),
        ("--seed -1", "seed must be"),
        ("--game rangefinder", "Rangefinder has no fleets"),
    ],
)
def test_a_mistake_in_the_command_gets_one_line_and_no_file(flags, cause, tmp_path, capsys):
    status, _, err = run(capsys, "hardest", "--out", tmp_path / "mix.json", *flags.split())
    assert (status, err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert cause in err


def test_a_comparison_of_hiders_leaves_out_hardest_where_none_is_shipped():
    assert "battleship hardest --height 4" in compare(rules=SMALL.changed(game="hide"), games=2).skipped["hardest"]


def test_the_sample_deals_fleets_by_the_product_of_its_weights():
    rules, weights = Rules(height=2, width=3, ships=(3, 2)), json.loads(SAMPLE.read_text())["weights"]
    expected = {
        ((row, 0, "h"), (1 - row, column, "h")): weights[f"A{row + 1}-C{row + 1}"]
        * weights[f"{ends[0]}{2 - row}-{ends[1]}{2 - row}"]
        for row in range(2)
        for column, ends in enumerate(("AB", "BC"))
    }
    dealt = Counter(map(tuple, make_hider(SAMPLE, rules).hide(SEEDS)))
    shares = {fleet: weight / sum(expected.values()) for fleet, weight in expected.items()}
    assert {fleet: count / len(SEEDS) for fleet, count in dealt.items()} == pytest.approx(shares, abs=0.03)


def test_the_sample_of_version_2_opens_whole(tmp_path):
    stored = json.loads((path := SAMPLE.with_name("mix-v2.json")).read_text())
    again = json.loads(write_mix(tmp_path / "again.json", read_mix(path), {"tuned": stored["tuned"]}).read_text())
    assert stored["pairs"]
    assert stored["seeker"]
    assert all(again[key] == stored[key] for key in stored.keys() - {"format_version"})


def test_ships_in_another_order_keep_their_weights():
    assert (read_mix(SHIPPED, Rules(ships=(2, 3, 3, 4, 5))).weights == read_mix(SHIPPED).weights[::-1]).all()


@pytest.mark.parametrize("change", [{"width": 4}, {"ships": (2, 2)}, {"height": 3, "touching": False}])
def test_a_mix_is_refused_under_other_rules(change):
    with pytest.raises(UserError, match=rf"mix-v1.json was made for other rules \({next(iter(change))}=.*battleship h"):
        make_hider(SAMPLE, Rules(height=2, width=3, ships=(3, 2)).changed(**change))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_mix_saved_again_by_an_editor_deals_alike(encoding, tmp_path):
    rules, path = Rules(height=2, width=3, ships=(3, 2)), tmp_path / "mix.txt"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()), sort_keys=True), encoding)
    assert make_hider(path, rules).hide(SEEDS[:50]) == make_hider(SAMPLE, rules).hide(SEEDS[:50])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 3', "has format version 3"),
        ('"A1-C1": 3.0', '"A1-C1": -3', "the weight of A1-C1 must be a number"),
        ('"A1-C1": 3.0', '"A1-C1": NaN', "the weight of A1-C1 must be a number"),
        ('"A1-C1": 3.0,', "", "lacks 'A1-C1'"),
        ('"A1-C1"', '"A1-D1"', "'A1-D1' is not the place of a ship"),
        (r'("A\d-C\d": )[\d.]+', r"\g<1>0", "every place of length 3 has the weight 0"),
        (r"\}\s*$", "", "not valid JSON"),
    ],
)
def test_a_damaged_mix_is_refused_with_its_name_and_the_cause(old, new, cause, tmp_path):
    (tmp_path / "bad.json").write_text(re.sub(old, new, SAMPLE.read_text()))
    with pytest.raises(UserError, match=f"bad.json.*{cause}"):
        make_hider(tmp_path / "bad.json", Rules(height=2, width=3, ships=(3, 2)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"pair like 2: gap 0', '"pair like 2: gap 9', "names nothing on this board"),
        ('"ceiling": ', '"ceiling": -', "ceiling must be a number"),
    ],
)
def test_damaged_pairs_are_refused(old, new, cause, tmp_path):
    (tmp_path / "bad.json").write_text(SAMPLE.with_name("mix-v2.json").read_text().replace(old, new))
    with pytest.raises(UserError, match=f"bad.json.*{cause}"):
        make_hider(tmp_path / "bad.json", Rules(height=3, width=4, ships=(3, 2)))


def test_a_saved_mix_plays_hunt_as_its_robust_seeker(tmp_path):
    mix = hardest_mix(SMALL, games=400)
    saved, made, shipped = (
        evaluate(each, SMALL, games=200) for each in (mix.save(tmp_path / "a"), mix.seeker, "robust")
    )
    assert np.array_equal(saved.turns, made.turns)
    assert not np.array_equal(saved.turns, shipped.turns)
