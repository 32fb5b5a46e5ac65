"""The slides' rule: solve for the budget's dual beforehand, and hold it."""

from typing import Any, ClassVar

from fisher_baselines.base import positive
from fisher_baselines.online_lp.ties import shaded, tied_shares
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import MAX_ROWS, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.core.rows import distinct_rows
from fisher_gym.problems.arrivals import sampled_rows
from fisher_gym.problems.bid_price.hull import columns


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
        market, seed = self.setting.distribution, count("seed", seed, 1 << 63, least=0)
        rows, counts = distinct_rows(market.values, market.weights)
        if sample is not None:
            drawn, counts = sampled_rows(counts, count("sample", sample, MAX_ROWS), seed)
            rows = rows[drawn]
        budget = counts.sum() * self.setting.d
        found = market.offline(rows, counts, budget)
        self.alpha = positive("markup", markup) * found.prices
        gains, extras = columns(market.values[rows], market.bundles[rows])
        v, a = (counts[:, None] * gains).reshape(1, -1), counts[:, None, None] * extras
        self.share = tied_shares(v, a.reshape(1, 1, -1), budget[None], found.prices[None], v.size)

    def price(self, observation: Floats, info: Info) -> Floats:
        return shaded(self.alpha, self.share, observation)
