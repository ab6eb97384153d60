"""The `battleship` process. Ctrl-C ends it quietly at any moment, even while the command's modules load."""

import _thread
import signal
import sys
import threading
import time
from typing import Any

_GRACE_SECONDS = 2  # for saving and clearing up, which a second press would cut short
# These have work to save or a large draft to remove, so a closed terminal or a job queue's kill is taken as Ctrl-C.
_SAVING_COMMANDS = {"train", "sweep", "play", "record"}


class _Interrupts:
    def __init__(self) -> None:
        self.number, self._deaf_until = 0, 0.0

    def handle(self, number: int, _: object) -> None:
        if time.monotonic() >= self._deaf_until:
            self.number, self._deaf_until = number, time.monotonic() + _GRACE_SECONDS
            raise KeyboardInterrupt

    def handle_unraisable(self, unraisable: Any) -> None:
        """Python prints and drops an exception in a finaliser or in a callback from C, so it is sent again."""
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            again = threading.Timer(0.05, _thread.interrupt_main, [self.number or signal.SIGINT])
            again.daemon = True
            again.start()
            self._deaf_until = 0.0
        elif not self.number:
            sys.__unraisablehook__(unraisable)


def main() -> None:
    interrupts = _Interrupts()
    names = ["SIGINT", "SIGTERM", "SIGHUP"] if _SAVING_COMMANDS & {*sys.argv[1:2]} else ["SIGINT"]
    numbers = [each for each in signal.Signals if each.name in names and signal.getsignal(each) != signal.SIG_IGN]
    try:
        try:
            for number in numbers:
                signal.signal(number, interrupts.handle)
            sys.unraisablehook = interrupts.handle_unraisable
            from battleship_train.app import cli

            cli.main()
        finally:
            for number in numbers:  # all is saved, and Python's own clearing up would print a traceback
                signal.signal(number, signal.SIG_DFL)
    except BaseException:
        if not interrupts.number:
            raise
        sys.exit(128 + interrupts.number)  # whatever a library has made of the KeyboardInterrupt


if __name__ == "__main__":
    main()
