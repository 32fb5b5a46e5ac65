"""The Numba settings that every kernel shares."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# No `parallel`: its thread pool kills forked workers. Kernels release the GIL instead.
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a function on first use, and cache it on disk."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: F) -> F:
    """Compile a function that allocates nothing, so that its slices need no reference counts."""
    return cast(F, numba.njit(**_OPTIONS, _nrt=False, forceinline=True)(function))
