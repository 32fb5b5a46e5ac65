"""The Numba settings that every kernel shares."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from fisher_gym.core.kernel_cache import kernel_cache

F = TypeVar("F", bound=Callable[..., Any])

uint: Any = np.uint64  # an unsigned index spares Numba its check for negative ones

# No `parallel`: its thread pool kills forked workers. Kernels release the GIL instead.
_OPTIONS: dict[str, Any] = {"nopython": True, "nogil": True, "error_model": "numpy"}
_LEAN: dict[str, Any] = {"_nrt": False, "forceinline": True}


def kernel(function: F) -> F:
    """Compile a function on first use, and cache it on disk."""
    return cast(F, _Kernel(function, _OPTIONS))


def lean_kernel(function: F) -> F:
    """Compile a function that allocates nothing, so that its slices need no reference counts."""
    return cast(F, _Kernel(function, _OPTIONS | _LEAN))


class _Kernel(CPUDispatcher):
    """What `numba.njit` returns, with our cache, and compiled even under `NUMBA_DISABLE_JIT`.

    Kernels rely on integers that wrap and on vector types, so Python cannot run them. That
    variable still holds for the user's own functions.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, locals={}, targetoptions=dict(options))
        self._cache = kernel_cache(function)

    def compile(self, signature: Any) -> Any:
        settings: Any = config
        with global_compiler_lock:
            disabled, settings.DISABLE_JIT = settings.DISABLE_JIT, False
            try:
                return super().compile(signature)
            finally:
                settings.DISABLE_JIT = disabled
