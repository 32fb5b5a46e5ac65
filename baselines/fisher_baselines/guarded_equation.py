"""Solves the equation of `guarded`, `p_j·c_j = max(S_j(p) + e_j·G_j, B_j)`, for a batch."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import callee_options, kernel, lean_kernel

UNDERFLOW = -300.0  # a log weight whose square is still a normal float
STEPS, _BISECTIONS, TINY = 40, 12, 1e-200
_BLOCK = 1024  # types that are read twice in a row, the second time from cache


class Demand(NamedTuple):
    """Type `k` spends on good `j` in proportion to `appeal[j, k]·(anchor_j/p_j)^β`.

    Attributes:
        appeal: A row per good, then one for money if buyers keep it, and a column per type.
            Further columns are padding.
        beta: The sensitivity of spending to prices.
        anchor: The log prices at which `appeal` was taken.
        money: What each type is expected to bring per buyer.
        groups: Where each run of types with one law of budgets starts, and where the last ends.
        odds: For each run, the share of its money that comes with each of the `budgets`.
        budgets: A few levels, in rising order.
        spread: From 0, if each buyer spends all on one good, to 1, if each spends in these shares.
        soft: Whether a buyer is served past the end of the stock.
    """

    appeal: Floats
    beta: float
    anchor: Floats
    money: Floats
    groups: Ints
    odds: Floats
    budgets: Floats
    spread: float
    soft: bool


class Box(NamedTuple):
    """Each good's lowest price and its `λ`, and their logs."""

    least: Floats
    most: Floats
    log_least: Floats
    log_most: Floats


class Choices(NamedTuple):
    """The `beta` and `spread` of `Demand`, and the factor from `Utility.appeal` to log spending."""

    beta: Any
    scale: Any
    spread: Any


def choices(rho: float, temperature: Any) -> Choices:
    """Return how buyers choose at a temperature, or at each of an array of them."""
    if rho <= 0:
        return Choices(1 / (1 - rho) - 1, 1.0, 1.0)
    # CES demand is a logit already, at the temperature `1/ρ − 1`.
    beta = 1 / (np.maximum(temperature, 1e-3) + 1 / rho - 1)
    return Choices(beta, beta, beta * (1 / rho - 1))


@lean_kernel
def set_pulls(demand: Demand, y: Floats, pull: Floats) -> None:
    """Write the factor by which each log price scales its good's appeal. The largest is 1."""
    strongest = -math.inf
    for j in range(len(pull)):
        pull[j] = demand.beta * (demand.anchor[j] - y[j]) if j < len(y) else 0.0
        strongest = max(strongest, pull[j])
    for j in range(len(pull)):
        pull[j] = math.exp(max(pull[j] - strongest, UNDERFLOW))


@lean_kernel
def sum_spending(
    demand: Demand, y: Floats, levels: Floats, squares: Floats, pull: Floats, inverse: Floats
) -> None:
    """Sum money times share by good and budget, and money times squared share by good.

    `pull` and `inverse` are scratch, with an entry per row of `demand.appeal` and per type.
    """
    appeal, groups, m, types = demand.appeal, demand.groups, len(pull), len(inverse)
    set_pulls(demand, y, pull)
    for j in range(m):
        squares[j] = 0.0
        for level in range(levels.shape[1]):
            levels[j, level] = 0.0
    for start in range(0, types, _BLOCK):
        stop = min(start + _BLOCK, types)
        _invert_totals(pull, appeal, start, inverse[start:stop])
        for g in range(len(groups) - 1):
            a, b = max(groups[g], start), min(groups[g + 1], stop)
            for j in range(m if a < b else 0):
                spent, square = _moments(pull[j], appeal[j, a:b], inverse[a:b], demand.money[a:b])
                squares[j] += square
                for level in range(levels.shape[1]):
                    levels[j, level] += spent * demand.odds[g, level]


@lean_kernel
def _invert_totals(pull: Floats, appeal: Floats, start: int, inverse: Floats) -> None:
    """Write `1/Σ_j pull_j·appeal_jk` for the types `k` from `start` on."""
    for k in range(len(inverse)):
        inverse[k] = 0.0
    for j in range(len(pull)):  # not BLAS, whose sums depend on its number of threads
        weight, row = pull[j], appeal[j, start:]
        for k in range(len(inverse)):
            inverse[k] += weight * row[k]
    for k in range(len(inverse)):
        inverse[k] = 1 / inverse[k]


@lean_kernel
def total_of(terms: Floats) -> float:
    """`terms.sum()`, which takes Numba half a second to compile."""
    total = 0.0
    for term in terms.flat:
        total += term
    return total


# Partial sums in any order let the processor take several types at once. The order is fixed by
# the number of types, so it is the same for every episode and thread.
@register_jitable(fastmath={"reassoc", "contract"}, **callee_options(lean=True))
def _moments(pull: float, appeal: Floats, inverse: Floats, money: Floats) -> tuple[float, float]:
    first = second = 0.0
    for k in range(len(money)):
        share = appeal[k] * inverse[k] * pull
        first += money[k] * share
        second += money[k] * share * share
    return first, second


@lean_kernel
def _worth(future: float, most: float, w: Floats, part: float, weights: Floats) -> float:
    """Return the `T` that solves `T = E*[min(λ·c, S/(1 − w/T))]`, given `S` and `λ·c`."""
    low, high = min(future, most), min(future + part * w[-1], most)
    if len(w) == 1 and weights[0] > 0:  # with equal budgets, the guard is one purchase
        return high
    # The bracket must end narrow beside the smallest budget, however large the largest is.
    for _ in range(max(_BISECTIONS, int(math.log2(w[-1] / w[0])) + 5)):
        worth, excess = (low + high) / 2, 0.0
        for level in range(len(w)):
            sale = part * w[level]
            after = min(future * worth / (worth - sale), most) if sale < worth else most
            excess += weights[level] * (after - worth)
        low, high = (worth, high) if excess > 0 else (low, worth)
    return high


@kernel
def settle(
    demand: Demand, later: float, stock: Floats, ys: Floats, box: Box, guard: float, tol: float
) -> None:
    """Move each row of log prices `ys` to the solution, with `later` buyers after this one.

    Newton's method, with a Jacobian that is exact along the overall price level and diagonal
    across it, so that a step costs only types times goods.
    """
    m, w, beta = stock.shape[1], demand.budgets, max(demand.beta, 0.0)
    options, types = len(demand.appeal), len(demand.money)
    levels, squares = np.empty((options, len(w))), np.empty(options)
    pull, inverse = np.empty(options), np.empty(types)
    worth, own, gap, floor = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    reach = 2 / max(beta, 1.0)
    for row in range(len(stock)):
        c, y = stock[row], ys[row]
        for _ in range(STEPS):
            sum_spending(demand, y, levels, squares, pull, inverse)
            total, pressure = total_of(levels), 0.0
            for j in range(m):
                spent, size, cost = (
                    total_of(levels[j]) + TINY,
                    math.exp(y[j]) * c[j],
                    box.most[j] * c[j],
                )
                share, future = spent / total, later * spent
                # The part of a budget that one buyer of the good spends on it.
                part = max(1 - demand.spread * (1 - squares[j] / spent), share)
                # The part of a change in its stock that substitution leaves to its price.
                own[j] = size / (size + beta * later * max(spent - squares[j], 0.0))
                e = (share + (part - share) * own[j]) / part
                lone = max(_worth(future, cost, w, part, levels[j]) - future, 0.0)
                worth[j] = future + guard * (e if demand.soft else e * e) * lone
                floor[j] = box.log_least[j]
                if demand.soft and worth[j] < part * w[-1]:
                    bound = _worth(0.0, cost, w, part, levels[j]) / c[j]
                    floor[j] = math.log(max(bound, box.least[j]))
                gap[j] = min(max(math.log(worth[j] / c[j]), floor[j]), box.log_most[j]) - y[j]
                pressure += worth[j] * gap[j]
            mean_gap, moved = pressure / (total_of(worth) + TINY), 0.0
            # Where buyers keep money, a rise in all prices also lowers their spending.
            leaving = beta * later * max(total_of(levels[m:]) - total_of(squares[m:]), 0.0)
            level = pressure / (total_of(worth) + leaving + TINY)
            for j in range(m):
                # Neighbours move at the same time, so a good that has substitutes goes half way.
                tilt = min(max((gap[j] - mean_gap) * own[j] / (2 - own[j]), -reach), reach)
                new = min(max(y[j] + level + tilt, floor[j]), box.log_most[j])
                y[j], moved = new, max(moved, abs(new - y[j]))
            if moved < tol:
                break
