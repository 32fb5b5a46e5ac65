"""The spending forest: which buyer spends on which good, as a graph with no cycle.

Nodes `0 … m−1` are the goods. A forest has at most `m` buyers who split their budgets, and they
take the nodes `m … 2m−1`. Every tree is rooted at a good. The other buyers are leaves, and
`pools.py` keeps them out of the trees, so that a pivot's cost does not depend on their number.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel

NONE = -1
BLOCK = 32  # consecutive buyers, per good, that share a leaf of the pools' tournament

Nodes = NDArray[Any]
_NODE = np.dtype(
    [
        ("parent", np.int64),
        ("child", np.int64),  # the first child, from which `sibling` leads to the others
        ("sibling", np.int64),
        ("buyer", np.int64),  # the row of `u` that a buyer's node stands for
        ("pending", np.int64),  # the next root whose tree has yet to be settled
        ("flow", np.float64),  # money on the edge to the parent
        ("worth", np.float64),  # `u_ij` on that edge
        ("target", np.float64),  # the flow at which the tree's goods would clear
        ("price", np.float64),  # of a unit of the good, or of a unit of the buyer's utility
        ("value", np.float64),  # of the goods in the subtree
        ("budget", np.float64),  # of the buyers in the subtree
    ],
    align=True,
)
LONE = np.array((NONE,) * 5 + (0.0,) * 6, _NODE)


class Forest(NamedTuple):
    """The arrays of one forest or, with a leading axis, of a batch."""

    nodes: Nodes
    order: Ints  # one tree's nodes, parents first
    cheapness: Floats  # 1 / price
    ratio: Floats  # these three are the pools
    first: Ints
    after: Ints


def allocate(episodes: int, buyers: int, goods: int) -> Forest:
    """Return a batch of forests in which nobody spends anything yet."""
    blocks = -(-buyers // (BLOCK * goods))
    return Forest(
        np.full((episodes, 2 * goods), LONE),
        np.zeros((episodes, 2 * goods), np.int64),
        np.zeros((episodes, goods)),
        np.zeros((episodes, 2 * blocks - 1, goods, goods + 1)),
        np.full((episodes, blocks, goods), NONE, np.int64),
        np.zeros((episodes, buyers), np.int64),
    )


def footprint(buyers: int, goods: int) -> int:
    """Return the memory of one forest, in units of 8 bytes."""
    return sum(math.prod(a.shape[1:]) * a.itemsize for a in allocate(0, buyers, goods)) // 8


@lean_kernel
def select(batch: Forest, e: int) -> Forest:
    """Return a view of one forest of a batch. It counts no references: for lean kernels only."""
    nodes, order, cheapness, ratio, first, after = batch
    return Forest(nodes[e], order[e], cheapness[e], ratio[e], first[e], after[e])


@lean_kernel
def attach(nodes: Nodes, v: int, parent: int, flow: float, worth: float) -> None:
    """Hang the root `v` under `parent`."""
    nodes[v].parent = parent
    nodes[v].flow = flow
    nodes[v].worth = worth
    nodes[v].sibling = nodes[parent].child
    nodes[parent].child = v


@lean_kernel
def detach(nodes: Nodes, v: int) -> None:
    """Remove the edge from `v` to its parent."""
    parent = nodes[v].parent
    elder = nodes[parent].child
    if elder == v:
        nodes[parent].child = nodes[v].sibling
    else:
        while nodes[elder].sibling != v:
            elder = nodes[elder].sibling
        nodes[elder].sibling = nodes[v].sibling
    nodes[v].parent = NONE


@lean_kernel
def reroot(nodes: Nodes, v: int) -> None:
    """Make `v` the root of its tree, by turning round the edges above it."""
    below, below_flow, below_worth = NONE, 0.0, 0.0
    while v != NONE:
        above, flow, worth = nodes[v].parent, nodes[v].flow, nodes[v].worth
        if above != NONE:
            detach(nodes, v)
        if below != NONE:
            attach(nodes, v, below, below_flow, below_worth)
        below, below_flow, below_worth, v = v, flow, worth, above
