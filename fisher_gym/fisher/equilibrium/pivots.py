"""The exact engine for linear buyers: an active-set method on the money `b_ij` that they spend.

    minimise    Σ_j s_j·log(s_j / c_j) − Σ_ij b_ij·log u_ij,    where s_j = Σ_i b_ij,
    subject to  Σ_j b_ij = w_i  and  b ≥ 0.

This is Shmyrev's form of the Eisenberg–Gale program, and `p_j = s_j / c_j` are the equilibrium
prices. On a given forest the minimum has a closed form: the edges fix the ratios of a tree's
prices, and its budgets fix their level. The method moves money towards that minimum, drops each
edge that runs dry on the way, and then adds an edge to a good that some buyer would rather have.

Every edge that stays carries money, so every pivot lowers the objective and ties cannot make it
cycle. Supply is absent from the constraints, so any earlier solution is a feasible start.

A good of infinite supply is money that buyers keep. It adds no `s_j` term, and its price is 1. It
is the root of its tree, so it fixes that tree's level and takes whatever is not spent.
"""

import math

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.certificate import FREE
from fisher_gym.fisher.equilibrium.forest import NONE, Forest, attach, detach, reroot
from fisher_gym.fisher.equilibrium.pools import join, keenest, leave

_TIE = 1e-12  # a relative gain below this is rounding
_WIDEST_TIE = 3e-10
_DRY = 1e-15  # so is a flow below this share of its subtree's money


@lean_kernel
def optimise(f: Forest, u: Floats, w: Floats, c: Floats, search: int) -> bool:
    """Pivot from any spending to the equilibrium for supply `c`. Return whether it was reached.

    Each pivot takes the best edge of the first `search` buyers and pools, if they have one.
    """
    m = len(c)
    pending = NONE
    for j in range(m):
        if f.nodes[j].parent == NONE:
            f.nodes[j].pending, pending = pending, j
    tie, cursor, seen = _TIE, 0, math.nan
    for pivot in range(1, 1000 + 50 * (len(w) + m) * min(m, 100)):
        while pending != NONE:
            pending = _settle(f, u, w, c, pending)
        v, k, gain, cursor = _best_edge(f, u, 1 + tie, cursor, search)
        if v == NONE:
            return True
        # Only rounding can bring the same gain back, so widen what counts as a tie.
        if gain == seen and gain < 1 + _WIDEST_TIE:
            tie = min(2 * (gain - 1), _WIDEST_TIE)
        if pivot & (pivot - 1) == 0 or pivot % 256 == 0:
            seen = gain
        pending = _add_edge(f, u, w, v, k)
        f.nodes[pending].pending = NONE
    return False


@lean_kernel
def _settle(f: Forest, u: Floats, w: Floats, c: Floats, root: int) -> int:
    """Move the money in one tree as far towards its minimum as it goes. Return the next root."""
    nodes, m = f.nodes, len(c)
    size, level, dearest = _price_tree(f, u, w, c, root)
    if dearest != root:
        reroot(nodes, dearest)
        nodes[dearest].pending = nodes[root].pending
        return dearest

    step, dry = 1.0, NONE
    for t in range(size - 1, -1, -1):
        v = f.order[t]
        node = nodes[v]
        node.price *= level
        if v < m:
            f.cheapness[v] = 1 / max(node.price, FREE)
        if t > 0:
            nodes[node.parent].value += node.value
            nodes[node.parent].budget += node.budget
            shortage = node.value * level - node.budget
            node.target = shortage if v < m else -shortage
            if node.target <= _DRY * node.budget:
                reach = node.flow / (node.flow - min(node.target, 0.0)) if node.flow > 0 else 0.0
                if reach <= step:
                    step, dry = reach, v
    for t in range(1, size):
        node = nodes[f.order[t]]
        node.flow = max((1 - step) * node.flow + step * node.target, 0.0)
    if dry == NONE:
        return nodes[root].pending

    buyer, severed = (nodes[dry].parent, dry) if dry < m else (dry, nodes[dry].child)
    detach(nodes, dry)
    reroot(nodes, severed)
    _pool_if_leaf(f, u, w, buyer)
    nodes[severed].pending = root
    return severed


@lean_kernel
def _price_tree(f: Forest, u: Floats, w: Floats, c: Floats, root: int) -> tuple[int, float, int]:
    """Order a tree and price it relative to its root. Return its size, price level and best root.

    Flows are summed from the leaves, so the root takes their rounding and must not be small.
    """
    nodes, m = f.nodes, len(c)
    f.order[0], nodes[root].price = root, 1.0
    dearest, most = root, 32 * c[root]
    t, size, value, budget = 0, 1, 0.0, 0.0
    while t < size:
        v = f.order[t]
        node = nodes[v]
        if v < m:
            if t > 0:
                node.price = nodes[node.parent].price * u[nodes[node.parent].buyer, v]
            node.value, node.budget = node.price * c[v], f.ratio[0, v, m]
            if node.value > most:
                dearest, most = v, node.value
        else:
            node.price = nodes[node.parent].price / u[node.buyer, node.parent]
            node.value, node.budget = 0.0, w[node.buyer]
        value += node.value
        budget += node.budget
        child = node.child
        while child != NONE:
            f.order[size] = child
            size += 1
            child = nodes[child].sibling
        t += 1
    return size, budget / value if c[root] < math.inf else 1.0, dearest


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
        attach(nodes, buyer, v, w[i])

    reroot(nodes, k)
    root, dry = buyer, buyer
    while nodes[root].parent != NONE:
        if root >= m and nodes[root].flow < nodes[dry].flow:
            dry = root
        root = nodes[root].parent
    if root != k:
        attach(nodes, k, buyer, 0.0)
        return root

    # The edge closes a cycle. Send money round it until another edge runs dry.
    amount, v = nodes[dry].flow, buyer
    while v != k:
        nodes[v].flow += amount if v < m else -amount
        v = nodes[v].parent
    detach(nodes, dry)
    reroot(nodes, buyer)
    attach(nodes, buyer, k, amount)
    _pool_if_leaf(f, u, w, dry)
    return k


@lean_kernel
def _pool_if_leaf(f: Forest, u: Floats, w: Floats, buyer: int) -> None:
    node = f.nodes[buyer]
    if node.child == NONE:
        join(f, u, w, node.buyer, node.parent)
        detach(f.nodes, buyer)
        node.buyer = NONE
