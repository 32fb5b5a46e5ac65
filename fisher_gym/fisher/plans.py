"""What each row of a batch plays, and those constants as the one array that kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.arrivals import Arrivals
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility import Utility

ONE_GOOD = 0  # the step of the paper's market; each utility's own step has a later number


class Plan(NamedTuple):
    """One market and horizon: its public constants, its buyers and the prices of `CE(d)`."""

    setting: FisherSetting
    arrivals: Arrivals
    expected_prices: Floats


class Plans:
    """One plan for all the rows of a batch, or a plan for each.

    A market with fewer goods than the batch has is padded with goods that nobody wants.

    Attributes:
        m: The most goods.
        constants: What `packed` returns, with each plan's step and its static prices.
        steps: The number of the step of each utility whose buyers take bundles.
        any_one_good: Whether some plan is the paper's market.
    """

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.each, self.m = plans, max(plan.setting.m for plan in plans)
        self.constants = packed([plan.setting for plan in plans])
        self.steps: dict[Utility, int] = {}
        for own, (s, _, prices) in zip(self.constants, plans, strict=True):
            static = np.maximum(prices, s.low)
            own[at.STATIC, : s.m] = static * (s.mean_budget / (static @ s.d))
            if not s.utility_function.linear or s.rules.hard or s.rules.whole:
                step = self.steps.setdefault(s.utility_function, len(self.steps) + 1)
                own[at.NUMBERS, at.STEP] = step
        self.any_one_good = bool((self.constants[:, at.NUMBERS, at.STEP] == ONE_GOOD).any())


def packed(settings: Sequence[FisherSetting]) -> Floats:
    """Return public constants by setting, line and good.

    They are one array of floats, because Numba types that faster than a tuple or a record, which a
    single env would feel.
    """
    width = max(len(at.SINGLES), *(s.m for s in settings))
    constants = np.ones((len(settings), len(at.LINES), width))
    constants[:, at.C] = 0
    for own, s in zip(constants, settings, strict=True):
        lines = {
            at.C: s.c,
            at.D: s.d,
            at.PER_D: 1 / s.d,
            at.LAMBDA: s.lam,
            at.LOW: s.low,
            at.HIGH: s.high,
            at.R: s.r,
            at.CEILING: s.cap / s.r,
        }
        singles = {
            at.N: s.n,
            at.M: s.m,
            at.MEAN_BUDGET: s.mean_budget,
            at.STEP: ONE_GOOD,
            at.RHO: s.rules.rho,
            at.TIE_RULE: s.rules.ties,
            at.TIE_TOLERANCE: s.rules.tie_tolerance,
            at.HARD: s.rules.hard,
            at.WHOLE: s.rules.whole,
        }
        own[list(lines), : s.m] = list(lines.values())
        own[at.NUMBERS, list(singles)] = list(singles.values())
    return constants
