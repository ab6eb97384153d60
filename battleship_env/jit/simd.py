"""32 numbers as one value in a kernel, so that each instruction works on 32 cells of a board, or 32 layouts.

Numba's own loops are several times slower over rows this short. Lanes hold bools, unsigned whole numbers, which wrap
round, or floats. Under `+ - * & |` and comparisons, they take other lanes or a plain number on their right.
Nothing here can be called from Python.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
Lanes: TypeAlias = Any

_BITS, _WHOLE = ir.IntType(LANES), ir.IntType(64)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype
        lane = ir.DoubleType() if dtype == types.float64 else ir.IntType(getattr(dtype, "bitwidth", 1))
        self.vector = ir.VectorType(lane, LANES)


_BOOLS, _FLOATS = _LanesType(types.boolean), _LanesType(types.float64)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


def _common(*kinds: Any) -> _LanesType:
    """Floats if any is; otherwise the widest lanes, which plain whole numbers must fit."""
    if _FLOATS in kinds or types.float64 in kinds:
        return _FLOATS
    return max((kind for kind in kinds if isinstance(kind, _LanesType)), key=lambda kind: kind.vector.element.width)


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: _LanesType) -> Any:
    if kind == wanted:
        return value
    if isinstance(kind, _LanesType):
        return (builder.uitofp if wanted == _FLOATS else builder.zext)(value, wanted.vector)
    empty, number = ir.Constant(wanted.vector, None), context.cast(builder, value, kind, wanted.dtype)
    every_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    return builder.shuffle_vector(builder.insert_element(empty, number, _BITS(0)), empty, every_lane)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}"), values)


def _held_in(array: Any) -> _LanesType:
    return _LanesType(types.uint8 if array.dtype == types.boolean else array.dtype)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    step = _WHOLE(1 if kind.ndim == 1 else LANES)
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [builder.mul(index, step)])
    return builder.bitcast(first, _held_in(kind).vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`, or from an array of shape `(n, LANES)`, `array[index]`.

    Nothing is checked, and an index below 0 reads what lies before the array.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), typ=_held_in(array).vector, align=1)

    return _held_in(array)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        stored = _convert(context, builder, values[2], lanes, _held_in(array))
        builder.store(stored, _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, lanes), generate


@intrinsic
def zeros(_: Any, dtype: Any) -> Any:
    kind = _LanesType(dtype.dtype)
    return kind(dtype), lambda *_: ir.Constant(kind.vector, None)


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    kind = _common(condition, yes, no)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        choices = (_convert(context, builder, *each, kind) for each in zip(values[1:], (yes, no), strict=True))
        return builder.select(values[0], *choices)

    return kind(_BOOLS, yes, no), generate


@intrinsic
def floor(_: Any, lanes: Any) -> Any:
    return _FLOATS(_FLOATS), lambda _, builder, __, values: _call(builder, f"floor.v{LANES}f64", lanes.vector, *values)


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    """Of whole numbers, wrapping round at 32 bits."""
    words = _LanesType(types.uint32)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        widened = _convert(context, builder, values[0], lanes, words)
        return _call(builder, f"vector.reduce.add.v{LANES}i32", words.vector.element, widened)

    return types.uint32(lanes), generate


@intrinsic
def to_bits(_: Any, bools: Any) -> Any:
    """A whole number whose bit n is lane n."""
    return types.int64(_BOOLS), lambda _, builder, __, values: builder.zext(builder.bitcast(values[0], _BITS), _WHOLE)


@intrinsic
def from_bits(_: Any, bits: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        """Spelt out: given a plain cast to bools, LLVM often sets the lanes one by one."""
        byte, lanes = ir.IntType(8), range(LANES)
        packed = builder.bitcast(builder.trunc(values[0], _BITS), ir.VectorType(byte, LANES // 8))
        spread = builder.shuffle_vector(packed, packed, ir.VectorType(_BITS, LANES)([lane // 8 for lane in lanes]))
        own = ir.VectorType(byte, LANES)([1 << lane % 8 for lane in lanes])
        return builder.icmp_unsigned("==", builder.and_(spread, own), own)

    return _BOOLS(types.int64), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


def lesser(one: Lanes, other: Lanes) -> Lanes:
    """The smaller in each lane."""
    raise TypeError("lanes exist only in kernels")


def _define(operation: Any, build: Callable[[Any, bool, Any, Any], Any], gives: _LanesType | None = None) -> None:
    """`build` takes LLVM's builder, whether the lanes are floats, and the two values."""

    @type_callable(operation)
    def result(_: Any) -> Any:
        return lambda one, other: (gives or _common(one, other)) if isinstance(one, _LanesType) else None

    @lower_builtin(operation, _LanesType, types.Any)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        converted = (_convert(context, builder, *each, kind) for each in zip(values, signature.args, strict=True))
        return build(builder, kind == _FLOATS, *converted)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, floats, *values: getattr(builder, f"f{name}" if floats else name)(*values)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, floats, *values: (builder.fcmp_ordered if floats else builder.icmp_unsigned)(sign, *values)


for _name in ("add", "sub", "mul", "and_", "or_"):
    _define(getattr(operator, _name), _arithmetic(_name))
    _define(getattr(operator, f"i{_name.strip('_')}"), _arithmetic(_name))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), _comparison(_sign), _BOOLS)
_define(lesser, lambda builder, floats, *values: builder.select(_comparison("<")(builder, floats, *values), *values))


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
