"""A plain PyTorch policy gradient on `gym.make_vec`: make each shot likelier to hit."""

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import nn
from torch.distributions import Categorical

import battleship_agents
from battleship_env import Rules

RULES = Rules(height=6, width=6, ships=(3, 2))
BOARDS = 64


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(len(RULES.planes), 16, 5, padding=2), nn.ReLU(), nn.Conv2d(16, 1, 3, padding=1), nn.Flatten()
        )

    def forward(self, observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        logits = self.layers(torch.as_tensor(observations).float())
        return logits.masked_fill(torch.as_tensor(masks) == 0, -1e9)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """With this method it is an agent, which `evaluate` and `compare` take."""
        return self(observations, masks).argmax(1).numpy()


def main(steps: int = 200_000) -> float:
    torch.manual_seed(0)
    # Under same-step resets every row of every batch is a real step, so none needs leaving out of the loss.
    envs = gym.make_vec(
        "Battleship/Hunt-v0", BOARDS, autoreset_mode=AutoresetMode.SAME_STEP, reward="hits", **RULES.to_dict()
    )
    policy = Policy()
    optimiser = torch.optim.Adam(policy.parameters(), 3e-3)
    observations, info = envs.reset(seed=0)
    for _ in range(steps // BOARDS):
        choices = Categorical(logits=policy(observations, info["action_mask"]))
        actions = choices.sample()
        observations, rewards, _, _, info = envs.step(actions.numpy())
        advantages = torch.as_tensor(rewards - rewards.mean())
        loss = -(advantages * choices.log_prob(actions) + 0.02 * choices.entropy()).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return battleship_agents.evaluate(policy, RULES, games=1000).mean_turns


if __name__ == "__main__":
    print(f"{main():.1f} shots a game; random fire takes 30.8")
