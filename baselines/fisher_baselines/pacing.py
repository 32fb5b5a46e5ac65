"""Pacing: price each good so that its stock lasts."""

from typing import Any, ClassVar

from fisher_baselines.base import FisherPolicy, clearing_price
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info


class PacingPricing(FisherPolicy):
    """`p_j = min(λ_j, r_j·d_j·(buyers left + k)/remaining_j)`, and `λ_j` once sold out.

    Args:
        env: The env to price.
        k: The number of extra buyers to keep stock for; by default the number of goods.
    """

    parameters: ClassVar = {"k": (0.1, 3000.0)}

    def __init__(self, env: Any, k: float | None = None) -> None:
        super().__init__(env)
        self.k = self.setting.m if k is None else number("k", k, 0, 1e12)

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        spending = s.r * s.d * (s.buyers_left(observation) + self.k)
        return clearing_price(spending, s.stock(observation), s.cap)
