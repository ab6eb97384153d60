"""`battleship play` and `battleship replay`."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from battleship_env import Replay
from battleship_env.rendering import as_picture
from battleship_train.app.cli.replay import replay
from tests.helpers import ROOT, ROWS_FLEET

SAMPLE = ROOT / "tests/samples/replays-v1/hunt.json"
PLACING = "a1 h\na3 h\na5 h\na7 h\na9 h\n"


@pytest.fixture
def play(run, tmp_path):
    """The output, and the person's moves as they were saved."""

    def play(typed, flags=""):
        (tmp_path / "game.json").unlink(missing_ok=True)
        status, output, errors = run(f"play --seed 1 --save game.json {flags}", typed)
        assert (status, errors) == (0, "")
        saved = Replay.load(tmp_path / "game.json")
        return output, [saved.rules.action_name(move.action) for move in saved.moves() if move.side == 0]

    return play


@pytest.mark.parametrize(
    "typed", ["b7", "B 7", "7b", " 7 B ", "b-7", "B,7", "fire at B7", "f b7", "b07", "\uff22\uff17"]
)
def test_a_cell_is_read_however_it_is_written(play, typed):
    assert play(f"{typed}\n")[1] == ["fire B7"]


def test_a_letter_is_a_column_before_a_number_and_an_order_before_a_cell(play):
    assert play("p 7\np b7\ns7\nm3\nping p 2\n", "--width 20")[1] == [
        *("fire P7", "sonar B7", "fire S7", "fire M3", "sonar P2")
    ]


@pytest.mark.parametrize(
    ("typo", "reason"),
    [
        ("bb", "not an action"),
        ("7", "not an action"),
        ("b²³⁴⁵⁶⁷⁸", "not an action"),
        ("ping", "not an action"),
        ("k1", "K1 is off the board"),
        ("a0", "A0 is off the board"),
        ("j10", "already tried J10"),
        ("a1 a2", "2 cells, and you have 1 shot"),
        ("ping a1 a2", "a ping takes one cell"),
        ("move a9", "a move names a cell of the ship"),
        ("move j1 a2 h", "no ship at J1"),
        ("move a1 h2 h", "run off the board"),
        ("move a1 a2 v", "overlap your ship of length 4"),
        ("move b1 a1 h", "lies there already"),
        ("move a1 f5 h", "the enemy has fired at"),
        ("save game/nowhere.json", "there is no folder"),
    ],
)
def test_a_typo_is_explained_and_costs_no_turn(play, typo, reason):
    output, moves = play(f"{PLACING}j10\n{typo}\n\nb7\n", "--place --first me --opponent spiral")
    assert moves == ["fire J10", "fire B7"]
    assert re.search(f"{reason}.* It is still your turn", output)


def test_a_reposition_keeps_the_turn_and_is_allowed_once(play):
    output, moves = play(
        f"{PLACING}move b9 to j1 v\nmove a1 a2 h\nping e5\nping e5\n", "--place --first me --opponent spiral"
    )
    assert moves == ["move_4_v J1", "sonar E5"]
    assert "you have used your one reposition" in output
    assert "every cell round E5 is known already" in output
    assert output.count("spiral fired") == 1


def test_placing_refuses_bad_places_and_can_be_undone(play, tmp_path):
    output, _ = play(f"a1\nh1 h\nj1 v\nundo\na1 h\nb1 v\na2 h\n{PLACING[5:]}", "--place --no-touching")
    assert all(reason in output for reason in ("top-left cell", "run off", "would overlap", "would touch"))
    assert Replay.load(tmp_path / "game.json").opening().own_fleet == ROWS_FLEET


def test_a_place_that_leaves_no_room_for_the_rest_is_refused(run):
    output = run("play --game hide --height 3 --width 3 --ships 3,3 --no-touching", "a2 h\na1 h\na3 h\n")[1]
    assert (output.count("leave no room for your other ships"), "Your fleet lasted" in output) == (1, True)


def test_following_the_hints_plays_a_whole_legal_game(run, monkeypatch, capsys, tmp_path):
    transcript = []

    def follow_hints(_):
        transcript.append(capsys.readouterr().out)
        advice = re.search(r"would play: (.*)", transcript[-1])
        return advice[1] if advice else "hint"

    monkeypatch.setattr("builtins.input", follow_hints)
    status, output, _ = run("play --seed 2 --save game.json")
    assert (status, bool(re.search("You win!|salvo-hard wins", output))) == (0, True)
    assert "still your turn" not in "".join(transcript)
    assert all(f"would play: {order}" in "".join(transcript) for order in ("ping", "move"))
    assert json.loads((tmp_path / "game.json").read_text())["finished"]


def test_the_opponents_new_place_and_fleet_stay_hidden(play):
    output, _ = play("ping e5\n", "--seed 3")
    assert "salvo-hard moved a ship, so the sonar readings are stale." in output
    assert not any("S" in row[:24] for row in re.findall(r"^[ \d]\d .*", output, re.MULTILINE))


def test_a_volley_is_picked_on_one_line_or_several(play):
    output, moves = play("a1 b2\nc3 c3\nping a1\nc3 d4 e5 f6\nc3 d4 e5\n", "--game salvo --sonar --first me")
    assert moves == ["fire A1", "fire B2", "fire C3", "fire D4", "fire E5"]
    assert "You fired at A1 B2 C3 D4 E5: " in output
    assert "before the first pick" in output


def test_rangefinder_can_be_played_too(play):
    output, moves = play("-10,-10\n11 0\nhint\n(3, 4)\n", "--game rangefinder --low -10,-10")
    assert moves == ["fire (-10, -10)", "fire (3, 4)"]
    assert "lattice would play: (" in output


@pytest.mark.parametrize(
    ("flags", "start"),
    [("--opponent salvo-medium", ""), ("--game hunt", ""), ("--game classic", "random\n"), ("--game salvo", "")],
)
def test_a_saved_game_goes_on_as_if_it_had_never_stopped(run, flags, start):
    run(f"play --seed 4 {flags} --save whole.json", f"{start}a1\nb2\nc3\nd4\ne5\nf6\ng7\n")
    assert "battleship play part" in run(f"play --seed 4 {flags} --save part", f"{start}a1\nb2\nc3\n")[1]
    status, output, _ = run("play part --save ./part", "d4\ne5\nf6\ng7\n")
    assert (status, "going on after move" in output) == (0, True)
    assert Path("part").read_text() == Path("whole.json").read_text()


def test_a_game_that_was_played_on_elsewhere_is_not_overwritten(run, monkeypatch):
    run("play --game hunt --seed 1 --save game.json", "a1\n")
    run("play game.json --save other.json", "b2\n")
    typed = iter(["c3", "save", "quit"])

    def meanwhile(_):
        Path("game.json").write_text(Path("other.json").read_text())
        return next(typed)

    monkeypatch.setattr("builtins.input", meanwhile)
    run("play game.json")
    assert [Replay.load(name).actions for name in ("game.json", "game-2.json")] == [(0, 11), (0, 22)]


def test_a_game_can_be_saved_again_and_again_and_no_other_file_is_overwritten(run):
    Path("notes.json").write_text("mine")
    output = run("play --game hunt --seed 1", "a1\nsave\nb2\nsave game.json\nsave notes.json\nc3\nsave\n")[1]
    assert [Replay.load(name).actions for name in ("game.json", "notes-2.json")] == [(0, 11), (0, 11, 22)]
    assert (Path("notes.json").read_text(), "Sorry" in output) == ("mine", False)


def test_a_saved_game_cannot_choose_code_but_one_that_is_named_sees_the_whole_game(run):
    Path("counting.py").write_text(
        "class Agent:\n"
        "    def begin(self, rows, seeds): self.turn = -1\n"
        "    def act(self, observations, masks):\n"
        "        self.turn += 1\n"
        "        return [self.turn]\n"
    )
    run("play counting.py:Agent --first me --save game.json", "a1\na2\n")
    assert "add --opponent counting.py:Agent" in run("play game.json")[2]
    output = run("play game.json --opponent counting.py:Agent", "a3\n")[1]
    assert re.findall(r"Agent fired at (\w+)", output) == ["B1", "C1"]


def test_flags_that_a_script_passes_for_any_opponent_are_accepted(play):
    assert play("b7\n", "random --allow-pickle --allow-code --illegal raise")[1] == ["fire B7"]


def test_under_illegal_raise_an_opponents_illegal_move_stops_the_game_and_it_is_saved(run):
    Path("stuck.py").write_text("def play(observation, mask): return 0")
    status, _, errors = run("play stuck.py:play --illegal raise --first me --save game.json", "a1\na2\na3\n")
    assert (status, errors.count("\n"), Replay.load("game.json").actions) == (2, 1, (0, 0, 10))
    assert "stuck.py:play made an illegal move" in errors


def test_the_odds_are_shown_on_request_and_cost_no_turn(play, run):
    output, moves = play("b2\nodds\n", "--game hunt --height 4 --width 4 --ships 3,2")
    answer = re.search(r"You fired at B2: (\w+)", output)[1]
    assert run(f"advise B2 {answer} --height 4 --width 4 --ships 3,2")[1] in output
    assert moves == ["fire B2"]


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (f"--hint {ROOT}/tests/samples/agent-v2", "agent-v2 would play: "),
        ("--hint ppo/rangefinder-large", "rangefinder-large would play: ("),
        ("--game hide --hint edges --ships 2", "edges would place: "),
    ],
)
def test_a_hint_agent_gives_hints_in_the_game_that_it_plays(play, flags, told):
    assert told in play("hint\n", flags)[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play salvo-harder", "did you mean 'salvo-hard'"),
        ("play random --opponent spiral", "name one opponent"),
        ("play --hint heron", "heron cannot play Duel"),
        ("play --game hunt --place", "need a duel"),
        ("play --game hunt --fleets people --placement edges", "--placement would do nothing"),
        ("play --fleets people --own-fleets edges --placement edges", "--placement would do nothing"),
        ("play --game hunt --own-fleets edges", "Hunt has none"),
        ("play --first both", "unknown --first"),
        (f"play --save {SAMPLE}", "already exists"),
        (f"play {SAMPLE}", "is over. To watch it"),
        (f"play {SAMPLE} --no-sonar", "--sonar sets up a new game"),
        ("play missing.json", "missing.json: No such file"),
        ("replay missing.json", "missing.json: No such file"),
        (f"replay {ROOT}/README.md", "not valid JSON"),
        (f"replay {SAMPLE} --gif {SAMPLE}", "already exists"),
    ],
)
def test_a_mistake_gets_one_line_before_any_game(run, command, message):
    status, output, errors = run(command)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_replay_prints_every_move_or_writes_a_gif(run, tmp_path):
    output = run(f"replay {SAMPLE}")[1]
    assert re.findall(r"Move (\d) of 5", output) == list("012345")
    assert "Move 5 of 5. The agent fired at B1: hit, sinking a ship of length 2." in output
    assert run(f"replay {SAMPLE} --gif game.gif")[0] == 0
    with Image.open(tmp_path / "game.gif") as gif:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    pictures = [as_picture(state) for _, state in Replay.load(SAMPLE).frames()]
    distances = [[abs(frame[: len(picture)] - picture).mean() for picture in pictures] for frame in frames]
    assert np.argmin(distances, axis=1).tolist() == list(range(6))  # each frame is its own move's picture
    assert max(np.diagonal(distances)) < 2  # of 255, as a GIF has fewer colours


def test_on_a_terminal_replay_steps_both_ways_and_jumps(monkeypatch, capsys):
    keys = iter(["", "", "b", "9", "4", "q"])
    monkeypatch.setattr("builtins.input", lambda _: next(keys))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    replay(SAMPLE)
    assert re.findall(r"Move (\d) of", capsys.readouterr().out) == list("01214")


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_leaves_cleanly_and_saves_the_game(tmp_path):
    command = [sys.executable, "-u", "-m", "battleship_train", "play", "--game", "hunt", "--save", "game.json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, preexec_fn=_heed_ctrl_c, **pipes) as game:
        print("b7", file=game.stdin, flush=True)
        next(line for line in game.stdout if line.startswith("You fired at B7"))
        game.send_signal(signal.SIGINT)
        assert (game.wait(), game.stderr.read().strip()) == (130, "")
    assert Replay.load(tmp_path / "game.json").actions == (61,)


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a job started in the background inherits it as ignored
