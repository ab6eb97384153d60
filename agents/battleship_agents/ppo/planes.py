"""The observation's planes by name, for networks."""

import torch
from torch import Tensor

from battleship_env import Rules


class Planes:
    """A batch of observations. A plane whose rule is off reads as all zeros."""

    def __init__(self, rules: Rules, observations: Tensor) -> None:
        self._rules = rules
        self._observations = observations.float()

    def __getitem__(self, name: str) -> Tensor:
        """`(batch, height, width)`"""
        if name not in self._rules.planes:
            return torch.zeros_like(self._observations[:, 0])
        return self._observations[:, self._rules.planes.index(name)]

    def by_ship(self, prefix: str) -> Tensor:
        """`(batch, ships, height, width)`, for `sunk` or `own`."""
        ships = len(self._rules.ships)
        if f"{prefix}_0" not in self._rules.planes:
            return torch.zeros_like(self._observations[:, :1]).expand(-1, ships, -1, -1)
        first = self._rules.planes.index(f"{prefix}_0")
        return self._observations[:, first : first + ships]


def count(planes: Tensor) -> Tensor:
    """Cells marked in each plane."""
    return planes.sum((-2, -1))


def any_marked(planes: Tensor) -> Tensor:
    return count(planes).clamp(max=1)
