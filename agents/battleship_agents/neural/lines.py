"""The `lines` design of the part that reads enemy waters and scores shots and pings."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_agents.neural.features import Planes, context_size, input_names, read_features
from battleship_env import Rules


class LinesNetwork(nn.Module):
    """Ships lie along lines, so each cell reads its row and its column, with the same weights.

    Blocks then mix each cell with its 5×5 neighbourhood and the board's mean. No weight belongs to one cell,
    which is why it learns in minutes where a flat network stays near random.
    """

    def __init__(self, rules: Rules, channels: int, blocks: int) -> None:
        super().__init__()
        self.rules = rules
        self.context_size = context_size(rules)
        self._reach = max(max(rules.ships) - 1, 1)
        self.window = nn.Linear((2 * self._reach + 1) * len(input_names(rules)), channels, bias=False)
        self.context = nn.Linear(self.context_size, channels)
        self.line = nn.Linear(channels, channels)
        self.blocks = nn.ModuleList(_Block(channels, self.context_size) for _ in range(blocks))
        self.head = nn.Linear(channels, 2 if rules.sonar else 1)
        with torch.no_grad():
            self.head.weight *= 0.1  # start near uniform

    def forward(self, planes: Planes) -> tuple[Tensor, Tensor]:
        """Logits `(batch, attack actions)`, and a summary `(batch, channels + context_size)` for the critic."""
        inputs, context = read_features(self.rules, planes)
        board, bias = torch.stack(inputs, -1), self.context(context)[:, None, None]
        cells = self._along_rows(board, bias) + self._along_rows(board.transpose(1, 2), bias).transpose(1, 2)
        for block in self.blocks:
            cells = block(cells, context)
        return self.head(cells).permute(0, 3, 1, 2).flatten(1), torch.cat([cells.mean((1, 2)), context], 1)

    def refitted(self, weights: Mapping[str, Tensor], rules: Rules, prefix: str) -> dict[str, Tensor]:
        """The weights whose shape depends on the inputs and the actions, taken from a network made for `rules`."""
        windows = weights[f"{prefix}window.weight"].unflatten(1, (2 * self._reach + 1, -1))
        by_input, ignored = dict(zip(input_names(rules), windows.unbind(2), strict=True)), 0 * windows[..., 0]
        refitted = {"window.weight": torch.stack([by_input.get(name, ignored) for name in input_names(self.rules)], 2)}
        for name, own in self.head.state_dict().items():
            theirs = weights[f"{prefix}head.{name}"][: len(own)]
            refitted[f"head.{name}"] = torch.cat([theirs, own[len(theirs) :].cpu()])
        return {prefix + name: each.flatten(1) if each.ndim == 3 else each for name, each in refitted.items()}

    def _along_rows(self, board: Tensor, bias: Tensor) -> Tensor:
        """A sliding window, written as one product with a banded matrix so that the windows are never copied out."""
        batch, rows, size, inputs = board.shape
        taps = self.window.weight.T.reshape(2 * self._reach + 1, inputs, -1)
        positions = torch.arange(size, device=board.device)
        offsets = positions[:, None] - positions[None, :] + self._reach
        picks = (offsets[..., None] == torch.arange(len(taps), device=board.device)).float()
        band = torch.einsum("abt,tic->aibc", picks, taps).reshape(size * inputs, -1)
        windows = (board.reshape(batch * rows, -1) @ band).view(batch, rows, size, -1)
        return functional.relu(self.line(functional.relu(windows + bias, inplace=True)))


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
