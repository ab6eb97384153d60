"""Policies that misbehave are reported with the game's seed, and gain nothing by it."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

from battleship_agents import OpponentFaultError, compare, evaluate, evaluation_seed, round_robin
from battleship_env import IllegalActionError, Rules, SalvoAI, UserError
from tests.helpers import HUNT

SMALL = {"height": 4, "width": 4, "ships": (2,)}
LIMIT = 64


def in_order(observation, mask):
    return mask.argmax()


def fragile(observation, mask):
    if observation[1, 0, 0]:
        raise KeyError("a ship at A1")
    return mask.argmax()


def cancelled(observation, mask):
    raise asyncio.CancelledError  # which is no Exception


class Batched:
    def __init__(self, act):
        self.act = act


class FragileBatch:
    def act(self, observations, masks):
        return np.array([fragile(*game) for game in zip(observations, masks, strict=True)])


class FragileWithMemory(FragileBatch):
    def begin(self, rows, seeds):
        self.rows = len(rows)

    def act(self, observations, masks):
        assert len(masks) == self.rows
        return super().act(observations, masks)


@pytest.mark.parametrize("policy", [fragile, FragileBatch, FragileWithMemory])
def test_the_games_that_caused_a_failure_are_found_and_the_rest_are_played(policy):
    result, sound = (evaluate(each, games=60, seed=3, **SMALL) for each in (policy, in_order))
    env, culprits = gym.make(HUNT, **SMALL), []
    for game in range(60):
        env.reset(seed=evaluation_seed(game, 3))
        if env.step(0)[0][1, 0, 0]:
            culprits.append((game, evaluation_seed(game, 3)))
    assert [fault[:2] for fault in result.faults] == culprits != []
    sound.turns[[game for game, _ in culprits]] = LIMIT
    assert result.turns.tolist() == sound.turns.tolist()
    assert f"(seed {culprits[0][1]}): KeyError: 'a ship at A1' (test_faults.py, line" in str(result)
    assert result.to_dict()["faults"][0]["seed"] == str(culprits[0][1])


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (lambda *_: -1, "action -1 is outside the action space"),
        (lambda *_: 10**30, "one whole number"),
        (lambda *_: 1.0, "one whole number, not 1.0"),
        (lambda *_: None, "not None"),
        (lambda *_: True, "not True"),
        (lambda _, mask: mask, "of shape"),
        (lambda *_: sys.exit(3), "SystemExit: 3"),
        (cancelled, "CancelledError"),
        (Batched(lambda _, masks: np.full(len(masks), 10**6)), "action 1000000 is outside"),
        (Batched(lambda _, masks: masks.argmax(1)[:, None]), "whole numbers of shape"),
        (Batched(lambda _, masks: masks.argmax(1)[:1]), "in a batch of 5 games but in no part of it"),
    ],
)
@pytest.mark.parametrize("game", ["hunt", "duel"])
def test_a_policy_that_fails_in_every_game_gets_its_reason_and_no_score(policy, reason, game):
    with pytest.raises(UserError, match=f"failed in every game, as in game 0 .*{reason}"):
        evaluate(policy, game=game, games=5, **SMALL)


def test_a_failed_duel_is_lost_at_the_turn_limit():
    result = evaluate(fragile, game="duel", games=20, **SMALL)
    assert {(result.turns[game], result.lost[game]) for game, *_ in result.faults} == {(LIMIT, True)}


def test_a_policy_cannot_make_a_move_legal_by_changing_its_inputs():
    def vandal(observation, mask):
        observation[:], mask[:] = 1, True
        return 0

    result = evaluate(vandal, games=3, **SMALL)
    assert (result.mean_turns, result.log.illegal.tolist()) == (LIMIT, [LIMIT - 1] * 3)
    assert f"the first in game 0 (seed {evaluation_seed(0)})" in str(result)


def test_a_subclass_of_a_built_in_agent_plays_by_its_own_act():
    class Contrary(SalvoAI):
        def act(self, observations, masks):
            return super().act(observations, masks) - 100

    with pytest.raises(UserError, match="Contrary failed in every game"):
        evaluate(Contrary(Rules(**SMALL)), games=3)


@pytest.mark.parametrize(
    ("policy", "error"),
    [(lambda *_: 0, IllegalActionError), (lambda *_: 99, ValueError), (FragileWithMemory, KeyError)],
)
def test_under_illegal_raise_the_first_fault_raises_with_its_seed(policy, error):
    with pytest.raises(error, match=r"in game \d+ \(seed 46116860184273\d+\)"):
        evaluate(policy, games=60, illegal="raise", **SMALL)


def test_a_broken_policy_costs_the_others_nothing():
    comparison = compare([lambda *_: 1 / 0, "parity"], games=20, **SMALL)
    assert comparison.results[0].figures() == evaluate("parity", games=20, **SMALL).figures()
    assert (comparison.agents, "ZeroDivisionError" in comparison.skipped["<lambda>"]) == (["parity"], True)
    with pytest.raises(UserError, match="no entry can play: <lambda> failed in every game"):
        compare([lambda *_: 1 / 0], games=2, **SMALL)


def test_a_faulty_opponent_neither_flatters_nor_blames_the_agent():
    def shy(observation, mask):
        assert not observation[Rules(game="duel", **SMALL).planes.index("enemy_scan")].any()
        return mask.argmax()

    options = {"game": "duel", "opponent": shy, "games": 6, **SMALL}
    with pytest.raises(OpponentFaultError, match=rf"opponent, shy, failed in game 0 \(seed {evaluation_seed(0)}\)"):
        evaluate(lambda *_: 16, **options)
    comparison = compare({"pinger": lambda *_: 16, "parity": "parity"}, **options)
    assert ([result.agent for result in comparison.results], list(comparison.skipped)) == (["parity"], ["pinger"])
    result = evaluate("parity", **options | {"opponent": lambda *_: 0})
    assert result.illegal_actions == 0
    assert "The win rate of parity is too kind" in str(result)


def test_in_a_round_robin_whichever_side_fails_forfeits():
    agents = {"random": "random", "broken": lambda *_: 1 / 0, "fragile": fragile, "parity": "parity"}
    robin = round_robin(agents, games=30, **SMALL)
    assert (sorted(robin.agents), list(robin.skipped)) == (["fragile", "parity", "random"], ["broken"])
    for duels in robin.games_of("fragile"):
        assert {duels.lost[fault.game] for fault in duels.faults} == {True}
    assert "fragile failed in" in str(robin)


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_policy_that_never_answers_is_given_up(in_a_thread):
    def stuck(observation, mask):
        while observation[1, 0, 0]:
            threading.Event().wait(0.01)
        return mask.argmax()

    def play():
        return compare([stuck, "parity"], games=1200, move_timeout=0.5, **SMALL)

    with ThreadPoolExecutor(1) as pool:
        comparison = pool.submit(play).result() if in_a_thread else play()
    first = evaluate(fragile, games=60, **SMALL).faults[0]
    assert (comparison.agents, comparison["parity"].faults) == (["parity"], [])
    expected = f"stuck was given up, and has no score, after game {first.game} (seed {first.seed}): no answer in 0.5 s"
    assert comparison.skipped["stuck"].startswith(expected)


def test_a_policy_that_stops_answering_keeps_its_earlier_chunks():
    class Tires:
        chunks = 0

        def begin(self, rows, seeds):
            self.chunks += 1
            while self.chunks > 1:
                threading.Event().wait(0.01)

        def act(self, observations, masks):
            return masks.argmax(1)

    result = evaluate(Tires(), games=1200, move_timeout=0.5, **SMALL)
    assert ([fault.game for fault in result.faults], result.turns[500:].min()) == (list(range(500, 1200)), LIMIT)


def test_an_agent_that_ran_out_of_time_is_not_asked_again_in_a_round_robin():
    calls = []

    def stuck(*_):
        calls.append(None)
        threading.Event().wait()

    robin = round_robin(["random", stuck, "parity"], games=4, move_timeout=0.05, **SMALL)
    assert (len(calls), list(robin.skipped)) == (1, ["stuck"])
