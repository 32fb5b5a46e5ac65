"""The Numba settings that every kernel shares."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

uint: Any = np.uint64  # an unsigned index spares Numba its check for negative ones

_LOG = logging.getLogger("fisher_gym")

# No `parallel`: its thread pool kills forked workers. Kernels release the GIL instead.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
_LEAN: dict[str, Any] = {"_nrt": False, "forceinline": True}


def kernel(function: F) -> F:
    """Compile a function on first use, and cache it on disk."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: F) -> F:
    """Compile a function that allocates nothing, so that its slices need no reference counts."""
    return cast(F, numba.njit(**_OPTIONS, **_LEAN)(function))


class _CompileNotice(event.Listener):
    """Logs, once, why the first run is slow."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("fisher_"):
            self.said = True
            _LOG.warning("fisher-gym is compiling. Later runs load the result from disk.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
