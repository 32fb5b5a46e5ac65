"""Gaussian elimination for a banded Laplacian, whose weights span twenty orders of magnitude.

The matrix has `−links[a, k]` between the nodes `a` and `a + k + 1`, and its rows sum to `ground`.
Each pivot is found by adding up its row, as Grassmann, Taksar and Heyman do for Markov chains. The
usual subtraction on the diagonal would lose the ground beside the heavy links.
"""

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel, uint


@lean_kernel
def link_goods(firsts: Ints, nodes: Ints, pulls: Floats, links: Floats, ground: Floats) -> None:
    """Link each two nodes of a buyer by the product of their pulls. Money's node is the ground."""
    for i in range(len(firsts)):
        end = firsts[i + 1] if i + 1 < len(firsts) else len(nodes)
        has_money = nodes[end - 1] == len(ground)
        goods_end = end - has_money
        for e in range(firsts[i], goods_end):
            a, pull = nodes[e], pulls[e]
            for f in range(uint(e + 1), uint(goods_end)):
                links[uint(a), uint(nodes[f] - a - 1)] += pull * pulls[f]
            if has_money:
                ground[a] += pull * pulls[goods_end]


@lean_kernel
def factorise(links: Floats, ground: Floats, pivots: Floats) -> None:
    """Eliminate the nodes in order, in place."""
    size, width = links.shape
    for a in range(size):
        pivot = ground[a]
        for k in range(width):
            pivot += links[a, k]
        pivots[a] = pivot
        for k in range(min(width, size - a - 1)):
            b, share = a + k + 1, links[a, k] / pivot
            ground[b] += share * ground[a]
            row, further = links[b], links[a, k + 1 :]
            for d in range(len(further)):
                row[d] += share * further[d]


@lean_kernel
def substitute(links: Floats, pivots: Floats, y: Floats) -> None:
    """Turn the right side `y` into the solution."""
    size, width = links.shape
    for a in range(size):
        y[a] /= pivots[a]
        for k in range(min(width, size - a - 1)):
            y[a + k + 1] += links[a, k] * y[a]
    for a in range(size - 1, -1, -1):
        pull = 0.0
        for k in range(min(width, size - a - 1)):
            pull += links[a, k] * y[a + k + 1]
        y[a] += pull / pivots[a]
