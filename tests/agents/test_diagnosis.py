import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from battleship_agents import diagnose, evaluate, evaluation_seed, make_agent, posterior
from battleship_agents import diagnosis as diagnosing
from battleship_env import Replay, Rules
from tests.helpers import ROOT, make_env

SMALL = Rules(height=5, width=5, ships=(3, 2))
ROW = Rules(height=2, width=3, ships=(3,))  # the ship fills the top row or the bottom one


def first_free(observation, mask):
    return int(np.flatnonzero(mask)[0])


def shots_of(diagnosis):
    return [shot for review in diagnosis.reviews for shot in review.shots]


@pytest.mark.parametrize(
    "changes", [{}, {"reveal": "nothing"}, {"reveal": "cells", "touching": False}, {"salvo": 3}, {"sonar": True}]
)
def test_posterior_gives_up_exactly_nothing(changes):
    diagnosis = diagnose("posterior", SMALL, games=12, **changes)
    assert diagnosis.overall.given_up == diagnosis.overall.impossible_shots == (0, 0, 0)
    assert diagnosis.overall.best_shot_rate.value == 1
    assert diagnosis.hunting.shots.value > 0 < diagnosis.finishing.shots.value


def test_each_shot_is_set_against_the_posterior_in_the_games_that_evaluate_plays():
    diagnosis = diagnose("random", SMALL, games=6, seed=3)
    assert [review.turns for review in diagnosis.reviews] == list(evaluate("random", SMALL, games=6, seed=3).turns)
    env, given_up, impossible = make_env(SMALL), {"hunting": 0, "finishing": 0}, 0
    for review in diagnosis.reviews:
        observation, _ = env.reset(seed=evaluation_seed(review.game, 3))
        for shot in review.shots:
            odds = posterior(SMALL, observation).odds.ravel()
            ships, hit = env.get_state().hidden_board, observation[SMALL.planes.index("hit")] == 1
            damaged = any(0 < hit[ships == ship].sum() < length for ship, length in enumerate(SMALL.ships))
            given_up["finishing" if damaged else "hunting"] += odds[env.action_masks()].max() - odds[shot.cell]
            impossible += odds[shot.cell] == 0
            observation, _, terminated, *_ = env.step(shot.cell)
        assert terminated
    assert diagnosis.hunting.given_up.value == pytest.approx(given_up["hunting"] / 6)
    assert diagnosis.finishing.given_up.value == pytest.approx(given_up["finishing"] / 6)
    assert diagnosis.overall.impossible_shots.value == impossible / 6 > 0
    assert diagnosis.overall.given_up_per_shot.value == pytest.approx(sum(given_up.values()) / len(shots_of(diagnosis)))


def test_a_game_worked_by_hand():
    """A miss at A1 gives the ship away, so B1 and C1 each pass up a sure hit for an impossible cell."""
    reviews = {review.turns: review for review in diagnose(first_free, ROW, games=8).reviews}
    assert [(shot.given_up, shot.impossible, shot.phase) for shot in reviews[6].shots] == [
        (0, False, "hunting"),
        *[(1, True, "hunting")] * 2,
        (0, False, "hunting"),
        *[(0, False, "finishing")] * 2,
    ]
    assert reviews[3].given_up == 0
    assert reviews[3].costliest_shot is None


def test_the_order_of_a_volley_costs_nothing():
    def best_three_worst_first(observation, mask):
        odds = posterior(rules, observation).odds.ravel()
        fired = observation[:2].any(axis=0).ravel()
        return next(cell for cell in np.argsort(-np.where(fired, -1, odds), kind="stable")[2::-1] if mask[cell])

    rules = SMALL.changed(salvo=3)
    assert diagnose(best_three_worst_first, rules, games=2).overall.given_up.value == 0
    assert diagnose(first_free, rules, games=2).overall.given_up.value > 0


def test_a_ping_is_not_a_shot_and_a_contact_is_a_ship_to_finish():
    def ping_then_fire(observation, mask):
        return first_free(observation, mask) if observation.any() else ROW.cells + 1

    diagnosis = diagnose(ping_then_fire, ROW, games=4, sonar=True)
    assert diagnosis.pings == 4
    assert diagnosis.finishing.shots.value == diagnosis.turns.value - 1
    assert diagnosis.hunting.given_up_per_shot is None


def test_an_illegal_action_gives_up_the_whole_shot():
    diagnosis = diagnose(lambda observation, mask: 0, ROW, games=2)
    assert diagnosis.illegal_actions == 2 * (ROW.turn_limit - 1) == 2 * diagnosis.overall.given_up.value
    assert diagnosis.overall.impossible_shots.value == 0
    assert "46 illegal actions" in str(diagnosis)


@pytest.mark.parametrize("has_memory", [False, True])
def test_a_game_with_a_fault_is_the_worst_and_saves_up_to_the_fault(has_memory, tmp_path):
    class Brittle:
        def act(self, observations, masks):
            if (observations[:, 0].sum(axis=(1, 2)) == 2).any():
                raise RuntimeError("two misses")
            return masks.argmax(axis=1)

    if has_memory:
        Brittle.begin = lambda *_: None
    diagnosis = diagnose(Brittle(), ROW, games=8)
    assert {(len(review.shots), bool(review.fault)) for review in diagnosis.reviews} == {(3, False), (2, True)}
    assert "two misses" in diagnosis.worst_games()[0].fault
    assert "two misses" in str(diagnosis)
    assert Replay.load(diagnosis.save_worst(tmp_path)[0]).actions == (0, 1)


def test_worst_games_replay_as_played_and_overwrite_nothing(tmp_path):
    diagnosis = diagnose(make_agent("hunt-target", SMALL), games=20)
    paths = diagnosis.save_worst(tmp_path / "new" / "folder", 2)
    longest = sorted((review.turns for review in diagnosis.reviews), reverse=True)[:2]
    games = [list(Replay.load(path).moves()) for path in paths]
    assert [(len(moves), moves[-1].state.over) for moves in games] == [(turns, True) for turns in longest]
    assert diagnosis.worst_games(1, "given-up")[0].given_up == max(review.given_up for review in diagnosis.reviews)
    paths[0].write_text("mine")
    assert not set(diagnosis.save_worst(paths[0].parent, 2)) & set(paths)
    assert paths[0].read_text() == "mine"


def test_an_evaluation_records_its_first_games_wherever_it_is_played_and_a_diagnosis_records_all(monkeypatch):
    with ThreadPoolExecutor(1) as executor:
        result = evaluate("random", ROW, games=503, executor=executor)
    assert [len(game.shots(ROW)) for game in result.recorded_games()] == list(result.turns[:500])
    monkeypatch.setattr(diagnosing, "diagnose_results", lambda results, *_: results)
    assert [len(game.shots(ROW)) for game in diagnose("random", ROW, games=503).recorded_games()] == list(result.turns)


def test_reviewing_stops_when_the_work_is_spent_unless_games_are_asked_for(monkeypatch):
    monkeypatch.setattr(diagnosing, "WORK", 10**6)
    steps = []
    diagnosis = diagnose("random", SMALL, progress=lambda *step: steps.append(step))
    assert diagnosing.FEWEST_GAMES < diagnosis.spec.games == len(diagnosis.reviews) < 20
    assert steps[-1][1] == steps[-1][2]
    assert diagnose("random", SMALL, games=diagnosis.spec.games).to_dict() == diagnosis.to_dict()
    assert diagnose("random", SMALL, games=20).spec.games == 20


def test_estimated_odds_are_owned_up_to_and_prove_no_shot_impossible(monkeypatch):
    exact = diagnose("random", SMALL, games=1)
    monkeypatch.setattr("battleship_agents.players.odds.counter._MOST_WORK", 0)
    sampled = diagnose("random", SMALL, games=1)
    assert (exact.estimated_shots, sampled.estimated_shots) == (0, len(shots_of(sampled)))
    assert sampled.overall.impossible_shots.value == 0 < exact.overall.impossible_shots.value
    assert sampled.overall.given_up.value == pytest.approx(exact.overall.given_up.value, rel=0.1)
    assert "estimates" in str(sampled)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"game": "hide"}, "in Hide the agent"),
        ({"game": "rangefinder"}, "in Rangefinder"),
        ({"games": 0}, "games must"),
    ],
)
def test_what_cannot_be_diagnosed_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        diagnose("random", **options)


def test_json_keeps_everything_in_its_first_version():
    def assert_holds(found, kept):
        if isinstance(kept, dict):
            for key in kept.keys() - {"version"}:
                assert_holds(found[key], kept[key])
        elif isinstance(kept, list):
            for pair in zip(found, kept, strict=True):
                assert_holds(*pair)
        else:
            assert found == pytest.approx(kept)

    sample = json.loads((ROOT / "tests/samples/diagnosis-v1.json").read_text())
    diagnosis = diagnose(sample["agent"], Rules.from_dict(sample["rules"]), games=sample["games"], seed=sample["seed"])
    for phase in ("hunting", "finishing", "overall"):  # the first version let a share's interval pass 0 and 1
        for name in ("given_up_per_shot_interval", "best_shot_rate_interval"):
            sample[phase][name] = [min(max(end, 0), 1) for end in sample[phase][name]]
    assert_holds(json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False)), sample)
