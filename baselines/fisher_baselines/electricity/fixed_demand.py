"""Jalota, Sun and Azizan's rate for fixed costs and fixed demand: `O(log log T)`."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.problems.electricity.setting import ElectricitySetting, Observed


class FixedDemand(Policy):
    """Track an interval `[a, b]` that holds the clearing price, from `[0, 1]` in units of the cap.

    Offer `a + ε, a + 2ε, …`, from `ε = 1/2`, until production meets demand. That leaves an interval
    of length `ε`; square `ε` and go on. Once the length is at most `1/T`, offer `b` for good.

    Args:
        env: The env to price.
        precision: A multiplier on the final length.
    """

    applies_to = "ElectricityMarket-v0"
    parameters: ClassVar = {"precision": (0.01, 100.0)}
    setting: ElectricitySetting

    def __init__(self, env: Any, precision: float = 1.0) -> None:
        super().__init__(env)
        self.length, self.searches = positive("precision", precision) / self.setting.n, 1

    def start(self, episodes: int) -> None:
        self.intervals = np.tile([0.0, 1.0, 0.5], (episodes, self.searches, 1))

    def price(self, observation: Floats, info: Info) -> Floats:
        seen, rows = Observed(*observation.T), np.arange(len(observation))
        if seen.t.any():
            search, target = self.target(seen.last_demand)
            a, b, epsilon = self.intervals[rows, search].T
            updated = self.update(a, b, epsilon, seen.last_production >= target)
            self.intervals[rows, search] = np.column_stack(updated)
        search, _ = self.target(seen.demand)
        return self.setting.cap * self.offer(*self.intervals[rows, search].T)[:, None]

    def target(self, demand: Floats) -> tuple[Ints, Floats]:
        """Return the search that a demand belongs to, and the production that it looks for."""
        return np.zeros(len(demand), np.int64), demand

    def offer(self, a: Floats, b: Floats, epsilon: Floats) -> Floats:
        """Return a search's next price."""
        return np.where(b - a > self.length, np.minimum(a + epsilon, b), b)

    def update(self, a: Floats, b: Floats, epsilon: Floats, met: Bools) -> tuple[Floats, ...]:
        """Return a search after its offer. One that has ended stays as it is."""
        p = self.offer(a, b, epsilon)
        met = met | (p == b)
        return np.where(met, a, p), np.where(met, p, b), np.where(met, epsilon**2, epsilon)

    @property
    def floats_per_episode(self) -> int:
        return 3 * self.searches
