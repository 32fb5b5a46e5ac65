"""Fair division of goods among known buyers, by the equilibrium of their Fisher market."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.compiled import kernel
from fisher_gym.core.validation import checked_amounts
from fisher_gym.fisher.equilibrium import solve_equilibrium
from fisher_gym.fisher.market import Market
from fisher_gym.fisher.utility import Utility

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Checks:
    """How far a division is from fair. Each figure is the worst case, as a share."""

    budgets_spent: float
    """The difference between what a buyer spends and their budget, over the budget."""
    goods_cleared: float
    """What is oversold of any good, or left over of one with a price, over its capacity."""
    no_envy: float
    """A bound on what a buyer would gain from another's bundle, scaled to their own budget."""

    @property
    def passed(self) -> bool:
        """Whether every figure is within a millionth."""
        return all(error <= TOLERANCE for error in vars(self).values())


@dataclass(frozen=True, eq=False, repr=False)
class Division:
    """Who gets what, and at which prices. A row describes one of the buyers it stands for."""

    goods: tuple[str, ...]
    capacity: Floats
    prices: Floats
    buyers: tuple[str, ...]
    counts: Floats
    """How many buyers each row stands for, so that `counts @ allocation` is what is handed out."""
    budgets: Floats
    allocation: Floats
    utilities: Floats
    """What each buyer's bundle is worth to them, with any money that they keep."""
    welfare: float
    """The sum over all buyers of budget × log utility, less any money that they keep."""
    gap: float
    """A proven bound on how far `welfare` is below the optimum."""
    checks: Checks

    def to_frame(self) -> "pd.DataFrame":
        """Return a row per buyer: the name, the amount of each good, the money and the utility."""
        import pandas as pd

        frame = pd.DataFrame(self.allocation, columns=list(self.goods))
        columns: dict[str, Any] = {"buyer": self.buyers}
        if (self.counts != 1).any():
            columns["count"] = self.counts
        spent = self.allocation @ self.prices
        columns |= {"budget": self.budgets, "spent": spent, "utility": self.utilities}
        for name, values in columns.items():
            position = 0 if name == "buyer" else frame.shape[1]
            while name in frame:  # a good keeps its own name
                name += "_"
            frame.insert(position, name, values)
        return frame

    def __repr__(self) -> str:
        return (
            f"<Division of {len(self.goods)} goods among {self.counts.sum():,.10g} buyers: welfare "
            f"{self.welfare:.6g}, checks {'passed' if self.checks.passed else 'FAILED'}>"
        )


def divide(market: Any, capacity: Any = None) -> Division:
    """Divide a market's goods among its rows, all at once.

    A row is one buyer, or `count` buyers alike. With probabilities there are as many buyers as
    rows, shared out in those proportions. A row that stands for nobody gets nothing.

    Args:
        market: A preset's name, a path, a `Market`, a DataFrame or a plain dict.
        capacity: Each good's total amount, or one number for all. By default it is the supply
            per buyer times the number of buyers.
    """
    market = Market.load(market)
    w, rows, m = np.array(market.budgets), len(market.budgets), len(market.goods)
    k = market.probabilities * rows if market.counts is None else market.counts.copy()
    if market.counts is None and np.ptp(k) == 0:
        k = np.ones(rows)  # exactly
    totals = market.supply * k.sum() if capacity is None else capacity
    c = checked_amounts("capacity", totals, m, "good", market.goods).copy()

    # Utility is homogeneous, so k buyers alike act as one with k times the budget.
    present = slice(None) if k.all() else np.flatnonzero(k)
    u, weights = market.utilities[present], (k * w)[present]
    found = solve_equilibrium(u, weights, c, utility=market.utility, rho=market.rho)
    x, worth = np.zeros((rows, m)), np.zeros(rows)
    x[present], worth[present] = found.allocation, found.utilities / k[present]
    x /= np.where(k > 0, k, 1)[:, None]
    checks = check(u, w[present], k[present], c, found.prices, x[present], market.utility_function)
    buyers = market.buyers or tuple(f"buyer {i + 1}" for i in range(rows))
    welfare = found.welfare - float(weights @ np.log(k[present]))
    return Division(
        market.goods, c, found.prices, buyers, k, w, x, worth, welfare, found.gap, checks
    )


def check(
    u: Floats, w: Floats, k: Floats, c: Floats, p: Floats, x: Floats, utility: Utility
) -> Checks:
    """Check prices `p` and bundles `x` for `k` buyers a row, whatever way they were found.

    No pair of buyers is compared. If nobody spends more than `s` times their budget, then anyone's
    bundle, scaled to buyer `i`'s budget, costs at most `s·w_i`. So it is worth no more to `i`
    than the best bundle that this money buys. Money that buyers keep is spent on one more good.
    """
    left = 1 - k @ x / c
    bundles, prices = utility.with_money(x, np.maximum(w - x @ p, 0)), utility.with_money(p, 1.0)
    spending = bundles @ prices / w
    thrift = _log_cheapest(utility, floats("u", utility.with_money(u, 1.0)), bundles, prices)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        envy = np.expm1(np.max(np.log(spending.max() * w) - thrift))
    return Checks(
        budgets_spent=float(np.abs(spending - 1).max()),
        goods_cleared=float(np.max(np.where(p > 0, np.abs(left), -left), initial=0)),
        no_envy=float(np.maximum(envy, 0)),
    )


@kernel
def _log_cheapest(utility: Utility, u: Floats, x: Floats, p: Floats) -> Floats:
    """Return the log of the least money that buys each row as much utility as its `x` gives."""
    least, log_p = np.empty(len(u)), np.log(p)
    for i in range(len(u)):
        least[i] = utility.log_cheapest(u[i], x[i], p, log_p)
    return least
