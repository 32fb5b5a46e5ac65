"""What the bandit policies share: confidence bounds, and the program of shares of rounds."""

import math
from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.policy import Policy
from fisher_gym.problems.bandit.setting import RESOURCES, BanditSetting, Tallies
from fisher_gym.problems.simplex import Programs

UPPER, LOWER = 1, -1


class ConfidencePolicy(Policy):
    """A policy that trusts a mean of `N` pulls to within `width·√(log T/(2N))`.

    Args:
        env: The env to play.
        width: With 1, Hoeffding's inequality lets each bound fail with chance at most `1/T`.
    """

    applies_to = "BanditKnapsack-v0"
    parameters: ClassVar = {"width": (0.01, 3.0)}
    setting: BanditSetting

    def __init__(self, env: Any, width: float = 1.0) -> None:
        super().__init__(env)
        self.radius = positive("width", width) * math.sqrt(math.log(max(self.setting.n, 2)) / 2)

    def start(self, episodes: int) -> None:
        self.programs = Programs(episodes, len(self.setting.c) + 1)

    def bound(self, sums: Floats, pulls: Floats, side: int) -> Floats:
        """Return the `UPPER` or `LOWER` bounds of means: 1 or 0 for an arm not yet pulled."""
        trials = np.maximum(pulls, 1e-30)
        return (sums / trials + side * self.radius / np.sqrt(trials)).clip(0, 1)

    def values(self, seen: Tallies, side: int, worth: Floats | None = None) -> Floats:
        """Return a bound on each arm's payoff, with parties at their `worth` or else weight."""
        shares = self.setting.weights / self.setting.weights.sum() if worth is None else worth
        return (shares[..., None] * self.bound(seen.payoffs, seen.pulls, side)).sum(axis=1)

    def uses(self, seen: Tallies, side: int) -> Floats:
        """Return a bound on each arm's use of each resource, and then of time."""
        consumption = self.bound(seen.consumption, seen.pulls, side)
        return np.concatenate([consumption, np.ones_like(seen.pulls)], axis=1)

    def rates(self, seen: Tallies, remaining: bool) -> Floats:
        """Return the stock per round, at the start or of what remains, and then 1 for time."""
        s, rates = self.setting, np.ones((len(seen.t), len(self.setting.c) + 1))
        rates[:, RESOURCES] = seen.stock / np.maximum(s.n - seen.t, 1) if remaining else s.c / s.n
        return rates

    @property
    def floats_per_episode(self) -> int:
        s = self.setting
        return 8 * s.arms * (len(s.c) + len(s.weights) + 1)

    @property
    def floats_per_decision(self) -> int:
        return self.floats_per_episode // 4


def playing(seen: Tallies) -> Bools:
    """Return the episodes in which no resource has run out."""
    return seen.stock.min(axis=1) > 0


def with_idling(x: Floats) -> Floats:
    """Return shares of rounds, and in a last column the share that they leave."""
    return np.column_stack([x, np.maximum(1 - x.sum(axis=1), 0)])
