"""Where work is done: in this process, on local ones, on a Dask cluster, or on the caller's executor."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass

from loky import ProcessPoolExecutor

from battleship_agents.parallel.pool import WorkerPool
from battleship_env.checks import UserError, require_extra, whole_number

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def local_pool(size: int) -> Iterator[WorkerPool]:
    pool = ProcessPoolExecutor(size, initializer=_initializer(os.getpid()), env=dict.fromkeys(_THREAD_COUNTS, "1"))
    try:
        yield WorkerPool(pool, size)
    finally:
        pool.shutdown(kill_workers=True)


def _initializer(parent: int) -> Callable[[], None]:
    """A closure is pickled by value, so it runs before the worker's slow import of this package."""

    def initialize() -> None:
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

    return initialize


MAX_WORKERS = 1024


@dataclass(frozen=True)
class WorkerConfig:
    """Where work is done: with none of the three, in this process."""

    workers: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        if len(given := [name for name, value in vars(self).items() if value is not None]) > 1:
            raise UserError(f"{' and '.join(given)} each say where to work: give only one")
        if self.workers is not None:
            whole_number("workers", self.workers, 1, MAX_WORKERS)
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise UserError(f"executor must be a concurrent.futures.Executor, not {self.executor!r}")
        if self.scheduler is not None:
            if not isinstance(self.scheduler, str) or not self.scheduler.strip():
                raise UserError(f"scheduler must be an address such as tcp://127.0.0.1:8786, not {self.scheduler!r}")
            require_extra("dask", "a Dask scheduler")

    @property
    def is_parallel(self) -> bool:
        return self.scheduler is not None or self.executor is not None or (self.workers or 1) > 1

    def start(self) -> AbstractContextManager[WorkerPool]:
        if self.scheduler is not None:
            from battleship_agents.parallel.cluster import dask_pool

            return dask_pool(self.scheduler)
        if self.executor is not None:
            size = getattr(self.executor, "_max_workers", None) or os.cpu_count() or 1
            return closing(WorkerPool(self.executor, size))

        return local_pool(int(self.workers or 1))
