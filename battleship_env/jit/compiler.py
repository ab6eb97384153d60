"""Compiling a kernel and all that it calls as one program.

Left to itself, Numba optimises each function together with its callees and turns it into machine code, so the innermost
are compiled again at every level above them. Here a callee is only translated, and LLVM runs once, when Python calls.
This module and `pipeline` override parts of Numba that it does not document.
"""

import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import codegen, compiler, config, registry
from numba.extending import intrinsic

from battleship_env.jit.cache import KernelCache
from battleship_env.jit.pipeline import KernelCompiler

# Kernels release the GIL, divide as NumPy does, and cannot allocate, which spares every array view its counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_MOST_TO_INLINE = 150  # instructions: what is inlined is optimised all over again in its caller
_NOWHERE_TO_KEEP = "To keep it for later runs, set NUMBA_CACHE_DIR to a folder that can be written"


def as_program(function: Callable[..., Any]) -> Any:
    """The function as Python calls it: compiled on first use, and kept on disk if some folder can be written."""
    dispatcher = numba.njit(pipeline_class=_ProgramCompiler, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def as_part(function: Callable[..., Any], forceinline: bool, noalias: bool) -> Any:
    """The function as other kernels call it."""

    @cache
    def translate(arguments: tuple[Any, ...]) -> Any:
        target, flags = registry.cpu_target, compiler.Flags()
        target.options.parse_as_flags(flags, _OPTIONS | {"nopython": True, "forceinline": forceinline})
        flags.noalias = noalias
        flags.no_compile = flags.no_cpython_wrapper = True
        part = _Part(target.target_context.codegen(), function.__qualname__)
        contexts = target.typing_context, target.target_context
        return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, part, KernelCompiler)

    def define(_: Any, *arguments: Any, **keywords: Any) -> Any:
        bound = inspect.signature(function).bind(*arguments, **keywords)
        translated = translate(tuple(map(types.unliteral, bound.args)))  # one version serves every constant

        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([translated.library, *translated.library.callees])
            return context.call_internal(builder, translated.fndesc, signature, values)

        return translated.signature, call

    context = inspect.Parameter("_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    define.__signature__ = inspect.Signature([context, *inspect.signature(function).parameters.values()])  # type: ignore[attr-defined]
    define.__name__ = function.__name__
    defined, typing = intrinsic(define), registry.cpu_target.typing_context
    typing.refresh()
    return typing.resolve_value_type(defined)


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Part(_Unoptimised):
    """LLVM's form of one function, which never runs by itself."""

    @property
    def callees(self) -> list[Any]:
        return list(dict.fromkeys(self._linking_libraries))

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Program(_Unoptimised):
    def finalize(self) -> None:
        self._own = {each.name for each in self._final_module.functions if not each.is_declaration}
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Once nothing else can call the parts, LLVM may inline them and drop the arguments that they ignore."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._own:
                function.linkage = "internal"
        tuning = llvm.create_pipeline_tuning_options(min(int(config.OPT), 2))
        # Loops over a board are too short to gain from unrolling, and the engine's are written in lanes already.
        tuning.loop_unrolling = tuning.loop_interleaving = False
        tuning.loop_vectorization = not self.name.startswith("battleship_env.")
        tidying = llvm.create_new_module_pass_manager()  # cheaply leaves a fifth of the instructions for the rest
        for name in ("sroa", "simplify_cfg", "instruction_combine", "ipsccp", "simplify_cfg", "dead_arg_elimination"):
            getattr(tidying, f"add_{name}_pass")()
        tidying.run(self._final_module, llvm.create_pass_builder(self._codegen._tm, tuning))
        for function in self._final_module.functions:
            size = sum(1 for block in function.blocks for _ in block.instructions)
            if size > _MOST_TO_INLINE and b"alwaysinline" not in b" ".join(function.attributes):
                function.add_function_attribute("noinline")
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _ProgramCompiler(KernelCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _tell_once()
        self.state.library = _Program(self.state.targetctx.codegen(), f"{function.__module__}.{function.__name__}")
        self.state.library.enable_object_caching()
        with _typing_memoised(self.state.typingctx):
            return super().compile_extra(function)


@cache
def _tell_once() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        later = "It is kept for later runs" if KernelCache.is_writable else _NOWHERE_TO_KEEP
        print(f"Battleship is compiling its code for this machine, which takes a moment. {later}.", file=sys.stderr)


@contextmanager
def _typing_memoised(typing: Any) -> Iterator[None]:
    """Numba would work out the type of `int + int` anew each time, and Python search its many objects for garbage."""
    resolve, collecting = typing.resolve_function_type, gc.isenabled()
    remembered = cache(lambda function, arguments: resolve(function, arguments, {}))

    def resolve_once(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(each, types.Type) for each in arguments):
            return resolve(function, arguments, keywords)
        return remembered(function, tuple(arguments))

    typing.resolve_function_type = resolve_once
    gc.disable()
    try:
        yield
    finally:
        del typing.resolve_function_type
        if collecting:
            gc.enable()
