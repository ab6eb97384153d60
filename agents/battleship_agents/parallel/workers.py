"""Where work is done: in this process, on local ones, on a Dask cluster, or on the caller's executor."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import Any

from loky import ProcessPoolExecutor

from battleship_agents.parallel.launcher import ONE_THREAD
from battleship_agents.parallel.pool import WorkerPool
from battleship_env.checks import UserError, require_extra, whole_number

RESTARTS = 3  # with no task finished in between


class LocalPool(WorkerPool):
    """One worker's death breaks the whole executor, so a new one is given every task that was not finished."""

    def __init__(self, size: int) -> None:
        super().__init__(_local_executor(size), size)
        self._attempts: dict[Future[Any], tuple[Future[Any], bytes]] = {}  # the caller's future and the task
        self._restarts = 0

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def _send(self, task: bytes) -> Future[Any]:
        self._attempt(future := Future[Any](), task)
        return future

    def _attempt(self, future: Future[Any], task: bytes) -> None:
        try:
            attempt = super()._send(task)
        except BrokenExecutor as error:
            (attempt := Future()).set_exception(error)
        self._attempts[attempt] = future, task

    def wait(self, futures: Iterable[Future[Any]]) -> set[Future[Any]]:
        futures = list(futures)
        while not (done := {future for future in futures if future.done()}):
            ended = wait(self._attempts, 1, FIRST_COMPLETED).done
            lost = {attempt for attempt in ended if isinstance(attempt.exception(), BrokenExecutor)}
            self._restarts *= ended == lost
            for attempt in ended if self._restarts == RESTARTS else ended - lost:
                future, _ = self._attempts.pop(attempt)
                future.set_exception(error) if (error := attempt.exception()) else future.set_result(attempt.result())
            if lost and self._restarts < RESTARTS:
                self._restart()
        return done

    def _restart(self) -> None:
        self.close()
        unfinished, self._attempts = self._attempts.values(), {}
        self._executor, self._restarts = _local_executor(self.size), self._restarts + 1
        for future, task in unfinished:
            self._attempt(future, task)


def _local_executor(size: int) -> Executor:
    return ProcessPoolExecutor(size, initializer=_initializer(os.getpid()), env=ONE_THREAD)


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
        os.dup2(2, 1)  # the parent's stdout may be carrying JSON
        sys.stdout = sys.stderr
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

        return closing(LocalPool(int(self.workers or 1)))
