"""Quasi-linear buyers, `U(x, δ) = u·x + δ`, whose `u` is in money and who keep the money `δ`.

They are linear buyers with one more good: money, worth 1 to everyone and always sold at 1. A
buyer's welfare is `w·log U − δ`, whose maximum over allocations is the equilibrium.
"""

import math

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.utility.base import Visit
from fisher_gym.fisher.utility.linear import ROUNDING, Linear, buy_greedily


class QuasiLinear(Linear):
    """Perfect substitutes, for each other and for money."""

    keeps_money = True

    def demand(self, visit: Visit, x: Floats) -> float:
        """As a linear buyer, among the goods that are worth at least their price."""
        buy_greedily(visit, 1 / ROUNDING, x)
        total = self.kept(visit, x)
        for j in range(len(visit.u)):
            total += visit.u[j] * x[j]
        return math.log(total)

    def kept(self, visit: Visit, x: Floats) -> float:
        money = visit.w
        for j in range(len(visit.u)):
            money -= visit.p[j] * x[j]
        return max(money, 0.0)

    def log_floor(self, u: Floats, share: float, d: Floats) -> float:
        """There is none, since a buyer who gets nothing still has the budget."""
        return -math.inf
