import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from battleship_agents import Report, compare, evaluate, export_games, read_games, round_robin
from battleship_agents.reporting import figures
from battleship_agents.reporting import section as sections
from battleship_agents.reporting.figures import label
from battleship_agents.reporting.section import Section
from battleship_env import AGENT, Rules
from tests.helpers import ODD_NAMES

SMALL = Rules(height=4, width=5, ships=(3, 2))


def section_of(result):
    return Section(result, diagnosed_games=2)


def backwards(observation, mask):
    return int(np.flatnonzero(mask)[-1])


def test_the_hunt_matrix_counts_the_fleets_on_which_each_needs_fewer_turns():
    comparison = compare(["random", "parity", "salvo-hard"], SMALL, games=40)
    matrix = section_of(comparison).matrix
    for name, rates in zip(matrix.names, matrix.rates, strict=True):
        for other, rate in zip(matrix.names, rates, strict=True):
            own, theirs = comparison[name].turns, comparison[other].turns
            share = (own < theirs).mean() + (own == theirs).mean() / 2
            assert rate is None if name == other else rate.value == pytest.approx(share)


def test_agents_that_play_alike_cannot_be_told_apart(tmp_path):
    comparison = compare({"a": "salvo-hard", "b": "salvo-hard", "c": "random"}, SMALL, games=40)
    assert section_of(comparison).ties == [{"neither": [1]}, {"neither": [0]}, {}]
    page = Report(comparison, diagnosed_games=1).save(tmp_path / "page.html").read_text(encoding="utf-8")
    assert (page.count("Cannot be told apart from #"), page.count("≈50.0")) == (2, 2)


def test_openings_show_the_first_shots():
    (entrant,) = section_of(compare([backwards], SMALL, games=3)).entrants
    assert entrant.opening(1).ravel().tolist() == [0] * 19 + [1]
    assert entrant.opening(2).ravel().tolist() == [0] * 18 + [1, 1]


def test_a_round_robin_is_shown_from_each_agents_own_seat():
    rules = SMALL.changed(game="duel")
    for entrant in section_of(round_robin(["parity", "hunt-target"], rules, games=6)).entrants:
        (result,) = entrant.results
        ends = [list(game.replay(rules).moves())[-1].state.games for game in result.recorded_games()]
        assert [end.players["turns"][0, AGENT] for end in ends] == list(entrant.turns)
        assert [end.status["winner"][0] == AGENT for end in ends] == list(entrant.won)
        assert 0 < entrant.won.sum() < 6


def test_a_large_field_is_listed_whole_and_shown_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "MOST_SHOWN", 2)
    comparison = compare({f"entry-{number}": "parity" for number in range(3)}, SMALL, games=2)
    above, _, below = Report(comparison).save(tmp_path / "page.html").read_text("utf-8").partition("show the first 2")
    assert "entry-2" in above
    assert "entry-2" not in below.partition("How to repeat it")[0]


def test_results_from_an_export_make_a_shorter_page(tmp_path):
    path = export_games(compare(["parity", "random"], SMALL, games=4), tmp_path / "games.csv")
    page = Report(read_games(path)).save(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "hold no moves" in page
    assert ['id="matrix"' in page, 'id="viewer"' in page] == [True, False]


def test_figures_keep_names_as_text_and_leave_matplotlib_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setitem(figures.STYLE, "savefig.dpi", 50)
    names = [r"$\notmath$ <b>&", "_Стратегия\x00"]
    report = Report(compare(dict.fromkeys(names, "parity"), SMALL, games=4))
    with matplotlib.rc_context({"text.usetex": True}):
        paths = report.save_figures(tmp_path / "new" / "figures")
        assert matplotlib.rcParams["text.usetex"]
    stems = ["diagnosis", "first-shots", "leaderboard", "openings", "turns", "win-matrix"]
    assert sorted(path.name for path in paths) == [f"{stem}.{kind}" for stem in stems for kind in ("png", "svg")]
    for path in paths:
        if path.suffix == ".svg":
            texts = {text.strip() for text in ElementTree.parse(path).getroot().itertext()}
            assert {rf"1. {names[0]}", r"2. _Стратегия\x00"} <= texts
    with pytest.raises(ValueError, match="already exists"):
        report.save_figures(paths[0].parent)


def test_figures_show_the_scores_and_where_the_first_shot_fell(tmp_path, monkeypatch):
    monkeypatch.setitem(figures.STYLE, "savefig.dpi", 50)
    result = evaluate(backwards, SMALL, games=8)
    Report(result, diagnosed_games=1).save_figures(tmp_path)
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "leaderboard.svg").getroot().itertext()}
    assert f"{result.turns.mean():.2f} ± {result.score.margin:.2f}" in texts
    with Image.open(tmp_path / "first-shots.png") as picture:
        pixels = np.asarray(picture.convert("RGB"))
    shot, water = (np.argwhere((pixels == shade).all(-1)) for shade in ((0x1C, 0x64, 0xB0), (0xF1, 0xF6, 0xFB)))
    corner, size = water.min(0), np.ptp(water, axis=0)
    assert ((shot.mean(0) - corner) / size * (SMALL.height, SMALL.width)) == pytest.approx([3.5, 4.5], abs=0.15)


def test_a_label_is_short_and_spells_what_no_font_has():
    assert label("a戦b", "戦") == r"a\u6226b"
    for spelt in ("", "戦"):
        long = label(f"start-{'戦' * 200}-end", spelt)
        assert (long[:6], long.count("…"), long[-4:], len(long) < 40) == ("start-", 1, "-end", True)


def test_a_page_is_the_same_every_time_and_overwrites_nothing(tmp_path):
    name = ODD_NAMES[0] + "\udcff"
    first, second = (Report(compare({name: "parity"}, SMALL, games=3)).save(tmp_path / f"{n}.html") for n in (1, 2))
    assert first.read_bytes() == second.read_bytes()
    first.write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        Report(evaluate("parity", SMALL, games=1)).save(first)
    assert first.read_text() == "mine"


@pytest.mark.parametrize(("result", "cause"), [("parity", "not of a str"), ({}, "at least one agent")])
def test_a_report_needs_results(result, cause):
    with pytest.raises(ValueError, match=cause):
        Report(result)


def test_an_option_that_would_do_nothing_is_refused():
    duel = SMALL.changed(game="duel")
    robin, hunt = round_robin(["parity", "random"], duel, games=2), compare(["parity", "random"], SMALL, games=2)
    others = compare(["parity", "hunt-target"], duel, games=2)
    for result in (hunt, robin, others, compare(robin.agents, duel.changed(sonar=False), games=2)):
        with pytest.raises(ValueError, match="round_robin would do nothing"):
            Report(result, round_robin=robin)
    with pytest.raises(ValueError, match="diagnosed games would do nothing"):
        Report(robin, diagnosed_games=1)


def test_a_benchmarks_page_speaks_of_returns(tmp_path):
    comparison = compare(["salvo-hard", "random"], benchmark="popgym-easy", height=4, width=4, ships=(2,), games=8)
    page = Report(comparison, diagnosed_games=1).save(tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"has the highest mean return, {comparison.results[0].returns.mean():.3f}" in page
    assert not re.search("(?i)few(er|est) turns", page)


def test_a_round_robins_viewer_has_a_win_and_a_loss_for_each_agent_that_had_one():
    rules = Rules(game="duel", height=6, width=6, ships=(3, 2), reposition=False)
    robin = round_robin(["salvo-hard", "parity", "random"], rules, games=3)
    agents = section_of(robin).viewer_data.to_dict()["agents"]
    assert [duels.won.any() for duels in robin.games_of("parity")] == [False, True]
    for name, agent in zip(robin.agents, agents, strict=True):
        had = {"won" if won else "lost" for duels in robin.games_of(name) for won in duels.won}
        assert {game["title"].split()[2] for game in agent["games"]} == had


def test_a_tie_at_the_top_is_settled_by_the_agents_own_duels(tmp_path):
    agents, duel = ["random", "parity"], Rules(game="duel")
    without_moves = read_games(export_games(compare(agents, duel, games=8), tmp_path / "games.json"))
    report = Report(without_moves, round_robin=round_robin(agents, duel, games=8))
    page = report.save(tmp_path / "page.html").read_text(encoding="utf-8")
    lead = page.partition('<p class="lead">')[2].partition("</p>")[0]
    assert "parity and random score about as well against salvo-hard, but parity wins 100.0%" in lead
    assert ("Level with #2, but wins their duels" in page, "annot be told apart from #" in page) == (True, False)
    assert without_moves.agents == agents
