"""How kernels are compiled. Only this package imports Numba.

With BATTLESHIP_STOCK_NUMBA=1, plain `numba.njit` takes the place of `compiler`: the same games, slowly and uncached.
"""

import os
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba

from battleship_env.arrays import Array, Record  # noqa: F401 (kernels import the types of their arguments from here)
from battleship_env.checks import UserError
from battleship_env.jit.interrupts import interrupts_deferred

IS_STOCK = os.environ.get("BATTLESHIP_STOCK_NUMBA") == "1"
if not IS_STOCK:
    from battleship_env.jit.compiler import as_part, as_program

Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel:
    """A function that Numba compiles on first use. Python can call it, and so can other kernels."""

    def __init__(self, function: Callable[..., Any], inline: bool = False, unaliased: bool = False) -> None:
        update_wrapper(self, function)
        self.py_func, self.targetoptions = function, {"forceinline": inline, "noalias": unaliased}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._program(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    def unchecked(self, *arguments: Any) -> Any:
        """A call that skips working out the arguments' types, as that can cost more than the work.

        The first call sets the types, and every later one must have exactly the same.
        """
        types = tuple(map(numba.typeof, arguments))
        self.unchecked = self._program.compile(types)  # type: ignore[method-assign]
        return self.unchecked(*arguments)

    @cached_property
    def _program(self) -> Any:
        if numba.config.DISABLE_JIT:
            raise UserError("NUMBA_DISABLE_JIT is set, but Battleship's kernels run only when compiled: unset it")
        program = numba.njit(self.py_func, nogil=True, error_model="numpy") if IS_STOCK else as_program(self.py_func)
        program.compile = interrupts_deferred()(program.compile)
        return program

    @cached_property
    def _numba_type_(self) -> Any:
        return numba.typeof(self._program) if IS_STOCK else as_part(self.py_func, **self.targetoptions)


def kernel(function: Function) -> Function:
    return cast(Function, Kernel(function))


def inlined_kernel(function: Function) -> Function:
    """For the few that run at every step, where passing all the arrays of `Games` costs more than the work."""
    return cast(Function, Kernel(function, inline=True))


def unaliased_kernel(function: Function) -> Function:
    """For one whose arguments share no memory. Knowing that, LLVM need not read the rules again after every write."""
    return cast(Function, Kernel(function, unaliased=True))


@kernel
def fill(cells: Array, value: int) -> None:
    for cell in range(cells.size):
        cells[cell] = value
