"""Our networks' arithmetic, and the agents that sample their moves."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from battleship_agents import evaluate, make_agent
from battleship_agents.players.neural import windows
from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.card import DESIGNS, NetworkShape
from battleship_agents.players.neural.designs import random_positions
from battleship_agents.players.neural.network import BattleshipNetwork
from battleship_env import Rules
from tests.helpers import ROWS_FLEET, odd_rules


@settings(max_examples=15)
@given(odd_rules(), st.sampled_from(DESIGNS))
def test_looking_windows_up_gives_what_reading_each_does_and_the_same_gradients(rules, design):
    torch.manual_seed(0)
    network, shown = (
        BattleshipNetwork(rules, NetworkShape(8, 1, design)),
        map(torch.from_numpy, random_positions(rules, 2)),
    )
    observations, masks = shown
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)

    def answers():
        log_chances, values = network(observations, masks)
        loss = log_chances.exp().square().sum() + values.mean()
        return [log_chances, *torch.autograd.grad(loss, list(network.attack.parameters()), materialize_grads=True)]

    looked_up = answers()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "uses_kernels", lambda tensor: False)
        torch.testing.assert_close(looked_up, answers(), rtol=1e-3, atol=1e-4)


def test_of_mirrored_moves_ppo_plays_the_same_in_any_batch():
    agent, (observations, masks) = make_agent("ppo", Rules()), random_positions(Rules(), 3)
    assert {int(agent.act(observations[:n], masks[:n])[0]) for n in (1, 7, 256)} == {25}


def test_a_position_that_is_shown_twice_is_read_once_unless_its_masks_differ():
    network, (observations, masks) = make_agent("ppo", Rules()).network, random_positions(Rules(), 1)
    rows, read = [5, 0, 5, 9, 0, 0], []
    observations, masks = observations[rows], masks[rows]
    masks[-1, 25] = False
    each = network.greedy(torch.from_numpy(observations), torch.from_numpy(masks)).tolist()
    network.register_forward_pre_hook(lambda _, shown: read.append(len(shown[0])))
    assert (network.best_actions(observations, masks).tolist(), read) == (each, [4])
    assert each[-1] != each[-2]


@pytest.mark.parametrize(("design", "can_tell"), [("lattice", False), ("wrecks", True)])
def test_only_the_wrecks_design_tells_a_sunk_ship_from_misses(design, can_tell):
    torch.manual_seed(0)
    rules = Rules()
    planes, (miss, hit, sunk) = (
        torch.zeros(2, *rules.observation_shape),
        map(rules.planes.index, ("miss", "hit", "sunk_4")),
    )
    for game, (wreck, missed) in enumerate([(2, 6), (6, 2)]):
        planes[game, [hit, sunk], wreck, 3:5] = planes[game, miss, missed, 3:5] = 1
    logits = BattleshipNetwork(rules, NetworkShape(design=design)).logits(planes)[0]
    assert logits[0].allclose(logits[1], atol=1e-6) != can_tell


class LikesOneCorner:
    mirrors = True
    rules, is_ours, samples = Rules(height=3, width=3, ships=(2,)), True, True

    def log_chances(self, observations, masks):
        chances = np.array([6, 2, 0, 0, 2, 0, 0, 0, 0]) * masks + 1e-9
        return np.log(chances / chances.sum(1, keepdims=True))


def test_a_hunter_that_samples_draws_by_its_chances_on_a_board_that_is_turned_anew_each_game():
    agent, rows = network_agent(LikesOneCorner(), LikesOneCorner.rules), np.arange(4000)
    agent.begin(rows, rows.astype(np.uint64))
    shots = agent.act(np.zeros((4000, 3, 3, 3), np.uint8), np.ones((4000, 9), bool))
    assert np.bincount(shots) / 4000 == pytest.approx([0.15, 0.05, 0.15, 0.05, 0.2, 0.05, 0.15, 0.05, 0.15], abs=0.02)


def test_an_agent_that_samples_varies_on_one_fleet_and_repeats_by_the_games_seed():
    many, few = (evaluate("ppo/robust", fleets=[ROWS_FLEET], games=games).recorded_games() for games in (8, 3))
    shots = [tuple(each.shots(Rules())) for each in (*many, *few)]
    assert len(set(shots)) == 8
    assert shots[:3] == shots[8:]


def test_threads_change_none_of_a_networks_chances(monkeypatch):
    network, shown, answers = make_agent("ppo", Rules()).network, random_positions(Rules(), 4), []
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    for threads in (1, 3):
        monkeypatch.setattr("battleship_agents.players.neural.network.threads_for", lambda _, threads=threads: threads)
        answers.append(network.log_chances(*shown))
    np.testing.assert_allclose(*answers, atol=1e-5)
    np.testing.assert_allclose(answers[1][-1:], network.log_chances(*(each[-1:] for each in shown)), atol=1e-4)
