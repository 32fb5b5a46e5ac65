"""Re-solving on the remaining stock."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_baselines.online_lp.sample import SamplePolicy
from fisher_baselines.online_lp.ties import shaded
from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import STOCK
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info


class Resolve(SamplePolicy):
    """The shadow prices of the `t` arrivals so far, with the capacity `t·remaining/(n − t)`.

    Args:
        env: The env to price. The first price is `r`.
        markup: A multiplier on the prices.
        wait: Solve again after `wait·min(t, n − t)` steps, or 1. With 0, that is every step, and
            an episode's time grows as `n²`.
    """

    parameters: ClassVar = {"markup": (0.7, 1.4)}

    def __init__(self, env: Any, markup: float = 1.0, wait: float = 0.02) -> None:
        super().__init__(env)
        self.markup, self.wait = positive("markup", markup), number("wait", wait, 0, 1)

    def start(self, episodes: int) -> None:
        super().start(episodes)
        self.p, self.due = np.tile(self.setting.r, (episodes, 1)), 1

    def price(self, observation: Floats, info: Info) -> Floats:
        self.remember(info)
        t, n = self.t, self.setting.n
        if self.due <= t < n:
            self.p = self.shadow_prices(t * observation[:, STOCK] / (n - t))
            self.due = t + int(self.wait * min(t, n - t))
        return shaded(self.markup * self.p, self.shares, observation)
