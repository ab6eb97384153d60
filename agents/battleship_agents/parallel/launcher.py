"""Processes that start quickly, share no memory or terminal input with the caller, and never outlive it.

Importing this package takes a second, so one server imports it and forks for each request. The fork is a keeper, which
forks the process that does the work and kills it, with all that it started, when the caller's lifeline closes.
Windows cannot fork, so there each process is started afresh.
"""

import atexit
import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_STDIN, _STDOUT, _STDERR = range(3)
_SERVER_LOCK = threading.Lock()


class Process:
    """Runs `main()` of the module, which calls `connect` for the other end of `channel`."""

    def __init__(self, module: str) -> None:
        self.channel, their_channel = socket.socketpair()
        self._lifeline, their_lifeline = socket.socketpair()
        with their_channel, their_lifeline:
            if sys.platform == "win32":
                self._process = _python(module, stdin=subprocess.PIPE, stdout=_STDERR)
                with self._process.stdin as pipe:
                    pickle.dump([each.share(self._process.pid) for each in (their_channel, their_lifeline)], pipe)
            else:
                with _SERVER_LOCK:
                    if _server(module, os.getpid())[0].poll() is not None:
                        _server.cache_clear()
                    ends = their_channel.fileno(), their_lifeline.fileno(), _STDERR
                    socket.send_fds(_server(module, os.getpid())[1], [b"."], ends)

    def end(self, patience: float) -> int | None:
        """Give it some seconds to exit, and then kill it. Returns its exit code, if it did exit."""
        code = None
        with self.channel, self._lifeline:
            with suppress(OSError):
                self.channel.shutdown(socket.SHUT_RDWR)
            with suppress(OSError, ValueError):
                self._lifeline.settimeout(patience)
                code = int(self._lifeline.recv(16))
            with suppress(OSError):
                self._lifeline.settimeout(1)
                self._lifeline.shutdown(socket.SHUT_WR)
                self._lifeline.recv(16)
        if sys.platform == "win32":
            code = self._process.poll()
            self._process.kill()
        return code


def _python(module: str, **streams: Any) -> Any:
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import main; main()"
    path = [os.path.abspath(folder) for folder in sys.path if folder]
    command = [sys.executable, "-c", code, *path]
    return subprocess.Popen(command, env=os.environ | ONE_THREAD, start_new_session=True, **streams)


@cache
def _server(module: str, owner: int) -> tuple["subprocess.Popen[bytes]", socket.socket]:
    """One for each `owner`, as a fork of the caller must not use the caller's."""
    ours, theirs = socket.socketpair()
    with theirs:
        server = _python(module, stdin=theirs, stdout=subprocess.DEVNULL)
    for step in (server.wait, server.kill, ours.close):
        atexit.register(step)
    return server, ours


def connect() -> socket.socket:
    """In a server, this returns once in each new process. Its input is empty, and all its output goes to stderr."""
    if sys.platform == "win32":
        channel, lifeline = map(socket.fromshare, pickle.load(sys.stdin.buffer))
        threading.Thread(target=lambda: (_wait_for_close(lifeline), os._exit(1)), daemon=True).start()
    else:
        channel, lifeline = _fork_on_request()
        if pid := os.fork():
            channel.close()
            _keep(pid, lifeline)
        os.setpgid(0, 0)
        lifeline.close()
    channel.set_inheritable(False)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    sys.stdout = sys.stderr
    return channel


def _fork_on_request() -> tuple[socket.socket, socket.socket]:
    gc.freeze()  # or each fork's collector would copy all the server's memory, and take a while over exiting
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that keepers need no waiting for
    with socket.socket(fileno=os.dup(_STDIN)) as requests:
        while ends := socket.recv_fds(requests, 1, 3)[1]:
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.dup2(ends[2], _STDERR)
                os.close(ends[2])
                return socket.socket(fileno=ends[0]), socket.socket(fileno=ends[1])
            for end in ends:
                os.close(end)
    os._exit(0)


def _keep(pid: int, lifeline: socket.socket) -> None:
    def kill() -> None:
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)

    def follow_caller() -> None:
        _wait_for_close(lifeline)
        kill()

    try:
        with suppress(OSError):
            os.setpgid(pid, pid)  # as it does itself, for whichever comes first
        threading.Thread(target=follow_caller, daemon=True).start()
        status = os.waitpid(pid, 0)[1]
        kill()
        lifeline.sendall(b"%d" % os.waitstatus_to_exitcode(status))
    finally:
        os._exit(0)


def _wait_for_close(lifeline: socket.socket) -> None:
    with suppress(OSError):
        lifeline.recv(1)
