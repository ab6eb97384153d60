"""The `lattice` design of the part that reads enemy waters: it sees the whole board's pattern of shots.

Tensors here are `(channels, cells, batch)`. Every layer is then one matrix product, as a CPU is slow to train
small convolutions.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_agents.neural.features import Planes, context_size, input_names, read_features
from battleship_env import Rules

_NEARBY = 3  # cells each way that have weights of their own
_LATTICES = 4
_OVERALL_HIDDEN = 64


class LatticeNetwork(nn.Module):
    """Each cell reads its row and its column. Blocks then mix it with the cells nearby and those on its lattices.

    No weight belongs to one cell or one size of board.
    """

    def __init__(self, rules: Rules, channels: int, blocks: int) -> None:
        super().__init__()
        self.rules, self.context_size = rules, context_size(rules)
        self.lines = _Lines(rules, channels)
        self.blocks = nn.ModuleList(_Block(channels, self.context_size) for _ in range(blocks))
        self.heads = nn.ModuleDict(
            {kind: _overall(channels + self.context_size, channels) for kind in rules.action_planes[: 1 + rules.sonar]}
        )

    def forward(self, planes: Planes) -> tuple[Tensor, Tensor]:
        """Logits `(batch, attack actions)`, and a summary `(batch, channels + context_size)` for the critic."""
        inputs, context = read_features(self.rules, planes)
        cells = self.lines(torch.stack([plane.permute(1, 2, 0) for plane in inputs]), context)
        relations = _relations(self.rules.height, self.rules.width, cells.device)
        for block in self.blocks:
            cells = block(cells, context, relations)
        summary = _summary(cells, context)
        # The whole board decides how each cell's channels add up to its logit.
        logits = [(cells * head(summary).T.contiguous()[:, None]).sum(0) for head in self.heads.values()]
        return torch.cat(logits).T, summary


class _Lines(nn.Module):
    """Reads a window along each row and each column, forwards and backwards, all with the same weights."""

    def __init__(self, rules: Rules, channels: int) -> None:
        super().__init__()
        self._reach = max(max(rules.ships) - 1, 1)
        self._names = input_names(rules)
        patterns = channels - channels // 4
        self.windows = nn.ParameterDict(
            {name: 0.25 * torch.randn(patterns, 2 * self._reach + 1) for name in self._names}
        )
        self.context = nn.Linear(context_size(rules), patterns)
        self.line = nn.Linear(patterns, channels, bias=False)
        # A ping spans three lines, so each line also hears the two beside it.
        self.beside = nn.Parameter(torch.zeros(channels, 1, 1)) if rules.sonar else None

    def forward(self, board: Tensor, context: Tensor) -> Tensor:
        """From `(inputs, height, width, batch)`."""
        down, across = self._along_columns(board, context), self._along_columns(board.transpose(1, 2), context)
        return (down + across.transpose(1, 2)).flatten(1, 2)

    def _along_columns(self, board: Tensor, context: Tensor) -> Tensor:
        """A sliding window, written as one product with a banded matrix so that the windows are never copied out."""
        _, size, columns, batch = board.shape
        told = functional.pad(context, (0, 1), value=1).T[:, None].expand(-1, columns, -1)
        seen = torch.cat([board.reshape(-1, columns, batch), told]).flatten(1)
        taps = torch.stack([self.windows[name] for name in self._names], 1)
        picks = (
            _offsets(size, board.device) == torch.arange(-self._reach, self._reach + 1).to(board.device)[:, None, None]
        )
        band = torch.einsum("pit,tab->paib", torch.cat([taps, taps.flip(2)]), picks.float()).flatten(2)
        told_weights = torch.cat([self.context.weight, self.context.bias[:, None]], 1).repeat(2, 1)
        band = torch.cat([band, told_weights[:, None].expand(-1, size, -1)], 2)
        patterns = (band.flatten(0, 1) @ seen).relu_().view(len(band), -1)
        lines = (self.line.weight.repeat(1, 2) @ patterns).relu_().view(-1, size, columns, batch)
        if self.beside is None:
            return lines
        gaps = _offsets(columns, board.device).abs()
        return ((gaps == 0) + self.beside * (gaps == 1))[:, None] @ lines


class _Block(nn.Module):
    def __init__(self, channels: int, context_size: int) -> None:
        super().__init__()
        shared = max(channels // 3, 1)
        self.share = nn.Linear(channels, shared, bias=False)
        self.relations = nn.Parameter(0.2 * torch.randn(shared, (_NEARBY + 1) ** 2 + _LATTICES))
        self.others = nn.Linear(shared, channels, bias=False)
        self.own = nn.Linear(channels, channels, bias=False)
        self.overall = _overall(channels + context_size, channels)

    def forward(self, cells: Tensor, context: Tensor, relations: Tensor) -> Tensor:
        shared = (self.share.weight @ cells.flatten(1)).view(-1, *cells.shape[1:])
        others = (self.relations @ relations.flatten(1)).unflatten(1, relations.shape[1:]) @ shared
        own = self.own.weight + torch.eye(len(cells), device=cells.device)  # the skip connection, at no cost
        mixed = (own @ cells.flatten(1)).addmm_(self.others.weight, others.flatten(1)).view_as(cells)
        return (mixed + self.overall(_summary(cells, context)).T.contiguous()[:, None]).relu_()


def _offsets(size: int, device: torch.device) -> Tensor:
    positions = torch.arange(size, device=device)
    return positions - positions[:, None]


def _overall(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _OVERALL_HIDDEN), nn.ReLU(), nn.Linear(_OVERALL_HIDDEN, outputs))


def _summary(cells: Tensor, context: Tensor) -> Tensor:
    return torch.cat([cells.sum(1).T / cells.shape[1], context], 1)


@lru_cache(maxsize=4)
def _relations(height: int, width: int, device: torch.device) -> Tensor:
    """`(relations, cells, cells)`: the ways in which one cell can stand to another.

    Offsets nearby share a relation if mirroring in a diagonal swaps them. The last four are means over the whole
    board: of one colour less the other, and of every third rising or falling diagonal less the rest.
    """
    with torch.inference_mode(False):  # it is kept, and training may follow play
        cells = torch.arange(height * width, device=device)
        down, across = (each[:, None] - each for each in (cells // width, cells % width))
        rising, falling = (down + across).abs(), (down - across).abs()
        reach = range(2 * _NEARBY + 1)
        offsets = [(one, other) for one in reach for other in reach[one % 2 : 2 * _NEARBY + 1 - one : 2]]
        nearby = [((rising == one) & (falling == other)).float() for one, other in offsets]
        lattices = [(diagonal % n == 0) * n - 1 for diagonal, n in ((rising, 2), (rising, 3), (falling, 3))]
        overall = [torch.ones_like(rising), *(8 * lattice for lattice in lattices)]
        return torch.stack(nearby + [each / len(cells) for each in overall])
