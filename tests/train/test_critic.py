import itertools

import numpy as np
import pytest
import torch
from gymnasium import spaces

from battleship_agents import make_agent
from battleship_env import Rules
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.fleets.options import hiders_by_side, parse_options
from battleship_train import Recipe
from battleship_train.training.critic import FeatureReader
from battleship_train.training.focus import FocusedBuffer


def reader_for(rules, **hiders):
    return FeatureReader(rules, Recipe(rules=rules, **hiders).uniform_sides)


def every_fleet(rules):
    """A game for each legal fleet."""
    places = list(itertools.product(range(rules.height), range(rules.width), "hv"))
    setups = []
    for fleet in itertools.product(places, repeat=len(rules.ships)):
        if all(length > 1 or way == "h" for length, (_, _, way) in zip(rules.ships, fleet, strict=True)):
            try:
                setups.append(parse_options(rules, {"fleet": list(fleet)}))
            except ValueError:
                continue
    match = OpponentBatch(rules, len(setups))
    for row, setup in enumerate(setups):
        match.deal(np.array([row]), setup)
    return match


@pytest.mark.parametrize(
    "changes", [{}, {"sonar": True}, {"touching": False, "ships": (3, 1)}, {"salvo": 2, "reveal": "nothing"}]
)
def test_over_every_fleet_luck_sums_to_0_in_each_position_that_the_critic_can_tell_apart(changes):
    rules = Rules(**{"height": 4, "width": 5, "ships": (3, 2)} | changes)
    match, reader = every_fleet(rules), reader_for(rules)
    liking, largest = np.random.default_rng(0).random(rules.action_count), 0
    for _ in range(6):
        before = reader.position(match.observations(), match.games.boards)
        match.play((match.masks() * liking).argmax(1))
        terms = reader.luck(before, match.observations())
        _, position = np.unique(before.features, axis=0, return_inverse=True)
        sums = np.zeros((position.max() + 1, reader.term_count))
        np.add.at(sums, position, terms)
        assert np.abs(sums).max() < 1e-3
        largest = max(largest, np.abs(terms).max())
    assert largest > 1


def test_the_luck_and_outlook_of_one_small_position():
    rules = Rules(height=2, width=3, ships=(2,))  # 7 places, 3 of them through B1
    match, reader = OpponentBatch(rules, 1), reader_for(rules)
    match.deal(np.arange(1), parse_options(rules, {"fleet": [(0, 0, "h")]}))
    before = reader.position(match.observations(), match.games.boards)
    match.play(np.array([1]))
    entropy = -(3 / 7 * np.log(3 / 7) + 4 / 7 * np.log(4 / 7))
    assert reader.luck(before, match.observations())[0] == pytest.approx([4 / 7, 4 / 7, np.log(7 / 3) - entropy])
    hunt = before.features[0, -4] * rules.cells / 5
    assert hunt == pytest.approx(1 + 4 / 7 + 2 / 7)  # B1, then the two corners of its colour


@pytest.mark.parametrize("game", ["duel", "salvo"])
def test_both_sides_luck_averages_0_in_a_duel_and_stops_once_a_fleet_has_moved(game):
    rules = Rules(game=game, height=6, width=6, ships=(3, 2))
    match, reader, agent = OpponentBatch(rules, 4000), reader_for(rules), make_agent("salvo-hard", rules, 0)
    match.seed(np.arange(4000), np.arange(4000))
    match.deal(np.arange(4000))
    totals = 0
    while not match.over().all():
        before = reader.position(match.observations(), match.games.boards)
        match.play(agent.act(match.observations(), match.masks()))
        terms = reader.luck(before, match.observations())
        totals += terms
        assert not terms[~before.uniform[0], : reader.term_count // 2].any()
    assert before.uniform.all() == (game == "salvo")
    assert totals.std(0).min() > 0.1
    assert np.abs(totals.mean(0) / totals.std(0)).max() < 4 / np.sqrt(4000)


@pytest.mark.parametrize(
    ("changes", "hiders", "claimed"),
    [
        ({"placement": "edges"}, {}, [False]),
        ({"placement": "edges"}, {"fleets": "uniform"}, [True]),
        ({}, {"fleets": "people"}, [False]),
        ({"game": "salvo"}, {"fleets": "people"}, [False, True]),
        ({"game": "salvo"}, {"own_fleets": "people"}, [True, False]),
        ({"game": "classic"}, {}, [False, False]),
        ({"game": "classic"}, {"fleets": "uniform"}, [True, False]),
    ],
)
def test_luck_is_claimed_only_in_attacks_on_fleets_that_are_known_to_be_uniform(changes, hiders, claimed):
    rules = Rules(**changes)
    match = OpponentBatch(rules, 8, hiders=hiders_by_side(rules, hiders.get("fleets"), hiders.get("own_fleets")))
    match.deal(np.arange(8))
    reader, largest = reader_for(rules, **hiders), 0
    for _ in range(7):
        before = reader.position(match.observations(), match.games.boards)
        match.play(match.masks().argmax(1))
        largest += np.abs(reader.luck(before, match.observations())).reshape(8, len(claimed), -1).max((0, 2))
    assert (largest > 0).tolist() == claimed


def test_a_focused_draw_favours_large_gradients_and_is_weighted_back():
    np.random.seed(0)  # noqa: NPY002
    rng, steps = np.random.default_rng(0), 400
    buffer = FocusedBuffer(steps, spaces.Box(0, steps, (1,)), spaces.Discrete(2), "cpu", share=0.25)
    buffer.observations[:, 0, 0], buffer.full = np.arange(steps), True
    buffer.advantages[:, 0] = advantages = rng.standard_normal(steps)
    buffer.log_probs[:, 0] = np.log(np.where(np.arange(steps) % 2, 0.99, 0.3))
    batches = [batch for _ in range(1000) for batch in buffer.get(50)]
    drawn = torch.cat([batch.observations[:, 0] for batch in batches]).long().numpy()
    totals = np.bincount(drawn, torch.cat([batch.advantages for batch in batches]).numpy(), steps)
    assert len(drawn) == 1000 * steps // 4
    assert (drawn % 2).mean() < 0.2
    assert np.abs(totals * 4 / 1000 - (advantages - advantages.mean()) / advantages.std()).mean() < 0.04
