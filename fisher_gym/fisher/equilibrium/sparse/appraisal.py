"""The bound of `certificate.py`, and the figures behind it, for sparse rows and any utility."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.fisher.equilibrium.certificate import SUM, accumulate, require
from fisher_gym.fisher.equilibrium.sparse.rows import Rows, edges
from fisher_gym.fisher.utility import Utility


def certified(
    utility: Utility, u: Rows, w: Floats, c: Floats, p: Floats, log_p: Floats, x: Rows
) -> tuple[float, float, Floats]:
    """Cut `x` to capacity, and require a small gap. Return the welfare, that gap and each `log U`.

    A good with an infinite `c` is money that buyers keep.
    """
    totals, money = np.zeros((len(c), 2)), np.isinf(c)
    _add_up(x, totals)
    sold = totals[:, SUM]
    x.values[:] *= np.minimum(c / sold, 1)[x.goods]
    log_values, log_cheapest = appraise(utility, u, x, p, log_p)
    kept = sold[money].sum()
    value = np.sum(c[~money] * p[~money]) + kept
    gap = (value - w.sum() + np.sum(w * (np.log(w) - log_cheapest))) / w.sum()
    require(np.array([gap]))
    return float(np.sum(w * log_values) - kept), float(gap), log_values


@kernel
def appraise(utility: Utility, u: Rows, x: Rows, p: Floats, log_p: Floats) -> tuple[Floats, Floats]:
    """Return the log of each bundle's utility, and of the least money that buys as much."""
    n, m = len(u.starts) - 1, len(p)
    log_values, log_cheapest = np.empty(n), np.empty(n)
    by_good, amounts, prices, log_prices = np.zeros(m), np.empty(m), np.empty(m), np.empty(m)
    for i in range(n):
        for e in edges(x, i):
            by_good[x.goods[e]] = x.values[e]
        for k, e in enumerate(edges(u, i)):
            j = u.goods[e]
            amounts[k], prices[k], log_prices[k] = by_good[j], p[j], log_p[j]
        for e in edges(x, i):
            by_good[x.goods[e]] = 0.0
        row = u.values[u.starts[i] : u.starts[i + 1]]
        log_values[i] = utility.log_value(row, amounts)
        log_cheapest[i] = utility.log_cheapest(row, amounts, prices, log_prices)
    return log_values, log_cheapest


@lean_kernel
def _add_up(x: Rows, totals: Floats) -> None:
    for e in range(len(x.values)):
        accumulate(totals[x.goods[e]], x.values[e])
