import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, example, given, settings

from battleship_agents import TooManyLayoutsError, posterior
from battleship_agents.players.odds.counter import Counter
from battleship_env import Rules
from tests import model
from tests.helpers import ROOT, ROWS_FLEET, Scripted, action, make_env, odd_rules, play_out, random_action, seeds

KNOWN = json.loads((ROOT / "seeds/exact-counts.json").read_text())
TEN_SHIPS = (4, 3, 3, 2, 2, 2, 1, 1, 1, 1)


def empty(rules):
    return np.zeros(rules.observation_shape, np.uint8)


def as_bits(rules, cells):
    return sum(1 << row * rules.width + column for row, column in cells & set(model.board(rules)))


def every_layout(rules, most=200_000):
    """`(layouts, ships)`, with each ship's cells as bits; or None if there are too many."""
    layouts, denied = np.zeros((1, 0), np.int64), np.zeros(1, np.int64)
    for length in rules.ships:
        places = model.places(rules, length).values()
        hulls = np.array([as_bits(rules, place) for place in places])
        halos = np.array([as_bits(rules, model.keep_out(rules, [place])) for place in places])
        old, new = np.nonzero(denied[:, None] & hulls == 0)
        if len(old) > most:
            return None
        layouts, denied = np.column_stack([layouts[old], hulls[new]]), denied[old] | halos[new]
    return layouts


def answers(rules, layouts, fired, read):
    """What each layout would have told the player by now, from the rules and not from the observation."""
    sunk = layouts & ~fired == 0
    told = {"name": sunk, "cells": sunk * layouts, "nothing": sunk[:, :0]}[rules.reveal]
    return np.column_stack([layouts.sum(1) & (fired | read), told])


def histories(rules, layouts, seed):
    """Play at random. After each step, keep the layouts that would have given every answer so far."""
    rng = np.random.default_rng(seed)
    truth = layouts[rng.integers(len(layouts))]
    names = [{as_bits(rules, cells): at for at, cells in model.places(rules, size).items()} for size in rules.ships]
    env = make_env(rules, **({"opponent": Scripted(rules)} if rules.is_duel else {}))
    observation, _ = env.reset(seed=seed, options={"fleet": [names[ship][hull] for ship, hull in enumerate(truth)]})
    read = 0
    while True:
        shots = observation[0] | observation[1]
        fired = as_bits(rules, {(int(row), int(column)) for row, column in np.argwhere(shots)})
        layouts = layouts[(answers(rules, layouts, fired, read) == answers(rules, truth[None], fired, read)).all(1)]
        yield observation, layouts
        if env.get_state().over:
            return
        chosen = random_action(rng, rules, env.action_masks())
        kind, cell, *_ = rules.action_parts(chosen)
        read |= as_bits(rules, model.around(divmod(cell, rules.width))) if kind == "sonar" else 0
        observation, *_ = env.step(chosen)


@settings(max_examples=80)
@given(odd_rules(), seeds)
@example(Rules(height=5, width=5), 0)
@example(Rules(height=5, width=5, sonar=True), 1)
@example(Rules(height=5, width=5, salvo=4), 2)
@example(Rules(height=5, width=5, reveal="nothing"), 3)
@example(Rules(height=5, width=6, ships=(3, 2, 2, 1, 1), touching=False), 4)
@example(Rules(height=3, width=4, ships=(2, 2, 2, 2, 1, 1)), 5)
@example(Rules(height=3, width=3, ships=(1,) * 6, reveal="nothing"), 6)
@example(Rules(height=3, width=4, ships=(2,) * 5, reveal="nothing", sonar=True), 7)
def test_it_equals_brute_force_all_through_a_game(rules, seed):
    layouts = every_layout(rules)
    assume(layouts is not None)
    for observation, fitting in histories(rules, layouts, seed):
        count, covering = len(fitting), (fitting.sum(1)[:, None] >> np.arange(rules.cells) & 1).sum(0)
        found, odds = posterior(rules, observation)
        assert (type(found), found) == (int, count)
        assert odds.ravel().tolist() == (covering / count).tolist()


@pytest.mark.parametrize("size", KNOWN["layouts"])
def test_it_gives_the_known_counts(size):
    height, width = map(int, size.split("x"))
    rules = Rules(height=height, width=width)
    assert posterior(rules, empty(rules))[0] == KNOWN["layouts"][size]


def test_it_gives_the_known_odds():
    count, odds = posterior(Rules(), empty(Rules()))
    assert {"A1": round(odds[0, 0] * count), "E5": round(odds[4, 4] * count)} == KNOWN["covering_on_10x10"]


@pytest.mark.parametrize("touching", [True, False])
def test_a_hit_and_a_miss_share_the_standard_boards_layouts_between_them(touching):
    rules = Rules(touching=touching)
    before = empty(rules)
    for row, column in [(4, 4), (1, 2), (7, 8), (8, 1), (2, 7)]:  # scattered hits are the slowest to count
        count, odds = posterior(rules, before)
        missed = before.copy()
        missed[0, row, column] = before[1, row, column] = 1
        assert posterior(rules, before)[0] == round(count * odds[row, column]) == count - posterior(rules, missed)[0]


def test_the_order_of_the_shots_tells_where_a_wreck_lies():
    rules = Rules(height=3, width=3, ships=(3, 2))
    counts = []
    for columns in ([2, 0, 1], [0, 1, 2]):
        env = make_env(rules)
        env.reset(options={"fleet": [(0, 2, "v"), (0, 0, "h")]})
        counts.append(posterior(rules, [env.step(column)[0] for column in columns][-1]).layouts)
    assert counts == [2, 1]


@pytest.mark.parametrize("touching", [True, False])
@pytest.mark.parametrize("reveal", ["name", "nothing"])
def test_sampling_agrees_with_the_exact_count(touching, reveal):
    rules, rng = Rules(height=8, width=8, touching=touching, reveal=reveal, sonar=True), np.random.default_rng(0)
    env, sampler = make_env(rules), Counter(rules, most_work=0)
    observation, _ = env.reset(seed=0)
    for step in range(40):
        if step % 5 == 0:
            exact, estimate = posterior(rules, observation), sampler.count(observation.reshape(-1, 64), 2**14)
            assert type(estimate.layouts) is float
            assert estimate.layouts == pytest.approx(exact.layouts, rel=0.1)
            assert estimate.odds == pytest.approx(exact.odds, abs=0.05)
        observation, *_ = env.step(random_action(rng, rules, env.action_masks()))


@pytest.mark.parametrize("rules", [Rules(ships=TEN_SHIPS, touching=False), Rules(height=26, width=26)])
def test_too_many_layouts_are_refused_unless_an_estimate_will_do(rules):
    with pytest.raises(TooManyLayoutsError, match=r"too many layouts to count exactly: pass estimate=True"):
        posterior(rules, empty(rules))
    count, odds = posterior(rules, empty(rules), estimate=True)
    assert type(count) is float
    assert odds.sum() == pytest.approx(sum(rules.ships), rel=1e-3)
    assert odds == pytest.approx(odds.T, abs=0.02)


def position(rules, hits, misses):
    observation = empty(rules)
    for plane, cells in enumerate((misses, hits)):
        observation[plane].flat[[rules.parse_action(cell) for cell in cells.split()]] = 1
    return observation


def test_a_large_fleet_is_counted_exactly_where_few_fit():
    rules = Rules(ships=TEN_SHIPS, touching=False, reveal="nothing")
    hits = "A2 B2 C2 D2 F1 F2 F3 A7 B7 C7 H4 I4 E9 E10 J1 A4 J10 G7 A10"
    count, odds = posterior(rules, position(rules, hits, "I1 B4 G6 H7 F7 A9"))
    assert count == 6 * 2 * 6 * 24  # six fleets, with the ships of each length in any order
    assert odds[(odds > 0) & (odds < 1)].tolist() == [1 / 6] * 6


def test_sixteen_ships_alike_are_counted_in_seventeen_cells():
    rules = Rules(height=8, width=8, ships=(1,) * 16)
    observation = empty(rules)
    observation[0].flat[17:] = 1
    count, odds = posterior(rules, observation)
    assert (count, odds[0, 0]) == (math.factorial(17), 16 / 17)


@pytest.mark.slow
@pytest.mark.parametrize("touching", [True, False])
@pytest.mark.parametrize("reveal", ["name", "nothing"])
def test_estimates_for_a_large_fleet_keep_to_their_stated_error(touching, reveal):
    rules, rng = Rules(ships=TEN_SHIPS, touching=touching, reveal=reveal), np.random.default_rng(0)
    env, checked = make_env(rules), 0
    for seed in range(3):
        env.reset(seed=seed)
        for observation, *_ in play_out(env, rng)[45::5]:
            estimate = posterior(rules, observation, estimate=True)
            if not estimate.is_exact and (exact := Counter(rules, 10**8).count(observation.reshape(-1, 100), 0)):
                assert estimate.odds == pytest.approx(exact.odds, abs=0.05)
                checked += 1
    assert checked


def test_the_largest_count_that_lanes_must_hold():
    """Three ships of length 1 have a count that is plain to see, and three of length 2 one beyond 2**31."""
    rules = Rules(height=26, width=26, ships=(1, 1, 1))
    assert posterior(rules, empty(rules))[0] == 676 * 675 * 674
    rules = rules.changed(ships=(2, 2, 2))
    count, odds = posterior(rules, empty(rules))
    assert 2**31 < count < 1300**3
    assert odds.sum() == pytest.approx(6, rel=1e-12)


def test_an_observation_that_no_layout_fits_counts_none():
    observation = empty(Rules())
    observation[0] = 1
    count, odds = posterior(Rules(), observation)
    assert (count, odds.any()) == (0, False)


def test_it_is_undefined_once_the_enemy_has_moved():
    rules = Rules(game="duel")
    env = make_env(rules, opponent=Scripted(rules, [action(rules, "move_4_h", 9, 8)]))
    observation, _ = env.reset(options={"fleet": ROWS_FLEET, "first": "opponent"})
    with pytest.raises(ValueError, match="the enemy has repositioned"):
        posterior(rules, observation)


@pytest.mark.parametrize(
    ("rules", "observation", "message"),
    [
        (Rules(), empty(Rules())[None], r"one observation of shape \(7, 10, 10\), not \(1, 7, 10, 10\)"),
        (Rules(), empty(Rules()) + 0.5, "only 0 and 1"),
        (Rules(game="rangefinder"), None, "Rangefinder has none"),
        ({}, empty(Rules()), "rules must be a Rules"),
    ],
)
def test_bad_input_is_refused(rules, observation, message):
    with pytest.raises(ValueError, match=message):
        posterior(rules, observation)


def test_threads_may_count_at_once():
    boards = [Rules(height=size, width=size) for size in (8, 6, 8, 5, 8, 6)]
    with ThreadPoolExecutor(3) as pool:
        counts = list(pool.map(lambda rules: posterior(rules, empty(rules))[0], boards))
    assert counts == [KNOWN["layouts"][f"{rules.height}x{rules.width}"] for rules in boards]
