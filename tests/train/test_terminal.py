"""Whatever happens to the terminal, or beside us, finished work is kept."""

import errno
import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import battleship_agents
from battleship_agents import read_games
from battleship_env import Replay
from battleship_train.app.terminal import game
from tests.helpers import ROOT

QUICK = "--height 4 --width 4 --ships 3,2 --games 2"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs its names and signals")


class Broken(io.StringIO):
    def __init__(self, number):
        super().__init__()
        self.number = number

    def write(self, text):
        raise OSError(self.number, os.strerror(self.number))


@posix_only
def test_any_name_is_shown_as_text_in_any_encoding_and_exported_as_it_is(run, monkeypatch):
    Path("class").mkdir()
    for name in ("Łukasz.csv", "a\x1b[2Jb.csv"):
        shutil.copy(ROOT / "tests/samples/tables/commas.csv", Path("class", name))
    Path("class/broken\x1b[2J.csv").write_text("nothing")
    errors = run("evaluate 'class/broken\x1b[2J.csv'")[2]
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "cp1252"))
    status, _, warnings = run("compare class --games 2 --export games.csv")
    assert (status, rb"\u0141ukasz" in shown.getvalue(), r"broken\x1b[2J" in errors) == (0, True, True)
    assert "\x1b" not in shown.getvalue().decode("cp1252") + errors + warnings
    assert any("Łukasz" in result.agent for result in read_games("games.csv").results)


@pytest.mark.parametrize(("number", "status"), [(errno.EPIPE, 0), (errno.EIO, 2)])
def test_the_files_are_written_though_nothing_can_be_shown(run, monkeypatch, number, status):
    monkeypatch.setattr(sys, "stdout", Broken(number))
    monkeypatch.setattr(sys, "stderr", Broken(number))
    assert run(f"evaluate parity {QUICK} --export games.csv --report page.html --json")[0] == status
    assert (read_games("games.csv").agent, Path("page.html").exists()) == ("parity", True)


def test_names_that_are_taken_during_the_games_cost_nobodys_work(run, monkeypatch):
    def evaluate(*arguments, evaluate=battleship_agents.evaluate, **options):
        Path("figures").mkdir()
        for name in theirs:
            Path(name).write_text("theirs")
        return evaluate(*arguments, **options)

    theirs = ["games.csv", "page.html", "figures/turns.svg"]
    monkeypatch.setattr(battleship_agents, "evaluate", evaluate)
    monkeypatch.setattr("battleship_agents.reporting.figures.draw_figures", lambda chapter: {"turns.svg": b"ours"})
    status, out, errors = run(f"evaluate parity {QUICK} --export games.csv --report page.html --figures figures")
    assert (status, "parity" in out, {Path(name).read_text() for name in theirs}) == (2, True, {"theirs"})
    assert all(name in errors and Path(name).exists() for name in ("games-2.csv", "page-2.html", "figures-2"))
    assert read_games("games-2.csv").agent == "parity"


def test_a_game_is_saved_beside_a_file_that_took_its_name(run, monkeypatch):
    def leave(question):
        Path("game.json").write_text("theirs")
        raise EOFError

    monkeypatch.setattr(game, "ask", leave)
    assert "battleship replay game-2.json" in run("play --game hunt --save game.json")[1]
    assert (Path("game.json").read_text(), Replay.load("game-2.json").actions) == ("theirs", ())


# Stands in for the command line, so that the signal comes at a known moment.
PROGRAM = """
import signal, sys, time, types
import battleship_train.app

def stop():
    signal.raise_signal(signal.{})

def converted():
    try:
        stop()
    except KeyboardInterrupt:
        raise ImportError from None

def dropped():
    type("Finalised", (), {{"__del__": lambda self: stop()}})()
    for _ in range(500):
        time.sleep(0.01)

def twice():
    try:
        stop()
    finally:
        stop()
        print("saved")

signal.signal(signal.SIGINT, signal.default_int_handler)
battleship_train.app.cli = types.SimpleNamespace(main={})
from battleship_train.__main__ import main
main()
"""


@posix_only
@pytest.mark.parametrize(
    ("name", "moment"), [("SIGINT", "converted"), ("SIGINT", "dropped"), ("SIGINT", "twice"), ("SIGTERM", "twice")]
)
def test_ctrl_c_is_quiet_whatever_a_library_makes_of_it_and_clearing_up_is_not_cut_short(name, moment):
    command = [sys.executable, "-c", PROGRAM.format(name, moment), "train"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + signal.Signals[name], "")
    assert done.stdout == "saved\n" * (moment == "twice")
