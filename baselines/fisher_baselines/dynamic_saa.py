"""Jalota and Ye's "Dynamic Learning SAA": learn the prices anew each time the sample doubles."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, positive, safeguard
from fisher_baselines.steps import revealed_buyers
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info
from fisher_gym.fisher.equilibrium import Sample


class DynamicSAA(FisherPolicy):
    """After `t = 1, 2, 4, …` buyers, the prices of those buyers with capacity `(t/n)·c`.

    It starts at `r`, and keeps `p ≥ r·min(1, √(m/n))`: a good that nobody has wanted yet would
    otherwise be free.

    Args:
        env: The env to price.
        growth: The factor by which the sample grows between two solves.
        markup: A multiplier on the solved prices.
    """

    knows = "past buyers"
    parameters: ClassVar = {"growth": (1.05, 4.0), "markup": (0.8, 3.0)}

    def __init__(self, env: Any, growth: float = 2.0, markup: float = 1.0) -> None:
        super().__init__(env)
        self.growth = number("growth", growth, 1, 1e12)
        self.markup = positive("markup", markup)
        self.low = safeguard(self.setting)

    def start(self, episodes: int) -> None:
        s = self.setting
        self.buyers = Sample(episodes, s.n, s.m, s.utility_function)
        self.p, self.t, self.due = np.tile(s.r, (episodes, 1)), 0, 1.0

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        if info:
            for w, u in revealed_buyers(s, info):
                self.buyers.add(w, u)
                self.t += 1
        if self.t >= self.due:
            self.p = np.clip(self.markup * self.buyers.prices(self.t * s.d), self.low, s.high)
            self.due = self.growth * self.t
        return self.p

    @property
    def floats_per_episode(self) -> int:
        return Sample.floats_per_episode(self.setting.n, self.setting.m)

    @property
    def floats_per_decision(self) -> int:
        # Solves are rare, so together they cost a few passes over each buyer.
        return self.setting.m * (6 if self.setting.utility_function.linear else 100)
