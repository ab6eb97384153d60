import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from battleship_agents import (
    compare,
    compare_all_games,
    evaluate,
    evaluation_seed,
    exploit,
    export_games,
    read_games,
    round_robin,
)
from battleship_agents.reporting.exports import guarded, unguarded
from battleship_env import Rules
from tests.helpers import ROOT

SMALL = {"height": 3, "width": 3, "ships": (2,)}
SUFFIXES = pytest.mark.parametrize("suffix", [".csv", ".json"])


def unruly():
    return {"=1+1": lambda *_: 0, 'Zoë, "Z"\n': lambda *_: 0, "broken": lambda *_: -1, "parity": "parity"}


def figures(results):
    return {game: each.to_dict() for game, each in results.items()} if isinstance(results, dict) else results.to_dict()


@SUFFIXES
@pytest.mark.parametrize(
    "play",
    [
        lambda: evaluate("heron", games=3, seed=2**32 - 1),
        lambda: compare(unruly(), games=4, **SMALL),
        lambda: round_robin(unruly(), games=4, **SMALL),
        lambda: compare_all_games(["parity", "random", "spiral"], games=2),
        lambda: compare(["parity", "random"], games=4, exploit=100, **SMALL),
        lambda: exploit("parity", games=100, **SMALL),
        lambda: compare(["j2fk2"], games=2, competition=True),
    ],
)
def test_an_export_reads_back_as_the_results(play, suffix, tmp_path):
    results = play()
    again = read_games(export_games(results, tmp_path / f"games{suffix}"))
    assert (figures(again), str(again)) == (figures(results), str(results))


@SUFFIXES
def test_the_reasons_for_many_skipped_entries_fit_in_a_spreadsheets_cells(suffix, tmp_path):
    results = compare(["parity"], games=2, **SMALL)
    results.skipped.update({f"Zoë {number}.csv": "it holds ;=1+1, " * 8 for number in range(1500)})
    assert read_games(path := export_games(results, tmp_path / f"games{suffix}")).skipped == results.skipped
    if suffix == ".csv":
        assert max(len(cell) for row in csv.reader(path.read_text().splitlines()) for cell in row) < 2**15


@SUFFIXES
def test_version_2_still_opens_with_its_attacks_runs_and_skipped_entries(suffix):
    stored = read_games(ROOT / f"tests/samples/games-v2{suffix}")
    assert (stored.agents, list(stored.skipped)) == (["run"], ["notes.txt"])
    assert (stored.attacks["run"].search.budget, stored.attacks["run"].attacked.spec.games) == (100, 5)
    assert [group.to_dict()["seeds"] for group in stored.groups] == [[0]]
    wrapped = read_games(ROOT / f"tests/samples/games-v2-wrapper{suffix}")
    assert wrapped.returns.tolist() == (-wrapped.turns / 2).tolist()


@SUFFIXES
def test_version_1_still_opens_and_its_games_repeat(suffix):
    stored = read_games(ROOT / f"tests/samples/games-v1{suffix}")
    duel = stored.duels[0]
    again = evaluate(
        duel.agent, stored.spec.rules, opponent=duel.spec.opponent, games=stored.games, seed=stored.spec.seed
    )
    assert (again.turns.tolist(), again.won.tolist()) == (duel.turns.tolist(), duel.won.tolist())
    assert stored.agents[-1] == "=broken"
    assert stored.duels[-1].opponent_log.faults[0].seed == evaluation_seed(0, stored.spec.seed)


def test_a_spreadsheet_and_javascript_get_names_and_seeds_as_text(tmp_path):
    results = compare({"=SUM(A1)": "parity"}, games=2, **SMALL)
    with export_games(results, tmp_path / "games.csv").open(newline="") as file:
        first, second = csv.DictReader(file)
    assert (second["agent"], second["seed"]) == ("'=SUM(A1)", f"{evaluation_seed(1):_}")
    assert Rules.from_dict(json.loads(first["rules"])) == results.spec.rules
    stored = json.loads(export_games(results, tmp_path / "games.json").read_text())
    assert stored["results"][0]["by_game"]["seed"][1] == str(evaluation_seed(1))
    assert {"battleship-env", "numpy", "python"} <= stored["versions"].keys() == json.loads(first["versions"]).keys()


@pytest.mark.parametrize("name", ["+1", "-x", "@x", "\t=x", " =x", "007", "1e5", "TRUE", "Mar-1", "'quoted"])
def test_what_a_spreadsheet_would_convert_gets_an_apostrophe(name):
    assert guarded(name).startswith("'")


@settings(max_examples=200)
@given(st.text("a1=+-@';\t\n \"", max_size=6))
def test_any_name_reads_back_and_starts_no_formula_whatever_the_separator(name):
    assert unguarded(guarded(name)) == name
    assert not any(part.startswith(("=", "+", "-", "@")) for part in guarded(name).replace("\t", ";").split(";"))


@SUFFIXES
def test_a_damaged_or_newer_export_is_refused(suffix, tmp_path):
    text, path = (ROOT / f"tests/samples/games-v1{suffix}").read_text(), tmp_path / f"games{suffix}"
    newer = text.replace('"format_version": 1', '"format_version": 3').replace(",1,round-robin", ",3,round-robin")
    damaged = ("", "a,b\n1,2", text[:-40], text.replace("729", "730"))
    for content, message in ((newer, "try a newer one"), *((each, "damaged") for each in damaged)):
        path.write_text(content)
        with pytest.raises(ValueError, match=message):
            read_games(path)


ROWS = list(csv.reader((ROOT / "tests/samples/games-v1.csv").read_text().splitlines()))


def saved(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def with_numbers(form):
    return [[form.format(cell) if cell.isdecimal() else cell for cell in row] for row in ROWS]


def with_cell(column, text):
    return [*ROWS[:2], [text if name == column else cell for name, cell in zip(*ROWS[0:3:2], strict=True)], *ROWS[3:]]


RESAVED = {
    "semicolons and decimal commas": saved([["Duels, round 2"], *with_numbers("{},00")], delimiter=";"),
    "tabs as pasted": "\n".join(map("\t".join, ROWS)) + "\n",
    "declared": "sep=|\n" + saved(ROWS, delimiter="|"),
    "empty rows": saved([*ROWS[:3], [" "], *ROWS[3:], [""] * 17, [""] * 4]),
    "pandas": saved([index, *row] for index, row in zip(["", *range(12)], with_numbers("{}.0"), strict=True)),
    "settings filled down": saved([ROWS[0], *(row[:11] + ROWS[1][11:] for row in ROWS[1:])]),
    "headings in words, and a total": saved(
        [[name.replace("_", " ").title() for name in ROWS[0]], *ROWS[1:], ["Total", "", "18", "", "550"]]
    ),
    "columns moved": saved((row[::-1] for row in ROWS), lineterminator="\r", quoting=csv.QUOTE_ALL),
    "trimmed": saved(row if row[-1] else row[:11] for row in ROWS),
}


@pytest.mark.parametrize("form", RESAVED)
def test_an_export_that_was_saved_again_reads_alike(form, tmp_path):
    (tmp_path / "games.csv").write_bytes(RESAVED[form].encode())
    assert figures(read_games(tmp_path / "games.csv")) == figures(read_games(ROOT / "tests/samples/games-v1.csv"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_names_and_the_ranking_survive_another_encoding_and_a_sort_by_name(encoding, tmp_path):
    results = compare({"Zoë": "salvo-hard", "José": "random"}, games=3)
    header, *rows = export_games(results, tmp_path / "games.csv").read_text("utf-8-sig").splitlines()
    (tmp_path / "games.csv").write_text("\n".join([header, *sorted(rows)]), encoding)
    assert [result.agent for result in read_games(tmp_path / "games.csv").results] == ["Zoë", "José"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (with_cell("turns", "1.000"), "line 3 has '1.000' for turns, which .* may be thousands or decimals"),
        (with_cell("turns", "6.5"), "line 3 has '6.5' for turns, which is not a whole number"),
        (with_cell("seed", "4.61169E+18"), "line 3 .* for seed, .* rounded"),
        (with_cell("agent", "Parity"), "line 3 has game 1 of 'Parity' out of turn"),
        (with_cell("seed", ""), "line 4 has game 2 of 'parity' out of turn"),
        (ROWS[:-4], "every pair"),
        ([row[:4] + row[5:] for row in ROWS], "lacks the column 'turns'"),
    ],
)
def test_an_edit_that_could_be_misread_is_named(rows, message, tmp_path):
    (tmp_path / "games.csv").write_text(saved(rows))
    with pytest.raises(ValueError, match=message):
        read_games(tmp_path / "games.csv")


@pytest.mark.parametrize("cell", ["1 000", "1'000", "1,000.00", "1.000,0"])
def test_thousands_are_read_where_they_cannot_be_decimals(cell, tmp_path):
    (tmp_path / "games.csv").write_text(saved(with_cell("turns", cell)))
    assert read_games(tmp_path / "games.csv").duels[0].turns[1] == 1000


def test_a_failed_export_leaves_nothing_behind(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        export_games(evaluate("random", games=2), tmp_path / "games.csv")
    assert not list(tmp_path.iterdir())
