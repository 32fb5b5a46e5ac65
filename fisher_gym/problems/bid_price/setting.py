"""What a policy that posts bid prices is told before an episode starts."""

from dataclasses import dataclass, field

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import STOCK
from fisher_gym.core.problem import Info
from fisher_gym.problems.bid_price.hull import columns
from fisher_gym.problems.bid_price.market import BidPriceMarket
from fisher_gym.problems.solvable import PlainSetting


@dataclass(frozen=True, eq=False)
class BidPriceSetting(PlainSetting):
    """The public constants of an online linear program or a coupon budget.

    Attributes:
        n: The number of arrivals.
        m: The number of resources.
        options: The number of options that an arrival has.
        c: Each resource's capacity.
        d: Its supply per arrival, `c/n`.
        r: Its reference price, at which the mean option just breaks even.
        mean_value: The mean value of an option.
        mean_best: The mean value of an arrival's best option.
        low: The lowest price, 0.
        high: The highest, at which nothing is taken.
        revealed: The `info` keys of the last arrival's values and bundles.
        distribution: The market, for a policy that knows it.
    """

    m: int
    options: int
    c: Floats
    d: Floats
    r: Floats
    mean_value: float
    mean_best: float
    low: Floats
    high: Floats
    revealed: tuple[str, ...]
    distribution: BidPriceMarket | None = field(default=None, compare=False)

    def columns(self, info: Info) -> tuple[Floats, Floats]:
        """Return the last arrival as `options` columns of the offline program, by episode."""
        values, bundles = (info[key] for key in self.revealed)
        return columns(values.reshape(-1, self.options), bundles.reshape(-1, self.options, self.m))

    def infer_info(self, before: Floats, action: Floats, after: Floats) -> Info:
        return {"prices": action, "purchase": (before - after)[:, STOCK]}
