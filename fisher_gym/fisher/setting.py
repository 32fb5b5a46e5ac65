"""What a pricing policy is told before an episode starts."""

from dataclasses import dataclass

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info, Setting
from fisher_gym.fisher.arrivals import Arrivals, Finite, Types
from fisher_gym.fisher.demand import Rules


@dataclass(frozen=True, eq=False)
class FisherSetting(Setting):
    """The public constants of a market. Arrays have an entry per good.

    Attributes:
        n: The number of buyers.
        m: The number of goods.
        c: The capacity.
        d: The supply per buyer, `c/n`.
        r: The reference price, `E[w]/(m·d)`.
        mean_budget: `E[w]`.
        lam: The penalty rate `λ`.
        cap: `λ`, or the default `λ` if that is larger: what policies cap their prices at.
        low: The lowest price that the env applies.
        high: The highest.
        rules: How buyers choose: `rho` (1 for linear utility), the tie rule, `hard` and `whole`.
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
    distribution: Arrivals | None = None

    def types(self, size: int = 1024) -> Types:
        """Return the buyer types, or about `size` that stand for a continuous distribution.

        A table's equal rows are merged, and sorted by budget and then by utilities.
        """
        if self.distribution is None:
            raise ValueError("Only a policy with knows = 'distribution' is told the buyer types.")
        types = self.distribution.types(size)
        return types.merged() if isinstance(self.distribution, Finite) else types

    def buyers_left(self, observation: Floats) -> Floats:
        """Return the number of buyers yet to come, as a column."""
        return self.n - observation[:, -1:]

    def average_supply(self, observation: Floats) -> Floats:
        """Return `d_t`: the remaining capacity per buyer left."""
        return observation[:, :-1] / np.maximum(self.buyers_left(observation), 1)

    def matches(self, other: Setting) -> bool:
        """Return whether the other setting tells a policy the same, the penalty aside."""
        return (
            isinstance(other, FisherSetting)
            and (self.n, self.m, self.rules.rho) == (other.n, other.m, other.rules.rho)
            and np.allclose([self.c, self.r], [other.c, other.r], rtol=1e-9, atol=0)
            and np.array_equal(self._some_buyers(), other._some_buyers())
        )

    def _some_buyers(self) -> Floats:
        law = self.distribution
        return np.empty(0) if law is None else law.buyers(np.zeros(1, np.uint64), 0, 256, 256)

    def check_start(self, observation: Floats) -> None:
        """Refuse an episode that does not start with the capacity `c`."""
        if not np.allclose(observation[:, :-1], self.c, rtol=1e-5, atol=0):
            raise ValueError(
                f"This episode does not start with the capacity {self.c} of the {self.n:,}-buyer "
                "env that the policy was made for. Make it for this env, as in load(folder, env)."
            )

    def infer_info(self, before: Floats, action: Floats, after: Floats) -> Info:
        """Return the purchase, which is the fall in stock, and the prices."""
        return {"purchase": before[:, :-1] - after[:, :-1], "prices": action}
