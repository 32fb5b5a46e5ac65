"""Markets whose buyers are not linear: their utility clears each, and then it is certified."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel
from fisher_gym.fisher.equilibrium.certificate import SolverError, certify, require
from fisher_gym.fisher.utility import Utility


class NonlinearSolution:
    """Certified equilibria of a batch of markets. A `u` or `c` with one entry is shared by all.

    Market `e` has the first `sizes[e]` buyers, and row `e` of `start` holds log prices near its
    own. `prices`, `log_prices`, `welfare` and `gaps` have an entry per market.
    """

    def __init__(
        self,
        u: Floats,
        w: Floats,
        c: Floats,
        utility: Utility,
        sizes: Ints | None = None,
        start: Floats | None = None,
    ) -> None:
        n, m = u.shape[1:]
        sizes = np.array([n], np.int64) if sizes is None else sizes
        self.log_prices = ys = np.full((len(w), m), np.nan) if start is None else start.copy()
        self._x = np.zeros((sizes.max(initial=0), m))
        with refusing_singular():
            self.welfare, self.gaps = _solve_rows(utility, u, w, sizes, c, ys, self._x)
        require(self.gaps)
        self.prices = np.exp(ys)

    def allocation(self) -> Floats:
        """Return how much of each good each buyer gets, in the last market."""
        return self._x


@contextmanager
def refusing_singular() -> Iterator[None]:
    """Report a Newton system that rounding has made singular as the failure that it is."""
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise SolverError(
            "No equilibrium was certified: the market is too close to singular. If rho is extreme, "
            "use utility='linear' or 'leontief'."
        ) from error


@kernel
def _solve_rows(
    utility: Utility, us: Floats, ws: Floats, sizes: Ints, cs: Floats, ys: Floats, x: Floats
) -> tuple[Floats, Floats]:
    welfare, gaps = np.zeros(len(ys)), np.zeros(len(ys))
    for e in range(len(ys)):
        n = sizes[e % len(sizes)]
        u, w, c = us[e % len(us), :n], ws[e, :n], cs[e % len(cs)]
        found = _solve_wanted(utility, u, w, c, ys[e], x[:n])
        welfare[e], gap = certify(utility, u, w, c, ys[e], x[:n])
        gaps[e] = gap if found else math.inf
    return welfare, gaps


@kernel
def _solve_wanted(utility: Utility, u: Floats, w: Floats, c: Floats, y: Floats, x: Floats) -> bool:
    """Solve among the buyers who have money and the goods that they want. The rest are free."""
    buyers, goods, wanted = np.empty(len(w), np.int64), np.empty(len(c), np.int64), np.zeros(len(c))
    n = m = 0
    for i in range(len(w)):
        buyers[n] = i
        n += w[i] > 0
        for j in range(len(c)):
            wanted[j] += u[i, j] * (w[i] > 0)
            x[i, j] = 0.0
    for j in range(len(c)):
        goods[m] = j
        m += wanted[j] > 0
    values, budgets, supply, log_prices = np.empty((n, m)), np.empty(n), np.empty(m), np.empty(m)
    for j in range(m):
        supply[j], log_prices[j] = c[goods[j]], y[goods[j]]
    for i in range(n):
        budgets[i] = w[buyers[i]]
        for j in range(m):
            values[i, j] = u[buyers[i], goods[j]]
    y[:] = -math.inf
    if n == 0:
        return True
    found = utility.clear(values, budgets, supply, log_prices)
    demand = utility.allocate(values, budgets, supply, log_prices)
    for j in range(m):
        y[goods[j]] = log_prices[j]
    for i in range(n):
        for j in range(m):
            x[buyers[i], goods[j]] = demand[i, j]
    return found
