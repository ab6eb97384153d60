"""Neither the cache nor Ctrl-C can spoil a compile. Importing a module anew stands in for a new process."""

import importlib
import pkgutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from battleship_env.jit import Kernel, cache, compiler, pipeline

SOURCES = {
    "sizes": "from collections import namedtuple\nSTEP, OFFSET = 1, 0\nPair = namedtuple('Pair', 'low high')\n",
    "callee": """
import sizes
from battleship_env.jit import kernel
from sizes import STEP

@kernel
def advance(number):
    return number + STEP + sizes.OFFSET
""",
    "entry": """
from battleship_env.jit import kernel
from callee import advance

@kernel
def work(pair, cells):
    return advance(pair.low) + cells[0]
""",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Calls a user's kernel as a new process would. Gives the result, and whether it had to be compiled."""
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def start(dtype=np.int64, size=1):
        try:
            work, pair = importlib.import_module("entry").work, sys.modules["sizes"].Pair(10, 20)
            return work(pair, np.zeros(1, dtype)[:size]), bool(work._program.stats.cache_misses)
        finally:
            for name in SOURCES:
                sys.modules.pop(name, None)

    return start


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("sizes", "1, 0", "2, 0", (12, True)),
        ("sizes", "1, 0", "1, 5", (16, True)),
        ("sizes", "low high", "high low", (21, True)),
        ("callee", "number + STEP", "number - STEP", (9, True)),
        ("callee", "OFFSET\n", "OFFSET\nUNUSED = 1\n", (11, False)),
    ],
)
def test_an_entry_is_replaced_when_anything_built_into_it_changes(start, tmp_path, name, old, new, expected):
    assert start() == (11, True)
    (tmp_path / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert (start(), start()) == (expected, (expected[0], False))
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_another_compiler_compiles_again_and_bounds_checks_get_entries_of_their_own(start, monkeypatch):
    start()
    monkeypatch.setattr(cache, "_COMPILER", ["a later release"])
    assert start() == (11, True)
    with monkeypatch.context() as checking:
        checking.setattr(numba.config, "BOUNDSCHECK", 1)
        with pytest.raises(IndexError):
            start(size=0)
    assert start() == (11, False)


def test_every_kernel_of_ours_has_a_digest_of_its_own():
    """One that names a value which cannot be digested would quietly compile at every start."""
    functions = set()
    for package in map(importlib.import_module, ("battleship_env", "battleship_agents", "battleship_train")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                values = vars(importlib.import_module(module.name)).values()
                functions |= {value.py_func for value in values if isinstance(value, Kernel)}
    assert len({cache._of_kernel(function) for function in functions}) == len(functions) > 100


def test_a_damaged_entry_costs_one_compile(start, tmp_path):
    start(np.float64)
    (other,) = tmp_path.rglob("*.nbc")
    start()
    (entry,) = set(tmp_path.rglob("*.nbc")) - {other}
    whole, middle = entry.read_bytes(), entry.stat().st_size // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], flipped, bytes(middle) + whole[middle:], other.read_bytes()):
        entry.write_bytes(damaged)
        assert (start(), start()) == ((11, True), (11, False))


def test_an_entry_that_can_be_neither_read_nor_written_stops_nothing(start, tmp_path):
    start()
    (entry,) = tmp_path.rglob("*.nbc")
    entry.unlink()
    entry.mkdir()
    assert start() == (11, True)


def test_writers_at_the_same_moment_leave_an_entry_that_loads(start):
    start()
    work = importlib.import_module("entry").work
    work(sys.modules["sizes"].Pair(10, 20), np.zeros(1))
    ((signature, compiled),) = work._program.overloads.items()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: work._program._cache.save_overload(signature, compiled), range(40)))
    for name in SOURCES:
        del sys.modules[name]
    assert (start(), start(np.float64)) == ((11, False), (11, False))


def interrupt_in(monkeypatch, owner, name):
    method = getattr(owner, name)

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return method(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.fixture
def _ctrl_c():
    """A shell starts a background job with the signal ignored."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler


@pytest.mark.usefixtures("_ctrl_c")
@pytest.mark.parametrize(("hook", "is_cached"), [("notify", False), ("getbuffer", False), ("getbuffer", True)])
def test_ctrl_c_inside_a_call_from_llvm_is_a_plain_interrupt_and_spoils_nothing(start, monkeypatch, hook, is_cached):
    if is_cached:
        start()
    with monkeypatch.context() as patch:
        engine = numba.core.registry.cpu_target.target_context.codegen()._engine._ee
        interrupt_in(patch, engine, f"_object_cache_{hook}")
        with pytest.raises(KeyboardInterrupt):
            start()
    assert start() == (11, not is_cached)


@pytest.mark.usefixtures("_ctrl_c")
def test_ctrl_c_does_not_wait_for_the_compile_to_end(start, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt_in(patch, pipeline._Lower, "lower")
        patch.setattr(compiler._Program, "finalize", lambda _: pytest.fail("LLVM was run"))
        with pytest.raises(KeyboardInterrupt) as raised:
            start()
    assert raised.value.__context__ is None
    assert start() == (11, True)
