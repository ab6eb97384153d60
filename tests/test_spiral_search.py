"""The script that found `spiral-switch`."""

import numpy as np
import pytest

from battleship_agents import evaluate, evaluation_seed, tables
from battleship_env import FIRST_RESERVED_SEED
from battleship_env.arrays import boxed
from battleship_env.batch.games import GameBatch
from scripts.spiral_switch import games, search
from scripts.spiral_switch.__main__ import main


@pytest.fixture(autouse=True)
def uncompiled_loop(monkeypatch):
    """Compiling the loop takes longer than these few games do in Python. Kernels need records with attributes."""

    def play(spec, scratch, plan, arrays, stop_stage):
        arrays = tuple(array.view(np.recarray) if array.dtype.names else array for array in arrays)
        loop(boxed(spec).view(np.recarray)[0], boxed(scratch).view(np.recarray)[0], plan, arrays, stop_stage)

    loop = games._play.py_func
    monkeypatch.setattr(games, "_play", play)


def test_the_quick_loop_plays_the_games_that_the_agent_does():
    table, rows = GameBatch(games.RULES, 20), np.arange(20)
    table.seed(rows, [evaluation_seed(game) for game in rows])
    table.deal(rows)
    turns = evaluate("j2fk2", games.RULES, games=20).turns
    assert games.shots(tables.j2fk2(games.RULES), table.games, rows).tolist() == turns.tolist()


def test_the_search_deals_only_training_fleets():
    assert games.deal(np.random.default_rng(0), 500).status["series_seed"].max() < FIRST_RESERVED_SEED


def test_a_tiny_search_writes_chains_that_widen_and_never_run_out(tmp_path, monkeypatch, capsys):
    race = search.race
    monkeypatch.setattr(search, "race", lambda parts, *rest: race([parts[0], parts[-1]], *rest))
    main(["--fleets", "2", "--out", str(tmp_path / "found")])
    assert "pure, never widening" in capsys.readouterr().out
    for name in ("pure-spiral.toml", "spiral-switch.toml"):
        opening, *_, last = tables.read_plan(tmp_path / "found" / name)
        assert np.count_nonzero(last.table) < np.count_nonzero(opening.table)
        assert evaluate(tmp_path / "found" / name, games=2).won.all()
