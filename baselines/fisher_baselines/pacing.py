"""Pacing: price each good so that its stock lasts."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, clearing_price
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info


class PacingPricing(FisherPolicy):
    """`p_j = min(λ_j, r_j·d_j·(buyers left + k)/remaining_j)`, and `λ_j` once sold out.

    With deliveries or a shelf life, the buyers and the stock are those of the setting's `outlook`.

    Args:
        env: The env to price.
        k: The number of extra buyers to keep stock for. By default it is the number of goods, times
            the square root of the number of buyers that a price serves.
    """

    parameters: ClassVar = {"k": (0.1, 3000.0)}

    def __init__(self, env: Any, k: float | None = None) -> None:
        super().__init__(env)
        self.k = self.setting.margin if k is None else number("k", k, 0, 1e12)

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        stock, buyers = s.outlook(observation, self.k)
        return clearing_price(s.r * s.d * (np.maximum(buyers, 1) + self.k), stock, s.cap)
