"""The published ends of the game's value: the attacked figures, and the proof of the lower bound."""

import re
from fractions import Fraction
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest

from battleship_env import Rules
from battleship_env.fleets.mixes import Mix
from battleship_env.geometry import fleet_places
from scripts import known_mix
from scripts.costly_fleets import costliest
from scripts.known_mix import FixedMix
from scripts.lower_bound import BLOCKS, HITS, fewest_misses
from tests.helpers import ROOT

RESULTS = (ROOT / "docs/results.md").read_text(encoding="utf-8")
TABLE = RESULTS.split("## Chosen fleets")[1].split("\n## ")[0]
ATTACKED = {name: each for name, *each in re.findall(r"^\| `(.+?)` \|.* ([\d.]+) ± ([\d.]+) \|$", TABLE, re.MULTILINE)}
GAMES = {"robust": 3000, "ppo/robust": 500, "hunt-target": 1500, "salvo-hard": 1000}


@pytest.mark.parametrize(
    "agent", [pytest.param(name, marks=[pytest.mark.slow] * (name not in ("robust", "j2fk2"))) for name in ATTACKED]
)
def test_no_known_fleet_costs_an_agent_more_than_is_published(agent):
    fleet, score = costliest(agent, GAMES.get(agent, 40))
    assert score.low <= sum(map(float, ATTACKED[agent])), fleet


def test_the_table_of_attacks_was_read():
    assert {"robust", "ppo/robust", "ppo", "salvo-hard"} <= ATTACKED.keys()


def block(top, left):
    """The places of a 3-ship and of the 2-ship, as lists of cells."""
    columns = [[(row, column) for row in range(top, top + 3)] for column in (left, left + 1)]
    rim = columns[0] + columns[1][::-1]
    return columns, [sorted([rim[index - 1], rim[index]]) for index in range(6)]


def least_misses(fleets):
    """By trying every shot in every position, with no help: a sinking tells only the ship's name."""

    @cache
    def total(possible, hits):
        if len({frozenset().union(*fleet) for fleet in possible}) == 1:
            return 0
        costs = []
        for cell in frozenset().union(*(ship for fleet in possible for ship in fleet)) - hits:
            answers = {}
            for fleet in possible:
                answer = [ship - hits == {cell} and number + 1 for number, ship in enumerate(fleet) if cell in ship]
                answers.setdefault(tuple(answer), []).append(fleet)
            rest = (total(tuple(group), hits | {cell} if answer else hits) for answer, group in answers.items())
            costs.append(len(answers.get((), ())) + sum(rest))
        return min(costs)

    return Fraction(total(tuple(tuple(map(frozenset, fleet)) for fleet in fleets), frozenset()), len(fleets))


@pytest.mark.parametrize(("blocks", "threes"), [(1, 0), (2, 0), pytest.param(2, 1, marks=pytest.mark.slow)])
def test_the_helped_seeker_of_the_proof_does_no_worse_than_the_best_real_one(blocks, threes):
    places = [block(0, 2 * number) for number in range(blocks)]
    fleets = [
        fleet
        for order in permutations(places, threes + 1)
        for fleet in product(*(each[0] for each in order[1:]), order[0][1])
    ]
    real, helped = least_misses(fleets), fewest_misses(blocks, threes)
    assert helped == real if threes == 0 else real - 1 < helped <= real


def test_the_proofs_fleets_are_legal_and_its_bound_is_the_published_one():
    blocks = [block(top, left) for top in (1, 4, 7) for left in range(0, 10, 2)]
    assert len({cell for columns, _ in blocks for column in columns for cell in column}) == 6 * BLOCKS
    for one, two, three in zip(blocks, blocks[1:] + blocks[:1], blocks[2:] + blocks[:2], strict=True):
        ships = product(one[0], two[0], three[1])
        places = ([(*ship[0], "hv"[ship[0][0] < ship[1][0]]) for ship in fleet] for fleet in ships)
        assert len(fleet_places(Rules(), [[(0, 0, "h"), (0, 5, "h"), *each] for each in places], str)) == 24
    assert sum(Rules().ships) == HITS
    assert f"fewer than {float(HITS + fewest_misses(BLOCKS, 2))} shots" in " ".join(RESULTS.split())


def test_the_odds_that_a_network_is_trained_with_are_those_by_which_the_mix_draws():
    rules = Rules(height=3, width=4, ships=(3, 2))
    mix = Mix(rules, 1 + np.arange(48.0).reshape(2, 24) / 9, {"pair like 2: gap 0, facing 1": 9}, 3)
    hider = FixedMix(mix, 200_000)
    alike = hider.fleets[hider.fleets[:, 0] == 0]
    odds = hider.weights(alike[:1])[0, 1]
    assert np.bincount(alike[:, 1], minlength=24) / len(alike) == pytest.approx(odds / odds.sum(), abs=0.012)


@pytest.mark.slow
def test_both_seekers_that_know_the_mix_are_measured(capsys):
    known_mix.report(1000, 1, 300)
    shots = re.findall(r": ([\d.]+) ±", capsys.readouterr().out)
    assert [*map(float, shots)] == pytest.approx([45, 45], abs=2)
