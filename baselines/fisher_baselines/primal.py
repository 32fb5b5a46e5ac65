"""The primal algorithm of Jalota and Ye's slides: solve on the buyers so far, at every step."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, positive, safeguard, supply_left
from fisher_baselines.reserve import closed
from fisher_baselines.steps import revealed_buyers
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import flag
from fisher_gym.core.problem import Info
from fisher_gym.fisher.equilibrium import Sample


class PrimalPricing(FisherPolicy):
    """After `t` buyers, the prices of those buyers with capacity `(t/n)·c`, which is `t·d`.

    It starts at `r`, and keeps `p ≥ r·min(1, √(m/n))`: a good that nobody has wanted yet would
    otherwise be free.

    Args:
        env: The env to price.
        remaining: Use the capacity `t·max(d_t, d/1000)` and cap the prices at `λ`, which a
            sold-out good costs, as `resolve` does. Prices then react to what has been sold.
        markup: A multiplier on the solved prices.
    """

    knows = "past buyers"
    parameters: ClassVar = {"markup": (0.8, 3.0)}

    def __init__(self, env: Any, remaining: bool = False, markup: float = 1.0) -> None:
        super().__init__(env)
        s = self.setting
        self.remaining = flag("remaining", remaining)
        self.markup = positive("markup", markup)
        self.low, self.high = safeguard(s), s.cap if remaining else s.high

    def start(self, episodes: int) -> None:
        s = self.setting
        self.buyers, self.t = Sample(episodes, s.n, s.m, s.utility_function), 0

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        if not info:
            return np.tile(s.r, (len(observation), 1))
        for w, u in revealed_buyers(s, info):
            self.buyers.add(w, u)
            self.t += 1
        d = supply_left(s, observation) if self.remaining else s.d
        prices = np.clip(self.markup * self.buyers.prices(self.t * d), self.low, self.high)
        return closed(s, prices, observation) if self.remaining else prices

    @property
    def floats_per_episode(self) -> int:
        return Sample.floats_per_episode(self.setting.n, self.setting.m)

    @property
    def floats_per_decision(self) -> int:
        # A linear program moves by a few pivots among the goods; the others are solved anew.
        m = self.setting.m
        return m * (m + 30) if self.setting.utility_function.linear else self.floats_per_episode
