"""Self-play on the PettingZoo env: one network takes both seats and learns from both players' rewards."""

import numpy as np
import pettingzoo
import torch
from torch import nn
from torch.distributions import Categorical

import battleship_agents
from battleship_env import Rules

RULES = Rules(game="duel", height=4, width=4, ships=(3, 2), sonar=False, reposition=False)
GAMES_AN_UPDATE, DISCOUNT = 4, 0.5


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(len(RULES.planes), 1, 3, padding=1), nn.Flatten())

    def forward(self, observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        logits = self.layers(torch.as_tensor(observations).float())
        return logits.masked_fill(torch.as_tensor(masks) == 0, -1e9)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(observations, masks).argmax(1).numpy()


def play(env: pettingzoo.AECEnv, policy: Policy) -> list[tuple[torch.Tensor, float]]:
    """One game: the log-probability and the discounted return of each of both players' moves."""
    env.reset()
    log_chances: dict[str, list[torch.Tensor]] = {player: [] for player in env.agents}
    rewards: dict[str, list[float]] = {player: [] for player in env.agents}
    for player in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        if log_chances[player]:
            rewards[player].append(reward)  # for this player's last move
        if terminated or truncated:
            env.step(None)
            continue
        choices = Categorical(logits=policy(seen["observation"][None], seen["action_mask"][None])[0])
        action = choices.sample()
        log_chances[player].append(choices.log_prob(action))
        env.step(int(action))
    return [
        (log_chance, sum(reward * DISCOUNT**later for later, reward in enumerate(rewards[player][move:])))
        for player in rewards
        for move, log_chance in enumerate(log_chances[player])
    ]


def main(games: int = 1000) -> float:
    torch.manual_seed(0)
    env = pettingzoo.make("aec", "Battleship/Duel-v0", reward="hits", **RULES.to_dict())
    env.reset(seed=0)
    policy = Policy()
    optimiser = torch.optim.Adam(policy.parameters(), 0.02)
    for _ in range(games // GAMES_AN_UPDATE):
        moves = [move for _ in range(GAMES_AN_UPDATE) for move in play(env, policy)]
        returns = torch.tensor([paid for _, paid in moves])
        loss = -(torch.stack([log_chance for log_chance, _ in moves]) * (returns - returns.mean())).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return battleship_agents.evaluate(policy, RULES, opponent="random", games=1000).score.value


if __name__ == "__main__":
    print(f"It wins {main():.0%} of duels against random fire")
