"""Algorithm 1 of Jalota and Ye: adaptive expected equilibrium pricing."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, ce_tracker, static_prices
from fisher_baselines.reserve import Reserve
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info


class AdaptivePricing(FisherPolicy):
    """The prices of `CE(d_t)` while every `d_t` so far lay within `d ± Δ`, then those of `CE(d)`.

    A good that is nearly free costs at least its `Reserve`. That is ours, not the paper's.

    Args:
        env: The env to price.
        delta: The threshold `Δ`, as a share of `d`.
    """

    knows = "distribution"
    parameters: ClassVar = {"delta": (0.1, 0.9999)}

    def __init__(self, env: Any, delta: float = 0.99) -> None:
        super().__init__(env)
        self.delta = number("delta", delta, 0, 1 - 1e-9) * self.setting.d
        self.static = static_prices(self.setting)
        self.tracker = ce_tracker(self.setting)
        self.reserve = Reserve(self.setting, self.tracker.initial)

    def start(self, episodes: int) -> None:
        self.ce = self.tracker.start(episodes)
        self.within = np.ones(episodes, bool)

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        d_t = s.average_supply(observation)
        self.within &= (np.abs(d_t - s.d) <= self.delta).all(axis=1)
        adapted = np.maximum(self.ce.prices(d_t, self.within), s.low)
        prices = np.where(self.within[:, None], adapted, self.static)
        return self.reserve.applied(prices, observation)

    @property
    def floats_per_episode(self) -> int:
        return self.tracker.floats_per_episode
