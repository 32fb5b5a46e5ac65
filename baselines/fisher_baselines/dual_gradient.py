"""Algorithm 2 of Jalota and Ye: dual gradient descent on revealed preferences."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, positive, safeguard
from fisher_baselines.steps import Clock
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import flag
from fisher_gym.core.problem import Info


class DualGradient(FisherPolicy):
    """`p ← p − γ·(d − x)`, from `p₁ = r` with `γ = r/(d·√(m·n))`, kept in the price box.

    After a step of `k` buyers, `x` is their total and `d` becomes `k·d`.

    Args:
        env: The env to price.
        initial: A multiplier on `p₁`.
        step: A multiplier on `γ`.
        floor: Keep `p ≥ r·min(1, √(m/n))`. This safeguard is ours, not the paper's.
    """

    knows = "purchases"
    parameters: ClassVar = {"initial": (0.5, 8.0), "step": (0.05, 20.0)}

    def __init__(
        self, env: Any, initial: float = 1.0, step: float = 1.0, floor: bool = True
    ) -> None:
        super().__init__(env)
        s = self.setting
        self.low = safeguard(s) if flag("floor", floor) else s.low
        self.p_1 = np.clip(positive("initial", initial) * s.r, self.low, s.high)
        self.gamma = positive("step", step) * s.r / (s.d * np.sqrt(s.m * s.n))

    def start(self, episodes: int) -> None:
        self.p, self.clock = self.p_1 * np.ones((episodes, 1)), Clock()

    def price(self, observation: Floats, info: Info) -> Floats:
        s, buyers = self.setting, self.clock.advance(observation)
        if info:
            self.p = np.clip(self.update(self.p, info["purchase"], buyers * s.d), self.low, s.high)
        return self.p

    def update(self, p: Floats, x: Floats, d: Floats) -> Floats:
        """Return the prices after buyers whose supply is `d` took `x` at `p`."""
        return p - self.gamma * (d - x)
