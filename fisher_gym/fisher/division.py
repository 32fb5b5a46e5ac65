"""Fair division of goods among known buyers, by the equilibrium of their Fisher market."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fisher_gym.core.arrays import Floats, floats, is_sparse
from fisher_gym.core.compiled import kernel
from fisher_gym.core.validation import checked_amounts
from fisher_gym.fisher.equilibrium import solve_equilibrium
from fisher_gym.fisher.equilibrium.sparse.appraisal import appraise
from fisher_gym.fisher.equilibrium.sparse.rows import Rows
from fisher_gym.fisher.known_buyers import known_buyers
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
    allocation: Any
    """A row per buyer and a column per good: for a sparse market, a SciPy CSR array."""
    utilities: Floats
    """What each buyer's bundle is worth to them, with any money that they keep."""
    welfare: float
    """The sum over all buyers of budget × log utility, less any money that they keep."""
    gap: float
    """A proven bound on how far `welfare` is below the optimum."""
    checks: Checks

    def to_frame(self) -> "pd.DataFrame":
        """Return a row per buyer: the name, the amount of each good, the money and the utility.

        A sparse division has a row per buyer and good instead, for the amounts that are not 0.
        """
        import pandas as pd

        if is_sparse(self.allocation):
            return pd.DataFrame(self._long_columns())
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

    def _long_columns(self) -> dict[str, Any]:
        entries = self.allocation.tocoo()
        (i, j), amounts = entries.coords, entries.data
        buyers, goods = np.array(self.buyers, object), np.array(self.goods, object)
        columns = {"buyer": buyers[i], "good": goods[j], "amount": amounts}
        if (self.counts != 1).any():
            columns["count"] = self.counts[i]
        spent = amounts * self.prices[j]
        return columns | {"budget": self.budgets[i], "spent": spent, "utility": self.utilities[i]}

    def __repr__(self) -> str:
        return (
            f"<Division of {len(self.goods)} goods among {self.counts.sum():,.10g} buyers: welfare "
            f"{self.welfare:.6g}, checks {'passed' if self.checks.passed else 'FAILED'}>"
        )


def divide(
    market: Any,
    capacity: Any = None,
    *,
    utility: str | None = None,
    rho: float | None = None,
    **how: Any,
) -> Division:
    """Divide a market's goods among its rows, all at once.

    A row is one buyer, or `count` buyers alike. With probabilities there are as many buyers as
    rows, shared out in those proportions. A row that stands for nobody gets nothing.

    Args:
        market: A preset's name, a path, a `Market`, a DataFrame, a SciPy sparse array or a plain
            dict.
        capacity: Each good's total amount, or one number for all. By default it is the supply
            per buyer times the number of buyers.
        utility: The buyers' utility function, in place of the market's own.
        rho: The exponent of `"ces"`.
        **how: How to read a table, as for `Market.load`.
    """
    market = known_buyers(market, {"utility": utility, "rho": rho}, how)
    w, rows, m = np.array(market.budgets), len(market.budgets), len(market.goods)
    k = market.probabilities * rows if market.counts is None else market.counts.copy()
    if market.counts is None and np.ptp(k) == 0:
        k = np.ones(rows)  # exactly
    totals = market.supply * k.sum() if capacity is None else capacity
    c = checked_amounts("capacity", totals, m, "good", market.goods).copy()

    # Utility is homogeneous, so k buyers alike act as one with k times the budget.
    present = slice(None) if k.all() else np.flatnonzero(k)
    u, weights = market.utilities if k.all() else market.utilities[present], (k * w)[present]
    found = solve_equilibrium(u, weights, c, utility=market.utility, rho=market.rho)
    x, worth = _each_buyers(found.allocation, k), np.zeros(rows)
    worth[present] = found.utilities / k[present]
    checks = check(u, w[present], k[present], c, found.prices, x[present], market.utility_function)
    buyers = market.buyers or tuple(f"buyer {i + 1}" for i in range(rows))
    welfare = found.welfare - float(weights @ np.log(k[present]))
    return Division(
        market.goods, c, found.prices, buyers, k, w, x, worth, welfare, found.gap, checks
    )


def _each_buyers(allocation: Any, k: Floats) -> Any:
    """Return one buyer's bundle in every row, given the allocation to those with `k > 0`."""
    present = np.flatnonzero(k)
    if is_sparse(allocation):
        from scipy.sparse import csr_array

        entries = allocation.tocoo()
        i, shape = present[entries.row], (len(k), allocation.shape[1])
        return csr_array((entries.data / k[i], (i, entries.col)), shape=shape)
    x = np.zeros((len(k), allocation.shape[1]))
    x[present] = allocation
    x /= np.where(k > 0, k, 1)[:, None]
    return x


def check(u: Any, w: Floats, k: Floats, c: Floats, p: Floats, x: Any, utility: Utility) -> Checks:
    """Check prices `p` and bundles `x` for `k` buyers a row, whatever way they were found.

    No pair of buyers is compared. If nobody spends more than `s` times their budget, then anyone's
    bundle, scaled to buyer `i`'s budget, costs at most `s·w_i`. So it is worth no more to `i`
    than the best bundle that this money buys. Money that buyers keep is spent on one more good.
    """
    left = 1 - k @ x / c
    bundles, prices = utility.with_money(x, np.maximum(w - x @ p, 0)), utility.with_money(p, 1.0)
    spending = bundles @ prices / w
    u = utility.with_money(u, 1.0)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if is_sparse(u):
            _, thrift = appraise(utility, Rows.of(u), Rows.of(bundles), prices, np.log(prices))
        else:
            thrift = _log_cheapest(utility, floats("u", u), bundles, prices)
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
