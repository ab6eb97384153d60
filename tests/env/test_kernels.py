"""The tools that kernels are built from, against NumPy."""

import gc
import itertools
import json
import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.testing import assert_equal

from battleship_env.engine.bitplanes import count_marks, list_marks, marks_from, overlap, write_marks
from battleship_env.engine.rng import branch
from battleship_env.jit import kernel
from battleship_env.jit.simd import LANES, floor, lane_sum, lesser, load, store, to_bits, where
from tests.helpers import ROOT
from tests.recording import RECORD


@kernel
def _read_and_rewrite(plane, other, cells, rewritten):
    for first in range(0, plane.size, LANES):
        write_marks(rewritten, first, marks_from(plane, first))
    return count_marks(rewritten), list_marks(plane, cells), overlap(plane, other)


def test_planes_of_every_size_are_read_and_written_to_their_ends_and_no_further():
    rng = np.random.default_rng(0)
    for size in range(131):
        memory = np.full((3, size + 2 * LANES), 7, np.uint8)
        plane, other, rewritten = memory[:, LANES:-LANES]
        plane[:], other[:] = rng.choice([0, 0, 1, 255], size), rng.random(size) < 0.03
        cells = np.zeros(size, np.int64)
        total, count, overlaps = _read_and_rewrite(plane, other, cells, rewritten)
        assert (total, overlaps) == (np.count_nonzero(plane), (plane * other).any())
        assert_equal(cells[:count], np.flatnonzero(plane))
        assert_equal(rewritten, plane != 0)
        assert (memory[:, :LANES] == 7).all()
        assert (memory[:, -LANES:] == 7).all()


@pytest.mark.parametrize("size", [254 * LANES, 255 * LANES, 255 * LANES + 1, 40_000])
def test_marks_are_counted_past_what_a_byte_holds(size):
    assert count_marks(np.ones(size, np.uint8)) == size


@kernel
def _walk(rows, first, stop, step):
    total = 0
    for number in range(first, stop, step):
        total = 3 * total + number
    part = rows[first:stop]
    return total, len(part), part.size, part[0, 1] if len(part) else -1, len(rows[first:]), len(rows[:stop])


def test_loops_and_slices_end_where_pythons_do():
    rows = np.arange(12).reshape(6, 2)
    for first, stop, step in itertools.product(range(9), range(9), (1, 2, 5, -1, -3)):
        assert _walk(rows, first, stop, step) == _walk.py_func(rows, first, stop, step)


@kernel
def _mix(small, other, floats, into):
    one, two = load(small, 1), load(other, 0)
    store(into, 0, lesser(one, two) + (one >= 100) - two)
    store(into, 1, where(one < two, floor(load(floats, 0) * one), -1))
    return lane_sum(one), to_bits((one > 50) & (two != 0))


def test_lanes_reckon_as_numpy_does():
    rng = np.random.default_rng(0)
    small, other = rng.integers(256, size=(2, LANES + 1), dtype=np.uint8)
    floats, into = rng.random(LANES), np.zeros((2, LANES))
    total, bits = _mix(small, other, floats, into)
    one, two = small[1:], other[:-1]
    assert_equal(into[0], np.minimum(one, two) + (one >= 100) - two)
    assert_equal(into[1], np.where(one < two, np.floor(floats * one), -1))
    assert (total, bits) == (one.sum(), sum(1 << int(lane) for lane in np.flatnonzero((one > 50) & (two != 0))))


def test_a_users_own_numba_function_can_call_a_kernel_and_still_count_from_the_end():
    own = numba.njit(lambda seeds: branch(seeds[-1], 3))
    assert own(np.array([1, 2], np.uint64)) == branch(np.uint64(2), 3)
    assert pickle.loads(pickle.dumps(branch)) is branch


def test_a_kernel_that_cannot_be_compiled_says_so_and_leaves_python_and_numba_as_they_were():
    with pytest.raises(numba.TypingError):
        kernel(lambda number: number.no_such_field)(1)
    assert gc.isenabled()
    assert "resolve_function_type" not in vars(numba.core.registry.cpu_target.typing_context)


_REPLAY = """
import json, sys
from tests.recording import play_series
record = json.load(sys.stdin)
games = play_series(record["env"], record["options"], record["agent"], record["seed"])
print(json.dumps([games, [name for name in sys.modules if name.startswith("battleship_env.jit.")]]))
"""


@pytest.mark.slow
def test_stock_numba_plays_the_same_game_without_our_compiler():
    """One record, as stock Numba compiles slowly. `.ci/run` plays them all."""
    record = json.loads(RECORD.read_text())[0]
    env = os.environ | {"BATTLESHIP_STOCK_NUMBA": "1", "NUMBA_OPT": "0"}
    told = subprocess.check_output(
        [sys.executable, "-c", _REPLAY], input=json.dumps(record).encode(), cwd=ROOT, env=env
    )
    games, modules = json.loads(told)
    assert games == record["games"]
    assert not {"battleship_env.jit.compiler", "battleship_env.jit.pipeline"} & set(modules)
