"""Raises held prices until each covers the cost of the buyers who would choose its good.

A good that a type makes too busy rises until it pays for that type, or the type leaves for another.
Raises are small, so that prices end near the lowest at which all are covered. As in any auction by
small steps, a few rounds with ever finer steps are faster than one with the finest.
"""

import math

import numpy as np

from fisher_baselines.conditions.marginal_cost import (
    Good,
    Scenarios,
    Stance,
    imagine,
    marginal_cost,
    on_offer,
    sold_out,
)
from fisher_baselines.conditions.timeline import Ahead
from fisher_baselines.guarded_equation import TINY, Box, Demand, set_pulls, total_of
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel

_RAISES = (1 / 6, 1 / 18, 1 / 54)  # of the noise, in each round
_DROP = 4.5  # raises, by which all prices fall as a round starts
_MOST_RAISES = 200


@kernel
def auction(
    demand: Demand,
    ahead: Ahead,
    stance: Stance,
    box: Box,
    goods: list[Good],
    y: Floats,
    room: Scenarios,
) -> None:
    """Move the log prices `y`, which start as the solution for smooth choices."""
    m, options, types = len(y), len(demand.appeal), len(demand.money)
    levels, pull = np.empty((options, len(demand.budgets))), np.empty(options)
    best, choice, covered = np.empty(types), np.empty(types, np.int64), np.empty(m)
    for_sale = np.ones(options, np.bool_)
    for good in goods:
        for_sale[good.j] = on_offer(ahead, good.j, 0, ahead.held) > 0 and not sold_out(ahead, good)
    for fraction in _RAISES:
        step = fraction * stance.noise
        for j in range(m):
            y[j], covered[j] = max(y[j] - _DROP * step, box.log_least[j]), 0.0
        for _ in range(_MOST_RAISES):
            set_pulls(demand, y, pull)
            for j in range(options):
                pull[j] = pull[j] if for_sale[j] else 0.0
            _choose(demand, stance.choosers, pull, best, choice, levels)
            raised = False
            for good in goods:
                j, spent = good.j, total_of(levels[good.j])
                if spent <= covered[j]:
                    continue
                imagine(ahead, good, stance, levels[j], demand.budgets, room)
                cost = marginal_cost(ahead, good, stance.guard, room, math.exp(y[j]))
                lacking = min(math.log(cost + TINY), box.log_most[j]) - y[j]
                if lacking > step / 2:
                    y[j], covered[j], raised = y[j] + min(lacking, step), 0.0, True
                else:
                    covered[j] = spent
            if not raised:
                break


@lean_kernel
def _choose(
    demand: Demand, choosers: int, pull: Floats, best: Floats, choice: Ints, levels: Floats
) -> None:
    """Sum the money by good and budget. Types past the `choosers` stand for many, and divide it."""
    for k in range(len(best)):
        best[k], choice[k] = 0.0, -1
    for j in range(len(pull)):
        for level in range(levels.shape[1]):
            levels[j, level] = 0.0
        for k in range(len(best)):
            value = pull[j] * demand.appeal[j, k]
            choice[k] = j if value > best[k] else choice[k]
            best[k] = max(best[k], value)
    for g in range(len(demand.groups) - 1):
        for k in range(demand.groups[g], demand.groups[g + 1]):
            if choice[k] < 0:
                continue
            if k < choosers:
                _spend(demand.money[k], demand.odds[g], levels[choice[k]])
                continue
            total = 0.0
            for j in range(len(pull)):
                total += pull[j] * demand.appeal[j, k]
            for j in range(len(pull)):
                share = pull[j] * demand.appeal[j, k] / total
                _spend(share * demand.money[k], demand.odds[g], levels[j])


@lean_kernel
def _spend(money: float, odds: Floats, levels: Floats) -> None:
    for level in range(len(levels)):
        levels[level] += money * odds[level]
