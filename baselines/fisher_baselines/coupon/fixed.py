"""The slides' rule: solve for the budget's dual beforehand, and hold it."""

from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_baselines.online_lp.ties import shaded, tied_shares
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import MAX_ROWS, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.core.rows import distinct_rows
from fisher_gym.problems.coupon.knapsack import solve_knapsack
from fisher_gym.problems.deck import Deck
from fisher_gym.problems.stock.hull import columns


class FixedPrice(Policy):
    """Always the `α` of the knapsack's program on the distribution of customers.

    Args:
        env: The env to price.
        markup: A multiplier on `α`.
        sample: Solve on a sample of this many customers, with its share of the budget, instead.
        seed: Fixes the sample.
    """

    applies_to = "CouponBudget-v0"
    knows = "distribution"
    parameters: ClassVar = {"markup": (0.7, 1.4)}

    def __init__(
        self, env: Any, markup: float = 1.0, sample: int | None = None, seed: int = 0
    ) -> None:
        super().__init__(env)
        market, key = self.setting.distribution, np.uint64(count("seed", seed, 1 << 63, least=0))
        rows, counts = distinct_rows(market.values, market.weights)
        if sample is not None:
            drawn, counts = Deck(counts, "iid", False, count("sample", sample, MAX_ROWS)).tally(key)
            rows = rows[drawn]
        budget = counts.sum() * self.setting.d
        found = solve_knapsack(market.values[rows], market.costs, counts, budget[0])
        self.alpha = positive("markup", markup) * found.prices
        gains, extras = columns(market.values[rows], market.bundles[rows])
        v, a = (counts[:, None] * gains).reshape(1, -1), counts[:, None, None] * extras
        self.share = tied_shares(v, a.reshape(1, 1, -1), budget[None], found.prices[None], v.size)

    def price(self, observation: Floats, info: Info) -> Floats:
        return shaded(self.alpha, self.share, observation)
