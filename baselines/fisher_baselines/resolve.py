"""Re-solving to the end: Algorithm 1 without its fall-back to static prices."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, ce_tracker, positive, supply_left
from fisher_baselines.reserve import Reserve, closed
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info


class ResolvePricing(FisherPolicy):
    """The prices of `CE(max(d_t, d/1000))`, capped at `λ`.

    A good that is sold out costs `λ`, and one that is nearly free costs at least its `Reserve`.
    Under selling conditions, `d_t` is the pace of the setting's `outlook`, less a margin where
    prices are held or stock comes in lots.

    Args:
        env: The env to price.
        markup: A multiplier on the prices, before the cap.
    """

    knows = "distribution"
    parameters: ClassVar = {"markup": (0.3, 3.0)}

    def __init__(self, env: Any, markup: float = 1.0) -> None:
        super().__init__(env)
        self.markup = positive("markup", markup)
        self.tracker = ce_tracker(self.setting)
        self.reserve = Reserve(self.setting, self.tracker.initial)

    def start(self, episodes: int) -> None:
        self.ce = self.tracker.start(episodes)

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        d_t = supply_left(s, observation)
        prices = np.clip(self.markup * self.ce.prices(d_t), s.low, s.cap)
        return closed(s, self.reserve.applied(prices, observation), observation)

    @property
    def floats_per_episode(self) -> int:
        return self.tracker.floats_per_episode
