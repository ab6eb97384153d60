import re
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure

from battleship_agents import evaluate
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_agents.players.neural.card import read_card
from battleship_agents.players.search.duel import DuelSearchAgent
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


@pytest.mark.slow
def test_the_turns_that_search_saves_are_measured_against_hards_moves(capsys):
    class Wasteful(DuelSearchAgent):
        """Opens with a shot at a corner, where a ping would show far more."""

        def act(self, observations, masks):
            return super().act(observations, masks) if not masks[0, 0] else np.zeros(1, np.int64)

    rules = Rules(sonar=True, height=6, width=6, ships=(3, 2))
    assert -1.5 < sonar_room.saving(Wasteful(rules, 0), 0) < -0.3 < sonar_room.saving(DuelSearchAgent(rules, 0), 0)
    sonar_room.main(["--games", "2"])
    assert re.fullmatch(r"search-duel saves -?0\.\d+ ± .* over 2 games\n", capsys.readouterr().out)


def test_the_curves_are_drawn_from_the_cards(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: figures.append((figure, path)))
    main(["curves", "--out", str(tmp_path / "curves.png")])
    ((figure, path),) = figures
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    assert path == tmp_path / "curves.png"
    for name in ("hunt-lattice", "duel-varied", "salvo-taught", "general", "volleys", "hide-mixed"):
        curve, (low, high) = read_card(SHIPPED_WEIGHTS / name).validation, lines[name].axes.get_ylim()
        assert lines[name].get_xydata().tolist() == [[point.steps / 1e6, point.score] for point in curve]
        assert low < curve[-1].score < high
