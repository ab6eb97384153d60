"""What a worker does with any errand: check that it runs the caller's software, and do one thing at a time."""

import hashlib
import pickle
import platform
import threading
from functools import cache
from pathlib import Path
from typing import Any

import battleship_env
from battleship_agents.referee.compiling import taking_turns_to_compile

# Errands seed the global generators and share agents, so a worker's threads must not overlap.
_ONE_AT_A_TIME = threading.Lock()


class WorkerError(ValueError):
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


def run_errand(stamp: str, errand: bytes) -> Any:
    if stamp != software_stamp():
        raise WorkerError(f"a worker has {software_stamp()}, and this is {stamp}: install the same on all machines")
    with _ONE_AT_A_TIME, taking_turns_to_compile():
        function, arguments = pickle.loads(errand)
        return function(*arguments)
