"""What a buyer takes: the `x` that maximises utility subject to `p·x ≤ w`.

Each function writes the bundle into `x`, which starts at zero. `left` is the remaining stock;
under hard stock it also bounds the bundle.
"""

import math
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.streams import LANES, uniform
from fisher_gym.fisher.utility import COBB_DOUGLAS, LEONTIEF, LINEAR, log_utility

TIES = ("remaining", "first", "random")
_REMAINING, _FIRST, _RANDOM = range(3)
_ROUNDING = 1 + 1e-12  # a budget of 0.3 buys three units at 0.1


class Rules(NamedTuple):
    """How buyers choose. `ties` is an index into `TIES`."""

    rho: float
    ties: int
    tie_tolerance: float
    hard: bool
    whole: bool


@lean_kernel
def _open(rules: Rules, j: int, w: float, p: Floats, left: Floats, x: Floats) -> bool:
    """Whether good `j` is yet to be bought and can be."""
    if rules.whole:
        return x[j] == 0 and p[j] <= w * _ROUNDING and (left[j] >= 1 or not rules.hard)
    return x[j] == 0 and (left[j] > 0 or not rules.hard)


@lean_kernel
def best_good(
    rules: Rules,
    best: float,
    w: float,
    u: Floats,
    p: Floats,
    left: Floats,
    c: Floats,
    x: Floats,
    key: np.uint64,
    t: int,
) -> int:
    """Return the open good that the tie rule picks, given the best `u_j/p_j` among them."""
    threshold = best * (1 - rules.tie_tolerance)
    pick, top = -1, -math.inf
    for j in range(len(u)):
        if u[j] / p[j] >= threshold and _open(rules, j, w, p, left, x):
            if rules.ties == _FIRST:
                return j
            claim = uniform(key, t, LANES - 1 - j) if rules.ties == _RANDOM else left[j] / c[j]
            if claim > top:
                pick, top = j, claim
    return pick


@lean_kernel
def greedy_demand(
    rules: Rules,
    w: float,
    u: Floats,
    p: Floats,
    left: Floats,
    c: Floats,
    x: Floats,
    key: np.uint64,
    t: int,
) -> None:
    """Linear buyers under hard stock or whole units: the best good first, then the next best."""
    while w > 0:
        best = 0.0
        for k in range(np.uint64(len(u))):
            best = max(best, u[k] / p[k] if _open(rules, k, w, p, left, x) else 0.0)
        if best == 0:
            return
        j = best_good(rules, best, w, u, p, left, c, x, key, t)
        affordable = w / p[j]
        amount = max(np.floor(affordable * _ROUNDING), 1.0) if rules.whole else affordable
        if rules.hard:
            amount = min(amount, np.floor(left[j]) if rules.whole else left[j])
        x[j] = amount
        w = 0.0 if amount >= affordable else w - amount * p[j]


@lean_kernel
def leontief_demand(rules: Rules, w: float, u: Floats, p: Floats, left: Floats, x: Floats) -> None:
    """`x ∝ u`, as far as the budget and the stock go."""
    cost = 0.0
    for j in range(np.uint64(len(u))):
        cost += p[j] * u[j]
    scale = w / cost
    if rules.hard:
        for j in range(np.uint64(len(u))):
            if u[j] > 0:
                scale = min(scale, left[j] / u[j])
    for j in range(np.uint64(len(u))):
        x[j] = min(scale * u[j], left[j]) if rules.hard else scale * u[j]


@lean_kernel
def ces_demand(
    rules: Rules, w: float, u: Floats, p: Floats, left: Floats, x: Floats
) -> tuple[float, float]:
    """`x_j ∝ (u_j/p_j)^σ` with `σ = 1/(1 − ρ)`, which is 1 for Cobb–Douglas.

    Under hard stock, what a sold-out good cannot absorb is spread over the rest in the same way.
    Returns the best `u_j/p_j` among the goods that stock does not limit, and that good's amount.
    """
    sigma = 1 / (1 - rules.rho)
    m, capped, best, scale = np.uint64(len(u)), True, 0.0, 0.0
    while capped and w > 0:
        best, cost, capped = 0.0, 0.0, False
        for j in range(m):  # an amount is negative for as long as it is provisional
            if not rules.hard or _open(rules, j, w, p, left, x):
                x[j] = 0.0 - u[j] / p[j]
                best = max(best, -x[j])
        if best == 0:
            break
        for j in range(m):
            if x[j] < 0:
                share = -x[j] / best  # at most 1, so its power cannot overflow
                x[j] = -share if sigma == 1 or share == 1 else -math.exp(sigma * math.log(share))
                cost -= x[j] * p[j]
        scale = -w / cost
        if rules.hard:
            for j in range(m):
                if x[j] < 0 and scale * x[j] >= left[j]:
                    x[j], capped = left[j], True
                    w -= p[j] * left[j]
        for j in range(m):
            if x[j] <= 0:
                x[j] = 0.0 if capped else abs(scale * x[j])
    return best, -scale


@lean_kernel
def demand(
    rules: Rules,
    w: float,
    u: Floats,
    p: Floats,
    left: Floats,
    c: Floats,
    x: Floats,
    key: np.uint64,
    t: int,
) -> float:
    """The demand of a buyer with any utility. Returns the log of the bundle's utility."""
    if rules.rho == LINEAR:
        greedy_demand(rules, w, u, p, left, c, x, key, t)
    elif rules.rho == LEONTIEF:
        leontief_demand(rules, w, u, p, left, x)
    else:
        best, amount = ces_demand(rules, w, u, p, left, x)
        if rules.rho != COBB_DOUGLAS and not rules.hard:
            # Every good has the same u·x^(ρ−1)/p, so Σ u·x^ρ is w times it: no more powers.
            return (math.log(w * best) + (rules.rho - 1) * math.log(amount)) / rules.rho
    return log_utility(rules.rho, u, x)
