"""Static expected equilibrium pricing: the paper's "Stochastic Program" benchmark."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, positive, static_prices
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info


class StaticPricing(FisherPolicy):
    """Always the prices of `CE(d)`, and `r` for a good that is unwanted even at its lowest price.

    Args:
        env: The env to price.
        markup: A multiplier on all prices; 1 in the paper.
    """

    knows = "distribution"
    parameters: ClassVar = {"markup": (0.8, 3.0)}

    def __init__(self, env: Any, markup: float = 1.0) -> None:
        super().__init__(env)
        self.prices = positive("markup", markup) * static_prices(self.setting)

    def price(self, observation: Floats, info: Info) -> Floats:
        return np.tile(self.prices, (len(observation), 1))
