"""A numba pipeline that optimizes and compiles the code of a lean kernel only once.

Numba's own pipeline runs three rounds of optimization on each function, the first two to prune
reference counts, and emits its machine code. It then repeats most of that in every caller.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"
_WRAPPER_MODULE_NAME = "wrapper"


class _KernelLibrary(codegen.JITCodeLibrary):
    """The code of a kernel and its subroutines, optimized together after linking."""

    _final_module: Any
    _codegen: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name != _WRAPPER_MODULE_NAME:
            return
        # The wrapper unpacks the arguments once per call, and is larger than most kernels.
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())
        for function in module.functions:
            if not function.is_declaration:
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        # A subroutine with internal linkage and one caller is always inlined.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = binding.Linkage.internal
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = True
        options.slp_vectorization = False
        options.loop_unrolling = False  # it costs a sixth of the compile time, and gains little
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _SubroutineLibrary(_KernelLibrary):
    """Unoptimized LLVM IR, which becomes machine code only as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba stores the address of each function's environment in a global variable.
        definitions = [
            str(variable)
            for variable in self._final_module.global_variables
            if variable.name.startswith(_ENVIRONMENT_PREFIX)
        ]
        self._codegen._add_module(binding.parse_assembly("\n".join(definitions)))
        self._finalized = True


class LeanCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state: Any = self.state
        library_type: Any = _SubroutineLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = library_type(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()  # type: ignore[no-untyped-call]
