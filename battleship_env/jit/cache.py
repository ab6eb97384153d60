"""Knowing when Numba is compiling, and letting only one process do it at a time."""

import hashlib
import os
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from numba.core import event


class CompileWatch(event.Listener):
    depth = 0  # of compiles under way in this process, counting one that is waiting for its turn

    def __init__(self, lock: Any = None) -> None:
        self._lock = lock

    def installed(self) -> AbstractContextManager[object]:
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _: object) -> None:
        CompileWatch.depth += 1
        if self._lock is not None:
            self._lock.acquire()

    def on_end(self, _: object) -> None:
        if self._lock is not None:
            self._lock.release()
        CompileWatch.depth -= 1


def taking_turns_to_compile() -> AbstractContextManager[object]:
    """Two processes that compile at once can garble their cache. This way the first fills it, and the rest read it."""
    from filelock import FileLock

    cache = os.pathsep.join([os.path.expanduser("~"), os.environ.get("NUMBA_CACHE_DIR", ""), __file__])
    name = f"battleship-{hashlib.sha256(os.fsencode(cache)).hexdigest()[:16]}.lock"
    return CompileWatch(FileLock(Path(tempfile.gettempdir(), name), is_singleton=True)).installed()
