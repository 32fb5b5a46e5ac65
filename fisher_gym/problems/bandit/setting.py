"""What a bandit policy is told, and how it reads an observation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import CLOCK
from fisher_gym.problems.solvable import PlainSetting

RESOURCES, TIME = slice(0, -1), -1  # the constraints of a program over the arms


@register_jitable
def layout(m: int, p: int) -> tuple[int, int, int, int]:
    """Return the columns of an observation, for `m` resources and `p` parties.

    It holds the stock, what was received, a block for each arm, and the clock. A block holds the
    arm's pulls, payoffs and consumption.
    """
    received, first_arm, payoffs_in_block, block_width = m, m + p, 1, 1 + p + m
    return received, first_arm, payoffs_in_block, block_width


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

    @property
    def observation_size(self) -> int:
        """The number of columns in an observation."""
        _, first_arm, _, width = layout(len(self.c), len(self.weights))
        return first_arm + self.arms * width + 1

    def tallies(self, observation: Floats) -> Tallies:
        """Return the parts of the observations."""
        p = len(self.weights)
        received, first_arm, payoffs, width = layout(len(self.c), p)
        by_arm = observation[:, first_arm:CLOCK].reshape(-1, self.arms, width).transpose(0, 2, 1)
        return Tallies(
            stock=observation[:, :received],
            received=observation[:, received:first_arm],
            pulls=by_arm[:, :payoffs],
            payoffs=by_arm[:, payoffs : payoffs + p],
            consumption=by_arm[:, payoffs + p :],
            t=observation[:, CLOCK:],
        )

    def marginal_worth(self, received: Floats) -> Floats:
        """Return what the next unit to each party is worth, as shares that sum to 1."""
        worth = self.weights / (1 + received if self.geometric else np.ones_like(received))
        return worth / np.sum(worth, axis=1, keepdims=True)
