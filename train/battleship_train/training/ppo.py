"""Learning from a rollout: by PPO (Schulman and others, 2017), or by imitation.

Where a recipe has no setting, PPO has that of Stable-Baselines3.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.swa_utils import AveragedModel

from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import Rules
from battleship_train.recipe import Recipe
from battleship_train.training.rollouts import Rollout
from battleship_train.training.torch_utils import gradient_step

# Keep a step that seems to teach nothing from getting a huge weight on the rare occasion that it is drawn.
_LEAST_DOUBT, _LEAST_NEED = 0.01, 0.05
_FIGURES = ("policy_gradient_loss", "value_loss", "entropy_loss", "loss", "approx_kl", "clip_fraction")


def update(
    lessons: Sequence[tuple[MaskedNetwork, Rollout]],
    optimiser: Optimizer,
    recipe: Recipe,
    rate: float,
    entropy: float,
    average: AveragedModel | None = None,
) -> dict[str, float]:
    """Learn from the rollouts of networks that share their weights, and return figures under SB3's names."""
    figures = []
    for _ in range(recipe.epochs):
        batches = [(network, batch) for network, rollout in lessons for batch in minibatches(rollout, recipe)]
        for index in torch.randperm(len(batches)).tolist():
            network, batch = batches[index]
            loss, measured = _loss(network.train(), batch, recipe, entropy, average)
            gradient_step(optimiser, loss, rate, max_grad_norm=0.5)
            figures.append(measured)
    rollout, means = lessons[0][1], dict(zip(_FIGURES, torch.stack(figures).mean(0).tolist(), strict=True))
    means["advantage_deviation"] = float(rollout.advantages.std())
    means["explained_variance"] = float(1 - rollout.advantages.var() / rollout.returns.var())
    return {f"train/{name}": value for name, value in (means | {"learning_rate": rate}).items()}


def imitate(
    network: MaskedNetwork, rollout: Rollout, optimiser: Optimizer, recipe: Recipe, rate: float
) -> dict[str, float]:
    """Behaviour cloning. The critic learns the teacher's returns as well, so that PPO does not start by undoing it."""
    losses = []
    for rows in torch.randperm(recipe.rollout).split(recipe.minibatch):
        log_chances, values = network.train()(rollout.observations[rows], rollout.masks[rows])
        value_loss = functional.mse_loss(values[:, 0], rollout.returns[rows])
        loss = functional.nll_loss(log_chances, rollout.actions[rows]) + recipe.value_weight * value_loss
        gradient_step(optimiser, loss, rate, max_grad_norm=1.0)
        losses.append(loss.item())
    return {"imitation/loss": sum(losses) / len(losses)}


def minibatches(rollout: Rollout, recipe: Recipe) -> Iterator[Rollout]:
    """One pass, with the advantages normalised.

    Under `focus`, steps are drawn in proportion to the size of their gradients, and weighted back. A step teaches
    little if its advantage is small or its action was all but certain, and it costs as much as any other.
    """
    advantages = (rollout.advantages - rollout.advantages.mean()) / (rollout.advantages.std() + 1e-8)
    count = max(round(recipe.focus * len(advantages) / recipe.minibatch), 1) * recipe.minibatch
    drawn = torch.randperm(count)
    if recipe.focus < 1:
        need = (advantages.abs() + _LEAST_NEED) * (1 + _LEAST_DOUBT - rollout.log_chances.exp()).sqrt()
        advantages, running = advantages * need.mean() / need, need.cpu().double().cumsum(0)
        drawn = torch.searchsorted(running, (drawn + torch.rand((), dtype=torch.float64)) / count * running[-1])
    for rows in drawn.clamp(max=len(advantages) - 1).to(advantages.device).split(recipe.minibatch):
        yield Rollout(*(part[rows] for part in rollout._replace(advantages=advantages)))


def _loss(
    network: MaskedNetwork, batch: Rollout, recipe: Recipe, entropy: float, average: AveragedModel | None
) -> tuple[Tensor, Tensor]:
    log_chances, values = network(batch.observations, batch.masks)
    change = log_chances.gather(1, batch.actions[:, None])[:, 0] - batch.log_chances
    ratio, clip = change.exp(), recipe.clip_range
    policy_loss = -torch.min(ratio * batch.advantages, ratio.clamp(1 - clip, 1 + clip) * batch.advantages).mean()
    value_loss = functional.mse_loss(values[:, 0], batch.returns)
    entropy_loss = (log_chances.exp() * log_chances).sum(1).mean()
    loss = policy_loss + entropy * entropy_loss
    if average is not None:
        gaps = log_chances - average(batch.observations, batch.masks)[0]
        loss = loss + recipe.magnet * (log_chances.exp() * gaps).sum(1).mean()
    if recipe.reposition_entropy:
        loss = loss - recipe.reposition_entropy * _place_entropy(recipe.rules, log_chances, batch.actions) / len(ratio)
    if recipe.value_weight:
        loss = loss + recipe.value_weight * value_loss
    with torch.no_grad():
        drift = (ratio - 1 - change).mean(), ((ratio - 1).abs() > clip).float().mean()
        return loss, torch.stack([policy_loss, value_loss, entropy_loss, loss, *drift])


def _place_entropy(rules: Rules, log_chances: Tensor, actions: Tensor) -> Tensor:
    """Summed over the steps that were repositions: that of the places of the ship that moved."""
    first = rules.actions.first_move
    moves = log_chances[(moved := actions >= first), first:].unflatten(1, (len(rules.ships), -1))
    places = moves[torch.arange(len(moves)), (actions[moved] - first) // moves.shape[2]].log_softmax(1)
    return -(places.exp() * places).sum()
