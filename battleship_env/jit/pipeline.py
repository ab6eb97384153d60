"""Numba's way from Python to LLVM, cut down for kernels, which have no closures, lists or array arithmetic."""

from functools import reduce
from itertools import accumulate, zip_longest
from typing import Any

from numba import types
from numba.core import cgutils, compiler, compiler_machinery, config, lowering, typed_passes

from battleship_env.jit.interrupts import deliver_interrupt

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
    """Indexes contiguous arrays in a few instructions, where Numba writes dozens for LLVM to clear away.

    No index counts from the end: allowing for that would be a third of a hot loop's instructions.
    """

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if not self._is_plain(array, index):
            return super().lower_getitem(result, expression, array, index, _with_unsigned_index(signature))
        (address, shape), dtype = self._locate(array, index), self.typeof(array.name).dtype
        if shape:
            return self._array(result, address, shape)
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, dtype, address), dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind = self.typeof(array.name)
        if not self._is_plain(array, index) or len(_axes(self.typeof(index.name))) < kind.ndim:
            return super().lower_setitem(array, index, value, _with_unsigned_index(signature))
        address, _ = self._locate(array, index)
        return self.context.pack_value(self.builder, kind.dtype, self._cast_var(value, kind.dtype), address)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "getattr" and isinstance(result, types.NestedArray):
            kind, record = self.typeof(expression.value.name), self.loadvar(expression.value.name)
            if isinstance(kind, types.Record) and kind.aligned:
                element = self.context.get_data_type(result.dtype)
                first = cgutils.get_record_member(self.builder, record, kind.offset(expression.attr), element)
                return self._array(result, first, [cgutils.intp_t(size) for size in result.shape])
        return super().lower_expr(result, expression)

    def _is_plain(self, array: Any, index: Any) -> bool:
        kind, axes = self.typeof(array.name), _axes(self.typeof(index.name))
        contiguous = isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned
        return contiguous and all(isinstance(axis, types.Integer) for axis in axes) and not config.BOUNDSCHECK

    def _locate(self, array: Any, index: Any) -> tuple[Any, list[Any]]:
        """The address of `array[index]`, and the shape of what lies there."""
        builder, kind, held = self.builder, self.typeof(array.name), self.loadvar(array.name)
        model = self.context.data_model_manager[kind]
        index_kind, indices = self.typeof(index.name), self.loadvar(index.name)
        shape = cgutils.unpack_tuple(builder, model.get(builder, held, "shape"))
        indices = cgutils.unpack_tuple(builder, indices) if isinstance(index_kind, types.BaseTuple) else [indices]
        offset, *rest = (
            self.context.cast(builder, *each, types.intp) for each in zip(indices, _axes(index_kind), strict=True)
        )
        for size, along in zip_longest(shape[1:], rest, fillvalue=cgutils.intp_t(0)):
            offset = builder.add(builder.mul(offset, size), along)
        return builder.gep(model.get(builder, held, "data"), [offset]), shape[len(indices) :]

    def _array(self, kind: Any, data: Any, shape: list[Any]) -> Any:
        builder, model = self.builder, self.context.data_model_manager[kind]
        item = cgutils.intp_t(self.context.get_abi_sizeof(self.context.get_data_type(kind.dtype)))
        strides = list(accumulate(shape[:0:-1], builder.mul, initial=item))[::-1]
        fields = {"data": data, "itemsize": item, "nitems": reduce(builder.mul, shape)}
        fields |= {"shape": cgutils.pack_array(builder, shape), "strides": cgutils.pack_array(builder, strides)}
        array = model.get_value_type()(None)
        for name, value in fields.items():
            array = model.set(builder, array, value, name)
        return array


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
