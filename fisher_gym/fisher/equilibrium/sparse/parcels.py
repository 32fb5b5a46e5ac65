"""The exact method of `exchange.py` on a sparse market, from any spending.

A buyer who is cut into parcels with the same tastes has the same equilibrium. So the money on each
edge outside the forest is a parcel, a leaf in its good's pool, and spending with any number of
cycles is a valid start. Sweeps over the rows look for parcels that would rather have another good.
"""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel, uint
from fisher_gym.fisher.equilibrium.exchange import TIE, WIDEST_TIE, link, settle
from fisher_gym.fisher.equilibrium.forest import LONE, NONE, Nodes, attach, detach, reroot
from fisher_gym.fisher.equilibrium.sparse.rows import Indices, Rows, edges, sint

_UNLISTED, _LAST = 0, 1  # in a pool's chain, where edge `e` is `e + 2`
_CHURN = 1000  # times its total that a pool may turn over before it is added up again
_BATCH = 1_000_000  # nodes settled between two returns to Python, which handles Ctrl-C


class _State(NamedTuple):
    """A forest and its pools. A buyer's node `v` is a parcel of `owner[v]`, with `budgets[v]`."""

    nodes: Nodes
    order: Ints
    cheapness: Floats
    owner: Ints
    budgets: Floats
    vacant: Ints  # a stack of buyers' nodes, whose height is its first entry
    parcels: Floats  # by edge
    pooled: Floats
    churn: Floats
    first: Indices
    after: Indices


class Exact:
    """Pivots from the spending `money` of some `buyers`. The rest take their `favourites`."""

    def __init__(
        self, u: Rows, w: Floats, c: Floats, buyers: Indices, money: Rows, favourites: Indices
    ) -> None:
        m, size = len(c), len(u.values)
        self._u, self._w, self._c, self._doubtful = u, w, c, buyers.copy()
        self._state = _State(
            nodes=np.full(2 * m, LONE),
            order=np.zeros(2 * m, np.int64),
            cheapness=np.zeros(m),
            owner=np.zeros(2 * m, np.int64),
            budgets=np.zeros(2 * m),
            vacant=np.append(m, np.arange(m, 2 * m)),
            parcels=np.zeros(size),
            pooled=np.zeros(m),
            churn=np.zeros(m),
            first=np.full(m, _LAST, np.uint32),
            after=np.zeros(size, np.uint32),
        )
        self._state.parcels[favourites] = w
        self._state.parcels[favourites[buyers]] = 0.0
        _plant(self._state, u, buyers, money)

    def pivot(self, patience: float) -> bool:
        """Return whether the equilibrium was reached before `patience` nodes had been settled."""
        u, c, state = self._u, self._c, self._state
        root = _chain_roots(state.nodes)
        everyone = np.arange(len(self._w), dtype=np.uint32)
        buyers, tie = everyone, TIE
        while True:
            turn, worst = 0, 1.0
            while turn < len(state.nodes) + len(buyers) or root != NONE:
                turn, root, gain, work = _sweep(state, u, c, buyers, 1 + tie, turn, root)
                worst, patience = max(worst, gain), patience - work
                if patience < 0:
                    return False
            if worst == 1 and buyers is everyone:
                return True
            if 1 < worst < 1 + WIDEST_TIE:  # rounding could bring such gains back for ever
                tie = min(2 * tie, WIDEST_TIE)
            few = len(self._doubtful) < len(everyone) / 2
            buyers = self._doubtful if worst > 1 and few else everyone

    def prices(self) -> Floats:
        """Return the prices that the forest implies."""
        return np.array(self._state.nodes["price"][: len(self._c)])

    def spending(self) -> Rows:
        """Return the money on each edge that has any. That is the end of pivoting."""
        money = self._state.parcels
        paid = Rows(np.zeros_like(self._u.starts), np.empty_like(self._u.goods), money)
        size = _list_spending(self._state, self._u, self._w, paid)
        return Rows(paid.starts, paid.goods[:size].copy(), money[:size].copy())


class _Spanning(NamedTuple):
    """Kruskal's state. Each edge of `money` would join its good to its buyer's largest, the hub."""

    money: Rows
    buyers: Indices
    row_of: Indices  # by edge of `money`
    edge_of: Indices  # the same edge in the whole market
    hub: Indices  # by row
    node_of: Ints
    leader: Ints  # by good: these two are a union-find
    size: Ints


def _plant(s: _State, u: Rows, buyers: Indices, money: Rows) -> None:
    """Span the goods by the edges with the most money, and pool the others."""
    m, rows, count = len(s.pooled), len(buyers), len(money.values)
    row_of, edge_of, hub = (np.empty(size, np.uint32) for size in (count, count, rows))
    node_of, leader, size = np.full(rows, NONE), np.arange(m), np.ones(m, np.int64)
    span = _Spanning(money, buyers, row_of, edge_of, hub, node_of, leader, size)
    _deal(s, u, span)
    waiting, batch = np.arange(count, dtype=np.uint32), 4 * m
    while len(waiting):  # most edges close a cycle, so sort only the largest of those that do not
        amounts, rank = money.values[waiting], max(len(waiting) - batch, 0)
        largest = waiting[amounts >= np.partition(amounts, rank)[rank]]
        _span(s, u, span, largest[np.argsort(-money.values[largest])])
        waiting, batch = waiting[: _keep_bridges(span, waiting)], 2 * batch
    _pool_all(s, u)


@lean_kernel
def _deal(s: _State, u: Rows, span: _Spanning) -> None:
    """Cut each of the buyers into parcels, and find their hubs."""
    money = span.money
    for row, i in enumerate(span.buyers):
        k, end = uint(money.starts[row]), uint(money.starts[row + 1])
        for e in edges(u, i):
            span.edge_of[k] = e
            k += uint(u.goods[e] == money.goods[k])
            if k == end:
                break
        hub = uint(money.starts[row])
        for k in edges(money, row):
            span.row_of[k], s.parcels[span.edge_of[k]] = row, money.values[k]
            hub = k if money.values[k] > money.values[hub] else hub
        span.hub[row] = hub


@kernel
def _span(s: _State, u: Rows, span: _Spanning, order: Indices) -> None:
    for k in order:
        ours, theirs = _trees(span, k)
        if ours == theirs:
            continue
        row, j, e = span.row_of[k], sint(span.money.goods[k]), span.edge_of[k]
        if span.node_of[row] == NONE:
            hub = sint(span.edge_of[span.hub[row]])
            span.node_of[row] = _occupy(s, u, sint(span.buyers[row]), hub)
        v = span.node_of[row]
        s.budgets[v] += s.parcels[e]
        if span.size[theirs] <= span.size[ours]:  # the smaller tree is the quicker to reroot
            lower, upper, small, large = j, v, theirs, ours
        else:
            lower, upper, small, large = v, j, ours, theirs
        reroot(s.nodes, lower)
        attach(s.nodes, lower, upper, s.parcels[e], u.values[e])
        s.parcels[e], span.leader[small] = 0.0, large
        span.size[large] += span.size[small]


@lean_kernel
def _keep_bridges(span: _Spanning, waiting: Indices) -> int:
    """Move the edges that would join two trees to the front, and return their number."""
    kept = 0
    for k in waiting:
        ours, theirs = _trees(span, k)
        waiting[kept] = k
        kept += ours != theirs
    return kept


@lean_kernel
def _trees(span: _Spanning, k: int) -> tuple[int, int]:
    goods = span.money.goods
    hub = sint(goods[span.hub[span.row_of[k]]])
    return _leader(span.leader, hub), _leader(span.leader, sint(goods[k]))


@lean_kernel
def _pool_all(s: _State, u: Rows) -> None:
    for e in range(len(s.parcels)):
        if s.parcels[e] > 0:
            _enlist(s, u, e, s.parcels[e])


@lean_kernel
def _leader(leader: Ints, j: int) -> int:
    while leader[j] != j:
        leader[j] = leader[leader[j]]
        j = leader[j]
    return j


@lean_kernel
def _chain_roots(nodes: Nodes) -> int:
    root = NONE
    for j in range(len(nodes) // 2):
        if nodes[j].parent == NONE:
            nodes[j].pending, root = root, j
    return root


@kernel
def _sweep(
    s: _State, u: Rows, c: Floats, buyers: Indices, least: float, turn: int, root: int
) -> tuple[int, int, float, int]:
    """Give each node, then each of `buyers`, a turn to gain more than `least` at another good.

    Return the next turn, the next root to settle, the largest gain and the nodes settled.
    """
    nodes, worst, work = s.nodes, 1.0, 0
    while work < _BATCH:
        if root != NONE:
            root, loose, size = settle(nodes, s.order, s.cheapness, s.pooled, s.budgets, c, root)
            _pool_if_leaf(s, u, loose)
            work += size
            continue
        turn, v, e, gain = _next_gain(s, u, buyers, least, turn)
        if v == NONE:
            break
        root, loose = link(nodes, v, sint(u.goods[e]), u.values[e])
        _pool_if_leaf(s, u, loose)
        nodes[root].pending, worst = NONE, max(worst, gain)
    return turn, root, worst, work


@lean_kernel
def _next_gain(
    s: _State, u: Rows, buyers: Indices, least: float, start: int
) -> tuple[int, int, int, float]:
    """Return the turn after the next that gains, with its node, its new edge and its gain."""
    nodes, end = s.nodes, len(s.nodes) + len(buyers)
    for turn in range(start, end):
        in_forest = turn < len(nodes)
        if in_forest and nodes[turn].buyer == NONE:
            continue
        i = s.owner[turn] if in_forest else sint(buyers[turn - len(nodes)])
        best, worst = 0.0, np.inf
        for e in edges(u, i):
            bang = u.values[e] * s.cheapness[u.goods[e]]
            best, worst = max(best, bang), min(worst, bang if s.parcels[e] > 0 else np.inf)
        gain = best * nodes[turn].price if in_forest else best / worst
        if gain > least:
            wanted = held = NONE
            for e in edges(u, i):
                bang = u.values[e] * s.cheapness[u.goods[e]]
                wanted = sint(e) if bang == best else wanted
                held = sint(e) if bang == worst and s.parcels[e] > 0 else held
            return turn + 1, turn if in_forest else _leave_pool(s, u, i, held), wanted, gain
    return end, NONE, NONE, 1.0


@lean_kernel
def _occupy(s: _State, u: Rows, i: int, e: int) -> int:
    """Turn the parcel on buyer `i`'s edge `e` into a node, and return that."""
    v = s.vacant[s.vacant[0]]
    s.vacant[0] -= 1
    s.nodes[v].buyer, s.owner[v], s.budgets[v], s.parcels[e] = v, i, s.parcels[e], 0.0
    attach(s.nodes, v, sint(u.goods[e]), s.budgets[v], u.values[e])
    return v


@lean_kernel
def _leave_pool(s: _State, u: Rows, i: int, e: int) -> int:
    v, j = _occupy(s, u, i, e), u.goods[e]
    s.churn[j] += s.pooled[j]
    s.pooled[j] -= s.budgets[v]
    if s.churn[j] > _CHURN * s.pooled[j]:  # or rounding would drown what is left
        s.pooled[j], s.churn[j], member = 0.0, 0.0, s.first[j]
        while member != _LAST:
            s.pooled[j] += s.parcels[member - 2]
            member = s.after[member - 2]
    return v


@lean_kernel
def _pool_if_leaf(s: _State, u: Rows, v: int) -> None:
    if v != NONE and s.nodes[v].child == NONE:
        e = _edge(u, s.owner[v], s.nodes[v].parent)
        s.parcels[e] += s.budgets[v]
        _enlist(s, u, e, s.budgets[v])
        detach(s.nodes, v)
        s.nodes[v].buyer = NONE
        s.vacant[0] += 1
        s.vacant[s.vacant[0]] = v


@lean_kernel
def _enlist(s: _State, u: Rows, e: int, money: float) -> None:
    j = u.goods[e]
    s.pooled[j] += money
    if s.after[e] == _UNLISTED:
        s.after[e], s.first[j] = s.first[j], e + 2


@lean_kernel
def _edge(u: Rows, i: int, j: int) -> int:
    low, high = sint(u.starts[i]), sint(u.starts[i + 1]) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if u.goods[middle] < j else (low, middle)
    return low


@lean_kernel
def _list_spending(s: _State, u: Rows, w: Floats, paid: Rows) -> int:
    """Add the forest's flows to `paid.values`, which holds the parcels, and close up its zeros."""
    starts, goods, money = paid
    m = len(s.pooled)
    for v in range(2 * m):
        node = s.nodes[v]
        if node.parent != NONE:
            buyer, j = (node.parent, v) if v < m else (v, node.parent)
            money[_edge(u, s.owner[buyer], j)] += node.flow
    size = 0
    for i in range(len(w)):
        total = 0.0
        for e in edges(u, i):
            total += money[e]
            goods[size], money[size] = u.goods[e], money[e]
            size += money[size] > 0
        starts[i + 1] = size
        for e in range(starts[i], starts[i + 1]):
            money[e] *= w[i] / total  # a small buyer's flows carry a large subtree's rounding
    return size
