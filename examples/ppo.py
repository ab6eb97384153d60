"""PPO with action masks in one file, on the native vector env. Copy it, and change what you like.

It is laid out in the manner of CleanRL: the options, the network, and then one loop that collects and learns.
Each option is also a flag: python examples/ppo.py --size 8 --ships 4 3 2 --total-steps 1000000
"""

import argparse
import time
from dataclasses import asdict, dataclass

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter

from battleship_agents import evaluate
from battleship_env import Rules


@dataclass
class Args:
    seed: int = 0
    size: int = 6  # of the square board
    ships: tuple[int, ...] = (3, 2)
    total_steps: int = 200_000
    num_envs: int = 64
    num_steps: int = 16  # in each env between updates
    epochs: int = 2
    minibatches: int = 4
    learning_rate: float = 3e-3  # falls in a straight line to 0
    gamma: float = 0.5  # a hit now matters far more than a hit later
    gae_lambda: float = 0.8
    clip_range: float = 0.2
    entropy_weight: float = 0.01
    value_weight: float = 0.5
    max_grad_norm: float = 0.5


class Agent(nn.Module):
    def __init__(self, rules: Rules, channels: int = 16) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(len(rules.planes) + 1, channels, 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
        )
        self.actor = nn.Conv2d(channels, len(rules.action_planes), 1)  # one logit for each cell of each action plane
        self.critic = nn.Linear(channels, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        planes = observations.float()
        on_board = torch.ones_like(planes[:, :1])  # or the padding would look like open water
        cells = self.body(torch.cat([planes, on_board], 1))
        logits = self.actor(cells).flatten(1).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits), self.critic(cells.mean((2, 3)))[:, 0]

    @torch.no_grad()
    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """With this method it is an agent, which `evaluate` and `compare` take."""
        policy, _ = self(torch.tensor(observations), torch.tensor(masks))
        return policy.logits.argmax(1).numpy()


def main(args: Args) -> float:
    """Train, and return the mean shots on the evaluation fleets."""
    torch.manual_seed(args.seed)
    rules = Rules(height=args.size, width=args.size, ships=args.ships)
    # With same-step resets every row of a rollout is a real step, so none has to be left out of the loss.
    envs = gym.make_vec(
        "Battleship/Hunt-v0", args.num_envs, autoreset_mode=AutoresetMode.SAME_STEP, reward="hits", **rules.to_dict()
    )
    agent = Agent(rules)
    optimiser = torch.optim.Adam(agent.parameters(), args.learning_rate, eps=1e-5)
    writer = SummaryWriter(f"runs/ppo-seed-{args.seed}-{time.time():.0f}")
    writer.add_text("args", str(asdict(args)))

    shape, batch_size = (args.num_steps, args.num_envs), args.num_steps * args.num_envs
    observations = torch.zeros(*shape, *rules.observation_shape)
    masks = torch.zeros(*shape, rules.action_count)
    actions = torch.zeros(shape, dtype=torch.int64)
    log_probs, values, rewards, dones, advantages = torch.zeros(5, *shape)

    # Row i gets the seed `seed + i`, so runs are spaced out to share no games.
    observation, info = envs.reset(seed=args.seed * args.num_envs)
    started = time.perf_counter()
    for steps_done in range(batch_size, args.total_steps + batch_size, batch_size):
        # Collect a rollout.
        turns: list[int] = []
        for step in range(args.num_steps):
            observations[step], masks[step] = torch.tensor(observation), torch.tensor(info["action_mask"])
            with torch.no_grad():
                policy, values[step] = agent(observations[step], masks[step])
            actions[step] = policy.sample()
            log_probs[step] = policy.log_prob(actions[step])
            observation, reward, terminated, truncated, info = envs.step(actions[step].numpy())
            # Legal play never reaches the turn limit, so a game that ends has no value left.
            rewards[step], dones[step] = torch.tensor(reward), torch.tensor(terminated | truncated)
            if "final_info" in info:
                turns.extend(info["final_info"]["turns"][info["_final_info"]])

        # Estimate the advantages by GAE.
        with torch.no_grad():
            _, next_value = agent(torch.tensor(observation), torch.tensor(info["action_mask"]))
        next_advantage = torch.zeros(args.num_envs)
        for step in reversed(range(args.num_steps)):
            later = (1 - dones[step]) * (next_value + args.gae_lambda * next_advantage)
            advantages[step] = rewards[step] + args.gamma * later - values[step]
            next_value, next_advantage = values[step], advantages[step]
        normalised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        parts = observations, masks, actions, log_probs, normalised, advantages + values
        batch = [part.flatten(0, 1) for part in parts]

        # Learn from it.
        optimiser.param_groups[0]["lr"] = args.learning_rate * (1 - (steps_done - batch_size) / args.total_steps)
        for _ in range(args.epochs):
            for rows in torch.randperm(batch_size).chunk(args.minibatches):
                seen, legal, action, old_log_prob, advantage, target = (part[rows] for part in batch)
                policy, value = agent(seen, legal)
                ratio = (policy.log_prob(action) - old_log_prob).exp()
                clipped = ratio.clamp(1 - args.clip_range, 1 + args.clip_range)
                policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
                value_loss, entropy = (value - target).square().mean(), policy.entropy().mean()
                optimiser.zero_grad()
                (policy_loss + args.value_weight * value_loss - args.entropy_weight * entropy).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), args.max_grad_norm)
                optimiser.step()

        writer.add_scalar("train/policy_loss", policy_loss.item(), steps_done)
        writer.add_scalar("train/value_loss", value_loss.item(), steps_done)
        writer.add_scalar("train/entropy", entropy.item(), steps_done)
        writer.add_scalar("train/approx_kl", (ratio - 1 - ratio.log()).mean().item(), steps_done)
        writer.add_scalar("time/fps", steps_done / (time.perf_counter() - started), steps_done)
        if turns:
            writer.add_scalar("game/turns", np.mean(turns), steps_done)

    writer.close()
    envs.close()
    return evaluate(agent, rules, games=1000).mean_turns


def parse_args() -> Args:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in asdict(Args()).items():
        kind, count = (int, "+") if name == "ships" else (type(default), None)
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, nargs=count, default=default, help=str(default))
    return Args(**vars(parser.parse_args()))


if __name__ == "__main__":
    print(f"{main(parse_args()):.1f} shots a game")
