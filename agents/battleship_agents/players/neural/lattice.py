"""The `lattice` design and its variants, which read enemy waters with the whole board's pattern of shots.

Tensors here are `(batch, cells, channels)`. Every layer is then one matrix product, as a CPU is slow to train
small convolutions.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_agents.players.neural.features import Features, GeneralFeatures, Planes, WreckFeatures
from battleship_agents.players.neural.windows import Windows
from battleship_env import Rules

_NEARBY = 3  # cells each way that have weights of their own
_LATTICES = 4
_OVERALL_HIDDEN = 64


class LatticeNetwork(nn.Module):
    """Each cell reads its row and its column. Blocks then mix it with the cells nearby and those on its lattices.

    No weight belongs to one cell or one size of board.
    """

    features_for = Features

    def __init__(self, rules: Rules, channels: int, blocks: int) -> None:
        super().__init__()
        self.rules, self._features = rules, self.features_for(rules)
        self.context_size = self._features.context_size
        self.lines = _Lines(self._features, channels)
        self.blocks = nn.ModuleList(_Block(channels, self.context_size) for _ in range(blocks))
        self.heads = nn.ModuleDict(
            {kind: _overall(channels + self.context_size, channels) for kind in rules.action_planes[: 1 + rules.sonar]}
        )

    def forward(self, planes: Planes) -> tuple[Tensor, Tensor]:
        """Logits `(batch, attack actions)`, and a summary `(batch, channels + context_size)` for the critic."""
        board, context = self._features(planes)
        cells = self.lines(board, context)
        relations = _relations(self.rules.height, self.rules.width, cells.device)
        for block in self.blocks:
            cells = block(cells, context, relations)
        summary = _summary(cells, context)
        # The whole board decides how each cell's channels add up to its logit.
        heads = [head(summary) for head in self.heads.values()]
        return (torch.stack(heads, 1) @ cells.mT).flatten(1), summary


class WrecksNetwork(LatticeNetwork):
    """It tells a sunk ship from a miss. That says nothing of a uniform fleet, but a hider may put ships together."""

    features_for = WreckFeatures


class GeneralNetwork(LatticeNetwork):
    """No weight belongs to one fleet either."""

    features_for = GeneralFeatures


class _Lines(nn.Module):
    """Reads a window along each row and each column, forwards and backwards, all with the same weights."""

    def __init__(self, features: Features, channels: int) -> None:
        super().__init__()
        self._reach, self._names = features.reach, features.names
        patterns = channels - channels // 4
        self.windows = nn.ParameterDict(
            {name: 0.25 * torch.randn(patterns, 2 * self._reach + 1) for name in self._names}
        )
        self.context = nn.Linear(features.window_context, patterns)
        self.line = nn.Linear(patterns, channels, bias=False)
        # A ping spans three lines, so each line also hears the two beside it.
        self.beside = nn.Parameter(torch.zeros(channels, 1, 1)) if features.rules.sonar else None

    def forward(self, board: Tensor, context: Tensor) -> Tensor:
        windows = Windows(board, context[:, : self.context.in_features], self._reach, self._read, reversible=True)
        return windows.sums() if self.beside is None else windows.sums().addcmul(windows.sums(1), self.beside.flatten())

    def _read(self, windows: Tensor) -> Tensor:
        taps = torch.stack([self.windows[name] for name in self._names], 1)
        forwards, backwards = (
            functional.linear(windows, torch.cat([each.flatten(1), self.context.weight], 1), self.context.bias).relu_()
            for each in (taps, taps.flip(2))
        )
        return self.line(forwards + backwards).relu_()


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
        rows = cells.flatten(0, 1)
        shared = (self.share.weight @ rows.T).unflatten(1, cells.shape[:2])
        others = shared @ (self.relations @ relations.flatten(1)).unflatten(1, relations.shape[1:])
        own = self.own.weight + torch.eye(cells.shape[2], device=cells.device)  # the skip connection, at no cost
        heard = self.others.weight.T.contiguous()  # else its gradient is a product of two transposes, ten times slower
        mixed = (rows @ own.T).addmm_(others.flatten(1).T, heard).view_as(cells)
        return (mixed + self.overall(_summary(cells, context))[:, None]).relu_()


def _overall(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _OVERALL_HIDDEN), nn.ReLU(), nn.Linear(_OVERALL_HIDDEN, outputs))


def _summary(cells: Tensor, context: Tensor) -> Tensor:
    return torch.cat([cells.sum(1) / cells.shape[1], context], 1)


@lru_cache(maxsize=32)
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
