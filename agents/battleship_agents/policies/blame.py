"""Telling a user's code from libraries', and putting what it raised in one line."""

import sysconfig
import traceback
from functools import cache
from pathlib import Path

_CYTHON_SUFFIXES = (".pyx", ".pxd", ".pxi")  # their tracebacks have no folder to judge by
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "battleship_env", "battleship_agents", "battleship_train"}
_LONGEST_MESSAGE = 300


@cache
def is_users_file(file: str) -> bool:
    """Not Python's own, ours, or an installed package's."""
    path = Path(file)
    if file.startswith("<frozen") or path.suffix in _CYTHON_SUFFIXES or _LIBRARY_FOLDERS & set(path.parts):
        return False
    return not path.is_relative_to(sysconfig.get_path("stdlib"))


def explain(error: BaseException) -> str:
    """The error, and the last line of the user's code that it passed through."""
    frames = list(traceback.walk_tb(error.__traceback__))
    places = [(frame.f_code.co_filename, line) for frame, line in frames if is_users_file(frame.f_code.co_filename)]
    message = " ".join(traceback.format_exception_only(error)[0 if not isinstance(error, SyntaxError) else -1].split())
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 0))
    if not places and isinstance(error, ValueError):  # as from our own checks, whose message is the whole story
        message = message.partition(": ")[2] or message
    message = message[:_LONGEST_MESSAGE] + "..." * (len(message) > _LONGEST_MESSAGE)
    where = f" ({Path(places[-1][0]).name}, line {places[-1][1]})" if places else ""
    return (message + where).encode(errors="replace").decode()
