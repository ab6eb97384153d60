"""A warm start: the network learns to play a teacher's moves."""

import numpy as np
import torch

from battleship_env.batch.seat import Seat
from battleship_train.training.rollouts import Collector


def imitate_once(collector: Collector, optimiser: torch.optim.Optimizer, teacher: Seat) -> float:
    """Learn from one rollout of the teacher's games, and return the mean loss.

    The network's critic learns the teacher's returns as well, so that PPO does not start by undoing the lesson.
    """
    network, recipe = collector.network, collector.recipe
    lesson, losses = _watch(collector, teacher), []
    network.train()
    for rows in torch.randperm(recipe.rollout).split(recipe.minibatch):
        seen, masks, actions, returns = (part[rows] for part in lesson)
        log_chances, values = network(seen, masks)
        loss = torch.nn.functional.nll_loss(log_chances, actions)
        optimiser.zero_grad()
        (loss + recipe.value_weight * torch.nn.functional.mse_loss(values[:, 0], returns)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


def _watch(collector: Collector, teacher: Seat) -> list[torch.Tensor]:
    """One rollout as observations, masks, actions and returns."""
    network, recipe, batch, steps = collector.network.eval(), collector.recipe, collector.batch, []
    for _ in range(recipe.rollout_steps):
        observations, masks = batch.observations(), batch.masks()
        actions = teacher.ask(np.arange(recipe.envs))
        rewards, ended, _ = collector.step(actions)
        if ended.any():
            teacher.begin(np.flatnonzero(ended))
        steps.append((observations, masks, actions, rewards.astype(np.float32), ended))
    seen, all_masks, all_actions, returns, all_ended = (
        network.as_tensor(np.stack(part)) for part in zip(*steps, strict=True)
    )
    with torch.no_grad():
        later = network(network.as_tensor(batch.observations()), network.as_tensor(batch.masks()))[1][:, 0]
    for step in reversed(range(recipe.rollout_steps)):
        returns[step] += recipe.gamma * later * ~all_ended[step]
        later = returns[step]
    return [part.flatten(0, 1) for part in (seen, all_masks, all_actions, returns)]
