"""The network's outputs. `b` is the block of members whose weights to use."""

import math
from typing import Any

from fisher_agents.es.layer import output
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.columns import UNITS, Overall, Weights, Work
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import dot, get


@lean_kernel
def head(work: Work, w: Weights, b: int, index: int) -> Any:
    """Return one output, for the good that the layer last saw."""
    return output(work.layer, UNITS, w.units, b, at.OUT + index, get(w.heads, (b, index)))


@lean_kernel
def dial(w: Weights, b: int, index: int, overall: Overall) -> Any:
    """Return a positive factor, whose log is linear in the market's inputs."""
    return math.exp(dot(w.dials, (b, index, 0), overall))


@lean_kernel
def leftover_value(thin: Any, w: Weights, b: int, work: Work, j: int) -> Any:
    """Return good `j`'s `FLOOR`, as the network corrects it."""
    return get(work.goods, (j, at.FLOOR)) * math.exp(2.0 * thin * head(work, w, b, at.ON_FLOOR))
