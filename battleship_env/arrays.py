"""Type aliases for arrays, and a pool that reuses their memory."""

from sys import getrefcount
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# One element of a structured array. Kernels read its fields as attributes and receive it by reference.
Record: TypeAlias = Any


def boxed(record: Record) -> Array:
    """A copy of a record as an array of one, which a call from Python passes ten times as fast."""
    return np.array([record])


CACHE_LINE = 64
_MOST_KEPT = 3  # a loop holds the last step's arrays, and perhaps those before, while it asks for the next


class BufferPool:
    """`np.empty` for one shape, without the system having to wipe a large array's pages at every step.

    Memory is handed out again only when no array or view refers to it, which is when NumPy would have freed it.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, source: Array | None = None) -> None:
        """Arrays start as far into a cache line as the `source` that will be copied into them, which is faster."""
        self.shape, self._dtype, self._source = shape, dtype, source
        self._kept: list[tuple[Array, int]] = []  # each with the references to its memory while nobody holds it

    def __reduce__(self) -> tuple[type["BufferPool"], tuple[object, ...]]:
        return BufferPool, (self.shape, self._dtype, self._source)

    def take(self) -> Array:
        for array, unheld in self._kept:
            if getrefcount(array.base) == unheld:
                return array[...]
        if len(self._kept) == _MOST_KEPT:
            return np.empty(self.shape, self._dtype)
        array = self._allocate()
        self._kept.append((array, getrefcount(array.base)))
        return array[...]

    def _allocate(self) -> Array:
        memory = np.empty(int(np.prod(self.shape)) * self._dtype.itemsize + CACHE_LINE, np.uint8)
        first = ((0 if self._source is None else self._source.ctypes.data) - memory.ctypes.data) % CACHE_LINE
        return np.ndarray(self.shape, self._dtype, memory, first)
