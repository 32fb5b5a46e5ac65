"""What a pricing policy is told before an episode starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info, Setting
from fisher_gym.fisher.arrivals import Arrivals, Finite, Types
from fisher_gym.fisher.columns import SERVED, STOCK
from fisher_gym.fisher.utility import UTILITY_FUNCTIONS, Rules, Utility
from fisher_gym.fisher.utility.base import REMAINING

DEFAULT_PENALTY = 2.0
USUAL_RULES = Rules(rho=1.0, ties=REMAINING, tie_tolerance=1e-6, hard=False, whole=False)


@dataclass(frozen=True, eq=False)
class FisherSetting(Setting):
    """The public constants of a market. Arrays have an entry per good.

    Attributes:
        n: The number of buyers.
        m: The number of goods.
        c: The capacity.
        d: The supply per buyer, `c/n`.
        r: The reference price, `spending/(m·d)`.
        mean_budget: `E[w]`.
        lam: The penalty rate `λ`.
        cap: `λ`, or the default `λ` if that is larger: what policies cap their prices at.
        low: The lowest price that the env applies.
        high: The highest.
        rules: How buyers choose: `rho` (1 for linear utility), the tie rule, `hard` and `whole`.
        utility: The name of the buyers' utility function.
        distribution: The law of the buyers, for a policy that knows it.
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

    @property
    def utility_function(self) -> Utility:
        """The buyers' utility function."""
        return UTILITY_FUNCTIONS[self.utility].with_exponent(self.rules.rho)

    @property
    def spending(self) -> float:
        """What a buyer spends on average in equilibrium: `E[w]`, unless buyers keep money."""
        return float(self.r @ self.d) if self.utility_function.keeps_money else self.mean_budget

    def types(self, size: int = 1024) -> Types:
        """Return the buyer types, or about `size` that stand for a continuous distribution.

        A table's equal rows are merged, and sorted by budget and then by utilities.
        """
        if not isinstance(self.distribution, Arrivals):
            raise ValueError(
                "Only a policy with knows = 'distribution', on one market, is told the buyer types."
            )
        types = self.distribution.types(size)
        return types.merged() if isinstance(self.distribution, Finite) else types

    def stock(self, observation: Floats) -> Floats:
        """Return each good's remaining capacity."""
        return observation[:, STOCK]

    def buyers_left(self, observation: Floats) -> Floats:
        """Return the number of buyers yet to come, as a column."""
        return self.n - observation[:, SERVED, None]

    def average_supply(self, observation: Floats) -> Floats:
        """Return `d_t`: the remaining capacity per buyer left."""
        return observation[:, STOCK] / np.maximum(self.buyers_left(observation), 1)

    def matches(self, other: Setting) -> bool:
        """Return whether the other setting tells a policy the same, the penalty aside."""
        return (
            isinstance(other, FisherSetting)
            and (self.n, self.m, self.utility_function)
            == (other.n, other.m, other.utility_function)
            and np.allclose([self.c, self.r], [other.c, other.r], rtol=1e-9, atol=0)
            and np.array_equal(self._some_buyers(), other._some_buyers())
        )

    def _some_buyers(self) -> Floats:
        law = self.distribution
        return np.empty(0) if law is None else law.buyers(np.zeros(1, np.uint64), 0, 256, 256)

    def check_start(self, observation: Floats) -> None:
        """Refuse an episode that does not start with the capacity `c`."""
        if not np.allclose(observation[:, STOCK], self.c, rtol=1e-5, atol=0):
            raise ValueError(
                f"This episode does not start with the capacity {self.c} of the {self.n:,}-buyer "
                "env that the policy was made for. Make it for this env, as in load(folder, env)."
            )

    def infer_info(self, before: Floats, action: Floats, after: Floats) -> Info:
        """Return the purchase, which is the fall in stock, and the prices."""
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
) -> FisherSetting:
    """Return a market's setting, or that of several of one shape, given a row for each."""
    m = d.shape[-1]
    # Buyers who keep money would find every good too dear at a price that takes all of it.
    spending = expected_prices @ d if UTILITY_FUNCTIONS[utility].keeps_money else mean_budget
    r = spending / (m * d)
    rate = np.maximum(mean_budget, max_budget / n) / d
    lam, cap = penalty * rate, max(penalty, DEFAULT_PENALTY) * rate
    low, high = _widened(r / 100, np.maximum(100 * r, 2 * cap), expected_prices)
    return FisherSetting(n, m, c, d, r, mean_budget, lam, cap, low, high, rules, utility)


def _widened(low: Floats, high: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """Widen the price box by whole powers of 100, to hold `prices` with a factor 10 to spare."""
    inside = np.where(prices > 0, prices, np.sqrt(low * high))

    def powers(ratio: Floats) -> Floats:
        return 100.0 ** np.ceil(np.log(ratio) / math.log(100) - 1e-12).clip(min=0)

    return low / powers(10 * low / inside), high * powers(10 * inside / high)


def stacked(settings: Sequence[FisherSetting]) -> FisherSetting:
    """Return the setting of a batch whose rows have these settings.

    An array gains a row per setting, and a number becomes a column, so that a formula in them
    holds for the whole batch. Goods that a market lacks have no capacity, and 1 for the rest.
    """
    m = max(s.m for s in settings)

    def joined(values: Sequence[Any], padding: float = 1.0) -> Any:
        if isinstance(values[0], np.ndarray):
            return np.stack([np.append(row, [padding] * (m - len(row))) for row in values])
        return np.array(values, object if isinstance(values[0], Arrivals) else None)[:, None]

    told = [name for name, value in vars(settings[0]).items() if value is not None]
    fields = {
        name: joined([getattr(s, name) for s in settings]) for name in told if name != "rules"
    }
    fields["c"] = joined([s.c for s in settings], padding=0.0)
    fields["rules"] = Rules(*map(joined, zip(*(s.rules for s in settings), strict=True)))
    return FisherSetting(**fields)
