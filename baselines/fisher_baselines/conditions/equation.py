"""Guarded pricing under selling conditions: charge what a sale in this period is expected to cost.

The steps are those of `guarded`, with this period in the place of this buyer.

1. The period's buyers spend a random lump `X_j` on good `j`. They earn `X_j·log(1/p_j)` and take
   `X_j/p_j`, so the best price is `p_j = E*[cost of one more unit]`, where `E*` weighs outcomes by
   `X_j`. Under it, the lump is one buyer's purchase plus the plain sum of the others'.
2. That cost is `λ_j` where the stock runs out before a delivery, and 0 where stock expires. So
   deliveries and expiry within the period count for the buyers who come before them.
3. Otherwise it is the value to later buyers: what each spends on `j`, over what each should get.
   That pace is the most even one that the lots allow. Utilities are logarithmic, so buyers who may
   not come count by their expected number.
4. Substitutes absorb all but a part `e_j` of a surprise in the stock, though not a shortage now.
5. Later prices will wander, so later spending comes from logit choices. Solving 1 with the same
   choices for this period's buyers gives a first answer.
6. But held prices do not wander, and a type that is near a tie comes down wholly on one side. So
   an auction follows (`auction.py`), until each price covers the cost of those who choose the good.

Steps 1 to 3 are exact for one good, equal budgets and a known number of buyers. The rest are
approximations, whose forms were chosen on the validation problems of `field-v1`.
"""

import math

import numpy as np

from fisher_baselines.conditions.auction import auction
from fisher_baselines.conditions.marginal_cost import (
    Good,
    Scenarios,
    Stance,
    imagine,
    lucks,
    lump_of,
    marginal_cost,
    on_offer,
    sold_out,
)
from fisher_baselines.conditions.timeline import Ahead
from fisher_baselines.guarded_equation import STEPS, TINY, Box, Demand, sum_spending, total_of
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel, lean_kernel

_TOLERANCE = 0.01  # of the noise
_ROUGHLY = 0.1  # how exact one good's move need be, since the others move too
_GONE = 30.0  # added to the log price of a good that will not be offered again


@kernel
def settle_ahead(
    demand: Demand,
    ahead: Ahead,
    stance: Stance,
    box: Box,
    stock: Floats,
    ys: Floats,
    posted: Floats,
) -> None:
    """Move each row of log prices `ys` to step 5's solution, and write step 6's to `posted`."""
    m, slices, stretches = stock.shape[1], lucks(ahead), len(ahead.buyers)
    scenarios = len(demand.budgets) * slices
    room = Scenarios(
        np.empty(scenarios),
        np.empty((scenarios + 1, ahead.held)),
        np.empty((slices, ahead.held)),
        np.empty(stretches),
        np.empty(stretches),
    )
    for row in range(len(stock)):
        goods = _settle(demand, ahead, stance, box, stock[row], ys[row], room)
        for j in range(m):
            posted[row, j] = ys[row, j]
        auction(demand, ahead, stance, box, goods, posted[row], room)
        for j in range(m):
            if sold_out(ahead, goods[j]):
                posted[row, j] = box.log_most[j]


@kernel
def _settle(
    demand: Demand, ahead: Ahead, stance: Stance, box: Box, c: Floats, y: Floats, room: Scenarios
) -> list[Good]:
    """Move `y` by Newton's method, as `settle` does, and return the goods as they then are."""
    m, options, w, beta = len(c), len(demand.appeal), demand.budgets, max(demand.beta, 0.0)
    levels, squares = np.empty((options, len(w))), np.empty(options)
    pull, inverse = np.empty(options), np.empty(len(demand.money))
    seen, own, gap = np.empty(m), np.empty(m), np.empty(m)
    stride, last = np.ones(m), np.zeros(m)
    reach, tol = 2 / max(beta, 1.0), _TOLERANCE * stance.noise
    goods = [Good(j, c[j], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, demand.soft) for j in range(m)]
    for _ in range(STEPS):
        for j in range(m):
            seen[j] = y[j] if on_offer(ahead, j, 0, len(ahead.buyers)) > 0 else y[j] + _GONE
        sum_spending(demand, seen, levels, squares, pull, inverse)
        total, on_goods, pressure = total_of(levels) + TINY, TINY, 0.0
        for j in range(m):
            spent = total_of(levels[j]) + TINY
            share = spent / total
            part = max(1 - demand.spread * (1 - squares[j] / spent), share)
            amount, buyers = _until_empty(ahead, j, c[j])
            now = on_offer(ahead, j, 0, ahead.held)
            size, leaving = math.exp(y[j]) * amount + TINY, beta * max(spent - squares[j], 0.0)
            own[j] = size / (size + leaving * max(buyers - min(now, 1.0), 0.0))
            # Only later buyers can be sent elsewhere, unless hard stock sends these too.
            later = size / (size + leaving * max(buyers - now, 0.0)) if demand.soft else own[j]
            e = (share + (part - share) * later) / part
            lump = lump_of(levels[j], w, part)
            goods[j] = Good(j, c[j], spent, share, part, lump, e, box.most[j], demand.soft)
            imagine(ahead, goods[j], stance, levels[j], w, room)
            gap[j] = _gap(ahead, goods[j], stance.guard, room, box, y[j], tol)
            pressure, on_goods = pressure + spent * gap[j], on_goods + spent
        to_money = beta * max(total_of(levels[m:]) - total_of(squares[m:]), 0.0)
        mean_gap, level, moved = pressure / on_goods, pressure / (on_goods + to_money), 0.0
        for j in range(m):
            step = level + min(max((gap[j] - mean_gap) * own[j] / (2 - own[j]), -reach), reach)
            if step * last[j] < 0 and abs(step) > abs(last[j]) / 2:  # it swings across a kink
                stride[j] /= 2
            new = min(max(y[j] + stride[j] * step, box.log_least[j]), box.log_most[j])
            y[j], last[j], moved = new, step, max(moved, abs(new - y[j]))
        if moved < tol:
            break
    return goods


@lean_kernel
def _until_empty(ahead: Ahead, j: int, stock: float) -> tuple[float, float]:
    """Return a good's stock and its expected buyers, up to the first time that none is kept."""
    buyers = 0.0
    for i in range(len(ahead.buyers)):
        buyers += ahead.buyers[i]
        if ahead.offered[j, i] and ahead.kept[j, i] == 0:
            break
        stock += ahead.arrives[j, i]
    return stock, buyers


@lean_kernel
def _gap(
    ahead: Ahead, good: Good, guard: float, room: Scenarios, box: Box, y: float, tol: float
) -> float:
    """Return the way from `y` to the log price that equals its own marginal cost.

    A higher price sells less and so has a lower cost. The answer therefore lies between any price
    and its cost, and each trial narrows the bracket from both sides.
    """
    low, high, trial = box.log_least[good.j], box.log_most[good.j], y
    while high - low > _ROUGHLY * max(tol, abs(low + high - 2 * y)):
        cost = math.log(marginal_cost(ahead, good, guard, room, math.exp(trial)) + TINY)
        cost = min(max(cost, low), high)
        low, high = min(trial, cost), max(trial, cost)
        trial = (low + high) / 2
    return trial - y
