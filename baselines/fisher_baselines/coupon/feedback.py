"""Feedback control of the pace of spending."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import CLOCK, STOCK
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info


class FeedbackControl(Policy):
    """A proportional-integral controller: `log α = log α₁ + k_p·e + k_i·Σe/n`.

    The error `e = log(d/d_t)` sets the planned budget per customer against what is left for each.

    Args:
        env: The env to price.
        initial: A multiplier on `α₁ = r`.
        proportional: The gain `k_p`.
        integral: The gain `k_i`.
    """

    applies_to = "CouponBudget-v0"
    parameters: ClassVar = {"initial": (0.5, 8), "proportional": (0.1, 30), "integral": (0.1, 300)}

    def __init__(
        self, env: Any, initial: float = 1.0, proportional: float = 3.0, integral: float = 10.0
    ) -> None:
        super().__init__(env)
        self.alpha_1 = positive("initial", initial) * self.setting.r
        self.k_p, self.k_i = positive("proportional", proportional), positive("integral", integral)

    def start(self, episodes: int) -> None:
        self.earlier, self.errors, self.t = np.zeros((3, episodes, 1))

    def price(self, observation: Floats, info: Info) -> Floats:
        s, budget, t = self.setting, observation[:, STOCK], observation[:, CLOCK:]
        e = np.log((s.n - t + 1) / (budget / s.d + 1))  # one spare customer keeps it finite
        # A step counts once, even if it is priced again after the budget has changed.
        self.earlier = np.where(t == self.t, self.earlier, self.errors)
        self.errors, self.t = self.earlier + e, t.copy()
        control = self.k_p * e + self.k_i * self.errors / s.n
        return self.alpha_1 * np.exp(np.minimum(control, np.log(s.high / self.alpha_1)))
