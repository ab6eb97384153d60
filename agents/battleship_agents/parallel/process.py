"""An object in a Python subprocess, which shares no memory or input with the caller and never outlives it.

Requests are pickles on its stdin. Replies are lines of JSON on its stdout, so the caller loads none of its code.
"""

import builtins
import gc
import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any, BinaryIO

from battleship_agents.importing import PolicyError, explain
from battleship_env import MissingExtraError, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.jit.interrupts import CompileWatch

_TICK = 0.05  # seconds
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ERRORS = vars(builtins) | {kind.__name__: kind for kind in (UserError, UnsuitedRulesError, MissingExtraError)}
_MAIN = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
# Its read also ends if the caller is killed. A thread in the subprocess would not do: a stuck policy may hold the GIL.
_WATCHDOG = "import os\ntry: os.read(0, 1)\nfinally: {}"


class CrashError(PolicyError):
    """The process ended before it answered."""


class NoAnswerError(PolicyError):
    """A policy's time ran out."""

    def __init__(self, limit: float | None) -> None:
        super().__init__(f"no answer in {limit:g} s (--move-timeout, or move_timeout=, sets the limit)")


class Process:
    """Holds `kind(*arguments)`. It starts in the background, which takes about a second."""

    def __init__(self, kind: type, *arguments: object) -> None:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        options: dict[str, Any] = {"env": os.environ | dict.fromkeys(_THREAD_LIMITS, "1")}
        if sys.platform == "win32":  # which has no sessions
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        path = filter(None, sys.path)  # without the current folder, where a user's random.py would hide Python's
        self._child: Any = subprocess.Popen([sys.executable, "-c", _MAIN, *path], **pipes, **options)
        # On Windows, Ctrl-C cannot interrupt our read of a pipe. It reaches the watchdog, whose kill ends that read.
        pid = self._child.pid
        kill = f"os.system('taskkill /F /T /PID {pid}')" if sys.platform == "win32" else f"os.killpg({pid}, 9)"
        command = [sys.executable, "-I", "-S", "-c", _WATCHDOG.format(kill)]
        self._watchdog: Any = subprocess.Popen(command, bufsize=0, stderr=subprocess.STDOUT, **pipes)
        self.has_ended = self._is_late = self._is_ready = False
        self._limit(None)
        threading.Thread(target=self._watch, name="battleship-process", daemon=True).start()
        self._send((sys.path, kind, arguments))

    def call(self, method: str, *arguments: object, limit: float | None = None) -> Any:
        """Whatever goes wrong there is a `PolicyError`. Time spent in Numba's compiler is free."""
        try:
            # Python may print as it starts.
            self._is_ready = self._is_ready or any(line.endswith(b'["ready",0]\n') for line in self._child.stdout)
            self._limit(limit)
            self._send((method, arguments))
            while (reply := json.loads(self._child.stdout.readline().decode()))[0] == "compiling":
                self._limit(None if reply[1] else limit)
            self._limit(None)
        except ValueError:
            is_late, code = self._is_late, self.end()
            raise NoAnswerError(limit) if is_late else CrashError(_cause_of_death(code)) from None
        except BaseException:
            self.end(0)
            raise
        if reply[0] == "error":
            raise policy_error(reply[1])
        return reply[1]

    def kill(self) -> None:
        """With all that it started. Any thread may call this."""
        with suppress(OSError, ValueError):
            self._watchdog.stdin.write(b".")
        self._watchdog.wait()
        self._child.kill()

    def end(self, patience: float = 2) -> int | None:
        """Give it some seconds to exit, and then kill it. Returns its exit code, if it did exit."""
        if self.has_ended:
            return None
        self.has_ended = True
        self._limit(patience + _TICK)  # closing may wait for it to read the rest of a request
        with suppress(OSError, subprocess.TimeoutExpired), self._child.stdout:
            self._child.stdin.close()
            self._child.wait(patience)
        code = self._child.poll()
        with self._watchdog:
            self.kill()
        self._child.wait()
        return code

    def _send(self, message: object) -> None:
        with suppress(OSError):  # it has died, as the next read will show
            self._child.stdin.write(pickle.dumps(message))
            self._child.stdin.flush()

    def _limit(self, seconds: float | None) -> None:
        """Ticks are counted, so that time spent suspended by Ctrl-Z is not."""
        self._ticks_left = itertools.count(int(seconds / _TICK) + 1, -1) if seconds else itertools.repeat(1)

    def _watch(self) -> None:
        while self._child.poll() is None and not self._is_late:
            time.sleep(_TICK)
            self._is_late = next(self._ticks_left) == 0
        self.kill()  # also after a crash, as its own children may hold the pipes open


def _cause_of_death(code: int | None) -> str:
    if code is not None and code < 0:
        return f"its process was killed by signal {-code} ({signal.strsignal(-code)})"
    return "its process ended" + ("" if code is None else f" with status {code}")


def policy_error(described: dict[str, Any]) -> PolicyError:
    """Its original is the nearest kind of error that needs none of the policy's code, with the traceback from there."""
    error: BaseException = Exception(described["reason"])
    for kind in map(_ERRORS.get, described["kinds"]):
        if isinstance(kind, type) and issubclass(kind, BaseException):
            with suppress(TypeError):
                error = kind(*described["arguments"])
                break
    error.add_note(f"In the policy's process:\n{described['traceback']}")
    return PolicyError(described["reason"], error)


def _plain(value: Any) -> object:
    if not isinstance(value, BaseException):
        return value.tolist() if hasattr(value, "tolist") else list(value)
    return {
        "reason": explain(value),
        "kinds": [kind.__name__ for kind in type(value).__mro__],
        "arguments": [each for each in value.args if type(each) in (str, int)],
        "traceback": "".join(traceback.format_exception(value)),
    }


_ENCODER = json.JSONEncoder(default=_plain)


class _Replies(CompileWatch):
    """Also tells the caller when to stop and restart its clock."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe, self._depth, self._pid = pipe, 0, os.getpid()

    def send(self, kind: str, content: object) -> None:
        if os.getpid() == self._pid:  # and not in a fork that the policy made
            self._pipe.write(f'["{kind}",{content if type(content) is int else _ENCODER.encode(content)}]\n'.encode())
            self._pipe.flush()

    def on_start(self, _: object) -> None:
        self._depth += 1
        self.send("compiling", self._depth)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        self.send("compiling", self._depth)


def serve() -> None:
    """In the subprocess. The object finds its stdin empty, and all its output goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with requests, replies.installed(), suppress(EOFError, OSError):  # the caller has finished with us
        sys.path[:], kind, arguments = pickle.load(requests)
        served = kind(*arguments)
        gc.freeze()  # so that it exits sooner
        replies.send("ready", 0)
        while True:
            method, arguments = pickle.load(requests)
            try:
                replies.send("answer", getattr(served, method)(*arguments))
            except BaseException as error:
                replies.send("error", error)
