"""SOAP, and the terms of the loss that keep a policy hard to exploit."""

from dataclasses import replace

import pytest
import torch

from battleship_agents.loading.names import starting_folder
from battleship_agents.players.neural.card import read_card
from battleship_agents.players.neural.designs import random_positions
from battleship_env import UserError
from battleship_train.training.torch_utils import gradient_step, make_optimiser
from tests.train.small import learner_for, small

MASKED = """
import torch

class Net(torch.nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.layer = torch.nn.Linear(rules.cells, rules.cells)
        self.register_buffer("mask", torch.tensor([-torch.inf] + [0] * (rules.cells - 1)))

    def forward(self, planes):
        scores = self.layer(planes[:, 0].flatten(1))
        return scores + self.mask, scores.mean(1)
"""


def test_soap_fits_inputs_that_go_together_far_sooner_than_adam():
    def error_left(name):
        torch.manual_seed(0)
        inputs = torch.randn(200, 1) + 0.03 * torch.randn(200, 8)
        model, wanted = torch.nn.Linear(8, 3), inputs @ torch.randn(8, 3)
        optimiser = make_optimiser(name, model)
        for step in range(200):
            gradient_step(optimiser, loss := (model(inputs) - wanted).square().mean(), 0.05 * (1 - step / 200))
        return loss.item()

    assert error_left("soap") < error_left("adam") / 5


def test_soap_takes_weights_of_any_shape_and_refuses_large_ones():
    weights = torch.nn.ParameterList(torch.ones(shape) for shape in ((), (3,), (2, 3, 4, 4)))
    gradient_step(make_optimiser("soap", weights), sum(each.sum() for each in weights), 0.01)
    assert all(each.sum() < each.numel() for each in weights)
    with pytest.raises(UserError, match="weight has a side of 3000"):
        make_optimiser("soap", torch.nn.Linear(3000, 1))


def test_soap_survives_a_gradient_that_is_not_finite_so_that_the_run_can_report_it():
    model = torch.nn.Linear(4, 4)
    gradient_step(make_optimiser("soap", model), model.weight.sum() * torch.nan, 0.01)
    assert model.weight.isnan().all()


def chances_after(recipe):
    learner = learner_for(recipe)
    shown = [torch.from_numpy(each) for each in random_positions(recipe.rules, 4)]
    before = learner.network(*shown)[0].detach()
    for _ in learner.run():
        pass
    return before, learner.network(*shown)[0].detach()


def test_a_magnet_holds_the_policy_near_its_past():
    free, held = (chances_after(small(magnet=weight, learning_rate=0.01, steps=4096)) for weight in (0, 30))
    moved = [(before.exp() - after.exp()).abs().sum() for before, after in (free, held)]
    assert moved[1] < moved[0] / 3


@pytest.mark.slow
def test_reposition_entropy_spreads_the_places_that_a_ship_is_moved_to():
    def entropy(bonus):
        rules = {"ships": [5, 4, 3, 3, 2], "height": 8, "width": 8}
        options = {"start": "ppo/duel-self-play", "rules": rules, "steps": 4096}
        recipe = small("fine-tune-duel", reposition_entropy=bonus, warm_up=0, learning_rate=0.003, **options)
        learner = learner_for(replace(recipe, **vars(read_card(starting_folder(recipe.start, recipe.rules)).network)))
        for _ in learner.run():
            pass
        observations, masks = (torch.from_numpy(each) for each in random_positions(recipe.rules, 8))
        places = learner.network(observations, masks)[0][masks[:, -128:].any(1), -128:]
        return torch.distributions.Categorical(logits=places).entropy().mean()

    assert entropy(30) > entropy(0) + 0.2


def test_the_average_keeps_a_buffer_that_holds_infinity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "masked.py").write_text(MASKED)
    learner = learner_for(small(design="masked.py:Net", magnet=0.4))
    for _ in learner.run():
        pass
    (mask,) = (buffer for name, buffer in learner.average.named_buffers() if name.endswith("mask"))
    assert mask.tolist() == [-torch.inf] + [0] * 24
