"""The program of a market with storage, and the duality gap that its answer has to pass.

A *node* `a` is a good in one stage, and `a + m` is the same good in the next. The program is

    maximise  Σ_i w_i·log Σ_a u_ia·x_ia
    subject to  Σ_i x_ia + I_a ≤ arrives_a + I_{a−m},  0 ≤ I_a ≤ room_a  and  x ≥ 0.

The oldest lot is sold first and expires first, so `room_a` is the sum of the lots that stay open.
At prices `p ≥ 0`, the stock is worth at most `Σ arrives_a·p_a + Σ room_a·max(p_{a+m} − p_a, 0)`,
which takes the place of `Σ c_j·p_j` in the bound of `certificate.py`.
"""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel
from fisher_gym.fisher.utility import Utility


class Network(NamedTuple):
    """Buyers, nodes, and the *edges* between them, which are sorted by buyer and then by node.

    Attributes:
        m: The number of goods.
        w: Each buyer's budget.
        firsts: Each buyer's first edge.
        buyers: Each edge's buyer.
        nodes: Each edge's node. Money that buyers keep is one more node, after all the others.
        u: Each edge's utility.
        arrives: What is delivered to each node.
        room: The most that each node can pass on to the next stage.
    """

    m: int
    w: Floats
    firsts: Ints
    buyers: Ints
    nodes: Ints
    u: Floats
    arrives: Floats
    room: Floats

    def by_buyer(self, values: Floats) -> Floats:
        """Return the sum over each buyer's edges."""
        return np.add.reduceat(values, self.firsts)

    def by_node(self, values: Floats) -> Floats:
        """Return the sum over each node's edges."""
        return np.bincount(self.nodes, values, len(self.room) + 1)[:-1].astype(float, copy=False)

    def at_edges(self, values: Floats, of_money: float) -> Floats:
        """Return the value of each edge's node."""
        return np.append(values, of_money)[self.nodes]


class Appraisal(NamedTuple):
    """A feasible welfare, and how far it can be below the optimum, as a share of all money."""

    welfare: float
    gap: float


def network_of(
    u: Floats, w: Floats, stages: Ints, arrives: Floats, kept: Floats, utility: Utility
) -> Network:
    """Return the network, which ends at the last buyer's stage."""
    m, end = u.shape[1], stages[-1] + 1
    u = utility.with_money(u, 1.0)
    buyers, goods = np.nonzero(u)
    nodes = np.where(goods < m, stages[buyers] * m + goods, end * m)
    firsts = np.searchsorted(buyers, np.arange(len(w)))
    room = np.append(kept[1:end], np.zeros(m))
    return Network(
        m, w, firsts, buyers.copy(), nodes, u[buyers, goods], arrives[:end].ravel(), room
    )


def appraised(net: Network, x: Floats, p: Floats) -> Appraisal:
    """Return the welfare of `x`, cut to the stock on hand, and its gap at the prices `p`."""
    x = x * net.at_edges(_shares_met(net.by_node(x), net.arrives, net.room, net.m), 1.0)
    kept = x[net.nodes == len(p)].sum()
    utilities = net.by_buyer(net.u * x)
    bang = np.maximum.reduceat(net.u / net.at_edges(p, 1.0), net.firsts)
    rises = np.maximum(p[net.m :] - p[: -net.m], 0)
    worth = np.sum(net.arrives * p) + np.sum(net.room[: -net.m] * rises) + kept
    gap = worth - net.w.sum() + np.sum(net.w * np.log(net.w * bang / utilities))
    return Appraisal(float(np.sum(net.w * np.log(utilities)) - kept), float(gap / net.w.sum()))


@kernel
def _shares_met(demand: Floats, arrives: Floats, room: Floats, m: int) -> Floats:
    shares, stored = np.ones(len(demand)), np.zeros(m)
    for a in range(len(demand)):
        on_hand = stored[a % m] + arrives[a]
        if demand[a] > on_hand:
            shares[a] = on_hand / demand[a]
        stored[a % m] = min(max(on_hand - demand[a], 0.0), room[a])
    return shares
