"""Linear buyers, `U(x) = u·x`, who spend on the good with the best `u_j/p_j`.

Their demand jumps at ties, so their equilibrium comes from the pivoting in `equilibrium`.
"""

import math
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.streams import LANES, uniform
from fisher_gym.fisher.utility.base import FIRST, RANDOM, Utility, Visit

ROUNDING = 1 + 1e-12  # a budget of 0.3 buys three units at 0.1


class Linear(Utility):
    """Perfect substitutes."""

    exponent, linear, rations = 1.0, True, True

    def log_value(self, u: Floats, x: Floats) -> float:
        total = 0.0
        for j in range(len(u)):
            total += u[j] * x[j]
        return math.log(total)

    def demand(self, visit: Visit, x: Floats) -> float:
        buy_greedily(visit, 0.0, x)
        return self.log_value(visit.u, x)

    def log_cheapest(self, u: Floats, x: Floats, p: Floats, log_p: Floats) -> float:
        cost = math.inf
        for j in range(len(u)):
            if u[j] > 0:
                cost = min(cost, p[j] / u[j])
        return math.log(cost) + self.log_value(u, x)

    def program(self, cp: Any, u: Floats, x: Any) -> tuple[Any, list[Any]]:
        return cp.log(cp.sum(cp.multiply(u, x), axis=1)), []


@lean_kernel
def buy_greedily(visit: Visit, least: float, x: Floats) -> None:
    """Buy the best good, then the next best with what hard stock or whole units leave.

    Only goods whose `u_j/p_j` is above `least` are bought.
    """
    rules, w, u, p, left = visit.rules, visit.w, visit.u, visit.p, visit.left
    while w > 0:
        best = 0.0
        for k in range(uint(len(u))):
            best = max(best, u[k] / p[k] if _open(visit, k, w, x) else 0.0)
        if best <= least:
            break
        j = best_good(visit, best, w, x)
        affordable = w / p[j]
        amount = max(np.floor(affordable * ROUNDING), 1.0) if rules.whole else affordable
        if rules.hard:
            amount = min(amount, np.floor(left[j]) if rules.whole else left[j])
        x[j] = amount
        w = 0.0 if amount >= affordable else w - amount * p[j]


@lean_kernel
def best_good(visit: Visit, best: float, w: float, x: Floats) -> int:
    """Return the open good that the tie rule picks, given the best `u_j/p_j` among them."""
    rules = visit.rules
    threshold = best * (1 - rules.tie_tolerance)
    pick, top = -1, -math.inf
    for j in range(len(visit.u)):
        if visit.u[j] / visit.p[j] >= threshold and _open(visit, uint(j), w, x):
            if rules.ties == FIRST:
                return j
            if rules.ties == RANDOM:
                claim = uniform(visit.key, visit.t, LANES - 1 - j)
            else:
                claim = visit.left[j] / visit.c[j]
            if claim > top:
                pick, top = j, claim
    return pick


@lean_kernel
def _open(visit: Visit, j: Any, w: float, x: Floats) -> bool:
    """Whether good `j` is yet to be bought, and can be with the money `w`."""
    soft = not visit.rules.hard
    if visit.rules.whole:
        return x[j] == 0 and visit.p[j] <= w * ROUNDING and (visit.left[j] >= 1 or soft)
    return x[j] == 0 and (visit.left[j] > 0 or soft)
