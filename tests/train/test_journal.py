"""The journal of a text function's calls."""

import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from battleship_agents import compare, diagnose, evaluate, round_robin
from battleship_agents.loading import text
from battleship_env import Rules, UserError
from tests.train.test_language_models import reader

BOARD = {"height": 4, "width": 4, "ships": (3,)}
RULES = Rules(**BOARD)
FLAGS = "--height 4 --width 4 --ships 3 --games 6 --json"
SAMPLE = Path(__file__).parents[1] / "samples/journal-v1.jsonl"
KILLS_ITS_CALLER = """
import os, re, signal

def reply(prompt):
    with open("calls", "a") as calls:
        calls.write(".")
    if os.path.getsize("calls") == 15:
        os.kill(os.getppid(), signal.SIGKILL)
        os._exit(1)
    return reader(prompt), {"tokens": 7}
"""


class Model:
    """Its replies differ, so that it shows if one is used twice. It raises `error` in the calls that `fails` picks."""

    def __init__(self, temperature=0.0):
        self.temperature, self.calls, self.fails, self.error = temperature, [], set(), RuntimeError("rate limit")

    def __call__(self, prompt):
        self.calls.append(prompt)
        if len(self.calls) in self.fails:
            raise self.error
        return f"This is call {len(self.calls)}. {reader(prompt)}", {"tokens": len(prompt)}


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(text, "sleep", (slept := []).append)
    return slept


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "calls.jsonl"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def play(model, journal, **options):
    return evaluate(model, RULES, journal=journal, **{"games": 6, "concurrency": 1} | options)


def test_by_default_each_call_goes_to_a_new_journal_which_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("BATTLESHIP_JOURNALS")
    monkeypatch.chdir(tmp_path)
    result = play(model := Model(), None)
    (path,) = Path("journals").glob("*.jsonl")
    assert str(path) in capsys.readouterr().err
    assert [record["prompt"] for record in records(path)] == model.calls
    assert len({record["reply"] for record in records(path)}) == result.turns.sum()
    shown = {name: records(path)[7][name] for name in ("game", "turn", "try", "move", "usage")}
    assert shown == {"game": 1, "turn": 2, "try": 1, "move": "B1", "usage": {"tokens": len(model.calls[7])}}
    play(model, None), play(model, False)
    assert (len(model.calls), len(list(Path("journals").glob("*.jsonl")))) == (3 * result.turns.sum(), 2)


def test_a_run_goes_on_after_ctrl_c_and_a_torn_line(journal):
    whole, model = play(Model(), False), Model()
    model.fails, model.error = {20}, KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        play(model, journal)
    journal.write_bytes(journal.read_bytes() + journal.read_bytes()[:50])
    assert play(model, journal, concurrency=4).turns.tolist() == whole.turns.tolist()
    assert len(model.calls) - 1 == len(records(journal)) == whole.turns.sum()
    assert diagnose(model, RULES, journal=journal).turns.value == whole.mean_turns
    assert compare({"renamed": model}, RULES, journal=journal)["renamed"].mean_turns == whole.mean_turns
    assert len(model.calls) - 1 == whole.turns.sum()


def test_a_call_that_raises_is_tried_again_and_a_game_that_still_fails_waits_for_the_next_run(journal, pauses):
    whole, model = play(Model(), False), Model()
    model.fails = {6, 7, 8, 9, 10, 11, 15}
    with pytest.raises(UserError, match=r"1 of 6 games are unfinished.*calls.jsonl.*game 5 .*rate limit"):
        play(model, journal)
    assert pauses == [0.5, 1, 2, 4, 8, 0.5]
    result = play(model, journal)
    assert (result.turns.tolist(), result.faults) == (whole.turns.tolist(), [])
    assert len(model.calls) == whole.turns.sum() + len(model.fails)


def test_an_unfinished_function_is_left_out_of_a_ranking(pauses):
    model, duel = Model(), Rules(game="duel", **BOARD)
    model.fails = range(2, 10**6)
    assert "unfinished" in compare([model, "random"], RULES, games=2).skipped["Model"]
    with pytest.raises(UserError, match="unfinished"):
        round_robin(["random", model], duel, games=2)


def test_games_that_share_a_prompt_share_no_reply(journal):
    model, duel = Model(), Rules(game="duel", sonar=False, reposition=False, **BOARD)
    agents = {"a": "random", "b": "parity", "c": model, "d": model}
    played = round_robin(agents, duel, games=2, journal=journal, concurrency=1)
    logs = [log for each in played.duels for side in (each.log, each.opponent_log) for log in side.replies.values()]
    assert len(model.calls) == len(records(journal)) == sum(log.counts["replies"] for log in logs)
    assert round_robin(agents, duel, games=2, journal=journal).to_dict() == played.to_dict()
    assert len(model.calls) == len(records(journal))
    with pytest.raises(UserError, match="holds the calls of c and d"):
        evaluate(journal)


def test_another_runs_journal_or_another_file_is_refused_and_left_alone(journal, tmp_path):
    play(Model(), journal)
    (notes := tmp_path / "notes.jsonl").write_text("my notes")
    before = journal.read_bytes()
    for run, message in [
        (lambda: play(Model(temperature=1.0), journal), "another function"),
        (lambda: play(reader, journal), "another function"),
        (lambda: play(Model(), journal, height=5), "other rules: they differ in height"),
        (lambda: play(Model(), journal, seed=1), "seed 0"),
        (lambda: play(Model(), journal, retries=0), "2 retries"),
        (lambda: play(Model(), notes), "notes.jsonl is damaged"),
        (lambda: play(Model(), True), "a file's path"),
        (lambda: evaluate("random", journal=journal), "none is playing"),
        (lambda: evaluate(journal, retries=1), "none is playing"),
        (lambda: evaluate(journal, games=7), "1 of 7 games are unfinished"),
        (lambda: evaluate(tmp_path / "lost.jsonl"), "no journal at"),
    ]:
        with pytest.raises(UserError, match=message):
            run()
    assert (journal.read_bytes(), notes.read_text()) == (before, "my notes")


def test_an_opponent_under_a_wrapper_is_paid_once(journal):
    model, duel = Model(), Rules(game="duel", **BOARD)
    first, again = (
        evaluate("random", duel, opponent=model, wrapper=gym.Wrapper, games=2, journal=journal) for _ in "12"
    )
    assert first.to_dict() == again.to_dict()
    assert len(model.calls) == len(records(journal)) == first.to_dict()["opponent_conduct"]["replies"]["replies"] > 0


def test_a_journal_that_another_command_is_writing_is_refused(journal):
    code = "import filelock, sys; (lock := filelock.FileLock(sys.argv[1])).acquire(); print(flush=True); input()"
    command = [sys.executable, "-c", code, journal.with_name(".calls.jsonl.lock")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(UserError, match="another command is writing"):
            play(model := Model(), journal)
        other.communicate(b"\n")
    assert model.calls == []
    play(model, journal)
    subprocess.run(command, input=b"\n", check=True, timeout=30)  # the run has let go of it


def test_a_stored_journal_plays_again_with_each_reply_beside_its_move():
    diagnosis = diagnose(SAMPLE)
    assert (diagnosis.spec.rules, diagnosis.spec.seed, diagnosis.spec.games) == (RULES, 5, 2)
    for review in diagnosis.reviews:
        own = [record for record in records(SAMPLE) if record["game"] == review.game]
        assert [RULES.cell_name(shot.cell) for shot in review.shots] == [each["move"] for each in own if each["move"]]
        assert review.reply_texts[1] == [each["reply"] for each in own[:2]]
        assert sum(map(len, review.reply_texts.values())) == len(own)


def test_a_journals_moves_stand_if_prompts_are_worded_or_replies_read_anew(journal):
    changed = [record | {"prompt": "?", "reply": "D4"} for record in records(SAMPLE)]
    journal.write_text("".join(f"{json.dumps(record)}\n" for record in changed))
    assert evaluate(journal).turns.tolist() == evaluate(SAMPLE).turns.tolist()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
@pytest.mark.parametrize("where", ["", "--workers 2"])
def test_the_command_goes_on_after_kill_9(run, tmp_path, where):
    (tmp_path / "model.py").write_text(KILLS_ITS_CALLER + inspect.getsource(reader))
    command = f"evaluate model.py:reply {FLAGS} --concurrency 1 --journal calls.jsonl {where}"
    if not where:  # a worker that is killed is replaced within the run
        killed = subprocess.run([sys.executable, "-m", "battleship_train", *command.split()], cwd=tmp_path)
        assert (killed.returncode, len(records(tmp_path / "calls.jsonl"))) == (-9, 14)
    whole, result = play(Model(), False), json.loads(run(command)[1])
    assert result["mean_turns"] == whole.mean_turns
    assert (tmp_path / "calls").stat().st_size - 1 == len(records(tmp_path / "calls.jsonl")) == whole.turns.sum()
    shutil.move(tmp_path / "model.py", tmp_path / "gone.txt")
    assert json.loads(run("diagnose calls.jsonl --json")[1])["mean_turns"] == whole.mean_turns
    assert run("evaluate calls.jsonl --report page.html")[0] == 0
    assert "I fire at a1." in (tmp_path / "page.html").read_text()


def test_a_journal_in_a_folder_of_entries_is_left_out(tmp_path):
    shutil.copy(SAMPLE, tmp_path / "sly.jsonl")
    (tmp_path / "notes.jsonl").write_text("my notes")
    comparison = compare([tmp_path, "random"], RULES, games=2)
    assert (set(comparison.skipped), comparison.spec.seed) == ({"sly.jsonl", "notes.jsonl"}, 0)
