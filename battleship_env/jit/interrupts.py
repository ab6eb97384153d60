"""Keeping Ctrl-C and time limits out of the compiler.

LLVM calls back into Python and frees its objects in finalisers. An exception raised in either is printed and lost,
and leaves the compile half done.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from numba.core import event

_deferred: list[Callable[[], object]] = []


def _defer(handler: Callable[..., object], *arguments: object) -> None:
    _deferred[:] = [partial(handler, *arguments)]


def deliver_interrupt() -> None:
    """Called where an exception is safe, so that Ctrl-C need not wait for a whole compile."""
    if _deferred and threading.current_thread() is threading.main_thread():
        _deferred.pop()()


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    is_nested = getattr(handler, "func", None) is _defer
    try:
        signal.signal(signal.SIGINT, handler if is_nested else partial(_defer, handler))
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver_interrupt()


class CompileWatch(event.Listener):
    depth = 0  # of compiles under way in this process, users' own included

    def installed(self) -> AbstractContextManager[object]:
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _: object) -> None:
        CompileWatch.depth += 1

    def on_end(self, _: object) -> None:
        CompileWatch.depth -= 1


class FreshCompiles(event.Listener):
    """Unlike `CompileWatch`, it does not count code that is loaded from the cache."""

    depth = 0

    def installed(self) -> AbstractContextManager[object]:
        return event.install_listener("numba:compile", self)

    def on_start(self, _: object) -> None:
        FreshCompiles.depth += 1

    def on_end(self, _: object) -> None:
        FreshCompiles.depth -= 1
