"""The `lines` design of the part that reads enemy waters and scores shots and pings."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_agents.players.neural.features import Features, Planes
from battleship_agents.players.neural.windows import Windows
from battleship_env import Rules


class LinesNetwork(nn.Module):
    """Ships lie along lines, so each cell reads its row and its column, with the same weights.

    Blocks then mix each cell with its 5×5 neighbourhood and the board's mean. No weight belongs to one cell,
    which is why it learns in minutes where a flat network stays near random.
    """

    def __init__(self, rules: Rules, channels: int, blocks: int) -> None:
        super().__init__()
        self.rules = rules
        self._features = features = Features(rules)
        self.context_size, self._taps = features.context_size, 2 * features.reach + 1
        self.window = nn.Linear(self._taps * len(features.names), channels, bias=False)
        self.context = nn.Linear(self.context_size, channels)
        self.line = nn.Linear(channels, channels)
        self.blocks = nn.ModuleList(_Block(channels, self.context_size) for _ in range(blocks))
        self.head = nn.Linear(channels, 2 if rules.sonar else 1)
        with torch.no_grad():
            self.head.weight *= 0.1  # start near uniform

    def forward(self, planes: Planes) -> tuple[Tensor, Tensor]:
        """Logits `(batch, attack actions)`, and a summary `(batch, channels + context_size)` for the critic."""
        board, context = self._features(planes)
        cells = Windows(board, context, self._features.reach, self._read, reversible=False).sums()
        cells = cells.unflatten(1, board.shape[2:])
        for block in self.blocks:
            cells = block(cells, context)
        return self.head(cells).permute(0, 3, 1, 2).flatten(1), torch.cat([cells.mean((1, 2)), context], 1)

    def refitted(self, weights: Mapping[str, Tensor], rules: Rules, prefix: str) -> dict[str, Tensor]:
        """The weights whose shape depends on the inputs and the actions, taken from a network made for `rules`."""
        windows = weights[f"{prefix}window.weight"].unflatten(1, (self._taps, -1))
        by_input, ignored = dict(zip(Features(rules).names, windows.unbind(2), strict=True)), 0 * windows[..., 0]
        refitted = {"window.weight": torch.stack([by_input.get(name, ignored) for name in self._features.names], 2)}
        for name, own in self.head.state_dict().items():
            theirs = weights[f"{prefix}head.{name}"][: len(own)]
            refitted[f"head.{name}"] = torch.cat([theirs, own[len(theirs) :].cpu()])
        return {prefix + name: each.flatten(1) if each.ndim == 3 else each for name, each in refitted.items()}

    def _read(self, windows: Tensor) -> Tensor:
        taps = self.window.weight.unflatten(1, (self._taps, -1)).transpose(1, 2).flatten(1)
        patterns = functional.linear(windows, torch.cat([taps, self.context.weight], 1), self.context.bias)
        return self.line(patterns.relu_()).relu_()


class _Block(nn.Module):
    def __init__(self, channels: int, context_size: int) -> None:
        super().__init__()
        self.nearby = nn.Conv2d(channels, channels, 5, padding=2, groups=channels, bias=False)
        self.mix = nn.Linear(channels, channels, bias=False)
        self.overall = nn.Linear(channels + context_size, channels)

    def forward(self, cells: Tensor, context: Tensor) -> Tensor:
        nearby = self.nearby(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        overall = self.overall(torch.cat([cells.mean((1, 2)), context], 1))
        return cells + functional.relu(self.mix(nearby) + overall[:, None, None], inplace=True)
