"""A time limit on each call to a policy that runs in this process."""

import ctypes
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from battleship_agents.parallel.process import NoAnswerError
from battleship_env.arrays import Array
from battleship_env.jit.interrupts import CompileWatch

DEFAULT_MOVE_TIMEOUT = 120.0


class GivenUpError(BaseException):
    """A side's policy failed while it was asked about these games, and is not to be asked again.

    It is no Exception, so that an `except Exception` in a policy or a wrapper lets it through.
    """

    def __init__(self, side: int, games: Array, error: BaseException) -> None:
        self.side, self.games, self.error = side, games, error


class MoveTimer:
    """`supervise` runs work that brackets its calls with `start` and `stop`. Time spent in Numba's compiler is free.

    An alarm signal interrupts the work in the caller's own thread, whose settings, such as `torch.no_grad()`, the
    policy may rely on. Without one, or with `own_thread`, the work gets a thread that can be walked away from.
    """

    def __init__(self, limit: float | None, own_thread: bool = False) -> None:
        self._limit, self._own_thread = limit, own_thread
        self._asked: tuple[int, Array] | None = None  # the side, and its games
        self._started = 0.0
        self._overrun: GivenUpError | None = None

    def start(self, side: int, games: Array) -> None:
        self._started, self._asked = time.monotonic(), (side, games)

    def stop(self) -> None:
        self._asked = None
        if self._overrun:  # the policy may have caught it
            raise self._overrun

    def supervise(self, work: Callable[[], None]) -> None:
        if self._limit is None:
            return work()
        tick = min(max(self._limit / 4, 0.01), 1)
        with CompileWatch().installed():
            return self._in_thread(work, tick) if self._own_thread or not _alarm_is_free() else self._here(work, tick)

    def _check(self, *_: object) -> None:
        asked, now = self._asked, time.monotonic()
        if CompileWatch.depth:
            self._started = now
        elif asked and self._limit and now - self._started > self._limit:
            self._overrun, self._started = GivenUpError(*asked, NoAnswerError(self._limit)), now
            raise self._overrun

    def _here(self, work: Callable[[], None], tick: float) -> None:
        handler = signal.signal(signal.SIGALRM, self._check)
        signal.setitimer(signal.ITIMER_REAL, tick, tick)
        try:
            work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)

    def _in_thread(self, work: Callable[[], None], tick: float) -> None:
        outcome: Future[None] = Future()

        def run() -> None:
            try:
                work()
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(target=run, name="battleship-games", daemon=True)
        thread.start()
        try:
            while not wait([outcome], tick).done:
                self._check()
        finally:
            if not outcome.done():  # ends the thread as soon as it next runs Python code
                interrupt = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), interrupt)
        outcome.result()


def _alarm_is_free() -> bool:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        return False
    return not signal.getitimer(signal.ITIMER_REAL)[0] and signal.getsignal(signal.SIGALRM) is not None
