"""Newton's system for buyers who substitute: a graph Laplacian, solved by conjugate gradients.

    H = diag(ground) + Σ_i (diag(b_i) − b_i·b_iᵀ / Σ_j b_ij),    where b_ij is the money on an edge.

This is the graph of buyers and goods with the buyers eliminated. Where it is well connected, its
diagonal is preconditioner enough. Where it is nearly a forest, Gaussian elimination makes one:
a node's neighbours are joined by a random tree in place of a clique, so the graph never grows
(Kyng and Sachdeva, "Approximate Gaussian Elimination for Laplacians", 2016).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.fisher.equilibrium.sparse.rows import Indices, Rows, edges, sint

_Links = NDArray[np.int32]
_END = -1
_GOLDEN = (5**0.5 - 1) / 2
_WIDEST = (0, 8, 10_000)
_SLOW = 40  # steps of conjugate gradients
_ROOM = 6  # entries of the factor, per edge


class Factor(NamedTuple):
    """Node `order[t]` was eliminated at step `t`, and row `t` has its neighbours' shares of it."""

    order: Indices
    shares: Rows
    pivots: Floats


class _Graph(NamedTuple):
    """Edge `e` has the ends `2e` and `2e + 1`, each in the chain of its node."""

    first: _Links
    after: _Links
    across: _Links  # the node at the other end
    weight: Floats  # 0 once the edge is gone
    degree: _Links
    ground: Floats


class Laplacians:
    """Solves a series of systems, and eliminates wider nodes whenever one has been slow."""

    def __init__(self) -> None:
        self._level = 0

    def solve(self, b: Rows, ground: Floats, rhs: Floats, mu: float) -> Floats:
        """Return roughly `H⁻¹·rhs`, where `ground` is about `mu` times the money on each good."""
        widest = _WIDEST[self._level]
        # Short of full elimination, the slowest modes show only in a residual this much smaller.
        tolerance = 0.1 if widest == _WIDEST[-1] else min(0.2, mu**0.5)
        precondition = inverse(b, ground, widest)
        x, residual, direction = np.zeros_like(rhs), rhs.copy(), np.zeros_like(rhs)
        first = last = 0.0
        for step in range(2 * _SLOW):
            if step == _SLOW:
                self._level = min(self._level + 1, len(_WIDEST) - 1)
            guess = precondition(residual)
            size = np.einsum("j,j", residual, guess)  # BLAS would wake its threads
            first = first or size
            if not size > tolerance**2 * first:
                break
            direction = guess + (size / last if last else 0.0) * direction
            image = _multiply(b, ground, direction)
            length, last = size / np.einsum("j,j", direction, image), size
            x += length * direction
            residual -= length * image
        return x


def inverse(b: Rows, ground: Floats, widest: int = _WIDEST[-1]) -> Callable[[Floats], Floats]:
    """Return an approximation of `H⁻¹`, in which nodes of up to `widest` edges are eliminated."""
    if widest:
        return partial(_substitute, _factor(b, ground, widest))
    return partial(np.multiply, 1 / _diagonal(b, ground))


@kernel
def _multiply(b: Rows, ground: Floats, x: Floats) -> Floats:
    image = ground * x
    for i in range(len(b.starts) - 1):
        # Differences from one of the buyer's goods keep the digits that a common shift would take.
        base, total, mean = x[b.goods[b.starts[i]]], 0.0, 0.0
        for e in edges(b, i):
            total += b.values[e]
            mean += b.values[e] * (x[b.goods[e]] - base)
        mean /= total
        for e in edges(b, i):
            image[b.goods[e]] += b.values[e] * (x[b.goods[e]] - base - mean)
    return image


@kernel
def _diagonal(b: Rows, ground: Floats) -> Floats:
    diagonal = ground.copy()
    for i in range(len(b.starts) - 1):
        total = 0.0
        for e in edges(b, i):
            total += b.values[e]
        for e in edges(b, i):
            diagonal[b.goods[e]] += b.values[e] * (total - b.values[e]) / total
    return diagonal


@kernel
def _substitute(factor: Factor, rhs: Floats) -> Floats:
    order, shares, pivots = factor
    x = np.zeros(len(pivots))
    for j in range(len(rhs)):
        x[j] = rhs[j]
    for t in range(len(order)):
        for e in edges(shares, t):
            x[shares.goods[e]] += shares.values[e] * x[order[t]]
    for v in range(len(x)):
        x[v] /= pivots[v]
    for t in range(len(order) - 1, -1, -1):
        for e in edges(shares, t):
            x[order[t]] += shares.values[e] * x[shares.goods[e]]
    return x[: len(rhs)]


@kernel
def _factor(b: Rows, ground: Floats, widest: int) -> Factor:
    """Eliminate nodes, those of few edges first. The ones that are left keep their diagonal."""
    g = _graph(b, ground)
    size, room = len(g.first), _ROOM * len(b.values)
    shares = Rows(np.zeros(size + 1, np.uint32), np.empty(room, np.uint32), np.empty(room))
    order, pivots = np.empty(size, np.uint32), np.empty(size)
    left, place, ends = np.arange(size), np.full(size, _END), np.empty(size, np.int64)
    done, limit = 0, 1
    while done < size and limit <= widest:
        before, kept = size - done, 0
        for v in left[:before]:
            if g.degree[v] <= limit and shares.starts[done] + g.degree[v] <= room:
                count = _neighbours(g, v, place, ends)
                pivots[v] = _eliminate(g, v, ends[:count], shares, done)
                order[done] = v
                done += 1
            else:
                left[kept] = v
                kept += 1
        if kept > 0.8 * before:
            limit += 1 + limit // 3
    for v in left[: size - done]:
        pivots[v], end = g.ground[v], g.first[v]
        while end != _END:
            pivots[v] += g.weight[end >> 1]
            end = g.after[end]
    return Factor(order[:done], shares, pivots)


@kernel
def _graph(b: Rows, ground: Floats) -> _Graph:
    """Return the graph of the goods and then the buyers. A buyer of two goods is one edge."""
    size, count = len(ground), 0
    for i in range(len(b.starts) - 1):
        size += len(edges(b, i)) != 2
    first, degree = np.full(size, _END, np.int32), np.zeros(size, np.int32)
    after, across = np.empty(2 * len(b.values), np.int32), np.empty(2 * len(b.values), np.int32)
    g = _Graph(first, after, across, np.empty(len(b.values)), degree, np.zeros(size))
    for j in range(len(ground)):
        g.ground[j] = ground[j]
    buyer = len(ground)
    for i in range(len(b.starts) - 1):
        if len(edges(b, i)) != 2:
            for e in edges(b, i):
                count = _connect(g, count, buyer, sint(b.goods[e]), b.values[e])
            buyer += 1
        else:
            e = sint(b.starts[i])
            weight = 1 / (1 / b.values[e] + 1 / b.values[e + 1])
            count = _connect(g, count, sint(b.goods[e]), sint(b.goods[e + 1]), weight)
    return g


@lean_kernel
def _connect(g: _Graph, e: int, v: int, k: int, weight: float) -> int:
    g.weight[e] = weight
    _chain(g, 2 * e, v, k)
    _chain(g, 2 * e + 1, k, v)
    return e + 1


@lean_kernel
def _chain(g: _Graph, end: int, v: int, across: int) -> None:
    g.after[end], g.across[end], g.first[v] = g.first[v], across, end
    g.degree[v] += 1


@lean_kernel
def _neighbours(g: _Graph, v: int, place: Ints, ends: Ints) -> int:
    """List one end of `v` for each neighbour, the lightest first. Parallel edges are merged."""
    count, end = 0, g.first[v]
    while end != _END:
        k = g.across[end]
        if g.weight[end >> 1] > 0:
            if place[k] == _END:
                place[k] = ends[count] = end
                count += 1
            else:
                g.weight[place[k] >> 1] += g.weight[end >> 1]
                g.weight[end >> 1] = 0.0
                g.degree[k] -= 1
        end = g.after[end]
    stride = count
    while stride > 1:  # Shell's sort, since most lists are tiny and a few are long
        stride = stride // 3 + 1 if stride > 8 else 1
        for t in range(stride, count):
            end, s = ends[t], t
            while s >= stride and g.weight[ends[s - stride] >> 1] > g.weight[end >> 1]:
                ends[s] = ends[s - stride]
                s -= stride
            ends[s] = end
    for t in range(count):
        place[g.across[ends[t]]] = _END
    return count


@lean_kernel
def _eliminate(g: _Graph, v: int, ends: Ints, shares: Rows, step: int) -> float:
    """Join each neighbour of `v` to a heavier one, drawn by weight. Return the pivot."""
    start, pivot = sint(shares.starts[step]), g.ground[v]
    shares.starts[step + 1] = start + len(ends)
    heavier = shares.values[start : start + len(ends)]  # until it is replaced by the share
    total = 0.0
    for t in range(len(ends) - 1, -1, -1):
        heavier[t] = total
        total += g.weight[ends[t] >> 1]
    pivot += total
    for t in range(len(ends)):
        end = ends[t]
        j, share = sint(g.across[end]), g.weight[end >> 1] / pivot
        g.ground[j] += share * g.ground[v]
        g.weight[end >> 1] = share * heavier[t]
        if t + 1 < len(ends):
            draw = (start + t) * _GOLDEN
            mark, low, high = (draw - int(draw)) * heavier[t], t + 1, len(ends) - 1
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if heavier[middle] > mark else (low, middle)
            k = sint(g.across[ends[low]])
            g.across[end ^ 1] = k
            _chain(g, end, k, j)
        else:
            g.degree[j] -= 1
        shares.goods[start + t], heavier[t] = j, share
    return pivot
