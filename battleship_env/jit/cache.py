"""Machine code kept on disk. Whatever is wrong with an entry, or with its folder, costs one compile and no more.

Numba's own cache watches only the file of the function that Python calls, trusts what it reads, and has an index that
two processes can garble. Here an entry is one file, which starts with a digest of its contents and of all that they
were compiled from. A stale, damaged or half-written entry fails that one check, so writers need no lock.
"""

import hashlib
import inspect
import marshal
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, config, serialize

_DIGEST_BYTES = 32
_COMPILER = [library.__version__ for library in (llvmlite, numba, np)] + [
    hashlib.sha256(source.read_bytes()).hexdigest() for source in sorted(Path(__file__).parent.glob("*.py"))
]


class KernelCache(caching.NullCache):
    is_writable = True

    def __init__(self, function: Any) -> None:
        self._function = function
        try:
            self._storage = caching.CompileResultCacheImpl(function)  # finds a folder, as for any Numba function
        except Exception:
            KernelCache.is_writable = False

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing all of Numba's NumPy, which takes half a second and is needed only to compile."""
        with suppress(Exception):
            entry = self._path(signature, context).read_bytes()
            if entry[:_DIGEST_BYTES] == self._digest(signature, entry[_DIGEST_BYTES:]):
                return self._storage.rebuild(context, pickle.loads(entry[_DIGEST_BYTES:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if self._storage.check_cachable(compiled):
                path = self._path(signature, compiled.target_context)
                contents = serialize.dumps(self._storage.reduce(compiled))
                self._storage.locator.ensure_cache_path()
                path.unlink(missing_ok=True)  # it may be another user's
                path.write_bytes(self._digest(signature, contents) + contents)

    def _path(self, signature: Any, context: Any) -> Path:
        """Entries that are of use side by side have different names. One for newer source replaces the old."""
        machine = context.codegen().magic_tuple(), sys.implementation.cache_tag, config.OPT, config.BOUNDSCHECK
        variant = _hashed(self._function.__module__, self._function.__qualname__, str(signature), machine)
        name = f"{self._function.__name__.strip('<>')}-{variant.hex()[:16]}.nbc"
        return Path(self._storage.locator.get_cache_path(), name)

    def _digest(self, signature: Any, contents: bytes) -> bytes:
        sources = _hashed(_COMPILER, _of_kernel(self._function), _of(signature))
        return hashlib.sha256(sources + contents).digest()


def _hashed(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()


@cache
def _of_file(path: str | None) -> bytes | None:
    return hashlib.sha256(Path(path).read_bytes()).digest() if path else None


@cache
def _of_kernel(function: Any) -> bytes:
    """A digest of the code and of every value that it names, as Numba builds those in, wherever they were defined."""
    code, enclosed = function.__code__, tuple(cell.cell_contents for cell in function.__closure__ or ())
    bytecode = marshal.dumps(code, 2)  # later formats vary with reference counts
    return _hashed(bytecode, _of((function.__defaults__, enclosed)), _of_names(function.__globals__, code.co_names))


def _of_names(namespace: dict[str, Any], names: tuple[str, ...]) -> list[object]:
    return [_of(namespace[name], tuple(each for each in names if each != name)) for name in names if name in namespace]


def _of(value: Any, attributes: tuple[str, ...] = ()) -> object:
    if inspect.ismodule(value):
        return _of_names(vars(value), attributes)
    if hasattr(value, "py_func"):  # a kernel, or a function of Numba's own
        return _of_kernel(value.py_func), value.targetoptions
    if isinstance(value, tuple | numba.types.BaseTuple):
        return getattr(value, "_fields", None), getattr(value, "fields", None), [_of(each) for each in value]
    if callable(value):  # a class, a type or an intrinsic
        return getattr(value, "__name__", str(value)), _of_file(getattr(inspect.getmodule(value), "__file__", None))
    return pickle.dumps(value)
