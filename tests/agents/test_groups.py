"""Runs grouped by recipe, their learning curves, and results as DataFrames."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from battleship_agents import Comparison, Report, compare, evaluate, export_games, read_games, round_robin
from battleship_agents.players.neural.card import Validation, read_card
from battleship_agents.reporting import figures
from battleship_env import AGENT, OPPONENT
from tests.helpers import ROOT

SAVED = ROOT / "tests/samples/agent-v1"
SMALL = {"height": 4, "width": 4, "ships": (2,)}


def sweep_of(**recipes):
    """A comparison in which each run takes the given turns in every game, and validates at twice that at first."""
    played, card, results = evaluate("parity", games=6, **SMALL), read_card(SAVED), []
    for name, scores in recipes.items():
        for seed, score in enumerate(scores):
            curve = Validation(0, 2 * score, 1), Validation(100, score, 1)
            recipe = {"design": name, "seed": seed, "threads": seed}
            own = replace(card, rules=played.spec.rules, recipe=recipe, seed=seed, validation=curve)
            results.append(replace(played, agent=f"{name}-seed-{seed}", turns=np.full(6, score), card=own))
    return Comparison(played.spec, [*results, played])


def test_groups_have_scipys_figures_over_seeds():
    slow, fast = [12, 9, 10, 16, 11], [4, 5, 7]
    figures = sweep_of(slow=slow, fast=fast).to_dict()
    first, second = figures["groups"]
    assert (first["name"], first["seeds"], second["name"], second["iqm"]) == ("fast", [0, 1, 2], "slow", 11)
    assert second["interval"] == pytest.approx(stats.ttest_1samp(slow, 0).confidence_interval())
    (verdict,) = figures["group_verdicts"]
    assert verdict["gap_interval"] == pytest.approx(stats.ttest_ind(slow, fast, equal_var=False).confidence_interval())
    assert (verdict["ahead"], verdict["told_apart"]) == ("fast", True)


@pytest.mark.parametrize(("a", "b"), [([4], [15]), ([4, 5], [15, 16]), ([4, 9, 12], [5, 10, 14]), ([4] * 3, [5] * 3)])
def test_a_few_seeds_give_no_verdict_however_clear_the_games_are(a, b):
    comparison = sweep_of(a=a, b=b)
    assert not json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["group_verdicts"][0]["told_apart"]
    assert "too few seeds to tell" in " ".join(str(comparison).split())


def test_a_recipe_has_the_name_of_its_runs_unless_another_shares_it():
    comparison = sweep_of(a=[4, 5], b=[6, 7], c=[8, 9])
    names = ["hunt-1", "hunt-2", "hunt-3", "hunt-4", "mine-1", "mine-2"]
    runs = (result for result in comparison.results if result.card)
    renamed = Comparison(comparison.spec, [replace(run, agent=name) for run, name in zip(runs, names, strict=True)])
    assert [group.name for group in renamed.groups] == ["hunt-1 and 1 more", "hunt-3 and 1 more", "mine"]
    assert comparison.to_dataframe().groupby("recipe")["mean_turns"].mean().to_dict() == {"a": 4.5, "b": 6.5, "c": 8.5}


def test_a_copy_of_a_run_is_no_further_seed(tmp_path):
    for name in ("one", "copy"):
        shutil.copytree(SAVED, tmp_path / name)
    (group,) = compare([tmp_path], read_card(SAVED).rules, games=2).groups
    assert (len(group.runs), group.mean.interval()) == (1, None)


def test_learning_curves_start_at_step_0_with_bands_over_seeds(tmp_path, monkeypatch):
    monkeypatch.setitem(figures.STYLE, "savefig.dpi", 50)
    comparison = read_games(export_games(sweep_of(**{"<i>": [4, 5, 7], "_b": [9]}), tmp_path / "games.csv"))
    several, one = comparison.groups
    assert several.curve[0][1:] == pytest.approx(tuple(stats.ttest_1samp([8, 10, 14], 0).confidence_interval()))
    assert one.curve == {0: (18, 17, 19), 100: (9, 8, 10)}
    page = Report(comparison).save(tmp_path / "page.html").read_text(encoding="utf-8")
    assert (page.count('<polygon points="0'), "<i>" in page) == (2, False)
    Report(comparison).save_figures(tmp_path)
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "learning-curves.svg").getroot().itertext()}
    assert {"<i>, 3 seeds", "_b, 1 seed"} <= texts
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "recipes.svg").getroot().itertext()}
    assert {"<i>, 3 seeds", "5.33 ± 3.79", "_b, 1 seed", "9.00"} <= texts


def test_an_interval_that_reaches_its_limit_stays_a_fraction_in_a_dataframe():
    runs = [run for run in sweep_of(a=[4, 5, 6], b=[7, 8, 9]).results if run.card]
    duel = evaluate("parity", game="duel", games=6, **SMALL)
    wins = zip(runs, [6, 5, 4, 3, 3, 2], strict=True)
    duels = [replace(run, spec=duel.spec, winners=np.where(np.arange(6) < won, AGENT, OPPONENT)) for run, won in wins]
    assert Comparison(duel.spec, duels).groups.to_dataframe()["high"].tolist() == pytest.approx([1, 0.6835], abs=1e-4)


def test_a_dataframe_has_a_row_for_each_entry(tmp_path):
    (tmp_path / "notes.txt").write_text("no table")
    comparison = compare(["parity", "random", tmp_path], games=8, **SMALL)
    frame = comparison.to_dataframe().set_index("agent")
    assert list(frame.index) == [*comparison.agents, "notes.txt"]
    assert tuple(frame.loc["random", ["mean_turns", "mean_turns_low", "mean_turns_high"]]) == comparison["random"].score
    assert frame.loc["notes.txt", "skipped"] == comparison.skipped["notes.txt"]
    assert "& 1 & " in frame.to_latex()
    robin = round_robin(["parity", "random"], games=2, **SMALL)
    assert robin.to_dataframe()["rating"].tolist() == [rating.value for rating in robin.ratings.values()]
    assert comparison["random"].to_dataframe()["mean_turns"].tolist() == [comparison["random"].mean_turns]
    assert sweep_of(a=[4, 5], b=[9]).groups.to_dataframe()[["seeds", "mean"]].values.tolist() == [[2, 4.5], [1, 9]]
