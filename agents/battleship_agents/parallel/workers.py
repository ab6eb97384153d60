"""Where work is done: in this process, on local ones, on a Dask cluster, or on the caller's executor."""

import base64
import os
import pickle
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle

from battleship_agents.parallel.pool import WorkerPool
from battleship_agents.parallel.process import CrashError, Process
from battleship_env.checks import UserError, require_extra, whole_number

ATTEMPTS = 4  # of one task, each on a new worker
MAX_WORKERS = 1024


class LocalPool(WorkerPool):
    """Each thread hands its tasks to a process of its own, so a worker's death costs only the task that it had."""

    def __init__(self, size: int) -> None:
        super().__init__(ThreadPoolExecutor(size), size)
        self._workers: dict[int, Process] = {}  # by thread
        self._starting, self._is_closed = threading.Lock(), False

    def _send(self, *task: Any) -> Future[Any]:
        return self._executor.submit(self._run, task)

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
            for worker in self._workers.values():
                worker.kill()
        self._executor.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            worker.end(0)

    def _run(self, task: tuple[Any, ...]) -> Any:
        thread = threading.get_ident()
        for _ in range(ATTEMPTS):
            with self._starting:
                if self._is_closed:
                    break
                if thread not in self._workers or self._workers[thread].has_ended:
                    self._workers[thread] = Process(Worker)
            with suppress(CrashError):
                result, error = pickle.loads(base64.b64decode(self._workers[thread].call("run", *task)))
                if error is not None:
                    raise error
                return result
        raise BrokenExecutor


class Worker:
    def run(self, function: Callable[..., Any], *arguments: object) -> str:
        try:
            outcome = cloudpickle.dumps((function(*arguments), None))
        except Exception as error:
            error.add_note(f"On a worker:\n{traceback.format_exc()}")
            outcome = cloudpickle.dumps((None, error))
        return base64.b64encode(outcome).decode()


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
