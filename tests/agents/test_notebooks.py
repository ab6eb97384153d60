"""What a notebook shows, with and without scripts, and the tutorial as a notebook."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest

from battleship_agents import advise, compare, diagnose, evaluate, exploit, round_robin
from battleship_env import Rules
from scripts import notebook
from tests.helpers import ODD_NAMES, make_env

SMALL = Rules(height=4, width=5, ships=(3, 2))


@pytest.fixture(scope="module")
def tabs(browser):
    contexts = {scripts: browser.new_context(java_script_enabled=scripts) for scripts in (True, False)}
    yield {scripts: context.new_page() for scripts, context in contexts.items()}
    for context in contexts.values():
        context.close()


@pytest.fixture
def display(tabs):
    def display(value, scripts=False):
        tabs[scripts].set_content(f"<p id=outside>Another cell</p>{value._repr_html_()}")
        return tabs[scripts]

    return display


def first_game(agent, rules):
    return evaluate(agent, rules, games=1).recorded_games()[0].replay(rules)


def test_results_show_their_figures_with_names_as_text_and_style_no_other_cell(display):
    comparison = compare(dict(zip(ODD_NAMES, ["parity", "random"], strict=False)), SMALL, games=5)
    page = display(comparison, scripts=True)
    assert page.locator(".leaderboard tbody bdi").all_text_contents() == comparison.agents
    assert f"{comparison.results[0].mean_turns:.2f} ±" in page.locator(".leaderboard tbody b").first.inner_text()
    assert page.locator("img, script, [onfocus]").count() == 0
    margins = page.locator("#outside, .lead").evaluate_all("all => all.map(each => getComputedStyle(each).maxWidth)")
    assert margins == ["none", "768px"]


def test_a_round_robin_an_attack_and_a_diagnosis_show_without_scripts(display):
    robin = round_robin(["parity", "random"], SMALL.changed(game="duel"), games=2)
    assert display(robin).locator(".matrix td:visible").count() == 4
    attack = exploit("parity", Rules(height=2, width=3, ships=(2,)), games=100)
    assert display(attack).locator(".attack .shots path:visible").count() == np.count_nonzero(attack.cell_shares)
    page = display(replace(diagnose("parity", SMALL, games=1), agent=ODD_NAMES[0]))
    assert (page.locator("pre").is_visible(), page.locator("img, script").count()) == (True, 0)


def test_advice_shows_the_odds_and_the_best_shots(display):
    advice = advise(["A1 miss", "C3 hit"], SMALL)
    page, open_cells = display(advice), np.delete(advice.odds, [0, 12])
    assert page.locator(".board text:not(.label)").all_text_contents() == [f"{100 * each:.0f}" for each in open_cells]
    assert page.locator(".board .likeliest").count() == len(advice.best_shots)
    assert page.locator("[data-mark=hit]").get_attribute("transform") == "translate(2 2)"


def test_a_board_keeps_its_fleet_hidden(display):
    env = make_env(SMALL)
    env.reset(seed=0)
    env.step(0)
    page = display(env.unwrapped.get_state())
    assert [page.locator(f".board .{kind}").count() for kind in ("cell", "mark", "hull")] == [20, 1, 0]


def test_a_replay_shows_its_end_and_with_scripts_any_move(display):
    replay, result = first_game("parity", SMALL), evaluate("parity", SMALL, games=2)
    page, moves = display(replay), len(replay.actions)
    assert [page.locator(f".board .{kind}:visible").count() for kind in ("mark", "hull")] == [moves, 2]
    assert (page.locator("ol li").count(), page.locator("input").is_visible()) == (moves, False)
    page = display(replay, scripts=True)
    page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", result._repr_html_())
    page.get_by_role("slider").fill("3")
    assert [page.locator(f".board .{kind}:visible").count() for kind in ("mark", "hull")] == [3, 0]
    assert page.locator("input + p").inner_text() == replay.frames()[3][0]


def test_a_replay_of_rangefinder_shows_its_circles(display):
    replay = first_game("heron", Rules(game="rangefinder"))
    assert display(replay).locator(".reading:visible").count() == len(replay.actions) - 1


def test_the_notebook_is_made_from_the_tutorial():
    assert notebook.NOTEBOOK.read_text(encoding="utf-8") == notebook.notebook(), "run python -m scripts.notebook"


@pytest.mark.slow
def test_the_tutorial_runs_as_a_notebook(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    tutorial = nbformat.read(notebook.NOTEBOOK, 4)
    nbformat.validate(tutorial)
    for cell in tutorial.cells:  # to keep it short
        cell.source = cell.source.replace("train demo", "train demo --steps 4096").replace("--games 1000", "--games 20")
    nbclient.execute(tutorial, cwd=str(tmp_path))
    nbformat.write(tutorial, tmp_path / "tutorial.ipynb")
    outputs = [output for cell in tutorial.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "Fleet sunk in 62 shots" in printed
    assert "my_agent.py:neighbours" in printed.partition("Behind best")[2]  # a command that fails raises nothing
    shown = [kind for output in outputs for kind in output.get("data", ()) if kind != "text/plain"]
    assert shown == ["image/png", "text/html", "text/html", "text/html"]
