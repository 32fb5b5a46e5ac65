"""A sparse market's equilibrium, by the method that suits its buyers."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.equilibrium.sparse.appraisal import certified
from fisher_gym.fisher.equilibrium.sparse.linear import solve_linear
from fisher_gym.fisher.equilibrium.sparse.progress import Watch, showing_gap
from fisher_gym.fisher.equilibrium.sparse.rows import Rows
from fisher_gym.fisher.utility import Utility


def solve_sparse(
    matrix: Any, w: Floats, capacity: Floats, utility: Utility
) -> tuple[Floats, Any, float, float, Floats]:
    """Return the prices, the allocation, the welfare, the relative gap and the utilities.

    `matrix` is a CSR array with sorted rows of positive values, and no empty one.
    """
    u, c = Rows.of(utility.with_money(matrix, 1.0)), utility.with_money(capacity, np.inf)
    # A trial step may overflow, and a free good has no log price. The certificate is the judge.
    with showing_gap() as watch, np.errstate(all="ignore"):
        if utility.linear:
            p, x = solve_linear(u, w, c, watch)
            p[np.isinf(c)] = 1.0
            log_p = np.log(p)
        else:
            log_p, x = _solve_wanted(utility, u, w, c, watch)
            p = np.exp(log_p)
        welfare, gap, log_values = certified(utility, u, w, c, p, log_p, x)
        worth = np.exp(log_values)
    allocation = x.matrix(len(c))
    if utility.keeps_money:
        allocation = allocation[:, : len(capacity)]
    allocation.eliminate_zeros()
    return p[: len(capacity)], allocation, welfare, gap, worth


def _solve_wanted(
    utility: Utility, u: Rows, w: Floats, c: Floats, watch: Watch
) -> tuple[Floats, Rows]:
    """Solve among the goods that somebody wants. The rest are free."""
    from fisher_gym.fisher.equilibrium.sparse.complements import solve_complements
    from fisher_gym.fisher.equilibrium.sparse.newton import solve_smooth

    wanted, log_p = np.bincount(u.goods, minlength=len(c)) > 0, np.full(len(c), -np.inf)
    among = u._replace(goods=(np.cumsum(wanted) - 1).astype(np.uint32)[u.goods])
    if utility.rho == -np.inf:
        log_p[wanted], x = solve_complements(among, w, c[wanted], watch)
    else:
        log_p[wanted], x = solve_smooth(utility, among, w, c[wanted], watch)
    return log_p, Rows(u.starts.copy(), u.goods.copy(), x.values)
