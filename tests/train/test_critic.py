import itertools

import numpy as np
import pytest
import torch

from battleship_agents import make_agent
from battleship_env import OPPONENT, Rules
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.fleets.options import hiders_by_side, parse_options
from battleship_train import Recipe
from battleship_train.training.critic import FeatureExtractor
from battleship_train.training.learning_hider import LearningHider
from battleship_train.training.ppo import minibatches
from battleship_train.training.rollouts import Rollout


def extractor_for(rules, **hiders):
    return FeatureExtractor(rules, Recipe(rules=rules, **hiders).known_sides)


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
def test_over_every_fleet_the_variates_sum_to_0_in_each_position_that_the_critic_can_tell_apart(changes):
    rules = Rules(**{"height": 4, "width": 5, "ships": (3, 2)} | changes)
    match, extractor = every_fleet(rules), extractor_for(rules)
    liking, largest = np.random.default_rng(0).random(rules.action_count), 0
    for _ in range(6):
        before = extractor.position(match.observations(), match.games.boards)
        match.play((match.masks() * liking).argmax(1))
        variates = extractor.control_variates(before, match.observations())
        _, position = np.unique(before.features, axis=0, return_inverse=True)
        sums = np.zeros((position.max() + 1, extractor.variate_count))
        np.add.at(sums, position, variates)
        assert np.abs(sums).max() < 1e-3
        largest = max(largest, np.abs(variates).max())
    assert largest > 1


def test_the_variates_sum_to_0_over_every_fleet_by_a_learning_hiders_chances():
    rules, rng = Rules(height=4, width=5, ships=(3, 2)), np.random.default_rng(0)
    match, extractor, hider = every_fleet(rules), extractor_for(rules, fleets="learning"), LearningHider(rules, 1, rng)
    hider.logs[:] = rng.normal(0, 0.5, len(hider.logs))
    fleets = match.places(OPPONENT)
    chances, liking = np.exp(hider.model.sums(hider.logs, fleets)), rng.random(rules.cells)
    for _ in range(5):
        before = extractor.position(match.observations(), match.games.boards)
        match.play((match.masks() * liking).argmax(1))
        variates = extractor.control_variates(before, match.observations(), hider.weights(fleets))
        assert np.abs(chances @ variates).max() < 1e-5 * chances.sum()
    assert np.abs(chances @ extractor.control_variates(before, match.observations())).max() > 1e-3 * chances.sum()


def test_the_variates_and_features_of_one_small_position():
    rules = Rules(height=2, width=3, ships=(2,))  # 7 places, 3 of them through B1
    match, extractor = OpponentBatch(rules, 1), extractor_for(rules)
    match.deal(np.arange(1), parse_options(rules, {"fleet": [(0, 0, "h")]}))
    before = extractor.position(match.observations(), match.games.boards)
    match.play(np.array([1]))
    entropy = -(3 / 7 * np.log(3 / 7) + 4 / 7 * np.log(4 / 7))
    assert extractor.control_variates(before, match.observations())[0] == pytest.approx(
        [4 / 7, 4 / 7, np.log(7 / 3) - entropy]
    )
    hunt = before.features[0, -4] * rules.cells / 5
    assert hunt == pytest.approx(1 + 4 / 7 + 2 / 7)  # B1, then the two corners of its colour


@pytest.mark.parametrize("game", ["duel", "salvo"])
def test_both_sides_variates_average_0_in_a_duel_and_stop_once_a_fleet_has_moved(game):
    rules = Rules(game=game, height=6, width=6, ships=(3, 2))
    match, extractor, agent = OpponentBatch(rules, 4000), extractor_for(rules), make_agent("salvo-hard", rules, 0)
    match.seed(np.arange(4000), np.arange(4000))
    match.deal(np.arange(4000))
    totals = 0
    while not match.over().all():
        before = extractor.position(match.observations(), match.games.boards)
        match.play(agent.act(match.observations(), match.masks()))
        variates = extractor.control_variates(before, match.observations())
        totals += variates
        assert not variates[~before.known[0], : extractor.variate_count // 2].any()
    assert before.known.all() == (game == "salvo")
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
def test_variates_are_given_only_in_attacks_on_fleets_that_are_known_to_be_uniform(changes, hiders, claimed):
    rules = Rules(**changes)
    match = OpponentBatch(rules, 8, hiders=hiders_by_side(rules, hiders.get("fleets"), hiders.get("own_fleets")))
    match.deal(np.arange(8))
    extractor, largest = extractor_for(rules, **hiders), 0
    for _ in range(7):
        before = extractor.position(match.observations(), match.games.boards)
        match.play(match.masks().argmax(1))
        largest += (
            np.abs(extractor.control_variates(before, match.observations())).reshape(8, len(claimed), -1).max((0, 2))
        )
    assert (largest > 0).tolist() == claimed


def test_a_focused_draw_favours_large_gradients_and_is_weighted_back():
    torch.manual_seed(0)
    steps, recipe = 400, Recipe(envs=25, minibatch=50, focus=0.25)
    advantages, numbers = torch.randn(steps), torch.arange(steps)
    rollout = Rollout(numbers, numbers, numbers, torch.where(numbers % 2 == 1, 0.99, 0.3).log(), advantages, advantages)
    batches = [batch for _ in range(3000) for batch in minibatches(rollout, recipe)]
    drawn, advantages = torch.cat([batch.actions for batch in batches]).numpy(), advantages.numpy()
    totals = np.bincount(drawn, torch.cat([batch.advantages for batch in batches]).numpy(), steps)
    assert len(drawn) == 3000 * steps // 4
    assert (drawn % 2).mean() < 0.2
    assert np.abs(totals * 4 / 3000 - (advantages - advantages.mean()) / advantages.std()).mean() < 0.04
