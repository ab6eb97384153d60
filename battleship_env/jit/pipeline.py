"""Numba's way from Python to LLVM, cut down for kernels, which have no closures, lists or array arithmetic."""

from collections import Counter
from functools import reduce
from itertools import accumulate, zip_longest
from typing import Any

from llvmlite.ir import Constant
from numba import types
from numba.core import cgutils, compiler, compiler_machinery, config, ir, lowering, typed_passes
from numba.np.numpy_support import as_dtype

from battleship_env.jit.interrupts import deliver_interrupt

_ZERO, _ONE = cgutils.intp_t(0), cgutils.intp_t(1)
_UNNEEDED_PASSES = {
    *("WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "InlineInlinables", "InlineOverloads"),
    *("FindLiterallyCalls", "LiteralUnroll", "LiteralPropagationSubPipelinePass", "NopythonRewrites"),
    *("RewriteSemanticConstants", "RewriteDynamicRaises", "IRLegalization", "AnnotateTypes", "DumpParforDiagnostics"),
}


class KernelCompiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        steps = {step: about for step, about in pipeline.passes if step.__name__ not in _UNNEEDED_PASSES}
        pipeline.passes = [(_Lowering if step is typed_passes.NativeLowering else step, steps[step]) for step in steps]
        pipeline.finalize()

        def run_without_report(_: int, step: Any, state: Any) -> None:
            deliver_interrupt()
            step.analysis = pipeline._analysis
            step.run_pass(state)

        pipeline._runPass = run_without_report
        return [pipeline]


class _Lower(lowering.Lower):
    """Writes indexing, slices, fields and loops in a few instructions, where Numba has dozens for LLVM to clear away.

    No index counts from the end: allowing for that would be a third of a hot loop's instructions.
    """

    def _find_singly_assigned_variable(self) -> None:
        """These need no place in memory. Numba settles for those that one block alone uses."""
        counts = Counter(each.target.name for block in self.blocks.values() for each in block.find_insts(ir.Assign))
        self._singly_assigned_vars = {name for name, count in counts.items() if count == 1}
        self._blk_local_varmap: dict[str, Any] = {}

    def lower_block(self, block: Any) -> None:
        """Without wording an error message for each statement."""
        for each in block.body:
            self.loc = each.loc
            if isinstance(each, ir.Assign):
                self.storevar(self.lower_assign(self.typeof(each.target.name), each), each.target.name)
            else:
                self.lower_inst(each)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """By the types that `compiler` remembers, where Numba works them out again."""
        typing = self.context.typing_context
        function = typing.resolve_value_type(operation)
        signature = typing.resolve_function_type(function, self.fndesc.calltypes[expression].args, {})
        values = [self._cast_var(*each) for each in zip((expression.lhs, expression.rhs), signature.args, strict=True)]
        value = self.context.get_function(function, signature)(self.builder, values)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if self.typeof(index.name) == types.slice2_type and self._is_plain(array):
            return self._slice(result, array, index)
        if not self._is_plain(array, index):
            return super().lower_getitem(result, expression, array, index, _with_unsigned_index(signature))
        (address, shape), dtype = self._locate(array, self._indices(index)), self.typeof(array.name).dtype
        return self._array(result, address, shape) if shape else self._read(result, dtype, address)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind = self.typeof(array.name)
        if not self._is_plain(array, index) or len(_axes(self.typeof(index.name))) < kind.ndim:
            return super().lower_setitem(array, index, value, _with_unsigned_index(signature))
        address, _ = self._locate(array, self._indices(index))
        return self.context.pack_value(self.builder, kind.dtype, self._cast_var(value, kind.dtype), address)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        builder, step = self.builder, expression.op
        if step == "call" and result == types.range_state64_type and self._is_range(expression.func):
            bounds = [self._cast_var(each, types.int64) for each in expression.args]
            return self._pack(result, [_ZERO, *bounds, _ONE] if len(bounds) == 1 else [*bounds, _ONE][:3])
        if step not in ("getattr", "getiter", "iternext", "pair_first", "pair_second"):
            return super().lower_expr(result, expression)
        kind, held = self.typeof(expression.value.name), self.loadvar(expression.value.name)
        if step.startswith("pair"):
            return builder.extract_value(held, int(step == "pair_second"))
        if step == "getiter" and kind == types.range_state64_type:
            start, stop, stride = cgutils.unpack_tuple(builder, held, 3)
            return self._pack(result, [cgutils.alloca_once_value(builder, start), stop, stride, None])
        if step == "iternext" and kind == types.range_iter64_type:
            counter, stop, stride = cgutils.unpack_tuple(builder, held, 3)
            builder.store(builder.add(value := builder.load(counter), stride, flags=["nsw"]), counter)
            tests = (">", stride, _ZERO), ("<", value, stop), (">", value, stop)
            return self._pack(result, [value, builder.select(*(builder.icmp_signed(*each) for each in tests))])
        if step == "getattr" and isinstance(kind, types.Record) and kind.aligned:
            field = kind.typeof(expression.attr)
            element = self.context.get_data_type(field.dtype if isinstance(field, types.NestedArray) else field)
            first = cgutils.get_record_member(builder, held, kind.offset(expression.attr), element)
            if isinstance(field, types.NestedArray):
                return self._array(result, first, [cgutils.intp_t(size) for size in field.shape])
            return self._read(result, field, first)
        return super().lower_expr(result, expression)

    def _is_range(self, function: Any) -> bool:
        return getattr(self.typeof(function.name), "typing_key", None) is range

    def _is_plain(self, array: Any, index: Any = None) -> bool:
        kind, axes = self.typeof(array.name), [] if index is None else _axes(self.typeof(index.name))
        contiguous = isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned
        return contiguous and all(isinstance(axis, types.Integer) for axis in axes) and not config.BOUNDSCHECK

    def _indices(self, index: Any) -> list[Any]:
        kind, held = self.typeof(index.name), self.loadvar(index.name)
        indices = cgutils.unpack_tuple(self.builder, held) if isinstance(kind, types.BaseTuple) else [held]
        return [self.context.cast(self.builder, *each, types.intp) for each in zip(indices, _axes(kind), strict=True)]

    def _field(self, array: Any, name: str) -> Any:
        return self.context.data_model_manager[self.typeof(array.name)].get(
            self.builder, self.loadvar(array.name), name
        )

    def _locate(self, array: Any, indices: list[Any]) -> tuple[Any, list[Any]]:
        """The address of `array[indices]`, and the shape of what lies there."""
        builder, (offset, *rest) = self.builder, indices
        shape = cgutils.unpack_tuple(builder, self._field(array, "shape")) if self.typeof(array.name).ndim > 1 else []
        for size, along in zip_longest(shape[1:], rest, fillvalue=_ZERO):
            offset = builder.add(builder.mul(offset, size), along)
        return builder.gep(self._field(array, "data"), [offset]), shape[len(indices) :]

    def _slice(self, result: Any, array: Any, index: Any) -> Any:
        builder, (start, stop) = self.builder, cgutils.unpack_tuple(self.builder, self.loadvar(index.name), 2)
        size = builder.extract_value(self._field(array, "shape"), 0)
        stop = builder.select(builder.icmp_signed("<", stop, size), stop, size)
        address, shape = self._locate(array, [start])
        length = builder.select(builder.icmp_signed("<", start, stop), builder.sub(stop, start), _ZERO)
        return self._array(result, address, [length, *shape])

    def _read(self, result: Any, dtype: Any, address: Any) -> Any:
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, dtype, address), dtype, result)

    def _array(self, kind: Any, data: Any, shape: list[Any]) -> Any:
        times, axes = self._times, types.UniTuple(types.intp, len(shape))
        item = cgutils.intp_t(as_dtype(kind.dtype).itemsize)
        strides = list(accumulate(shape[:0:-1], times, initial=item))[::-1]
        sizes = self._pack(axes, shape), self._pack(axes, strides)
        return self._pack(kind, [None, None, reduce(times, shape), item, data, *sizes])

    def _times(self, one: Any, other: Any) -> Any:
        is_known = isinstance(one, Constant) and isinstance(other, Constant)
        return cgutils.intp_t(one.constant * other.constant) if is_known else self.builder.mul(one, other)

    def _pack(self, kind: Any, members: list[Any]) -> Any:
        """Constants, and None for a null, take no instruction."""
        value = Constant(self.context.get_value_type(kind), [m if isinstance(m, Constant) else None for m in members])
        for position, member in enumerate(members):
            if member is not None and not isinstance(member, Constant):
                value = self.builder.insert_value(value, member, position)
        return value


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "battleship_lowering"
    lowering_class = _Lower


def _axes(index: Any) -> list[Any]:
    return list(index.types) if isinstance(index, types.BaseTuple) else [index]


def _with_unsigned_index(signature: Any) -> Any:
    array, index, *value = signature.args
    if not isinstance(array, types.Array):
        return signature
    axes = [types.uintp if isinstance(axis, types.Integer) else axis for axis in _axes(index)]
    return signature.replace(args=(array, types.Tuple(axes) if isinstance(index, types.BaseTuple) else axes[0], *value))
