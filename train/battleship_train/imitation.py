"""A warm start: the network learns to play a teacher's moves."""

from collections.abc import Iterator

import numpy as np
import torch

from battleship_agents.ppo.network import BattleshipNetwork
from battleship_env import Agent
from battleship_env.engine.jit import Array
from battleship_train.recipe import Recipe
from battleship_train.sb3_env import Sb3VecEnv

_CRITIC_WEIGHT = 0.5


def imitate(network: BattleshipNetwork, teacher: Agent, env: Sb3VecEnv, recipe: Recipe) -> Iterator[dict[str, float]]:
    """Learn from one rollout of the teacher's games at a time, and yield its statistics.

    The critic learns the teacher's returns as well, so that PPO does not start by undoing the lesson.
    """
    optimiser = torch.optim.Adam(network.parameters())
    rollouts = -(-recipe.imitation_steps // recipe.rollout)
    observations = env.reset()
    for done in range(rollouts):
        optimiser.param_groups[0]["lr"] = recipe.imitation_learning_rate * (1 - done / rollouts)
        lesson, observations = _watch(network, teacher, env, observations, recipe)
        losses = []
        for rows in torch.randperm(recipe.rollout).split(recipe.minibatch):
            seen, masks, actions, returns = (part[rows] for part in lesson)
            log_chances, values = network(seen, masks)
            loss = torch.nn.functional.nll_loss(log_chances, actions)
            optimiser.zero_grad()
            (loss + _CRITIC_WEIGHT * torch.nn.functional.mse_loss(values[:, 0], returns)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            losses.append(loss.item())
        yield {"imitation/loss": float(np.mean(losses))}


def _watch(
    network: BattleshipNetwork, teacher: Agent, env: Sb3VecEnv, observations: Array, recipe: Recipe
) -> tuple[list[torch.Tensor], Array]:
    """One rollout as observations, masks, actions and returns; and the observations that follow it."""
    steps = []
    for _ in range(recipe.rollout_steps):
        masks = env.action_masks()
        actions = teacher.act(observations, masks)
        following, rewards, ended, _ = env.step(actions)
        steps.append((observations, masks, actions, rewards, ended))
        observations = np.asarray(following)
    seen, all_masks, all_actions, returns, all_ended = (
        torch.from_numpy(np.stack(part)) for part in zip(*steps, strict=True)
    )
    with torch.no_grad():
        later = network(torch.from_numpy(observations), torch.from_numpy(env.action_masks()))[1][:, 0]
    for step in reversed(range(recipe.rollout_steps)):
        returns[step] += recipe.gamma * later * ~all_ended[step]
        later = returns[step]
    return [part.flatten(0, 1) for part in (seen, all_masks, all_actions, returns)], observations
