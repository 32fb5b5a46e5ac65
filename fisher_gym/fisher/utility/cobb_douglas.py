"""Cobb–Douglas buyers, `U(x) = Π x_j^(u_j/Σu)`, who spend the share `u_j/Σu` on good `j`."""

import math
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.utility.base import Visit
from fisher_gym.fisher.utility.ces import PowerMean, power_demand


class CobbDouglas(PowerMean):
    """The limit of CES at `ρ = 0`."""

    exponent = 0.0

    def log_value(self, u: Floats, x: Floats) -> float:
        total = weight = 0.0
        for j in range(len(u)):
            if u[j] > 0:
                total += u[j] * math.log(x[j])
                weight += u[j]
        return total / weight

    def demand(self, visit: Visit, x: Floats) -> float:
        power_demand(1.0, visit, x)
        return self.log_value(visit.u, x)

    def landmark(self, u: Floats, w: Floats, c: Floats, y: Floats) -> Floats:
        return y + np.log(c)  # the log spending on each good, which no price changes

    def follow(self, u: Floats, w: Floats, landmark: Floats, cs: Floats, ys: Floats) -> bool:
        ys[:] = landmark - np.log(cs)
        return True

    def program(self, cp: Any, u: Floats, x: Any) -> tuple[Any, list[Any]]:
        return cp.sum(cp.multiply(u, cp.log(x + (u == 0))), axis=1), []
