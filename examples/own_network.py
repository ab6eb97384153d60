"""A network of your own in our trainer, against ours with the same recipe, and then as an ONNX file.

The first run is the same as: battleship train --design examples/own_network.py:CNN --steps 1000000
"""

import tempfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from battleship_agents import Comparison, compare, export_onnx
from battleship_env import Rules
from battleship_train import load_recipe, train


class CNN(nn.Module):
    """Each plane of actions has one for each cell, so a last convolution gives the logits in the right order."""

    def __init__(self, rules: Rules, channels: int = 32) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(len(rules.planes) + 1, channels, 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
        )
        self.actor = nn.Conv2d(channels, len(rules.action_planes), 1)
        self.critic = nn.Linear(channels, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        on_board = torch.ones_like(planes[:, :1])  # or the padding would look like water that is yet to be searched
        cells = self.body(torch.cat([planes, on_board], 1))
        return self.actor(cells).flatten(1), self.critic(cells.mean((2, 3)))[:, 0]


def train_and_compare(folder: Path, games: int = 10_000, **overrides: Any) -> Comparison:
    designs = {"cnn": f"{__file__}:CNN", "lines": "lines"}
    runs = {name: train(load_recipe(design=design, **overrides), folder / name) for name, design in designs.items()}
    return compare(runs, games=games, allow_code=True)


if __name__ == "__main__":
    Path("runs").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="own-network-", dir="runs"))
    print(train_and_compare(folder, steps=1_000_000))
    print("Saved", export_onnx(folder / "cnn", folder / "cnn.onnx", allow_code=True))
