"""Named tuples of floats whose methods kernels can call, each as its own subclass defines them.

Numba compiles a kernel for each class that it is given, and caches each on disk, which it cannot
do for a kernel that is given a function.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import extending, types

from fisher_gym.core.compiled import callee_options

_numba: Any = extending  # its stubs lack some keywords


class _WithMethods(types.NamedUniTuple):
    """A type of its own, or the methods would hide fields of those names in anyone's tuples."""


_numba.register_model(_WithMethods)(_numba.models.UniTupleModel)


def compile_methods(base: Any, lean: list[str], allocating: list[str]) -> None:
    """Let kernels call these methods on any subclass of `base`."""

    @_numba.typeof_impl.register(base)
    def numba_type(value: Any, context: Any) -> Any:
        return _WithMethods(types.float64, len(value), type(value))

    for name in lean + allocating:
        options = callee_options(lean=name in lean)
        register = _numba.overload_method(_WithMethods, name, jit_options=options, strict=False)
        register(_chooser(getattr(base, name)))


def _chooser(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)  # Numba reads the arguments off this signature
    def choose(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, method.__name__)

    return choose
