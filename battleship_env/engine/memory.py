"""What kernels need of contiguous arrays and Numba does not offer. Nothing here can be called from Python."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64


@intrinsic
def copy(_: Any, source: Any, target: Any) -> Any:
    """All of one contiguous array of bytes into another, whatever their shapes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        read, written = (context.make_array(kind)(context, builder, values[n]) for n, kind in enumerate(signature.args))
        cgutils.raw_memcpy(builder, written.data, read.data, read.nitems, 1)

    return types.none(source, target), generate


@intrinsic
def flat(_: Any, array: Any) -> Any:
    """A contiguous array seen as one row."""
    row = array.copy(ndim=1)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        whole, seen = context.make_array(array)(context, builder, values[0]), context.make_array(row)(context, builder)
        size = whole.itemsize
        context.populate_array(seen, data=whole.data, shape=[whole.nitems], strides=[size], itemsize=size, meminfo=None)
        return seen._getvalue()

    return row(array), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start fetching `array[index]`, which need not exist."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        for_reading, to_every_level, is_data = map(cgutils.int32_t, (0, 3, 1))
        arguments = builder.bitcast(address, cgutils.voidptr_t), for_reading, to_every_level, is_data
        shape = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0"), arguments)

    return types.none(array, types.intp), generate
