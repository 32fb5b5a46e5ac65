"""Lets a kernel be compiled with its short loops unrolled."""

from typing import Any

import numpy as np


def extent(size: int, batch: int) -> Any:
    """Return something of length `size`, for a kernel to loop over.

    A tuple's length is part of its type, so the loop is compiled unrolled. That takes a second for
    each new length, once, and so pays only in a large batch. Results are the same either way.
    """
    return (0,) * size if size <= 8 and batch >= 64 else np.zeros(size)
