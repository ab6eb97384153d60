"""Workers behind an `Executor`: local processes, a Dask cluster, or the caller's own."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from battleship_agents.parallel.errands import WorkerError, run_errand, software_stamp
from battleship_env.checks import whole_number
from battleship_env.extras import require_extra

MAX_WORKERS = 1024


class Crew:
    def __init__(self, executor: Executor, size: int, is_borrowed: bool = False) -> None:
        self._executor, self.size, self._is_borrowed = executor, size, is_borrowed

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        """The errand goes as bytes, so that a worker can check its software before it unpickles anything."""
        with self._explaining():
            return self._executor.submit(run_errand, software_stamp(), pickle.dumps((function, arguments)))

    def wait(self, futures: Iterable[Future[Any]]) -> set[Future[Any]]:
        """Those that are done, as soon as any is."""
        while not (done := wait(futures, 1, FIRST_COMPLETED).done):
            self.check()
        return done

    def result(self, future: Future[Any]) -> Any:
        self.wait([future])
        with self._explaining():
            return future.result()

    def drop(self, future: Future[Any]) -> None:
        """Give up on an errand. Only a borrowed executor needs telling: ours are torn down with all their errands."""
        if self._is_borrowed:
            future.cancel()

    def check(self) -> None:
        """Raise if there is no point in waiting any longer."""

    def explain(self, error: BaseException) -> str | None:
        """What to say of an error that is the crew's own, rather than the errand's."""
        if isinstance(error, BrokenExecutor):
            return "a worker process died: it ran out of memory, was killed, or a policy crashed it"
        return "the workers were shut down before they had finished" if isinstance(error, CancelledError) else None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if message := self.explain(error):
                raise WorkerError(message) from error
            raise


@dataclass(frozen=True)
class Staffing:
    """Where work is done: with none of the three, in this process."""

    workers: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        if len(given := [name for name, value in vars(self).items() if value is not None]) > 1:
            raise ValueError(f"{' and '.join(given)} each say where to work: give only one")
        if self.workers is not None:
            whole_number("workers", self.workers, 1, MAX_WORKERS)
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise ValueError(f"executor must be a concurrent.futures.Executor, not {self.executor!r}")
        if self.scheduler is not None:
            if not isinstance(self.scheduler, str) or not self.scheduler.strip():
                raise ValueError(f"scheduler must be an address such as tcp://127.0.0.1:8786, not {self.scheduler!r}")
            require_extra("dask", "a Dask scheduler")

    @property
    def is_parallel(self) -> bool:
        return self.scheduler is not None or self.executor is not None or (self.workers or 1) > 1

    def hire(self) -> AbstractContextManager[Crew]:
        if self.scheduler is not None:
            from battleship_agents.parallel.cluster import cluster_crew

            return cluster_crew(self.scheduler)
        if self.executor is not None:
            size = getattr(self.executor, "_max_workers", None) or os.cpu_count() or 1
            return nullcontext(Crew(self.executor, size, is_borrowed=True))
        from battleship_agents.parallel.processes import local_crew

        return local_crew(int(self.workers or 1))
