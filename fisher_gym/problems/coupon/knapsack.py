"""The multiple-choice knapsack's linear program, solved exactly by sorting."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.problems.bid_price.hull import columns
from fisher_gym.problems.packing import Packing


def solve_knapsack(values: Floats, costs: Floats, counts: Floats, budget: float) -> Packing:
    """Return the best use of the budget. `x[i, j]` of the `counts[i]` customers get coupon `j`.

    The budget buys steps up the customers' concave hulls, the steepest first, and its shadow price
    is the slope of the first step that it does not cover.
    """
    gains, extras = columns(values, np.broadcast_to(costs[:, None], (*values.shape, 1)))
    extras = extras.squeeze(axis=2)
    rows, steps = np.nonzero(gains * counts[:, None])
    slopes = gains[rows, steps] / extras[rows, steps]
    order = np.argsort(-slopes, kind="stable")
    rows, steps, slopes = rows[order], steps[order], slopes[order]
    needed = counts[rows] * extras[rows, steps]
    ends = np.cumsum(needed)
    taken = np.zeros(values.shape)
    taken[rows, steps] = counts[rows] * ((budget - (ends - needed)) / needed).clip(0, 1)

    # Those who take a step and not the next hold the coupon that it ends at.
    held = -np.diff(taken, axis=1, append=0)
    x, reached = np.zeros(values.shape), np.cumsum(extras, axis=1)
    for step in range(int(steps.max(initial=-1)) + 1):
        there = np.isclose(reached[:, step, None], costs, rtol=1e-12, atol=0)
        x[np.arange(len(x)), np.where(there, values, -1).argmax(axis=1)] += held[:, step]
    alpha = slopes[ends > budget].max(initial=0)
    return Packing(float((taken * gains).sum()), x, np.array([alpha]))
