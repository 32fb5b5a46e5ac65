"""Mehrotra's predictor-corrector method for the program of `network.py`.

Each amount has a price, and the optimum is where their products meet their targets:

    amount                      price                           product
    an edge's `x`               `p − β·u`                       0
    a buyer's utility           `β`, the cost of a unit of it   `w`
    a node's waste              `p`                             0
    what it stores, `I`         the fall of `p` to the next     0
    its spare room              the rise of `p` to the next     0

Eliminating all but `p` from Newton's equations leaves a band of width `m`, so a step's time grows
in proportion to the buyers and to the stages.
"""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.equilibrium.certificate import TOLERANCE, require
from fisher_gym.fisher.equilibrium.storage import band
from fisher_gym.fisher.equilibrium.storage.network import Appraisal, Network, appraised, network_of
from fisher_gym.fisher.utility import Utility

_MOST_STEPS = 300
_TO_THE_BOUNDARY = 0.95  # the share of the way that a step may go


class Parts(NamedTuple):
    """Views of a vector of amounts, prices or products, in the order of the table above."""

    edges: Floats
    buyers: Floats
    nodes: Floats
    stored: Floats
    spare: Floats


def welfare_with_storage(
    u: Floats, w: Floats, stages: Ints, arrives: Floats, kept: Floats, utility: Utility
) -> float:
    """Return the certified optimum for linear or quasi-linear buyers.

    Args:
        u: A row for each buyer, who wants something, and nothing that is not on offer.
        w: Their positive budgets.
        stages: Their stages, in rising order.
        arrives: By stage and good, what is delivered as the stage starts.
        kept: By stage and good, the most that can be left from before.
        utility: The buyers' utility function.
    """
    net = network_of(u, w, stages, arrives, kept, utility)
    point = _Point(net)
    for _ in range(_MOST_STEPS):
        if point.step() <= TOLERANCE * w.sum() and point.appraised().gap <= TOLERANCE:
            break
    welfare, gap = point.appraised()
    require(np.array([gap]))
    return welfare


class _Point:
    """Positive amounts and prices that meet every condition but those on their products."""

    def __init__(self, net: Network) -> None:
        self.net, self.stores = net, np.flatnonzero(net.room)
        sizes = len(net.u), len(net.w), len(net.room), len(self.stores), len(self.stores)
        self._cuts = np.cumsum(sizes)[:-1]
        self.amounts, self.prices, self.targets = np.zeros((3, sum(sizes)))
        self.amount, self.price = self._parts(self.amounts), self._parts(self.prices)
        self._parts(self.targets).buyers[:] = net.w
        # How far above its target each product is kept on the way. Even weights take fewest steps.
        self.weights = np.full(sum(sizes), 1 / np.count_nonzero(self.targets == 0))
        weight = self._parts(self.weights)
        weight.buyers[:] = net.by_buyer(weight.edges)
        # A good that is not on offer has no edges. Some waste there keeps the point inside.
        closed = (net.arrives == 0) & (np.roll(net.room, net.m) == 0)
        self.arrives = np.where(closed, 1.0, net.arrives)
        self._start()

    def _parts(self, vector: Floats) -> Parts:
        return Parts(*np.split(vector, self._cuts))

    def _start(self) -> None:
        """Sell stock at an even pace, at the prices that an equal bid on every edge gives."""
        net, amount, price, stores = self.net, self.amount, self.price, self.stores
        arrives, room = self.arrives.reshape(-1, net.m), net.room.reshape(-1, net.m)
        stored, sold, before = np.zeros_like(room), np.zeros_like(room), np.zeros(net.m)
        for stage, later in enumerate(range(len(room) - 1, -1, -1)):
            on_hand = before + arrives[stage]
            stored[stage] = before = np.minimum(on_hand, room[stage]) * later / (later + 1)
            sold[stage] = on_hand - before
        bid = net.w.sum() / len(net.u)
        price.nodes[:] = p = bid * (net.by_node(np.ones(len(net.u))) + 1) / sold.ravel()
        at_edges = net.at_edges(p, 1.0)
        amount.edges[:], amount.nodes[:] = bid / at_edges, bid / p
        amount.buyers[:] = net.by_buyer(net.u * amount.edges)
        price.buyers[:] = np.minimum.reduceat(at_edges / net.u, net.firsts) / 2
        price.edges[:] = at_edges - net.u * price.buyers[net.buyers]
        amount.stored[:] = stored.ravel()[stores]
        amount.spare[:] = net.room[stores] - amount.stored
        fall, least = p[stores] - p[stores + net.m], bid / np.minimum(amount.stored, amount.spare)
        price.stored[:], price.spare[:] = np.maximum(fall, 0) + least, np.maximum(-fall, 0) + least

    def appraised(self) -> Appraisal:
        """Return the welfare here, and its proven gap."""
        return appraised(self.net, self.amount.edges, self.price.nodes)

    def step(self) -> float:
        """Move towards the optimum, and return about the gap that is left, in money."""
        self._factorise()
        wanted = self.targets - self.amounts * self.prices
        d_amounts, d_prices = self._direction(wanted)
        length = min(self._reach(d_amounts, d_prices), 1.0)
        now = self._gap(self.amounts, self.prices)
        hoped = self._gap(self.amounts + length * d_amounts, self.prices + length * d_prices)
        wanted += now * min(hoped / now, 0.5) ** 2 * self.weights - length * d_amounts * d_prices
        d_amounts, d_prices = self._direction(wanted)
        length = min(_TO_THE_BOUNDARY * self._reach(d_amounts, d_prices), 1.0)
        self.amounts += length * d_amounts
        self.prices += length * d_prices
        return self._gap(self.amounts, self.prices)

    def _gap(self, amounts: Floats, prices: Floats) -> float:
        """Return the sum of the products that should be 0."""
        return float(np.sum(amounts * prices, where=self.targets == 0))

    def _reach(self, d_amounts: Floats, d_prices: Floats) -> float:
        """Return the multiple of a step at which an amount or a price becomes 0."""
        return 1 / max(-(d_amounts / self.amounts).min(), -(d_prices / self.prices).min(), 1e-9)

    def _factorise(self) -> None:
        """Factorise the response of excess spending to relative changes in `p`."""
        net, amount, price, stores = self.net, self.amount, self.price, self.stores
        p = price.nodes
        self._of_edges = amount.edges / price.edges
        self._of_buyers = net.by_buyer(net.u**2 * self._of_edges) + amount.buyers / price.buyers
        self._of_stores = 1 / (price.stored / amount.stored + price.spare / amount.spare)
        carried = self._of_stores * (price.stored - price.spare)
        ground = p * self._outflow(amount.edges, amount.nodes, carried)
        self._links, self._pivots = np.zeros((len(p), net.m)), np.empty(len(p))
        self._links[stores, -1] = self._of_stores * p[stores] * p[stores + net.m]
        pulls = net.u * self._of_edges * net.at_edges(p, 1.0) / np.sqrt(self._of_buyers)[net.buyers]
        band.link_goods(net.firsts, net.nodes, pulls, self._links, ground)
        band.factorise(self._links, ground, self._pivots)

    def _outflow(self, bought: Floats, wasted: Floats, stored: Floats) -> Floats:
        """Return what leaves each node, less what it has from the stage before."""
        outflow = self.net.by_node(bought) + wasted
        outflow[self.stores] += stored
        outflow[self.stores + self.net.m] -= stored
        return outflow

    def _direction(self, wanted: Floats) -> tuple[Floats, Floats]:
        """Return Newton's step in amounts and prices, for these changes in their products."""
        p, amount = self.price.nodes, self.amount
        alone = self._parts(wanted / self.prices)  # the change in each amount, if no price moved
        moved = self._parts(self._response(alone, np.zeros(len(p)))[0])
        outflow = self._outflow(
            amount.edges + moved.edges, amount.nodes + moved.nodes, amount.stored + moved.stored
        )
        relative = p * (outflow - self.arrives)
        band.substitute(self._links, self._pivots, relative)
        return self._response(alone, p * relative)

    def _response(self, alone: Parts, dp: Floats) -> tuple[Floats, Floats]:
        """Return the rest of Newton's step, given the step in `p`."""
        net, amount, price = self.net, self.amount, self.price
        at_edges = net.at_edges(dp, 0.0)
        gained = net.by_buyer(net.u * (alone.edges - self._of_edges * at_edges))
        d_beta = (alone.buyers - gained) / self._of_buyers
        d_slack = at_edges - net.u * d_beta[net.buyers]
        dx = alone.edges - self._of_edges * d_slack
        d_utility = alone.buyers - amount.buyers / price.buyers * d_beta
        d_waste = alone.nodes - amount.nodes / price.nodes * dp
        of_stored, of_spare = price.stored / amount.stored, price.spare / amount.spare
        d_fall = dp[self.stores] - dp[self.stores + net.m]
        d_stored = self._of_stores * (of_stored * alone.stored - of_spare * alone.spare - d_fall)
        d_of_stored = of_stored * (alone.stored - d_stored)
        d_of_spare = of_spare * (alone.spare + d_stored)
        return (
            np.concatenate([dx, d_utility, d_waste, d_stored, -d_stored]),
            np.concatenate([d_slack, d_beta, dp, d_of_stored, d_of_spare]),
        )
