"""`solve`, against known values, a search that takes no short cut, and games in the engine."""

import pickle
from collections import Counter, defaultdict
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from battleship_agents import UnsuitedRulesError, evaluate, solve
from battleship_agents.exploitability import optimal_agent
from battleship_env import BattleshipVectorEnv, Rules, UserError, make_hider
from battleship_env.geometry import describe_fleets
from tests import model

ONE_SHIP = Rules(height=4, width=3, ships=(2,))
TWO_SHIPS = Rules(height=3, width=3, ships=(2, 2))
TINY = [
    Rules(height=2, width=3, ships=(1,)),
    Rules(height=2, width=4, ships=(2,)),
    *(Rules(height=2, width=4, ships=(2, 2), reveal=reveal) for reveal in ("name", "cells", "nothing")),
    Rules(height=3, width=3, ships=(2, 3)),
    Rules(height=3, width=3, ships=(2, 1), touching=False),
    Rules(height=2, width=3, ships=(2, 1, 2)),
]
for_tiny_rules = pytest.mark.parametrize(
    "rules", TINY, ids=lambda rules: f"{rules.height}x{rules.width}-{rules.ships}-{rules.reveal}"
)


def least_shots(rules, mix):
    """Over every way of playing: no symmetry is used, and no shot is ruled out."""
    ships = [[model.ship_cells(size, *place) for size, place in zip(rules.ships, f, strict=True)] for f, _ in mix]

    def answer(fleet, fired, cell):
        for index, ship in enumerate(ships[fleet]):
            if cell in ship:
                told = {"name": index, "cells": (index, ship), "nothing": "hit"}[rules.reveal]
                return told if ship <= fired else "hit"
        return "miss"

    @cache
    def cost(fleets, fired):
        if all(ship <= fired for ship in ships[fleets[0]]):
            return 0
        costs = []
        for cell in set(model.board(rules)) - fired:
            groups, after = defaultdict(list), fired | {cell}
            for fleet in fleets:
                groups[answer(fleet, after, cell)].append(fleet)
            costs.append(sum(cost(tuple(group), after) for group in groups.values()))
        return sum(mix[fleet][1] for fleet in fleets) + min(costs)

    return cost(tuple(range(len(mix))), frozenset())


def shots(agent, fleets, seeds=None, first=None):
    """One game on each fleet, in the engine, where an illegal shot raises. Without seeds, `begin` is not called."""
    envs = BattleshipVectorEnv(len(fleets), **agent.rules.changed(illegal="raise").to_dict())
    observations, info = envs.reset(seed=0, options={"fleets": fleets})
    if seeds is not None:
        agent.begin(np.arange(len(fleets)), np.asarray(seeds, np.uint64))
    turns = np.zeros(len(fleets), int)
    for turn in range(1, agent.rules.cells + 1):
        actions = first if turn == 1 and first is not None else agent.act(observations, info["action_mask"])
        observations, _, over, _, info = envs.step(actions)
        turns[over & (turns == 0)] = turn
    assert turns.all()
    return turns


@cache
def solved(rules):
    """Its agent's own generator, for games without `begin`, is seeded."""
    with patch("numpy.random.default_rng", lambda _: np.random.Generator(np.random.PCG64(0))):
        return solve(rules)


def fresh_agent(rules):
    return pickle.loads(pickle.dumps(solved(rules).agent))


@pytest.mark.parametrize(
    ("height", "width", "ships", "uniform", "value"),
    [
        (3, 3, (2,), 9 / 2, 9 / 2),
        (4, 3, (2,), 87 / 17, 534 / 103),
        (4, 4, (3,), 45 / 8, 108 / 19),
        pytest.param(4, 4, (3, 2), 2311 / 264, 4541289 / 509560, marks=pytest.mark.slow),
    ],
)
def test_known_values(height, width, ships, uniform, value):
    solution = solve(height=height, width=width, ships=ships)
    assert (solution.uniform_value, solution.value) == pytest.approx((uniform, value), abs=1e-9)
    assert solution.bounds == pytest.approx((value, value), abs=1e-9)


@for_tiny_rules
def test_no_way_of_playing_beats_the_values(rules):
    solution, fleets = solved(rules), list(model.layouts(rules))
    assert solution.fleets == len(fleets)
    assert least_shots(rules, [(fleet, 1 / len(fleets)) for fleet in fleets]) == pytest.approx(solution.uniform_value)
    assert least_shots(rules, solution.mix) == pytest.approx(solution.value, abs=1e-9)


@for_tiny_rules
def test_the_dearest_fleet_costs_the_agent_exactly_the_value(rules, monkeypatch):
    """Each of its pure strategies plays each fleet, with a seed standing for the strategy of that number."""
    monkeypatch.setattr(optimal_agent, "_draw", lambda chances, seed, label: int(seed))
    agent, fleets = fresh_agent(rules), list(model.layouts(rules))
    count = len(agent.chances)
    turns = shots(agent, fleets * count, np.repeat(np.arange(count), len(fleets))).reshape(count, -1)
    assert np.average(turns, 0, agent.chances).max() == pytest.approx(solved(rules).value, abs=1e-9)


@pytest.mark.parametrize("begins", [True, False])
@pytest.mark.slow
def test_every_fleet_in_the_mix_costs_the_value_with_or_without_begin(begins):
    solution, games = solved(ONE_SHIP), 500
    fleets = [fleet for fleet, _ in solution.mix]
    turns = shots(fresh_agent(ONE_SHIP), fleets * games, range(len(fleets) * games) if begins else None)
    turns = turns.reshape(games, -1)
    assert (abs(turns.mean(0) - solution.value) < 3.5 * turns.std(0) / games**0.5).all()


def test_a_game_follows_from_its_seed_in_any_row():
    fleets, seeds = list(model.layouts(TWO_SHIPS)), np.arange(88)
    turns = shots(fresh_agent(TWO_SHIPS), fleets, seeds)
    assert (shots(fresh_agent(TWO_SHIPS), fleets[::-1], seeds[::-1])[::-1] == turns).all()
    assert (shots(fresh_agent(TWO_SHIPS), fleets, seeds + 88) != turns).any()


def test_the_agent_finishes_a_game_that_another_opened():
    fleets = list(model.layouts(ONE_SHIP))
    turns = shots(fresh_agent(ONE_SHIP), fleets * 12, range(12 * 17), first=np.repeat(np.arange(12), 17))
    assert turns.mean() < solved(ONE_SHIP).value + 1


def test_both_sides_play_in_an_evaluation_and_in_hide():
    solution = solved(TWO_SHIPS)
    hunt = evaluate(fresh_agent(TWO_SHIPS), fleets=solution.hider, games=1000)
    hide = evaluate(solution.hider, seeker=fresh_agent(TWO_SHIPS), games=1000)
    for result in (hunt, hide):
        assert abs(result.mean_turns - solution.value) < 3.5 * result.turns.std() / 1000**0.5
    with pytest.raises(UnsuitedRulesError, match="optimal"):
        evaluate(solution.agent, height=4, games=1)


def test_hide_is_solved_as_the_hunt_that_its_seeker_plays():
    assert solve(ONE_SHIP, game="hide").to_dict() == solved(ONE_SHIP).to_dict()


def test_a_saved_file_holds_the_weights_as_repeats_and_replaces_nothing(tmp_path):
    solution = solved(ONE_SHIP)
    path = solution.save(tmp_path / "mix.txt")
    counts = Counter(map(tuple, describe_fleets(ONE_SHIP, make_hider(path, ONE_SHIP).listed)))
    assert counts.total() < 1000
    assert {fleet: count / counts.total() for fleet, count in counts.items()} == pytest.approx(
        {tuple(fleet): chance for fleet, chance in solution.mix}
    )
    with pytest.raises(UserError, match="already exists"):
        solution.save(path)


def test_a_rounded_file_says_what_it_is_worth(tmp_path, monkeypatch):
    monkeypatch.setattr("battleship_agents.exploitability.solving._MOST_LINES", 30)
    solution = solve(ONE_SHIP)
    path = solution.save(tmp_path / "mix.txt")
    fleets = describe_fleets(ONE_SHIP, make_hider(path, ONE_SHIP).listed)
    worth = least_shots(
        ONE_SHIP, [(fleet, count / len(fleets)) for fleet, count in Counter(map(tuple, fleets)).items()]
    )
    assert solution.saved_value == pytest.approx(worth)
    assert worth < solution.value - 0.001
    assert f"{worth:.6f}" in path.read_text().splitlines()[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"height": 10, "width": 10, "ships": (5, 4, 3, 3, 2)}, "too large to solve: it has 5 ships"),
        ({"height": 6, "width": 6}, "36 cells for those ships, and the limit is 25"),
        ({"height": 5, "width": 5, "ships": (1,)}, "the limit is 20"),
        ({"height": 5, "width": 5, "ships": (3, 2)}, "the limit is 20"),
        ({"height": 4, "width": 5, "ships": (3, 2)}, "129 fleets that differ by more than a symmetry"),
        ({"sonar": True}, "sonar=True"),
        ({"salvo": 2}, "salvo=2"),
        ({"placement": "edges"}, "chooses among all fleets"),
        ({"game": "duel"}, "not Duel"),
        ({"game": "classic"}, "not Classic"),
        ({"game": "rangefinder"}, "not Rangefinder"),
        ({"heigth": 3}, "height"),
    ],
)
def test_refusals_come_before_any_search(changes, message, monkeypatch):
    monkeypatch.delattr("battleship_agents.exploitability.solving.BestResponse")
    with pytest.raises(UserError, match=message):
        solve(ONE_SHIP, **changes)
