"""Linear markets from a cold start, and along a path of supplies.

A pivot moves about one buyer, so the start matters. A large market is first solved on growing
samples of its buyers, and each sample starts from the prices of the one before.
"""

import math

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.core.threads import RowThreads
from fisher_gym.fisher.equilibrium.certificate import FREE, SolverError, certify_linear, require
from fisher_gym.fisher.equilibrium.forest import NONE, Forest, allocate, select
from fisher_gym.fisher.equilibrium.pivots import optimise
from fisher_gym.fisher.equilibrium.pools import fill
from fisher_gym.fisher.utility import Utility

_GROWTH = 4  # of one sample over the last
_SMALLEST_SAMPLE = 4  # buyers per good
_COLD_SEARCH, _WARM_SEARCH = 12, 64  # along a path of supplies, better edges halve the pivots
_GOLDEN = (math.sqrt(5) - 1) / 2


class LinearSolution:
    """Certified equilibria of markets that share `c`, and `u` too if it has one entry.

    `prices`, `welfare` and `gaps` have an entry per market. `forest` and `allocation` describe
    the last one. A good with an infinite `c` is money that buyers keep.
    """

    def __init__(self, u: Floats, w: Floats, c: Floats) -> None:
        n, m = u.shape[1:]
        self.forest = Forest(*(part[0] for part in allocate(1, n, m)))
        self.prices = np.zeros((len(w), m))
        self.welfare, self.gaps = np.zeros(len(w)), np.zeros(len(w))
        edges = np.zeros(n + m, np.int64), np.zeros(n + m, np.int64), np.zeros(n + m)
        size = _solve(self.forest, u, w, c, *edges, self.prices, self.welfare, self.gaps)
        require(self.gaps)
        self._buyers, self._goods, self._amounts = (part[:size] for part in edges)

    def allocation(self) -> Floats:
        """Return how much of each good each buyer gets."""
        x = np.zeros((len(self.forest.after), self.prices.shape[1]))
        x[self._buyers, self._goods] = self._amounts
        return x


@kernel
def _solve(
    f: Forest,
    us: Floats,
    ws: Floats,
    c: Floats,
    buyers: Ints,
    goods: Ints,
    amounts: Floats,
    prices: Floats,
    welfare: Floats,
    gaps: Floats,
) -> int:
    sample, size = np.zeros(ws.shape[1]), 0
    for e in range(len(ws)):
        u, w = us[e % len(us)], ws[e]
        _start(f, u, w, c, sample)
        for j in range(len(c)):
            prices[e, j] = f.nodes[j].price
        size = _list_edges(f, w, buyers, goods, amounts)
        welfare[e], gaps[e] = certify_linear(
            u, w, c, prices[e], buyers[:size], goods[:size], amounts[:size]
        )
    return size


@lean_kernel
def _start(f: Forest, u: Floats, w: Floats, c: Floats, sample: Floats) -> None:
    """Solve from nothing. `sample` is scratch, the size of `w`."""
    m, present, total = len(c), 0, 0.0
    for i in range(len(w)):
        present += w[i] > 0
        total += w[i]
    thinning = 1
    while present >= thinning * _GROWTH * _SMALLEST_SAMPLE * m:
        thinning *= _GROWTH
    _guess(f, u, w, c)
    while thinning >= 1:
        # Buyers are drawn in proportion to budget, so one with a large budget is never missed.
        quantum = total * thinning / present if thinning > 1 else 0.0
        for i in range(len(w)):
            draw = (i + 1) * _GOLDEN
            sample[i] = max(w[i], quantum) if w[i] > (draw - int(draw)) * quantum else 0.0
        for j in range(m):
            # A good that the last sample ignored would look free, and draw a crowd.
            f.cheapness[j] = 1 / f.nodes[j].price if f.nodes[j].price > FREE else 0.0
        fill(f, u, sample)
        optimise(f, u, sample, c, _COLD_SEARCH)
        thinning //= _GROWTH


@lean_kernel
def _guess(f: Forest, u: Floats, w: Floats, c: Floats) -> None:
    """Set rough prices: those at which buyers spend in proportion to each good's whole worth."""
    m = len(c)
    for j in range(m):
        f.cheapness[j] = 0.0
    for i in range(0, len(w), 1 + len(w) // (1000 * m)):
        if w[i] > 0:
            worth = 0.0
            for j in range(m):
                worth += u[i, j] * c[j] if c[j] < math.inf else 0.0
            for j in range(m):
                f.cheapness[j] += u[i, j] * (w[i] / worth)
    for j in range(m):
        f.nodes[j].price = f.cheapness[j] if c[j] < math.inf else 1.0


@lean_kernel
def _list_edges(f: Forest, w: Floats, buyers: Ints, goods: Ints, money: Floats) -> int:
    """Write out who spends how much on what, and return the number of such edges."""
    blocks, m = f.first.shape
    size = 0
    for block in range(blocks):
        for j in range(m):
            i = f.first[block, j]
            while i != NONE:
                buyers[size], goods[size], money[size] = i, j, w[i]
                size += 1
                i = f.after[i]
    for v in range(m, 2 * m):
        i = f.nodes[v].buyer
        if i != NONE:
            buyers[size], goods[size], money[size] = i, f.nodes[v].parent, f.nodes[v].flow
            own, total, j = size, money[size], f.nodes[v].child
            size += 1
            while j != NONE:
                buyers[size], goods[size], money[size] = i, j, f.nodes[j].flow
                total += money[size]
                size += 1
                j = f.nodes[j].sibling
            for e in range(own, size):  # a small buyer's flows carry a large subtree's rounding
                money[e] *= w[i] / total
    return size


def follow(
    forests: Forest,
    utility: Utility,
    us: Floats,
    ws: Floats,
    supply: Floats,
    active: Bools,
    prices: Floats,
    threads: RowThreads,
) -> Floats:
    """Pivot each active forest to its row of `supply`. Return `prices` with those rows rewritten.

    The forests and `us` include any money that buyers keep, and `supply` and `prices` do not.
    """
    prices = utility.with_money(prices, 1.0)
    arrays = forests, us, ws, utility.with_money(supply, np.inf), active, prices
    if not all(threads.run(lambda rows: _follow(*arrays, rows.start, rows.stop), len(supply))):
        raise SolverError("Pivoting did not reach the equilibrium for this supply.")
    return prices[:, : supply.shape[1]]


@lean_kernel
def _follow(
    forests: Forest,
    us: Floats,
    ws: Floats,
    supply: Floats,
    active: Bools,
    prices: Floats,
    start: int,
    stop: int,
) -> bool:
    for e in range(start, stop):
        if active[e]:
            f = select(forests, e)
            own = e if len(us) > 1 else 0
            if not optimise(f, us[own], ws[own], supply[e], _WARM_SEARCH):
                return False
            for j in range(supply.shape[1]):
                prices[e, j] = f.nodes[j].price
                if not prices[e, j] < math.inf:
                    return False
    return True
