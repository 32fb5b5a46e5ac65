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

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.certificate import FREE
from fisher_gym.fisher.equilibrium.forest import NONE, Nodes, attach, detach, reroot

TIE = 1e-12  # a relative gain below this is rounding
WIDEST_TIE = 3e-10
_DRY = 1e-15  # so is a flow below this share of its subtree's money


@lean_kernel
def settle(
    nodes: Nodes, order: Ints, cheapness: Floats, pooled: Floats, w: Floats, c: Floats, root: int
) -> tuple[int, int, int]:
    """Move the money in one tree as far towards its minimum as it goes.

    `pooled` is the money that leaves spend on each good. Return the next root to settle, the buyer
    who lost an edge, if any, and the tree's size.
    """
    m = len(c)
    size, level, dearest = _price_tree(nodes, order, pooled, w, c, root)
    if dearest != root:
        reroot(nodes, dearest)
        nodes[dearest].pending = nodes[root].pending
        return dearest, NONE, size

    step, dry = 1.0, NONE
    for t in range(size - 1, -1, -1):
        v = order[t]
        node = nodes[v]
        node.price *= level
        if v < m:
            cheapness[v] = 1 / max(node.price, FREE)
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
        node = nodes[order[t]]
        node.flow = max((1 - step) * node.flow + step * node.target, 0.0)
    if dry == NONE:
        return nodes[root].pending, NONE, size

    buyer, severed = (nodes[dry].parent, dry) if dry < m else (dry, nodes[dry].child)
    detach(nodes, dry)
    reroot(nodes, severed)
    nodes[severed].pending = root
    return severed, buyer, size


@lean_kernel
def _price_tree(
    nodes: Nodes, order: Ints, pooled: Floats, w: Floats, c: Floats, root: int
) -> tuple[int, float, int]:
    """Order a tree and price it relative to its root. Return its size, price level and best root.

    Flows are summed from the leaves, so the root takes their rounding and must not be small.
    """
    m = len(c)
    order[0], nodes[root].price = root, 1.0
    dearest, most = root, 32 * c[root]
    t, size, value, budget = 0, 1, 0.0, 0.0
    while t < size:
        v = order[t]
        node = nodes[v]
        if v < m:
            if t > 0:
                node.price = nodes[node.parent].price * node.worth
            node.value, node.budget = node.price * c[v], pooled[v]
            if node.value > most:
                dearest, most = v, node.value
        else:
            node.price = nodes[node.parent].price / node.worth
            node.value, node.budget = 0.0, w[node.buyer]
        value += node.value
        budget += node.budget
        child = node.child
        while child != NONE:
            order[size] = child
            size += 1
            child = nodes[child].sibling
        t += 1
    return size, budget / value if c[root] < math.inf else 1.0, dearest


@lean_kernel
def link(nodes: Nodes, buyer: int, k: int, worth: float) -> tuple[int, int]:
    """Let a buyer spend on good `k`. Return their root, and the buyer who lost an edge, if any."""
    m = len(nodes) // 2
    reroot(nodes, k)
    root, dry = buyer, buyer
    while nodes[root].parent != NONE:
        if root >= m and nodes[root].flow < nodes[dry].flow:
            dry = root
        root = nodes[root].parent
    if root != k:
        attach(nodes, k, buyer, 0.0, worth)
        return root, NONE

    # The edge closes a cycle. Send money round it until another edge runs dry.
    amount, v = nodes[dry].flow, buyer
    while v != k:
        nodes[v].flow += amount if v < m else -amount
        v = nodes[v].parent
    detach(nodes, dry)
    reroot(nodes, buyer)
    attach(nodes, buyer, k, amount, worth)
    return k, dry
