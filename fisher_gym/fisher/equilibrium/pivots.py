"""The exact method of `exchange.py` on a dense market, whose pools say which edge to add next."""

import math

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.exchange import TIE, WIDEST_TIE, link, settle
from fisher_gym.fisher.equilibrium.forest import NONE, Forest, attach, detach
from fisher_gym.fisher.equilibrium.pools import join, keenest, leave


@lean_kernel
def optimise(f: Forest, u: Floats, w: Floats, c: Floats, search: int) -> bool:
    """Pivot from any spending to the equilibrium for supply `c`. Return whether it was reached.

    Each pivot takes the best edge of the first `search` buyers and pools, if they have one.
    """
    m = len(c)
    pooled, pending = f.ratio[0, :, m], NONE
    for j in range(m):
        if f.nodes[j].parent == NONE:
            f.nodes[j].pending, pending = pending, j
    tie, cursor, seen = TIE, 0, math.nan
    for pivot in range(1, 1000 + 50 * (len(w) + m) * min(m, 100)):
        while pending != NONE:
            pending, loose, _ = settle(f.nodes, f.order, f.cheapness, pooled, w, c, pending)
            _pool_if_leaf(f, u, w, loose)
        v, k, gain, cursor = _best_edge(f, u, 1 + tie, cursor, search)
        if v == NONE:
            return True
        # Only rounding can bring the same gain back, so widen what counts as a tie.
        if gain == seen and gain < 1 + WIDEST_TIE:
            tie = min(2 * (gain - 1), WIDEST_TIE)
        if pivot & (pivot - 1) == 0 or pivot % 256 == 0:
            seen = gain
        pending = _add_edge(f, u, w, v, k)
        f.nodes[pending].pending = NONE
    return False


@lean_kernel
def _best_edge(
    f: Forest, u: Floats, gain: float, v: int, search: int
) -> tuple[int, int, float, int]:
    """Look from node `v` on for a pool or buyer that gains more than `gain` at another good.

    Return that node, the good, the gain, and the node at which to resume.
    """
    m = len(f.cheapness)
    best, good, rows = NONE, NONE, 0
    for _ in range(2 * m):
        node = f.nodes[v]
        if f.ratio[0, v, m] > 0 if v < m else node.buyer != NONE:
            row = f.ratio[0, v] if v < m else u[node.buyer]
            # Floats that are not negative sort as their bits do, and integer maxima vectorise.
            bits = np.int64(0)
            for k in range(m):
                bits = max(bits, np.float64(row[k] * f.cheapness[k]).view(np.int64))
            bang = np.int64(bits).view(np.float64)
            if bang * node.price > gain:
                best, good, gain = v, 0, bang * node.price
                while row[good] * f.cheapness[good] < bang:
                    good += 1
            rows += 1
        v = v + 1 if v + 1 < 2 * m else 0
        if rows >= search and best != NONE:
            break
    return best, good, gain, v


@lean_kernel
def _add_edge(f: Forest, u: Floats, w: Floats, v: int, k: int) -> int:
    """Let the buyer `v`, or the keenest in pool `v`, spend on good `k`. Return their root."""
    nodes, m = f.nodes, len(f.cheapness)
    buyer = v
    if v < m:
        i = keenest(f, u, v, k)
        leave(f, u, w, i, v)
        buyer = m
        while nodes[buyer].buyer != NONE:
            buyer += 1
        nodes[buyer].buyer = i
        attach(nodes, buyer, v, w[i], u[i, v])

    root, loose = link(nodes, buyer, k, u[nodes[buyer].buyer, k])
    _pool_if_leaf(f, u, w, loose)
    return root


@lean_kernel
def _pool_if_leaf(f: Forest, u: Floats, w: Floats, buyer: int) -> None:
    if buyer != NONE and f.nodes[buyer].child == NONE:
        node = f.nodes[buyer]
        join(f, u, w, node.buyer, node.parent)
        detach(f.nodes, buyer)
        node.buyer = NONE
