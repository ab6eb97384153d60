"""A row of unsigned 32-bit numbers as one value in a kernel, so that each instruction works on many layouts.

Numba leaves loops this short unvectorised, which is several times slower. Arithmetic wraps round, so a sum may
pass through negative values on its way. Nothing here can be called from Python.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 32
LANE = np.uint32
Lanes: TypeAlias = Any

_WORD = ir.IntType(32)
_VECTOR = ir.VectorType(_WORD, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    first = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(first, _VECTOR.as_pointer()), [row])


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """`rows[row]`, from a contiguous array of shape `(n, LANES)`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, rows, *values), typ=_VECTOR, align=4)

    return _LANES(rows, types.intp), generate


@intrinsic
def store(_: Any, rows: Any, row: Any, lanes: Any) -> Any:
    """`rows[row] = lanes`"""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, rows, *values[:2]), align=4)

    return types.none(rows, types.intp, _LANES), generate


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def is_zero(_: Any, lanes: Any) -> Any:
    """1 in the lanes that hold 0, and 0 in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.icmp_unsigned("==", values[0], ir.Constant(_VECTOR, None)), _VECTOR)

    return _LANES(_LANES), generate


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name, shape = f"llvm.vector.reduce.add.v{LANES}i32", ir.FunctionType(_WORD, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return types.uint32(_LANES), generate


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda context, builder, _, values: getattr(builder, instruction)(*values)

    @overload(operation, jit_options={"_nrt": False})
    def for_lanes(left, right):  # type: ignore[no-untyped-def]  # Numba wants the lambda's very signature
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None


for _operation in (operator.add, operator.sub, operator.mul):
    _define(_operation, _operation.__name__)
