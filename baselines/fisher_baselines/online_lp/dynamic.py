"""Agrawal, Wang and Ye's dynamic learning algorithm."""

import math
from typing import Any, ClassVar

import numpy as np

from fisher_baselines.online_lp.sample import SamplePolicy
from fisher_baselines.online_lp.ties import shaded
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info


class DynamicLearning(SamplePolicy):
    """Fill nothing until `εn`. At `t = εn, 2εn, 4εn, …`, price the orders so far.

    Their program has the capacity `(1 − h)·(t/n)·c`, with the margin `h = ε·√(n/t)`.

    Args:
        env: The env to price.
        epsilon: The share `ε` of orders that are only watched.
    """

    parameters: ClassVar = {"epsilon": (0.002, 0.5)}

    def __init__(self, env: Any, epsilon: float = 0.1) -> None:
        super().__init__(env)
        self.epsilon = number("epsilon", epsilon, 1e-9, 1)
        self.first = max(math.ceil(self.epsilon * self.setting.n - 1e-9), 1)

    def start(self, episodes: int) -> None:
        super().start(episodes)
        self.p, self.due = np.tile(self.setting.high, (episodes, 1)), self.first

    def price(self, observation: Floats, info: Info) -> Floats:
        self.remember(info)
        if self.t == self.due:
            h, self.due = self.schedule(self.t)
            self.p = self.shadow_prices((1 - h) * self.t * self.setting.d)
        return shaded(self.p, self.shares, observation)

    def schedule(self, t: int) -> tuple[float, int]:
        """Return the margin `h` of the program at `t`, and the time of the next."""
        return self.epsilon * math.sqrt(self.setting.n / t), 2 * t

    @property
    def floats_per_decision(self) -> int:
        return 10 * (self.setting.m + 1)  # the few programs are shared by all the steps
