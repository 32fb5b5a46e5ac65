"""Array types, and the check that turns users' numbers into them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]


def floats(name: str, value: Any) -> Floats:
    """Return `value` as a writable C-ordered float64 array, the one layout that kernels take."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("complex numbers have no order")
        return np.require(value, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be numbers, in rows of equal length: {error}") from None


def is_sparse(value: Any) -> bool:
    """Tell whether `value` is a SciPy sparse array or matrix, without the wait to import SciPy."""
    return hasattr(type(value), "tocsr")
