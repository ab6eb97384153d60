"""A time limit on each call to a policy that runs in this process."""

import ctypes
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import NamedTuple, TypeVar

from battleship_env.jit.interrupts import CompileWatch

Result = TypeVar("Result")
DEFAULT_MOVE_TIMEOUT = 120.0


class Call(NamedTuple):
    started: float
    side: int
    game: int  # the first of those that the policy was asked about
    games: int


class OutOfTime(BaseException):
    """Not an Exception, so that a policy's own `except Exception` lets it through."""


def lateness(limit: float | None, games: int) -> str:
    batch = f" for a batch of {games} games" if games > 1 else ""
    return f"no answer in {limit:g} s{batch} (--move-timeout, or move_timeout=, sets the limit)"


class MoveTimer:
    """`supervise` runs work that brackets its calls with `start` and `stop`. Time spent in Numba's compiler is free.

    An alarm signal interrupts the work in the caller's own thread, whose settings, such as `torch.no_grad()`, the
    policy may rely on. Without one, or with `own_thread`, the work gets a thread that can be walked away from.
    """

    def __init__(self, limit: float | None, own_thread: bool = False) -> None:
        self.limit, self._own_thread = limit, own_thread
        self.overrun: Call | None = None
        self._call: Call | None = None
        self._excused_until = 0.0

    def start(self, side: int, game: int, games: int) -> None:
        self._call = Call(time.monotonic(), side, game, games)

    def stop(self) -> None:
        self._call = None
        if self.overrun:  # the policy caught it
            raise OutOfTime

    def supervise(self, work: Callable[[], Result]) -> Result:
        if self.limit is None:
            return work()
        tick = min(max(self.limit / 4, 0.01), 1)
        with CompileWatch().installed():
            return self._in_thread(work, tick) if self._own_thread or not _alarm_is_free() else self._here(work, tick)

    def _check(self, *_: object) -> None:
        call, now = self._call, time.monotonic()
        if CompileWatch.depth:
            self._excused_until = now
        elif call and self.limit and now - max(call.started, self._excused_until) > self.limit:
            self.overrun, self._excused_until = call, now
            raise OutOfTime

    def _here(self, work: Callable[[], Result], tick: float) -> Result:
        handler = signal.signal(signal.SIGALRM, self._check)
        signal.setitimer(signal.ITIMER_REAL, tick, tick)
        try:
            return work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)

    def _in_thread(self, work: Callable[[], Result], tick: float) -> Result:
        outcome: Future[Result] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(target=run, name="battleship-games", daemon=True)
        thread.start()
        try:
            while not wait([outcome], tick).done:
                self._check()
        except BaseException:
            if not outcome.done():  # ends the thread as soon as it next runs Python code
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(OutOfTime)
                )
            raise
        return outcome.result()


def _alarm_is_free() -> bool:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        return False
    return not signal.getitimer(signal.ITIMER_REAL)[0] and signal.getsignal(signal.SIGALRM) is not None
