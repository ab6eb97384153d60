"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = NDArray[Any]
# One element of a structured array. Kernels read its fields as attributes and receive it by reference.
Record: TypeAlias = Any


def boxed(record: Record) -> Array:
    """A copy of a record as an array of one, which a call from Python passes ten times as fast."""
    return np.array([record])


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels cannot allocate, which spares every array view its reference counting."""
    return _compile(function, inline=False)


def inlined_kernel(function: Function) -> Function:
    """For the few that run at every step, where passing all the arrays of `Games` costs more than the work."""
    return _compile(function, inline=True)


def _compile(function: Function, inline: bool) -> Function:
    compile_with = {
        "nogil": True,
        "error_model": "numpy",
        "_nrt": False,
        "no_cfunc_wrapper": True,
        "forceinline": inline,
    }
    try:
        return cast(Function, numba.njit(cache=True, **compile_with)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**compile_with)(function))


@inlined_kernel
def plain(constant: int) -> int:
    """Wrap a constant argument in this, or Numba compiles the callee and all that it calls once more for it."""
    return int(np.int64(constant))


@inlined_kernel
def unsigned(index: int) -> Any:
    """An index that is known not to be negative, which spares a hot loop the check for counting from the end."""
    return np.uint64(index)


@kernel
def fill(cells: Array, value: int) -> None:
    for cell in range(cells.size):
        cells[cell] = value


@kernel
def count_marks(plane: Array) -> int:
    marks = np.uint32(0)  # a narrow sum takes fewer vector instructions
    for cell in range(plane.size):
        marks = np.uint32(marks + plane[cell])
    return int(np.int64(marks))
