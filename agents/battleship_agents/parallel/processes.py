"""Workers on this machine. Unlike the standard library's pool, loky's needs no `__main__` guard and can be killed."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loky import ProcessPoolExecutor

from battleship_agents.parallel.crew import Crew

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def local_crew(size: int) -> Iterator[Crew]:
    pool = ProcessPoolExecutor(size, initializer=_settling_in(os.getpid()), env=dict.fromkeys(_THREAD_COUNTS, "1"))
    try:
        yield Crew(pool, size)
    finally:
        pool.shutdown(kill_workers=True)


def _settling_in(parent: int) -> Callable[[], None]:
    """A closure is pickled by value, so it runs before the worker's slow import of this package."""

    def settle_in() -> None:
        import faulthandler
        import signal
        import sys
        import threading
        import time

        def follow_parent() -> None:
            while os.getppid() == parent:
                time.sleep(0.5)
            os._exit(1)

        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, and it is the parent's to handle
        faulthandler.disable()
        sys.stdout = sys.stderr  # the parent's may be carrying JSON
        if os.name == "posix":
            threading.Thread(target=follow_parent, daemon=True).start()

    return settle_in
