"""Solves the equation of `guarded` for a batch in which each episode has its own estimate."""

from typing import NamedTuple

import numpy as np

from fisher_baselines.guarded_equation import Box, Demand, settle
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel

_NEGLIGIBLE = 3e-4  # of all money


class Spending(NamedTuple):
    """How each episode's later buyers are expected to spend.

    Attributes:
        shares: By episode, type and good, how a type divides its money at the anchor. Money
            that buyers keep comes after the goods.
        money: Each type's share of all money. Types with none are skipped.
        beta: By episode, as in `Demand`.
        spread: Likewise.
        elasticity: How strongly spending as a whole answers prices.
    """

    shares: Floats
    money: Floats
    beta: Floats
    spread: Floats
    elasticity: Floats


class Levels(NamedTuple):
    """Each episode's levels of budget, in rising order, and the share of money at each."""

    budgets: Floats
    odds: Floats


@lean_kernel
def _above(values: Floats, least: float, places: Ints) -> int:
    """Write the places of the values that exceed `least`, and return how many there are."""
    count = 0
    for k in range(len(values)):
        if values[k] > least:
            places[count] = k
            count += 1
    return count


@kernel
def demand_of(
    spending: Spending, levels: Levels, anchor: Floats, soft: bool, e: int, kept: Ints
) -> Demand:
    """Return episode `e`'s estimate. `kept` is scratch, with room for its types or its levels."""
    m, groups = spending.shares.shape[2], np.zeros(2, np.int64)
    groups[-1] = types = _above(spending.money[e], 0.0, kept)
    appeal, money = np.empty((m, types)), np.empty(types)
    for k in range(types):
        money[k] = spending.money[e, kept[k]]
        for j in range(m):
            appeal[j, k] = spending.shares[e, kept[k], j]
    count = _above(levels.odds[e], _NEGLIGIBLE, kept)
    odds, budgets = np.empty((1, count)), np.empty(count)
    for k in range(count):
        odds[0, k], budgets[k] = levels.odds[e, kept[k]], levels.budgets[e, kept[k]]
    beta, spread = spending.beta[e], spending.spread[e]
    return Demand(appeal, beta, anchor[e], money, groups, odds, budgets, spread, soft)


@kernel
def settle_each(
    spending: Spending,
    levels: Levels,
    anchor: Floats,
    later: Floats,
    stock: Floats,
    ys: Floats,
    box: Box,
    soft: bool,
    guard: Floats,
    tol: Floats,
    rows: slice,
) -> None:
    """Move these rows of log prices `ys` to the solution, each for its own episode's estimate."""
    kept = np.empty(spending.money.shape[1] + levels.odds.shape[1], np.int64)
    for e in range(rows.start, rows.stop):
        demand = demand_of(spending, levels, anchor, soft, e, kept)
        settle(demand, later[e], stock[e : e + 1], ys[e : e + 1], box, guard[e], tol[e])
