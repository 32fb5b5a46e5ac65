"""What suppliers produce at a price, and the least-cost dispatch.

Supplier `i` pays `(1 + s_i·θ)·(a_i·x + b_i·x²)` for `0 ≤ x ≤ k_i` in context `θ`. An array of
curves has a row `(a, b, k, s)` for each supplier.
"""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel, uint

LINEAR, QUADRATIC, CAPACITY, SENSITIVITY = range(4)  # of a curve


class Dispatch(NamedTuple):
    """Each period's clearing price and least cost, and each supplier's output in it."""

    prices: Floats
    costs: Floats
    outputs: Floats


@lean_kernel
def produced(
    curves: Floats, suppliers: int, scenario: int, context: float, price: float
) -> tuple[float, float]:
    """Return the output that maximises the suppliers' profits, and its cost, in all."""
    total, cost, at = 0.0, 0.0, uint(scenario)
    for i in range(uint(suppliers)):
        a, b = curves[at, i, LINEAR], curves[at, i, QUADRATIC]
        factor = 1 + curves[at, i, SENSITIVITY] * context
        x = min(max((price - factor * a) / (2 * factor * b), 0.0), curves[at, i, CAPACITY])
        total += x
        cost += factor * (a + b * x) * x
    return total, cost


def dispatch(curves: Floats, demand: Floats, context: Floats) -> Dispatch:
    """Return the least-cost dispatch of each period.

    Output is piecewise linear in the price. A bisection over its kinks finds the piece that meets
    the demand, and the price within that piece is exact.
    """
    factor = 1 + curves[:, SENSITIVITY] * context[:, None]
    a, b = factor * curves[:, LINEAR], factor * curves[:, QUADRATIC]
    most = np.minimum(curves[:, CAPACITY], demand[:, None])
    kinks, periods = np.sort(np.hstack([a, a + 2 * b * most])), np.arange(len(demand))

    def outputs(kink: np.ndarray) -> Floats:
        price = kinks[periods, kink, None]
        return np.where(price >= a + 2 * b * most, most, ((price - a) / (2 * b)).clip(0))

    low, high = np.zeros(len(demand), int), np.full(len(demand), kinks.shape[1] - 1)
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        enough = (outputs(middle).sum(axis=1) >= demand) | (middle == high)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    below, above = outputs(low), outputs(high)
    share = ((demand - below.sum(axis=1)) / (above - below).sum(axis=1).clip(1e-300)).clip(0, 1)
    x = below + share[:, None] * (above - below)
    price = kinks[periods, low] + share * (kinks[periods, high] - kinks[periods, low])
    return Dispatch(price, ((a + b * x) * x).sum(axis=1), x)
