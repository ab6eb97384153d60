"""Exports and reports of games with hiders, and of Hide and Classic."""

import csv
import html
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from battleship_agents import Report, compare, compare_all_games, evaluate, export_games, read_games, round_robin
from battleship_agents.reporting.section import Section
from battleship_env import make_hider
from battleship_env.fleets.files import fleets_text
from battleship_env.fleets.hiders import FleetList
from battleship_env.geometry import fleet_places
from battleship_train.app.cli import main
from tests.agents.test_hiders import CLASSIC, DUEL, FLEETS, HIDE, HUNT, BySeed, Fragile, stubborn, sweep
from tests.helpers import ODD_NAMES, ROOT


def named(name):
    hider = BySeed()
    hider.name = name
    return hider


def figures(results):
    return [each.to_dict() for each in (results.values() if isinstance(results, dict) else [results])]


def page_of(results, path):
    return Report(results).save(path).read_text(encoding="utf-8")


def run_repeat_command(page, capsys):
    command = html.unescape(re.sub("<.*?>", "", re.search("<pre>(.*?)</pre>", page)[1]))
    with pytest.raises(SystemExit) as stop:
        main([*shlex.split(re.sub(r" --(report|diagnosed-games) \S+", "", command))[1:], "--json"])
    return stop.value.code, capsys.readouterr()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("my fleets.txt", "people"):
        (tmp_path / name).write_text(fleets_text(HUNT, FLEETS))
    return tmp_path


@pytest.mark.parametrize(
    "play",
    [
        lambda: evaluate("parity", DUEL, fleets=FLEETS, own_fleets="people"),
        lambda: evaluate("parity", DUEL, own_fleets=named("=1+1;@x 戦略"), games=2),
        lambda: compare(["edges", Fragile(), stubborn], HIDE, games=6),
        lambda: evaluate("edges", HIDE, seeker=stubborn, games=2),
        lambda: compare(["parity", Fragile()], CLASSIC, fleets="edges", games=6),
        lambda: round_robin(["parity", "random"], CLASSIC, fleets=FLEETS),
        lambda: compare_all_games(["parity"], fleets="people", own_fleets="edges", games=2),
    ],
)
def test_exports_keep_the_hiders(play, tmp_path):
    results = play()
    for name in ("games.csv", "games.json"):
        assert figures(read_games(export_games(results, tmp_path / name))) == figures(results)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_a_stored_export_with_hiders_still_opens(suffix):
    result = read_games(ROOT / f"tests/samples/games-v1-hiders{suffix}")
    assert result.spec.hider_names == {"fleets": "=mine.txt", "own_fleets": "people"}
    assert (result.spec.rules, result.spec.games) == (CLASSIC, 3)


def test_the_name_of_a_hider_stays_text(tmp_path):
    result = evaluate("parity", HUNT, fleets=named(f"=1\x1b[2J {ODD_NAMES[0]}"), games=2)
    with export_games(result, tmp_path / "games.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["fleets"].startswith("'=1")
    assert "\x1b" not in str(result)
    page = page_of(result, tmp_path / "page.html")
    assert "<img" not in page
    assert "the hider “=1\x1b[2J &lt;/script&gt;" in page


@pytest.mark.parametrize(
    "play",
    [
        lambda: compare(["parity"], HUNT, fleets="my fleets.txt", games=4),
        lambda: compare(["parity"], HUNT, fleets=Path("people")),
        lambda: compare(
            ["parity"], DUEL, fleets=make_hider("edges", DUEL), own_fleets=make_hider("my fleets.txt", DUEL)
        ),
        lambda: round_robin(["parity", "random"], CLASSIC, fleets="my fleets.txt"),
        lambda: compare(["edges", "my fleets.txt"], HIDE, seeker="parity", games=3),
    ],
)
def test_the_command_of_a_report_repeats_its_games(play, folder, capsys):
    results = play()
    page = page_of(read_games(export_games(results, "games.csv")), folder / "page.html")
    status, output = run_repeat_command(page, capsys)
    assert (status, json.loads(output.out)) == (0, results.to_dict())
    assert "does not run as it stands" not in page


@pytest.mark.parametrize(
    "hider",
    [lambda: FLEETS, lambda: named("edges"), lambda: FleetList(HUNT, fleet_places(HUNT, FLEETS, str), name="edges")],
)
def test_the_command_for_a_list_or_an_object_plays_no_other_fleets(hider, folder, capsys):
    page = page_of(evaluate("parity", HUNT, fleets=hider(), games=2), folder / "page.html")
    assert "does not run as it stands" in page
    status, output = run_repeat_command(page, capsys)
    assert (status, "unknown hider" in output.err) == (2, True)


def test_a_report_of_hide_shows_where_ships_hide_and_the_hunt_for_them(tmp_path):
    agents = {"short": BySeed(FLEETS[:1]), "long": BySeed(FLEETS[2:])}
    comparison = compare(agents, HIDE, seeker=sweep, games=3)
    section = Section(comparison)
    (maps,) = section.maps
    assert np.argwhere(maps.shares[0] == 1).tolist() == [[0, 0], [0, 1], [3, 1], [3, 2], [3, 3]]
    assert [rate and rate.value for rate in section.matrix.rates[0]] == [None, 1]
    assert [(each.turns.tolist(), each.won.all()) for each in section.entrants] == [([16] * 3, True), ([6] * 3, True)]
    viewer = section.viewer_data.to_dict()
    assert [(agent["name"], len(agent["games"][0]["shots"])) for agent in viewer["agents"]] == [
        *(("1. long", 16), ("2. short", 6))
    ]
    assert viewer["pool"][viewer["agents"][0]["games"][0]["frames"][1][0]] == "The seeker fired at A1: hit."
    page = page_of(comparison, tmp_path / "page.html")
    assert "lasts longest" in page
    assert not re.search("fewe|fires first", page, re.IGNORECASE)


def test_a_report_of_classic_shows_each_side_placing():
    class Player(BySeed):
        def act(self, observations, masks):
            return masks.argmax(1)

    robin = round_robin({"a": Player(FLEETS[:1]), "b": Player(FLEETS[2:])}, CLASSIC, games=2)
    section = Section(robin)
    assert robin.agents == ["b", "a"]
    assert [shares[3].tolist() for shares in section.maps[2].shares] == [[0, 1, 1, 1], [0, 0, 0, 0]]
    viewer = section.viewer_data.to_dict()
    frames = viewer["agents"][1]["games"][0]["frames"]
    assert [len(viewer["pool"][frame[4][1]]) for frame in frames[:4]] == [0, 1, 2, 2]  # the hulls on its own board
    assert viewer["agents"][1]["games"][0]["placings"] == 4
