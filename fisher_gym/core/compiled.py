"""The Numba settings that every kernel shares."""

import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import config, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from fisher_gym.core.kernel_cache import kernel_cache

F = TypeVar("F", bound=Callable[..., Any])

uint: Any = np.uint64  # an unsigned index spares Numba its check for negative ones

# No `parallel`: its thread pool kills forked workers. Kernels release the GIL instead.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LEAN: dict[str, Any] = _OPTIONS | {"_nrt": False, "forceinline": True}


def kernel(function: F) -> F:
    """Compile a function on first use, and cache it on disk."""
    return cast(F, _Kernel(function, _OPTIONS))


def lean_kernel(function: F) -> F:
    """Compile a function that allocates nothing, so that its slices need no reference counts.

    Only another lean kernel may call one that returns an array.
    """
    return cast(F, _Kernel(function, _LEAN))


def callee_options(lean: bool) -> dict[str, Any]:
    """Return the options of `numba.jit` for a function that only kernels call."""
    return (_LEAN if lean else _OPTIONS) | {"pipeline_class": _CalleeCompiler}


class _Kernel(CPUDispatcher):
    """What `numba.njit` returns, with our cache, and compiled even under `NUMBA_DISABLE_JIT`.

    Kernels rely on integers that wrap and on vector types, so Python cannot run them. That
    variable still holds for the user's own functions.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        options = options | {"nopython": True}
        super().__init__(function, {}, options)
        self._cache = kernel_cache(function)
        inner = options | {"no_cpython_wrapper": True}
        self._callee = _Callee(function, {}, inner, pipeline_class=_CalleeCompiler)

    @property
    def _numba_type_(self) -> Any:
        """What another kernel calls: a twin that Python cannot call, and that compiles faster."""
        return self._callee._numba_type_

    def compile(self, signature: Any) -> Any:
        settings: Any = config
        with global_compiler_lock:
            disabled, collecting = settings.DISABLE_JIT, gc.isenabled()
            settings.DISABLE_JIT = False
            gc.disable()  # collecting would take a tenth of the time
            try:
                return super().compile(signature)
            finally:
                settings.DISABLE_JIT = disabled
                if collecting:
                    gc.enable()


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once for all integers, where Numba would compile again for each constant."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _CalleeCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), "callee")


class _CalleeLibrary(JITCodeLibrary):
    """Code that only its caller optimises and translates. Numba would do so at every depth."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"  # so it is dropped wherever nothing calls it
        self._for_callers = self._final_module.clone()
        super()._optimize_final_module()

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers
