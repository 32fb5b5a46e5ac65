"""One layer of rectified units that all goods share, in lanes.

A unit's row of weights has those on one good's inputs, then those on the whole market's, then one
for each output. The market's part is summed once, and serves every good. `b` is the block of
members whose weights to use.
"""

import math
from typing import Any

from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, dot, get, lane_array, put

_CONTEXT, _ACTIVITY = _COLUMNS = range(2)


def blank_layer(size: int) -> LaneArray:
    """Return the working memory of a layer of `size` units."""
    return lane_array(size, len(_COLUMNS))


@lean_kernel
def squash(x: Any) -> Any:
    """Return about `x` where that is small, and never more than 1 in size."""
    return x / math.sqrt(1.0 + x * x)


@lean_kernel
def see_market(
    layer: LaneArray, size: int, units: LaneArray, b: int, first: int, inputs: Any
) -> None:
    """Sum the market's inputs, whose weights start at column `first`."""
    for k in range(size):
        put(layer, (k, _CONTEXT), dot(units, (b, k, first), inputs))


@lean_kernel
def see_good(layer: LaneArray, size: int, units: LaneArray, b: int, inputs: Any) -> None:
    """Set the units' activities for one good."""
    for k in range(size):
        total = get(layer, (k, _CONTEXT)) + dot(units, (b, k, 0), inputs)
        put(layer, (k, _ACTIVITY), max(total, 0.0))


@lean_kernel
def output(layer: LaneArray, size: int, units: LaneArray, b: int, column: int, bias: Any) -> Any:
    """Return the output whose weights are in `column`, for the good last seen."""
    for k in range(size):
        bias += get(layer, (k, _ACTIVITY)) * get(units, (b, k, column))
    return bias
