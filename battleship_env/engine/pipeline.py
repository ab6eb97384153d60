"""Numba's way from Python to LLVM, cut down for kernels, which have no closures, lists or array arithmetic."""

from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, config, lowering, typed_passes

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
            step.analysis = pipeline._analysis
            step.run_pass(state)

        pipeline._runPass = run_without_report
        return [pipeline]


class _Lower(lowering.Lower):
    """No index counts from the end: allowing for that would be a third of a hot loop's instructions."""

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, _with_unsigned_index(signature))
        dtype = self.typeof(array.name).dtype
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, dtype, address), dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, _with_unsigned_index(signature))
        dtype = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, dtype, self._cast_var(value, dtype), address)

    def _address(self, array: Any, index: Any) -> Any:
        """Of one element of a contiguous array, in a few instructions for Numba's dozens. Otherwise None."""
        kind, axes = self.typeof(array.name), _axes(self.typeof(index.name))
        if not isinstance(kind, types.Array) or kind.layout != "C" or not kind.aligned or config.BOUNDSCHECK:
            return None
        if len(axes) != kind.ndim or not all(isinstance(axis, types.Integer) for axis in axes):
            return None
        builder, model, held = self.builder, self.context.data_model_manager[kind], self.loadvar(array.name)
        indices, shape, offset = self.loadvar(index.name), model.get(builder, held, "shape"), None
        is_tuple = isinstance(self.typeof(index.name), types.BaseTuple)
        for number, axis in enumerate(axes):
            along = builder.extract_value(indices, number) if is_tuple else indices
            along = self.context.cast(builder, along, axis, types.intp)
            offset = builder.add(builder.mul(offset, builder.extract_value(shape, number)), along) if number else along
        return builder.gep(model.get(builder, held, "data"), [offset])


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
