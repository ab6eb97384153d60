"""Text functions, and functions that name a cell, in `evaluate` and `diagnose`."""

import asyncio
import inspect
import json
import re
import threading
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from battleship_agents import TextAgent, as_agent, compare, diagnose, evaluate, export_games, read_games, round_robin
from battleship_agents.loading import text
from battleship_env import IllegalActionError, Rules, UserError
from battleship_env.wrappers import TextGame
from examples import language_model
from tests.helpers import make_env
from tests.train.small import SMALL

RULES = Rules(**SMALL)
MODULE = """
import os, re, threading

barrier = threading.Barrier(3)

def together(prompt):
    if "Your last" not in prompt and "Your reply" not in prompt:
        barrier.wait(60)
    return careless(prompt)

def crashes(prompt):
    if "Your last" in prompt and not os.path.exists("crashed"):
        open("crashed", "w").close()
        os._exit(3)
    return careless(prompt)
"""


def first(observation, mask):
    return mask.argmax()


def reader(prompt):
    """Plays as `first` does, from the board in the prompt."""
    rows = re.findall(r"(?m)^ ?(\d+) (\S(?: \S)+)$", prompt)
    row, marks = next((row, marks.split()) for row, marks in rows if "." in marks)
    return f"A1 is in a corner. I could try B2 later.\n\nI fire at {'abcdefghij'[marks.index('.')]}{row}."


def careless(prompt):
    return reader(prompt) if "Your reply was" in prompt else "Hmm."


def fussy(prompt):
    if re.search("Hits: .1", prompt):
        raise RuntimeError("rate limit")
    return reader(prompt)


@pytest.fixture(scope="module")
def plain():
    return evaluate(first, RULES, games=12)


@pytest.fixture(scope="module")
def in_row_1(plain):
    games = [game for game in range(12) if any(ship[0] == 0 for ship in plain.trial.reset_options(game)["fleet"])]
    assert 0 < len(games) < 12
    return games


@pytest.mark.parametrize(
    "answer",
    [
        lambda cell: RULES.cell_name(cell),
        lambda cell: f"I fire at {RULES.cell_name(cell).lower()}.",
        lambda cell: divmod(cell, 5),
        lambda cell: list(np.unravel_index(cell, (5, 5))),
        lambda cell: np.array(divmod(cell, 5)),
    ],
)
def test_a_plain_function_may_name_its_cell(answer, plain):
    result = evaluate(lambda observation, mask: answer(int(mask.argmax())), RULES, games=12)
    assert result.turns.tolist() == plain.turns.tolist()
    assert result.replies is None
    assert "replies" not in result.to_dict()


@pytest.mark.parametrize(
    ("answer", "reason"),
    [((0, 5), "off the board"), ((-1, 0), "off the board"), ((0.0, 1.0), "whole number"), ("B", "'B' is unreadable")],
)
def test_a_plain_functions_bad_answer_is_a_fault_that_says_why(answer, reason):
    with pytest.raises(UserError, match=reason):
        evaluate(lambda observation, mask: answer, RULES, games=1)


def test_bad_replies_are_counted_apart_and_cost_no_turn(plain):
    result, moves = evaluate(careless, RULES, games=12), int(plain.turns.sum())
    assert result.turns.tolist() == plain.turns.tolist()
    assert result.replies == {
        "replies": 2 * moves,
        "unreadable": moves,
        "ambiguous": 0,
        "illegal": 0,
        "random_moves": 0,
    }
    assert (result.illegal_actions, result.faults) == (0, [])
    assert "unreadable, as it does not end with one move" in str(result)


def test_spent_retries_give_the_wrappers_random_moves_at_any_concurrency():
    results = [evaluate(lambda prompt: "A1", RULES, games=3, retries=1, concurrency=each) for each in (1, 8)]
    env, turns = TextGame(make_env(RULES), retries=1), []
    for seed in results[0].trial.seeds:
        _, info = env.reset(seed=seed)
        while "turns" not in info:
            info = env.step("A1")[4]
        turns.append(info["turns"])
    assert [result.turns.tolist() for result in results] == [turns, turns]
    assert results[0].replies["illegal"] == 2 * results[0].replies["random_moves"] == 2 * (sum(turns) - 3)
    assert f"ran out in {1 - 3 / sum(turns):.0%} of its moves" in str(results[0])


def test_as_many_calls_are_in_flight_as_were_asked_for():
    barrier, slots = threading.Barrier(4), threading.Semaphore(4)

    def model(prompt):
        assert slots.acquire(blocking=False)
        if "Your last" not in prompt:
            barrier.wait(60)
        slots.release()
        return reader(prompt)

    assert evaluate(model, RULES, games=12, concurrency=4).faults == []
    caller = threading.current_thread()
    alone = evaluate(lambda prompt: reader(prompt) * (threading.current_thread() is caller), RULES, concurrency=1)
    assert (alone.trial.games, alone.replies["unreadable"]) == (20, 0)


def test_an_async_function_shares_one_loop(plain):
    loops = set()

    async def model(prompt, temperature=0.0):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return reader(prompt)

    assert evaluate(partial(model, temperature=1), RULES, games=12).turns.tolist() == plain.turns.tolist()
    assert len(loops) == 1


def test_a_call_that_fails_stops_only_its_own_game(in_row_1, monkeypatch):
    monkeypatch.setattr(text, "PAUSES", (0,))
    cause = rf"game {in_row_1[0]} .*RuntimeError: rate limit \(test_language_models.py"
    with pytest.raises(UserError, match=f"{len(in_row_1)} of 12 games are unfinished.*{cause}"):
        evaluate(fussy, RULES, games=12)
    with pytest.raises(UserError, match=r"must return text, not \{'content'"):
        evaluate(lambda prompt: {"content": ""}, games=1)
    with pytest.raises(IllegalActionError, match=r"in game 0 .*'Hmm.' is unreadable"):
        evaluate(careless, RULES, games=1, retries=0, illegal="raise")


def test_ctrl_c_and_the_time_limit_get_through():
    def interrupted(prompt):
        raise KeyboardInterrupt

    for concurrency in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            evaluate(interrupted, RULES, games=2, concurrency=concurrency)
    release = threading.Event()
    with pytest.raises(UserError, match=r"unfinished.*no answer in 0\.05 s"):
        evaluate(lambda prompt: release.wait(60), RULES, games=2, move_timeout=0.05)
    release.set()


def test_a_diagnosis_judges_only_the_shots_that_were_chosen():
    expected, read = diagnose(first, RULES, games=4), diagnose(careless, RULES, games=4)
    assert read.overall == expected.overall
    stubborn = diagnose(lambda prompt: "C3", RULES, games=4, retries=0)
    assert [[shot.cell for shot in review.shots] for review in stubborn.reviews] == [[12]] * 4
    assert stubborn.to_dict()["replies"]["random_moves"] == 4 * stubborn.turns.value - 4
    assert "are not judged" in " ".join(str(stubborn).split())


@pytest.mark.parametrize("game", ["duel", "salvo", "classic", "hide", "rangefinder"])
def test_every_game_is_finished_without_an_illegal_action(game):
    result = evaluate(lambda prompt: "", game=game, games=2, retries=0, **({} if game == "rangefinder" else SMALL))
    assert (result.illegal_actions, result.faults) == (0, [])
    assert result.replies["random_moves"] == result.replies["replies"] > 0


def test_it_can_be_an_opponent():
    duel = Rules(game="duel", sonar=False, reposition=False, **SMALL)
    by_text, by_planes = (evaluate("random", duel, opponent=each, games=4) for each in (careless, first))
    assert by_text.won.tolist() == by_planes.won.tolist()
    assert by_text.to_dict()["opponent_conduct"]["replies"]["unreadable"] > 0
    assert round_robin([reader, "random"], duel, concurrency=1).trial.games == 20

    envs = [
        gym.make_vec("Battleship/Duel-v0", 3, opponent=as_agent(each, duel), **duel.to_dict())
        for each in (careless, first)
    ]
    seen = [[env.reset(seed=0)[0], *(env.step([cell] * 3)[0] for cell in range(9))] for env in envs]
    np.testing.assert_equal(*seen)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_an_export_keeps_the_counts(suffix, tmp_path):
    played = compare([TextAgent(careless, RULES, retries=0), "random"], games=3)
    read = read_games(export_games(played, tmp_path / f"games.{suffix}"))
    assert read.to_dict() == played.to_dict()
    assert read["careless"].replies["random_moves"] > 0
    assert read["random"].replies is None


@pytest.mark.slow
def test_the_command_line_runs_it_in_its_own_process(run, tmp_path, plain, monkeypatch):
    monkeypatch.setattr(text, "PAUSES", (0, 0))
    (tmp_path / "model.py").write_text("\n".join([MODULE, *map(inspect.getsource, (reader, careless, fussy))]))
    board = "--height 5 --width 5 --ships 3,2 --json"
    status, out, _ = run(f"compare model:together model:fussy --games 12 --concurrency 3 --retries 1 {board}")
    (together,) = json.loads(out)["results"]
    assert (status, together["mean_turns"]) == (0, plain.mean_turns)
    assert together["replies"]["unreadable"] == plain.turns.sum()
    assert "rate limit (model.py" in str(json.loads(out)["skipped"])

    crashed = json.loads(run(f"evaluate model:crashes --games 12 {board}")[1])
    assert (crashed["mean_turns"], (tmp_path / "crashed").exists()) == (plain.mean_turns, True)
    assert json.loads(run(f"diagnose model:careless --games 2 --retries 0 {board}")[1])["replies"]["random_moves"] > 0


def test_mistakes_are_named():
    for play, message in [
        (lambda: evaluate(reader, retries=-1), "retries must be"),
        (lambda: diagnose(reader, concurrency=0), "concurrency must be"),
        (lambda: evaluate("random", retries=1), "none is playing"),
        (lambda: evaluate(lambda observation: 0), "or one `prompt`"),
        (lambda: TextAgent("model", RULES), "needs a function"),
    ]:
        with pytest.raises(UserError, match=message):
            play()


def test_the_example_compares_a_model_with_baselines():
    comparison = language_model.main(reader)
    assert comparison["reader"].turns.tolist() == evaluate(first, language_model.RULES, games=3).turns.tolist()
