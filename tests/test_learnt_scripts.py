import shutil

import numpy as np
import pytest
from PIL import Image

from battleship_agents import evaluate
from battleship_agents.neural.card import read_card
from battleship_agents.registry import SHIPPED_WEIGHTS
from battleship_env import Rules
from scripts.learnt_agents import away
from scripts.learnt_agents.__main__ import main
from scripts.learnt_agents.worth import Denied


def test_results_go_on_the_card_and_change_nothing_else(tmp_path):
    folder = shutil.copytree(SHIPPED_WEIGHTS / "hunt-sonar-lattice", tmp_path / "agent")
    before = read_card(folder)
    main(["card", str(folder), "--games", "8"])
    after = read_card(folder)
    assert (after.results["games"], after.results["mean_turns"]) == (8, evaluate(folder, games=8).mean_turns)
    assert vars(after) | {"results": None} == vars(before) | {"results": None}


def test_an_agent_denied_sonar_plays_as_in_a_game_without_it():
    rules = Rules(sonar=True)
    denied = evaluate(Denied("salvo-hard", rules, "sonar"), rules, games=500)
    assert denied.mean_turns == pytest.approx(evaluate("salvo-hard", games=500).mean_turns, abs=1.5)


def test_each_game_is_reported_away_from_home(capsys, monkeypatch):
    monkeypatch.setattr(away, "_CHANGES", {"6×6": {"height": 6, "width": 6}})
    main(["away", "--games", "2", "--baselines", "salvo-hard"])
    assert [line.split(",")[0] for line in capsys.readouterr().out.splitlines()] == ["Hunt", "Sonar", "Duel", "Salvo"]


def test_the_curves_are_drawn_from_the_cards(tmp_path):
    main(["curves", "--out", str(tmp_path / "curves.png")])
    with Image.open(tmp_path / "curves.png") as picture:
        assert (np.asarray(picture)[..., :3] == (0x1C, 0x64, 0xB0)).all(-1).sum() > 500
