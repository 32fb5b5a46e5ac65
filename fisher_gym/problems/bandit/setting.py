"""What a bandit policy is told, and how it reads an observation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.problems.base import PlainSetting


class Tallies(NamedTuple):
    """Views of a batch of observations, whose axes are episode, party or resource, and arm."""

    stock: Floats
    received: Floats
    pulls: Floats
    payoffs: Floats
    consumption: Floats
    t: Floats


@dataclass(frozen=True, eq=False)
class BanditSetting(PlainSetting):
    """The public constants of a bandit with knapsacks.

    Attributes:
        n: The most rounds.
        arms: The number of arms. The action of that number idles.
        c: Each resource's capacity, in whole units.
        weights: Each party's weight.
        geometric: Whether the objective is `Σ w·log(1 + received)` or `Σ w·received`.
    """

    arms: int
    c: Floats
    weights: Floats
    geometric: bool

    def tallies(self, observation: Floats) -> Tallies:
        """Return the parts of the observations."""
        m, p, size = len(self.c), len(self.weights), len(observation)
        by_arm = observation[:, m + p : -1].reshape(size, self.arms, 1 + p + m).transpose(0, 2, 1)
        stock, received, t = observation[:, :m], observation[:, m : m + p], observation[:, -1:]
        return Tallies(stock, received, by_arm[:, :1], by_arm[:, 1 : 1 + p], by_arm[:, 1 + p :], t)

    def marginal_worth(self, received: Floats) -> Floats:
        """Return what the next unit to each party is worth, as shares that sum to 1."""
        worth = self.weights / (1 + self.geometric * received)
        return worth / np.sum(worth, axis=1, keepdims=True)
