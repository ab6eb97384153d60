"""Two games that differ only in what is hidden look the same to the player."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from numpy.testing import assert_equal

from battleship_env import Rules
from tests import model
from tests.helpers import ROWS_FLEET, Scripted, action, make_env, marked, odd_rules, random_action, seeds


def told(oracle):
    """What the rules say aloud to the agent, taken from the model's facts rather than its planes."""
    me, enemy = oracle.sides
    sinkings = {"nothing": None, "name": set(me.sinkings), "cells": {ship: enemy.ships[ship] for ship in me.sinkings}}
    return me.hits, me.readings, enemy.moved, oracle.winner, sinkings[oracle.rules.reveal]


def twin_steps(rules, seed):
    """Play twins alike for as long as they are told the same. The enemy's reposition, if any, differs between them."""
    rng, dealer = np.random.default_rng(seed), make_env(rules)
    dealer.reset(seed=seed, options={"first": "agent"} if rules.is_duel else None)
    fleet, own_fleet = dealer.get_state().fleet, dealer.get_state().own_fleet
    ship = rng.integers(len(fleet))
    others = [model.ship_cells(rules.ships[index], *place) for index, place in enumerate(fleet) if index != ship]
    denied = model.keep_out(rules, others)
    elsewhere = [place for place, cells in model.places(rules, rules.ships[ship]).items() if not cells & denied]
    fleets = fleet, [*fleet[:ship], elsewhere[rng.integers(len(elsewhere))], *fleet[ship + 1 :]]
    assume(fleets[0] != fleets[1])

    oracles = [model.Model(rules, each, own_fleet) for each in fleets]
    opponents = [Scripted(rules) if rules.is_duel else None for _ in fleets]
    envs = [make_env(rules, opponent=opponent, reward="hits", render_mode="ansi") for opponent in opponents]
    seat = {"own_fleet": own_fleet, "first": "agent"} if rules.is_duel else {}
    yield [
        (env.reset(seed=seed + twin, options={"fleet": fleets[twin], **seat}), env.render())
        for twin, env in enumerate(envs)
    ]

    attacks = rules.cells * (2 if rules.sonar else 1)
    while True:
        chosen = random_action(rng, rules, oracles[0].mask(0))
        for oracle in oracles:
            oracle.play(chosen)
        if told(oracles[0]) != told(oracles[1]) or oracles[0].over:
            return
        while oracles[0].to_move == 1:
            masks = [oracle.mask(1) for oracle in oracles]
            moves = [attacks + np.flatnonzero(mask[attacks:]) for mask in masks]
            dodging = all(map(len, moves)) and rng.random() < 0.3
            attack = rng.choice(np.flatnonzero(masks[0][:attacks]))
            for oracle, opponent, own_moves in zip(oracles, opponents, moves, strict=True):
                for reply in [rng.choice(own_moves), attack] if dodging else [attack]:
                    opponent.actions.append(reply)
                    oracle.play(reply)
            if oracles[0].over or oracles[1].over:
                return
        yield [(env.step(chosen), env.action_masks(), env.render()) for env in envs]


@settings(max_examples=150)
@given(odd_rules(), seeds)
def test_twins_look_the_same_until_they_are_told_apart(rules, seed):
    for first, second in twin_steps(rules, seed):
        assert_equal(first, second)


@pytest.mark.parametrize("reward", ["win", "hits", "misses", "turns"])
def test_a_volley_tells_nothing_until_it_lands(reward):
    rules, games = Rules(game="salvo"), []
    elsewhere = [(row + 1, 5, "h") for row, _, _ in ROWS_FLEET]
    for fleet in (ROWS_FLEET, elsewhere):
        env = make_env(rules, reward=reward, opponent=Scripted(rules), render_mode="ansi")
        env.reset(seed=0, options={"fleet": fleet, "own_fleet": ROWS_FLEET, "first": "agent"})
        games.append([(env.step(cell), env.action_masks(), env.render()) for cell in (80, 81, 0, 2, 4)])
    assert_equal(games[0][:4], games[1][:4])
    assert [step[1] for step, _, _ in games[0][:4]] == [0] * 4
    assert marked(rules, games[0][4][0][0], "sunk_4") == {(8, 0), (8, 1)}


def test_the_order_of_a_volleys_picks_shows_nowhere():
    rules, landed = Rules(salvo=3, reveal="name"), []
    for picks in permutations((80, 81, 60)):
        env = make_env(rules)
        env.reset(seed=0, options={"fleet": ROWS_FLEET})
        landed.append([env.step(cell) for cell in picks][-1])
    assert_equal(landed, [landed[0]] * 6)


def test_which_ship_moved_and_where_stays_hidden_through_later_pings():
    rules, games = Rules(game="duel"), []
    for move in (action(rules, "move_0_h", 9, 5), action(rules, "move_4_v", 5, 9)):
        env = make_env(rules, opponent=Scripted(rules, [99, move, 98]), render_mode="rgb_array")
        env.reset(seed=0, options={"fleet": ROWS_FLEET, "own_fleet": ROWS_FLEET, "first": "agent"})
        script = [("sonar", 1, 1), ("sonar", 7, 1), ("fire", 2, 0), ("sonar", 4, 2), ("move_3_v", 0, 9), ("fire", 5, 5)]
        games.append([(env.step(action(rules, *each)), env.render()) for each in script])
    assert games[0][-1][0][0][rules.planes.index("enemy_moved")].all()
    assert_equal(*games)
