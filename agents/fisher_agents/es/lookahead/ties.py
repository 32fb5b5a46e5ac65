"""Turns near ties into exact ones, so that the tie rule shares out buyers while prices are held.

A linear buyer who is indifferent takes the good with the largest share remaining. Goods that are
tied then run down together, with no change of price. The ties of the expected equilibrium come
first, and then any others that the heaviest types are near.
"""

import math
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.arrivals import Finite
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility.base import REMAINING

USUAL, OTHER = WIDTHS = range(2)  # of a tie that the expected equilibrium has, and of any other
_MOST_TYPES = 48
_TIED = 1e-5  # in log prices, at the anchor


class Ties(NamedTuple):
    """The ties that matter most, with the heaviest first. A *reach* is a part of the width.

    Attributes:
        pairs: Two goods that some type is indifferent between at the anchor.
        pair_reach: That of each pair.
        log_u: Each type's log utility per unit of money, at the anchor.
        type_reach: That of each type.
        log_anchor: Each good's.
        shares: The share of each good's buyers who are indifferent at the anchor.
    """

    pairs: Ints
    pair_reach: Floats
    log_u: Floats
    type_reach: Floats
    log_anchor: Floats
    shares: Floats


class Pools(NamedTuple):
    """Working memory: each good's `y` and pool, and the worth of each pool's stock."""

    y: Floats
    worth: Floats
    pool: Ints


def ties_of(s: FisherSetting, anchor: Floats) -> Ties:
    """Return a market's ties. It has none if they would not help."""
    linear = s.utility_function.linear and isinstance(s.distribution, Finite)
    log_u, money = np.empty((0, s.m)), np.empty(0)
    if s.mean_period > 1 and linear and s.rules.ties == REMAINING:
        types = s.types()
        u, money = types.utilities / anchor, types.weights / types.weights.sum()
        log_u = np.log(u, np.full(u.shape, -np.inf), where=u > 0)
    best = log_u > log_u.max(axis=1, keepdims=True) - _TIED
    choices = best.sum(axis=1)
    spent, torn = money / choices, choices > 1
    between = np.triu((best[torn].T * spent[torn]) @ best[torn], 1)
    pairs = np.argwhere(between)
    pairs = pairs[np.argsort(-between[*pairs.T], kind="stable")[: 4 * s.m]]
    choosing = np.flatnonzero(np.isfinite(log_u).sum(axis=1) > 1)
    heaviest = choosing[np.argsort(-money[choosing], kind="stable")[:_MOST_TYPES]]
    return Ties(
        pairs=np.ascontiguousarray(pairs),
        pair_reach=np.sqrt(np.minimum(2 * between[*pairs.T] * s.m, 1)),
        log_u=log_u[heaviest],
        type_reach=np.sqrt(np.minimum(money[heaviest] * s.m, 1)),
        log_anchor=np.log(anchor),
        shares=spent[torn] @ best[torn] / (spent @ best + 1e-300),
    )


@lean_kernel
def tie(ties: Ties, widths: Floats, observation: Floats, pools: Pools, prices: Floats) -> None:
    """Close the gaps that are within each row's `WIDTHS`, in logs."""
    y, pool = pools.y, pools.pool
    for row in range(len(prices)):
        for j in range(len(y)):
            y[j], pool[j] = math.log(prices[row, j]) - ties.log_anchor[j], j
            pools.worth[j] = max(observation[row, j] * prices[row, j], 1e-300)
        for k in range(len(ties.pairs)):
            i, j = ties.pairs[k, 0], ties.pairs[k, 1]
            if pool[i] != pool[j] and abs(y[j] - y[i]) < widths[row, USUAL] * ties.pair_reach[k]:
                _merge(pools, pool[i], pool[j], y[j] - y[i])
        for k in range(len(ties.log_u)):
            _tie_type(ties.log_u[k], widths[row, OTHER] * ties.type_reach[k], pools)
        for j in range(len(y)):
            prices[row, j] = math.exp(y[j] + ties.log_anchor[j])


@lean_kernel
def _tie_type(log_u: Floats, width: float, pools: Pools) -> None:
    y, pool, best = pools.y, pools.pool, 0
    for j in range(len(y)):
        if log_u[j] - y[j] > log_u[best] - y[best]:
            best = j
    for j in range(len(y)):
        gap = (log_u[best] - y[best]) - (log_u[j] - y[j])
        if gap < width and pool[j] != pool[best]:
            _merge(pools, pool[best], pool[j], gap)


@lean_kernel
def _merge(pools: Pools, rising: int, falling: int, gap: float) -> None:
    """Move two pools' prices by `gap` in all, so that the stock keeps its worth, and join them."""
    total = pools.worth[rising] + pools.worth[falling]
    rise = gap * pools.worth[falling] / total
    for j in range(len(pools.y)):
        if pools.pool[j] == rising:
            pools.y[j] += rise
        elif pools.pool[j] == falling:
            pools.y[j] += rise - gap
            pools.pool[j] = rising
    pools.worth[rising] = total
