"""What a pricing policy is told before an episode starts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.problem import Info, Setting
from fisher_gym.fisher.arrivals import Arrivals, Finite, Types
from fisher_gym.fisher.columns import SERVED, STOCK
from fisher_gym.fisher.conditions.definition import Conditions
from fisher_gym.fisher.conditions.outlook import Outlook, expected_buyers, outlook
from fisher_gym.fisher.conditions.schedule import Schedule, blank, schedule_of
from fisher_gym.fisher.utility import UTILITY_FUNCTIONS, Rules, Utility
from fisher_gym.fisher.utility.base import REMAINING

DEFAULT_BUYERS, DEFAULT_PENALTY = 200, 2.0
USUAL_RULES = Rules(rho=1.0, ties=REMAINING, tie_tolerance=1e-6, hard=False, whole=False)


@dataclass(frozen=True, eq=False)
class FisherSetting(Setting):
    """The public constants of a market. Arrays have an entry per good.

    Attributes:
        n: The number of buyers, or the most who can come.
        m: The number of goods.
        c: The capacity, which includes every delivery.
        d: The supply per buyer: `c` over the expected number of buyers.
        r: The reference price, `spending/(m·d)`.
        mean_budget: `E[w]`.
        lam: The penalty rate `λ`.
        cap: `λ`, or the default `λ` if that is larger: what policies cap their prices at.
        low: The lowest price that the env applies.
        high: The highest.
        rules: How buyers choose: `rho` (1 for linear utility), the tie rule, `hard` and `whole`.
        utility: The name of the buyers' utility function.
        distribution: The law of the buyers, for a policy that knows it.
        conditions: The selling conditions, if there are any.
        thinnest: With lots, what `E[w]` buys at the dearest price. It replaces `d` in the floor
            on a buyer's utility, which must stay far below what hindsight gives.
    """

    m: int
    c: Floats
    d: Floats
    r: Floats
    mean_budget: float
    lam: Floats
    cap: Floats
    low: Floats
    high: Floats
    rules: Rules
    utility: str
    distribution: Arrivals | None = None
    conditions: Conditions | None = None
    thinnest: Floats | None = None

    @property
    def utility_function(self) -> Utility:
        """The buyers' utility function."""
        return UTILITY_FUNCTIONS[self.utility].with_exponent(self.rules.rho)

    @property
    def spending(self) -> float:
        """What a buyer spends on average in equilibrium: `E[w]`, unless buyers keep money."""
        return float(self.r @ self.d) if self.utility_function.keeps_money else self.mean_budget

    @property
    def opening(self) -> Floats:
        """The stock before the first buyer."""
        return np.array(self.conditions.amounts[0]) if self.conditions else self.c

    @property
    def has_lots(self) -> bool:
        """Whether deliveries or expiry change the stock."""
        return self.conditions is not None and self.conditions.has_lots

    @property
    def fewest(self) -> int:
        """The fewest buyers who can come."""
        return self.conditions.fewest if self.conditions else self.n

    @property
    def mean_period(self) -> float:
        """How many buyers a price typically serves."""
        return self.conditions.mean_period if self.conditions else 1.0

    @property
    def margin(self) -> float:
        """The extra buyers that `pacing` keeps stock for: `m·√k`, if a price serves `k` buyers."""
        return self.m * math.sqrt(self.mean_period) if self.conditions else self.m

    @cached_property
    def schedule(self) -> Schedule:
        """The conditions, as kernels read them."""
        return schedule_of(self.conditions) if self.conditions else blank(1, self.m)

    def types(self, size: int = 1024) -> Types:
        """Return the buyer types, or about `size` that stand for a continuous distribution.

        A table's equal rows are merged, and sorted by budget and then by utilities.
        """
        if not isinstance(self.distribution, Arrivals):
            raise ValueError("Only a policy with knows = 'distribution' is told the buyer types.")
        types = self.distribution.types(size)
        return types.merged() if isinstance(self.distribution, Finite) else types

    def stock(self, observation: Floats) -> Floats:
        """Return each good's stock on hand."""
        return observation[:, STOCK]

    def buyers_left(self, observation: Floats) -> Floats:
        """Return the expected number of buyers yet to come, as a column."""
        return expected_buyers(observation[:, SERVED, None], self.n, self.fewest, self.n)

    def outlook(self, observation: Floats, extra: float = 0.0) -> Outlook:
        """Return how much of each good to sell next, and to how many buyers.

        Without deliveries or a shelf life, that is the stock on hand and the buyers left. With
        them, it is the most even pace at which nothing runs out or expires, for a seller who keeps
        stock for `extra` more buyers.
        """
        if self.has_lots:
            return outlook(self.schedule, floats("The observation", observation), float(extra))
        return Outlook(observation[:, STOCK], self.buyers_left(observation))

    def average_supply(self, observation: Floats) -> Floats:
        """Return `d_t`: the stock per buyer that the `outlook` allows."""
        stock, buyers = self.outlook(observation)
        return stock / np.maximum(buyers, 1)

    def steps_taken(self, observation: Floats) -> Floats:
        """Return how many times prices have been posted."""
        served = observation[:, SERVED]
        return self.conditions.periods_begun(served) if self.conditions else served

    def matches(self, other: Setting) -> bool:
        """Return whether the other setting tells a policy the same, the penalty aside."""
        return (
            isinstance(other, FisherSetting)
            and (self.n, self.m, self.utility_function, self.conditions)
            == (other.n, other.m, other.utility_function, other.conditions)
            and np.allclose([self.c, self.r], [other.c, other.r], rtol=1e-9, atol=0)
            and np.array_equal(self._some_buyers(), other._some_buyers())
        )

    def _some_buyers(self) -> Floats:
        law = self.distribution
        return np.empty(0) if law is None else law.buyers(np.zeros(1, np.uint64), 0, 256, 256)

    def check_start(self, observation: Floats) -> None:
        """Refuse an episode that does not start with the opening stock."""
        if not np.allclose(observation[:, STOCK], self.opening, rtol=1e-5, atol=0):
            raise ValueError(
                f"This episode does not start with the capacity {self.opening} of the "
                f"{self.n:,}-buyer env that the policy was made for. Make it for this env, as in "
                "load(folder, env)."
            )

    def infer_info(self, before: Floats, action: Floats, after: Floats) -> Info:
        """Return the purchase, which is the fall in stock, and the prices."""
        if self.has_lots:
            raise ValueError(
                "This policy learns from each purchase, which deliveries and expiry hide in the "
                "stock. Pass the env's last info too, as in predict(observation, info=info)."
            )
        return {"purchase": before[:, STOCK] - after[:, STOCK], "prices": action}


def derived_setting(
    n: int,
    c: Floats,
    d: Floats,
    mean_budget: Any,
    max_budget: Any,
    expected_prices: Floats,
    rules: Rules,
    utility: str = "linear",
    penalty: float = DEFAULT_PENALTY,
    conditions: Conditions | None = None,
    lot_money: Floats | float = 0.0,
) -> FisherSetting:
    """Return a market's setting, or that of several of one shape, given a row for each.

    `lot_money` is the least that each lot's buyers are taken to bring, in the bound behind `λ`.
    """
    m, thinnest = d.shape[-1], None
    # Buyers who keep money would find every good too dear at a price that takes all of it.
    spending = expected_prices @ d if UTILITY_FUNCTIONS[utility].keeps_money else mean_budget
    r = spending / (m * d)
    rate, lowest = np.maximum(mean_budget, max_budget / n) / d, r / 100
    if conditions:
        rate = conditions.dearest_price(mean_budget, np.maximum(max_budget, lot_money))
    if conditions and conditions.has_lots:
        thinnest = mean_budget / rate
        lowest *= conditions.cheapening(d)
    lam, cap = penalty * rate, max(penalty, DEFAULT_PENALTY) * rate
    low, high = _widened(lowest, np.maximum(100 * r, 2 * cap), expected_prices)
    prices = lam, cap, low, high
    return FisherSetting(
        n, m, c, d, r, mean_budget, *prices, rules, utility, None, conditions, thinnest
    )


def _widened(low: Floats, high: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """Widen the price box by whole powers of 100, to hold `prices` with a factor 10 to spare."""
    inside = np.where(prices > 0, prices, np.sqrt(low * high))

    def powers(ratio: Floats) -> Floats:
        return 100.0 ** np.ceil(np.log(ratio) / math.log(100) - 1e-12).clip(min=0)

    return low / powers(10 * low / inside), high * powers(10 * inside / high)
