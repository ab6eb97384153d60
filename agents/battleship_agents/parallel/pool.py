"""Tasks on any `Executor`. A worker checks that it runs the caller's software, and does one task at a time."""

import hashlib
import pickle
import platform
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import battleship_env
from battleship_env import UserError

# Tasks seed the global generators and share agents, so a worker's threads must not overlap.
_ONE_AT_A_TIME = threading.Lock()


class WorkerError(UserError):
    """The workers could not be reached, died, or cannot do what was asked of them."""


@cache
def software_stamp() -> str:
    """Two checkouts may share a version number, so the source is hashed too. Code sent by value needs one Python."""
    digest = hashlib.sha256()
    for package in (Path(battleship_env.__file__).parent, Path(__file__).parents[1]):
        for source in sorted(package.rglob("*.py"), key=Path.as_posix):
            digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    python = ".".join(platform.python_version_tuple()[:2])
    return f"battleship-env {battleship_env.__version__} (source {digest.hexdigest()[:8]}) on Python {python}"


def run_task(stamp: str, task: bytes) -> Any:
    if stamp != software_stamp():
        raise WorkerError(f"a worker has {software_stamp()}, and this is {stamp}: install the same on all machines")
    with _ONE_AT_A_TIME:
        function, arguments = pickle.loads(task)
        return function(*arguments)


class WorkerPool:
    def __init__(self, executor: Executor, size: int) -> None:
        self._executor, self.size = executor, size
        self._submitted: WeakSet[Future[Any]] = WeakSet()

    def close(self) -> None:
        """For a borrowed executor, which cannot be torn down with its tasks."""
        for future in list(self._submitted):
            future.cancel()

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        """The task goes as bytes, so that a worker can check its software before it unpickles anything."""
        with self._explaining():
            return self._send(run_task, software_stamp(), pickle.dumps((function, arguments)))

    def _send(self, *task: Any) -> Future[Any]:
        self._submitted.add(future := self._executor.submit(*task))
        return future

    def wait(self, futures: Iterable[Future[Any]]) -> set[Future[Any]]:
        """Those that are done, as soon as any is."""
        while not (done := wait(futures, 1, FIRST_COMPLETED).done):
            self.check()
        return done

    def result(self, future: Future[Any]) -> Any:
        self.wait([future])
        with self._explaining():
            return future.result()

    def check(self) -> None:
        """Raise if there is no point in waiting any longer."""

    def explain(self, error: BaseException) -> str | None:
        """What to say of an error that is the pool's own, rather than the task's."""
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
