"""The duality gap that every answer has to pass.

With `e_i(p)` the cost of a unit of buyer `i`'s utility, any prices `p ≥ 0` and any allocation
within capacity satisfy

    Σ_i w_i·log U_i(x_i)  ≤  optimum  ≤  Σ_j c_j·p_j − Σ_i w_i + Σ_i w_i·log(w_i / e_i(p)).

The gap is the right side minus the left. It is computed from the market's own numbers, and
trusts nothing about how the prices and the allocation were found. Where buyers keep money, it is a
good with `p_j = 1` whose `c_j` is the sum kept, and that sum is taken off all three sides.
"""

import math

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.fisher.utility import Utility

TOLERANCE = 1e-9  # of the total budget
FREE = 1e-200  # stands for a price of 0 wherever a price divides
SUM, _ERROR = range(2)  # of a running total


class SolverError(RuntimeError):
    """An equilibrium could not be certified, so none is returned."""


def require(gaps: Floats) -> None:
    """Raise unless every gap, as a share of the total budget, is within the tolerance."""
    worst = np.max(np.abs(gaps), initial=0.0)
    if not worst <= TOLERANCE:
        raise SolverError(
            f"No equilibrium was certified: the duality gap is {worst:.3g} of the total budget, "
            f"above the tolerance of {TOLERANCE:g}. If the market's numbers span dozens of orders "
            "of magnitude, round the negligible ones to 0."
        )


@kernel
def certify_linear(
    u: Floats, w: Floats, c: Floats, p: Floats, buyers: Ints, goods: Ints, amounts: Floats
) -> tuple[float, float]:
    """Return the welfare, and the gap as a share of the total budget, for linear buyers.

    `amounts` comes in as the money on each edge `(buyer, good)`. It leaves as the quantities of a
    feasible allocation: each good's capacity, shared in proportion to the money. A good with an
    infinite `c` is money that buyers keep.
    """
    n, m = u.shape
    spent, utility, cheapness = np.zeros((m + 1, 2)), np.zeros(n), np.zeros(m)
    for e in range(len(amounts)):
        accumulate(spent[goods[e]], amounts[e])
    for e in range(len(amounts)):
        i, j = buyers[e], goods[e]
        if c[j] < math.inf:
            amounts[e] = c[j] * (amounts[e] / spent[j, SUM]) if amounts[e] > 0 else 0.0
        utility[i] += u[i, j] * amounts[e]
    welfare, gap, total = 0.0, 0.0, spent[m]
    for j in range(m):
        if c[j] < math.inf:
            cheapness[j] = 1 / max(p[j], FREE)
            gap += c[j] / cheapness[j]
        else:
            cheapness[j] = 1.0
            gap += spent[j, SUM]
            welfare -= spent[j, SUM]
    loss = 0.0
    for i in range(n):
        if w[i] > 0:
            bang = 0.0
            for j in range(m):
                bang = max(bang, u[i, j] * cheapness[j])
            accumulate(total, w[i])
            welfare += w[i] * math.log(utility[i])
            loss += w[i] * math.log(w[i] * bang / utility[i])
    return welfare, (gap - total[SUM] + loss) / total[SUM] if total[SUM] > 0 else 0.0


@kernel
def certify(
    utility: Utility, u: Floats, w: Floats, c: Floats, log_prices: Floats, x: Floats
) -> tuple[float, float]:
    """Return the welfare and the relative gap for any utility, after cutting `x` to capacity."""
    n, m = u.shape
    sold, total = np.zeros((m, 2)), np.zeros(2)
    for i in range(n):
        for j in range(m):
            accumulate(sold[j], x[i, j])
    p, welfare, loss = np.exp(log_prices), 0.0, 0.0
    for i in range(n):
        if w[i] == 0:
            continue
        for j in range(m):
            x[i, j] *= c[j] / max(sold[j, SUM], c[j])
        accumulate(total, w[i])
        welfare += w[i] * utility.log_value(u[i], x[i])
        loss += w[i] * (math.log(w[i]) - utility.log_cheapest(u[i], x[i], p, log_prices))
    gap = loss - total[SUM]
    for j in range(m):
        gap += c[j] * p[j]
    return welfare, gap / total[SUM] if total[SUM] > 0 else 0.0


@lean_kernel
def accumulate(total: Floats, term: float) -> None:
    """Add to a running total by Kahan's rule: a plain sum of millions errs by the tolerance."""
    term -= total[_ERROR]
    rounded = total[SUM] + term
    total[_ERROR] = (rounded - total[SUM]) - term
    total[SUM] = rounded
