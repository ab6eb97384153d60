"""Behaviour cloning from a Minari data set: a small CNN learns the shots of `search`, and never plays to learn."""

import minari
import numpy as np
import torch
from torch import nn

import battleship_agents
from battleship_env import Rules

DATASET = "battleship/hunt/search-v0"  # as `battleship record search` names it
BATCH = 64


class Clone(nn.Module):
    name = "clone"

    def __init__(self, rules: Rules, channels: int = 24) -> None:
        super().__init__()
        self.rules = rules
        self.first = nn.Conv2d(2 * len(rules.planes) + 1, channels, 3, padding=1)
        self.blocks = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1) for _ in range(5))
        self.last = nn.Conv2d(channels, 1, 1)

    def forward(self, planes: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        # Every cell is also told which ships are sunk, and a plane of ones shows where the board ends.
        planes = planes.float()
        anywhere = planes.amax((2, 3), keepdim=True).expand_as(planes)
        hidden = self.first(torch.cat([planes, anywhere, torch.ones_like(planes[:, :1])], 1))
        for block in self.blocks:
            hidden = hidden + block(hidden.relu())
        return self.last(hidden.relu()).flatten(1).masked_fill(masks.flatten(1) == 0, -1e9)

    @torch.no_grad()
    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(torch.as_tensor(observations), torch.as_tensor(masks)).argmax(1).numpy()


def clone(dataset: minari.MinariDataset, steps: int) -> Clone:
    rules = Rules.from_dict(dataset.storage.metadata["rules"])
    # An episode has one more observation and info than it has actions: those after the last shot.
    episodes = [(each.observations[:-1], each.infos["action_mask"][:-1], each.actions) for each in dataset]
    observations, masks, actions = (torch.as_tensor(np.concatenate(part)) for part in zip(*episodes, strict=True))
    as_planes = -1, 1, rules.height, rules.width
    shots = torch.eye(rules.cells, dtype=torch.uint8)[actions]
    samples = torch.cat([observations, masks.byte().view(as_planes), shots.view(as_planes)], 1)

    torch.manual_seed(0)
    network = Clone(rules)
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    for step in range(steps):
        batch = samples[torch.randint(len(samples), (BATCH,))]
        batch = (batch.mT if step % 2 else batch).rot90(step // 2, (2, 3))  # a square board's eight symmetries
        loss = nn.functional.cross_entropy(network(batch[:, :-2], batch[:, -2]), batch[:, -1].flatten(1).argmax(1))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


def main() -> battleship_agents.Comparison:
    if DATASET not in minari.list_local_datasets():
        battleship_agents.record("search", games=1000, dataset_id=DATASET)
    return battleship_agents.compare([clone(minari.load_dataset(DATASET), steps=3000), "j2fk2"], games=2000)


if __name__ == "__main__":
    print(main())
