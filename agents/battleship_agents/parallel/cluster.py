"""Workers on a Dask cluster. Its scheduler gives a dead worker's tasks to the others."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import resolve_address

from battleship_agents.parallel.pool import WorkerError, WorkerPool

CONNECT_SECONDS = 5.0
PATIENCE_SECONDS = 30.0  # with no worker at all; a restarted one is back well within this


class DaskPool(WorkerPool):
    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address
        self._had_workers_at = time.monotonic()
        super().__init__(client.get_executor(pure=False), 1)
        self.check()

    def check(self) -> None:
        try:
            workers = len(self._client.nthreads()) if self._client.status == "running" else None
        except OSError:
            workers = None
        if workers is None:
            raise WorkerError(self._lost)
        if workers:
            self.size, self._had_workers_at = workers, time.monotonic()
        elif time.monotonic() - self._had_workers_at > PATIENCE_SECONDS:
            raise WorkerError(f"the Dask scheduler at {self._address} has had no workers for {PATIENCE_SECONDS:g} s")

    def explain(self, error: BaseException) -> str | None:
        if isinstance(error, KilledWorker):
            return "the same work killed one Dask worker after another: it runs out of memory, or a policy crashes them"
        if isinstance(error, ImportError) or "during deserialization of the task graph" in str(error):
            return f"install this release of battleship-env on the Dask scheduler and every worker: {error}"
        return self._lost if isinstance(error, CancelledError | ClosedClientError) else None

    @property
    def _lost(self) -> str:
        return f"the connection to the Dask scheduler at {self._address} was lost"


@contextmanager
def dask_pool(address: str) -> Iterator[WorkerPool]:
    with ExitStack() as stack:
        log = logging.getLogger("distributed.client")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it logs tracebacks for what Dask recovers from, or we report in a line
        try:
            resolve_address(address)  # a Client with a malformed one hangs as it is cleared away
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise WorkerError(f"no Dask scheduler answers at {address}: {error}") from None
        stack.callback(client.close)  # which drops whatever has not been done
        yield DaskPool(client, address)
