"""A warm start: the network learns to play a teacher's moves."""

import numpy as np
import torch

from battleship_env import Seat
from battleship_train.training.adam import Adam
from battleship_train.training.rollouts import Collector, estimate_advantages


def imitate_once(collector: Collector, optimiser: Adam, teacher: Seat) -> float:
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
        optimiser.descend(loss + recipe.value_weight * torch.nn.functional.mse_loss(values[:, 0], returns))
        losses.append(loss.item())
    return float(np.mean(losses))


def _watch(collector: Collector, teacher: Seat) -> list[torch.Tensor]:
    """One rollout as observations, masks, actions and returns."""
    network, recipe, batch, steps = collector.network.eval(), collector.recipe, collector.batch, []
    for _ in range(recipe.rollout_steps):
        observations, masks = batch.observations(), batch.masks()
        actions = teacher.ask(np.arange(recipe.envs))
        rewards, ended, _, _ = collector.step(actions)
        if ended.any():
            teacher.begin(np.flatnonzero(ended))
        steps.append((observations, masks, actions, rewards.astype(np.float32), ended.copy()))
    *played, all_rewards, all_ended = (np.stack(part) for part in zip(*steps, strict=True))
    values = np.zeros((recipe.rollout_steps + 1, recipe.envs), np.float32)  # so the advantages are the returns
    values[-1] = collector.act(batch.observations(), batch.masks())[2]
    returns = estimate_advantages(all_rewards, values, all_ended, recipe.gamma, 1)
    return [network.as_tensor(part).flatten(0, 1) for part in (*played, returns)]
