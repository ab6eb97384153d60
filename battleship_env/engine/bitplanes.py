"""Reading and writing a plane's marks 32 cells at a time, without going past its end."""

from battleship_env.jit import Array, inlined_kernel, kernel
from battleship_env.jit.simd import LANES, Lanes, from_bits, lane_sum, load, lowest_bit, store, to_bits, where

_MOST_IN_A_BYTE = 254


@inlined_kernel
def marks_from(plane: Array, first: int) -> int:
    """A whole number whose bit n says whether cell `first + n` is marked."""
    if plane.size < LANES:
        return _few_marks(plane) >> first
    start = min(first, plane.size - LANES)
    return int(to_bits(load(plane, start) != 0) >> (first - start))


@inlined_kernel
def marked(plane: Array, first: int) -> Lanes:
    """`marks_from` as lanes of bools."""
    return from_bits(marks_from(plane, first))


@kernel
def write_marks(plane: Array, first: int, bits: int) -> None:
    """The reverse of `marks_from`."""
    if first + LANES <= plane.size:
        store(plane, first, from_bits(bits))
    else:
        for cell in range(first, plane.size):
            plane[cell] = bits & 1
            bits >>= 1


@kernel
def count_marks(plane: Array) -> int:
    """Of a plane that holds only 0 and 1."""
    marks = 0
    if plane.size < LANES:
        for cell in range(plane.size):
            marks += plane[cell]
        return marks
    last = plane.size - LANES
    for start in range(0, plane.size, _MOST_IN_A_BYTE * LANES):
        sums = where(from_bits(-1 << (-last % LANES) if start == 0 else 0), load(plane, last), 0)
        for first in range(start, min(start + _MOST_IN_A_BYTE * LANES, last), LANES):
            sums += load(plane, first)
        marks += lane_sum(sums)
    return marks


@kernel
def list_marks(plane: Array, into: Array) -> int:
    """Write the marked cells in order, and return how many there are."""
    count = 0
    for first in range(0, plane.size, LANES):
        count = list_bits(marks_from(plane, first), first, into, count)
    return count


@kernel
def list_bits(bits: int, first: int, into: Array, count: int) -> int:
    """Add the cells that these bits stand for to a list of `count`, and return its new length."""
    while bits:
        into[count] = first + lowest_bit(bits)
        count += 1
        bits &= bits - 1
    return count


@kernel
def overlap(plane: Array, other: Array) -> bool:
    shared = 0
    for first in range(0, plane.size, LANES):
        shared |= marks_from(plane, first) & marks_from(other, first)
    return shared != 0


@kernel
def _few_marks(plane: Array) -> int:
    bits = 0
    for cell in range(plane.size):
        bits |= (plane[cell] != 0) << cell
    return bits
