"""Solves the equation under conditions for a batch in which each episode has its own estimate."""

from typing import NamedTuple

import numpy as np

from fisher_baselines.conditions.equation import settle_ahead
from fisher_baselines.conditions.marginal_cost import Stance
from fisher_baselines.conditions.timeline import Ahead
from fisher_baselines.estimates.equation import Levels, Spending, demand_of
from fisher_baselines.guarded_equation import Box
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel


class Stances(NamedTuple):
    """Each episode's `Stance`, and whether its buyers are linear."""

    guard: Floats
    noise: Floats
    doubt: Floats
    linear: bool


@kernel
def settle_each_ahead(
    spending: Spending,
    levels: Levels,
    anchor: Floats,
    soft: bool,
    stances: Stances,
    box: Box,
    stock: Floats,
    ys: Floats,
    posted: Floats,
    ahead: Ahead,
    episodes: Ints,
    part: slice,
) -> None:
    """Do as `settle_ahead` does for a `part` of these episodes, all of which are at one time."""
    kept = np.empty(spending.money.shape[1] + levels.odds.shape[1], np.int64)
    for e in episodes[part]:
        demand, row = demand_of(spending, levels, anchor, soft, e, kept), slice(e, e + 1)
        # The last type stands for buyers who are not known one by one.
        choosers = len(demand.money) - 1 if stances.linear else 0
        stance = Stance(stances.guard[e], stances.noise[e], stances.doubt[e], choosers)
        settle_ahead(demand, ahead, stance, box, stock[row], ys[row], posted[row])
