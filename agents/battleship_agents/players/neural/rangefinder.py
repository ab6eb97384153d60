"""The part of the network that scores Rangefinder's guesses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_agents.players.neural.features import Planes, count
from battleship_env import Rules

_GUESSES_READ = 6
_LEAST_GAP = 1e-3
_FINEST_READING = 2**-20


class RangingNetwork(nn.Module):
    """Each point is told its place, and how far it lies from the farthest of the distance circles.

    That gap is the only geometry given. What it means, and which guesses split the rest well, are learnt.
    """

    context_size = 1

    def __init__(self, rules: Rules, channels: int, blocks: int) -> None:
        super().__init__()
        self.rules = rules
        self.place = nn.Parameter(0.1 * torch.randn(rules.cells, channels))
        self.gap = nn.Linear(2, channels)
        self.mix = nn.ModuleList(nn.Linear(channels, channels, bias=False) for _ in range(blocks))
        self.overall = nn.ModuleList(nn.Linear(channels + self.context_size, channels) for _ in range(blocks))
        self.head = nn.Linear(channels, 1)

    def forward(self, planes: Planes) -> tuple[Tensor, Tensor]:
        """Logits `(batch, cells)`, and a summary `(batch, channels + context_size)` for the critic."""
        distances = planes["distance"].flatten(1)
        points, width = torch.arange(self.rules.cells, device=distances.device), self.rules.width
        # Of equal readings the first is read: `topk` alone leaves that to each runtime.
        order = (distances / _FINEST_READING).round().long() * self.rules.cells - points
        guesses = order.topk(min(_GUESSES_READ, self.rules.cells)).indices
        readings = distances.gather(1, guesses)
        down, across = guesses[..., None] // width - points // width, guesses[..., None] % width - points % width
        away = (down * down + across * across).float().sqrt()
        gap = ((away - readings[..., None]).abs() * (readings[..., None] > 0)).amax(1)
        inputs = torch.stack([gap / width, torch.log(gap + _LEAST_GAP) / 4], -1)
        context = count(planes["miss"]).clamp(max=3)[:, None]
        cells = functional.relu(self.gap(inputs) + self.place)
        for mix, overall in zip(self.mix, self.overall, strict=True):
            cells = cells + functional.relu(mix(cells) + overall(torch.cat([cells.mean(1), context], 1))[:, None])
        return self.head(cells)[..., 0], torch.cat([cells.mean(1), context], 1)
