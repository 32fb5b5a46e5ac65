"""Sparse linear markets: smoothing finds nearly the right spending, and pivots make it exact."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.certificate import FREE
from fisher_gym.fisher.equilibrium.exchange import TIE
from fisher_gym.fisher.equilibrium.sparse.parcels import Exact
from fisher_gym.fisher.equilibrium.sparse.progress import Watch
from fisher_gym.fisher.equilibrium.sparse.rows import Rows, edges
from fisher_gym.fisher.equilibrium.sparse.smoothing import Smoothed

# A pivot costs as much as its tree is large, so where many are needed, more smoothing is quicker.
# Each attempt has a temperature, and the nodes that it may settle per edge of the market.
_ATTEMPTS = ((1e-5, 1), (1e-6, 2), (1e-8, 10), (1e-10, 10_000))
_EDGES_PER_GOOD = 100  # added to that count, since even a market of few edges needs some pivots


def solve_linear(u: Rows, w: Floats, c: Floats, watch: Watch) -> tuple[Floats, Rows]:
    """Return the prices and the allocation. A good with an infinite `c` is money that is kept."""
    exact, near = _pivot(Smoothed(u, w, c, narrow=True), w, c, watch)
    if near is not u and _prefers_another(u, near, 1 / np.maximum(exact.prices(), FREE)):
        exact, _ = _pivot(Smoothed(u, w, c), w, c, watch)
    money = exact.spending()
    spent = np.bincount(money.goods, money.values, len(c))
    per_money = np.divide(c, spent, out=np.ones(len(c)), where=(c < np.inf) & (spent > 0))
    return exact.prices(), money._replace(values=money.values * per_money[money.goods])


def _pivot(smoothed: Smoothed, w: Floats, c: Floats, watch: Watch) -> tuple[Exact, Rows]:
    """Return the finished pivots, and the edges that they had."""
    size = len(smoothed.u.values) + _EDGES_PER_GOOD * len(c)
    for mu, patience in _ATTEMPTS:
        smoothed.cool_to(mu, watch)
        exact = Exact(smoothed.u, w, c, smoothed.buyers, smoothed.money, smoothed.favourites)
        if exact.pivot(patience * size):
            break
    return exact, smoothed.u


@lean_kernel
def _prefers_another(u: Rows, near: Rows, cheapness: Floats) -> bool:
    """Tell whether some buyer's best buy in `u` is better than any in `near`."""
    for i in range(len(u.starts) - 1):
        best, better = 0.0, False
        for e in edges(near, i):
            best = max(best, near.values[e] * cheapness[near.goods[e]])
        for e in edges(u, i):
            better |= u.values[e] * cheapness[u.goods[e]] > best * (1 + TIE)
        if better:
            return True
    return False
