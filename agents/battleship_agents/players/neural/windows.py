"""Reading a window along each cell's row and one along its column, which is the first layer of our designs.

Most windows in a batch are alike, so on a CPU each distinct one is read once and the rest are looked up.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from battleship_env.engine.rng import scramble
from battleship_env.jit import Array, kernel

_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Windows:
    """What `read` makes of every window of a `board`, which is `(batch, inputs, height, width)`.

    `read` is given rows of each input's window and then the context. If it is `reversible`, it gives the same for a
    window that is read backwards.
    """

    def __init__(
        self, board: Tensor, context: Tensor, reach: int, read: Callable[[Tensor], Tensor], reversible: bool
    ) -> None:
        self._size = height, width = board.shape[2], board.shape[3]
        board, taps = functional.pad(board.flatten(2), (0, 1)), _window_cells(height, width, reach)
        self._numbers: Array | None = None
        if uses_kernels(board) and not board.requires_grad:
            self._numbers, rows = _distinct(board.numpy(), context.contiguous().numpy(), taps, reversible)
            self._table = read(torch.from_numpy(rows))
        else:
            windows = board[:, :, torch.tensor(taps, device=board.device)].transpose(1, 2).flatten(2)
            self._table = read(torch.cat([windows, context[:, None].expand(-1, len(taps), -1)], 2))

    def sums(self, gap: int = 0) -> Tensor:
        """`(batch, cells, channels)`: over a cell's own two windows, or the four that run this far beside them."""
        bags = _bags(*self._size, gap)
        if self._numbers is not None:
            return _LookUp.apply(self._table, self._numbers, bags)
        return functional.pad(self._table, (0, 0, 0, 1))[:, torch.tensor(bags, device=self._table.device)].sum(2)


def uses_kernels(tensor: Tensor) -> bool:
    """They need real float32 numbers in the CPU's memory, which an exporter or a compiler does not give."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing() or torch.is_autocast_enabled("cpu")
    return not is_traced and type(tensor) is Tensor and tensor.is_cpu and tensor.dtype == torch.float32


@lru_cache(maxsize=64)
def _window_cells(height: int, width: int, reach: int) -> Array:
    """`(2 * cells, taps)`: each cell's window across and then down. All that is off the board is one more cell."""
    cells = np.pad(np.arange(height * width).reshape(height, width), reach, constant_values=height * width)
    squares = np.lib.stride_tricks.sliding_window_view(cells, (2 * reach + 1, 2 * reach + 1))
    return np.stack([squares[:, :, reach], squares[..., reach]], 2).reshape(2 * height * width, -1)


@lru_cache(maxsize=64)
def _bags(height: int, width: int, gap: int) -> Array:
    """`(cells, windows)`, numbered as in `_window_cells`. All that is off the board is one more window."""
    across, down = (_window_cells(height, width, gap)[way::2, sorted({0, 2 * gap})] for way in (1, 0))
    return np.minimum(np.concatenate([2 * across, 2 * down + 1], 1), 2 * height * width).copy()


def _distinct(board: Array, context: Array, taps: Array, reversible: bool) -> tuple[Array, Array]:
    """Each window's number, `(batch, windows)`, and the row for each number."""
    numbers = np.empty((len(board), len(taps)), np.int32)
    firsts, keys = np.empty(numbers.size, np.int32), np.empty(numbers.size, np.uint64)
    scratch = np.empty(board.shape[2], np.uint64), np.zeros(1 << numbers.size.bit_length(), np.int32), keys
    count = _number_windows(board.view(np.uint32), context.view(np.uint32), taps, reversible, scratch, numbers, firsts)
    rows = np.empty((count, board.shape[1] * taps.shape[1] + context.shape[1]), np.float32)
    _copy_windows(board, context, taps, firsts, rows)
    return numbers, rows


class _LookUp(torch.autograd.Function):
    """As `embedding_bag`, whose own backward pass sorts the numbers first."""

    @staticmethod
    def forward(state: Any, table: Tensor, numbers: Array, bags: Array) -> Tensor:
        state.numbers, state.bags, state.shape = numbers, bags, table.shape
        sums = torch.zeros(len(numbers), len(bags), table.shape[1])
        _add_rows(table.detach().numpy(), sums.numpy(), numbers, bags, False)
        return sums

    @staticmethod
    def backward(state: Any, sums: Tensor) -> tuple[Tensor, None, None]:
        table = torch.zeros(state.shape)
        _add_rows(table.numpy(), sums.contiguous().numpy(), state.numbers, state.bags, True)
        return table, None, None


@kernel
def _add_rows(table: Array, sums: Array, numbers: Array, bags: Array, backwards: bool) -> None:
    for game in range(len(sums)):
        for cell in range(len(bags)):
            for window in bags[cell]:
                if window < numbers.shape[1]:
                    row, total = table[numbers[game, window]], sums[game, cell]
                    source, target = (total, row) if backwards else (row, total)
                    for channel in range(row.size):
                        target[channel] += source[channel]


@kernel
def _number_windows(
    board: Array,
    context: Array,
    taps: Array,
    reversible: bool,
    scratch: tuple[Array, Array, Array],
    numbers: Array,
    firsts: Array,
) -> int:
    """Give alike windows one number, note the first with each, and count them. They are told apart by a 64-bit hash."""
    hashes, slots, keys = scratch
    distinct, size = 0, taps.shape[1]
    for game in range(len(board)):
        told = np.uint64(0)
        for bits in context[game]:
            told = scramble(told + np.uint64(bits) + _FACTOR)
        for cell in range(hashes.size):
            shown = np.uint64(0)
            for plane in range(board.shape[1]):
                shown = shown * _FACTOR + np.uint64(board[game, plane, cell])
            hashes[cell] = scramble(shown + told)
        for window in range(len(taps)):
            forwards = backwards = np.uint64(0)
            for tap in range(size):
                forwards = forwards * _FACTOR + hashes[taps[window, tap]]
                backwards = backwards * _FACTOR + hashes[taps[window, size - 1 - tap]]
            key = min(forwards, backwards) if reversible else forwards
            slot = np.int64(key >> np.uint64(24)) & (slots.size - 1)
            while slots[slot] and keys[slots[slot] - 1] != key:
                slot = (slot + 1) & (slots.size - 1)
            if not slots[slot]:
                keys[distinct], firsts[distinct] = key, game * len(taps) + window
                slots[slot] = distinct = distinct + 1
            numbers[game, window] = slots[slot] - 1
    return distinct


@kernel
def _copy_windows(board: Array, context: Array, taps: Array, firsts: Array, rows: Array) -> None:
    size, inputs = taps.shape[1], board.shape[1]
    for number in range(len(rows)):
        game, window = divmod(firsts[number], len(taps))
        for plane in range(inputs):
            for tap in range(size):
                rows[number, plane * size + tap] = board[game, plane, taps[window, tap]]
        for figure in range(context.shape[1]):
            rows[number, inputs * size + figure] = context[game, figure]
