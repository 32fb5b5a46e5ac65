"""Jalota, Sun and Azizan's algorithm for varying costs from a finite class: `O(T^(2/3))`."""

import math
from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_baselines.random_choice import choose
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.problems.electricity.dispatch import produced
from fisher_gym.problems.electricity.setting import Observed


class VaryingCosts(Policy):
    """Predict production by exponential weights on the class `F`, and weigh prices by their gaps.

    Of `K = T^(1/3)` evenly spaced prices, draw `k` with chance `1/(λ + 2γ·gap_k)`. Here `gap_k` is
    how much further its prediction is from demand than the best price's, `γ = √(T·K/log|F|)`, and
    `λ` makes the chances sum to 1. Production counts in units of the highest demand.

    Args:
        env: The env to price.
        grid: A multiplier on `K`.
        greed: A multiplier on `γ`.
        eta: The rate `η` in the weights `exp(−η·Σ squared errors)`.
    """

    applies_to = "ElectricityMarket-v0"
    knows = "distribution"
    parameters: ClassVar = {"grid": (0.5, 64.0), "greed": (0.3, 1e4), "eta": (0.1, 1e4)}

    def __init__(self, env: Any, grid: float = 1.0, greed: float = 1.0, eta: float = 0.5) -> None:
        super().__init__(env)
        s = self.setting
        k = min(max(int(positive("grid", grid) * s.n ** (1 / 3) + 1e-9), 2), 100_000)
        self.prices = np.linspace(0, s.cap, k)
        self.gamma = positive("greed", greed) * math.sqrt(s.n * k / math.log(max(len(s.curves), 2)))
        self.eta = positive("eta", eta) / s.highest_demand**2

    def start(self, episodes: int) -> None:
        self.losses = np.zeros((episodes, len(self.setting.curves)))

    def price(self, observation: Floats, info: Info) -> Floats:
        s, seen = self.setting, Observed(*observation.T)
        if seen.t.any():
            outputs = _outputs(s.curves, seen.last_context.copy(), seen.last_price.copy())
            self.losses += self.eta * (outputs - seen.last_production[:, None]) ** 2
        weights = np.exp(np.maximum(self.losses.min(axis=1, keepdims=True) - self.losses, -50))
        weights /= weights.sum(axis=1, keepdims=True)
        predicted = _predictions(s.curves, weights, seen.context.copy(), self.prices)
        miss = np.abs(predicted - seen.demand[:, None]) / s.highest_demand
        chances = _inverse_gaps(2 * self.gamma * (miss - miss.min(axis=1, keepdims=True)))
        return self.prices[choose(chances, observation), None]

    @property
    def floats_per_episode(self) -> int:
        return len(self.setting.curves) * len(self.prices)


@kernel
def _outputs(curves: Floats, context: Floats, price: Floats) -> Floats:
    outputs = np.empty((len(price), len(curves)))
    for row in range(len(price)):
        for f in range(len(curves)):
            outputs[row, f], _ = produced(curves, curves.shape[1], f, context[row], price[row])
    return outputs


@kernel
def _predictions(curves: Floats, weights: Floats, context: Floats, prices: Floats) -> Floats:
    """Return the weighted mean production at each price, by episode."""
    means, outputs = np.zeros((len(weights), len(prices))), np.empty((len(curves), len(prices)))
    known = np.full(len(curves), np.nan)  # the context that each row of `outputs` is for
    for row in range(len(weights)):
        for f in range(len(curves)):
            weight = weights[row, f]
            if weight > 1e-16:
                if known[f] != context[row]:
                    known[f] = context[row]
                    for k, price in enumerate(prices):
                        outputs[f, k], _ = produced(curves, curves.shape[1], f, context[row], price)
                for k in range(len(prices)):
                    means[row, k] += weight * outputs[f, k]
    return means


def _inverse_gaps(gaps: Floats) -> Floats:
    """Return `1/(λ + gaps)`. The sum's inverse is concave in `λ`, so Newton's method is safe."""
    lam = np.ones((len(gaps), 1))
    for _ in range(6):
        chances = 1 / (lam + gaps)
        total = chances.sum(axis=1, keepdims=True)
        lam += total * (total - 1) / (chances**2).sum(axis=1, keepdims=True)
    return 1 / (lam + gaps)
