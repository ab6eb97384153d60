import re
import shutil

import numpy as np
import pytest
from PIL import Image

from battleship_agents import evaluate
from battleship_agents.loading.registry import SHIPPED_WEIGHTS
from battleship_agents.players.neural.card import read_card
from battleship_env import Rules
from battleship_train import load_recipe
from scripts import sonar_room
from scripts.learnt_agents import away, value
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
    monkeypatch.setattr(away, "UNSEEN", {"6×6": {"height": 6, "width": 6}})
    main(["away", "--games", "2"])
    assert [line[:5] for line in capsys.readouterr().out.splitlines()] == ["| 6×6", "Salvo", "Salvo"]


def test_the_general_agent_never_trained_on_the_rules_that_it_is_measured_on():
    assert not {Rules(**changes) for changes in away.UNSEEN.values()} & set(load_recipe("general").all_rules)


def test_an_untrained_network_is_found_far_from_a_games_value(capsys):
    value.report(1200, 0, [0], [Rules(height=3, width=3, ships=(2,))])
    assert float(re.search(r"([-+][\d.]+)% on the value 4.500", capsys.readouterr().out)[1]) > 20


def test_search_is_found_to_save_little_or_nothing_in_a_game_or_two(capsys):
    sonar_room.main(["--games", "2"])
    assert 0 != abs(float(capsys.readouterr().out.split()[2])) < 1


def test_the_curves_are_drawn_from_the_cards(tmp_path):
    main(["curves", "--out", str(tmp_path / "curves.png")])
    with Image.open(tmp_path / "curves.png") as picture:
        assert (np.asarray(picture)[..., :3] == (0x1C, 0x64, 0xB0)).all(-1).sum() > 500
