"""Market equilibrium, as the solution of the Eisenberg–Gale program

    maximise  Σ_i w_i·log U_i(x_i)    subject to  Σ_i x_ij ≤ c_j  and  x ≥ 0,

whose multipliers are prices at which each buyer's best bundle clears the market. Buyers who keep
money `δ_i` have it in their bundles, and `Σ_i δ_i` is taken off the objective.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fisher_gym.core.arrays import Floats, floats, is_sparse
from fisher_gym.core.validation import checked_amounts
from fisher_gym.fisher.equilibrium.linear import LinearSolution
from fisher_gym.fisher.equilibrium.nonlinear import NonlinearSolution
from fisher_gym.fisher.utility import Utility, as_utility, named_utility
from fisher_gym.fisher.utility.base import log_values
from fisher_gym.fisher.valuations import checked_utilities, with_labels


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """A certified equilibrium of a Fisher market."""

    prices: Floats
    """The price of a unit of each good. It is 0 for a good that is left over."""
    allocation: Any
    """How much of each good (column) each buyer (row) gets: for a sparse market, a CSR array."""
    welfare: float
    """The budget-weighted sum of log utilities, less any money that quasi-linear buyers keep."""
    gap: float
    """A proven bound on how far `welfare` is below the optimum."""
    utilities: Floats
    """Each buyer's utility for their bundle, which includes money that they keep."""


def solve_equilibrium(
    utilities: Any,
    budgets: ArrayLike | None = None,
    capacity: ArrayLike = 1.0,
    *,
    utility: str = "linear",
    rho: float | None = None,
    method: str = "native",
) -> Equilibrium:
    """Return the prices and the allocation at which a Fisher market clears.

    Args:
        utilities: non-negative valuations, a row per buyer and a column per good. A DataFrame
            is read as a table, and a Series beside it is matched by label. So is a table's path. A
            SciPy sparse array, its `.npz` or `.mtx` file, or a long table that is too large to be
            dense, stays sparse.
        budgets: each buyer's money, or one number for all; 1 by default.
        capacity: each good's total amount, or one number for all.
        utility: `"linear"`, `"quasi-linear"`, `"cobb-douglas"`, `"leontief"` or `"ces"`.
        rho: the CES exponent, at most 1 and not 0.
        method: `"native"`, whose gap is at most 1e-9 of the total budget, or `"cvxpy"`, the slow
            and readable reference, whose gap is at most 1e-6 of it.

    Raises:
        ValueError: if the numbers do not describe a market.
        SolverError: if the duality gap is above that bound.
    """
    if method not in ("native", "cvxpy"):
        raise ValueError(f"Unknown method {method!r}. Choose 'native' or 'cvxpy'.")
    function = named_utility(utility, rho)
    try:
        given = with_labels(_fields(utilities, budgets))
    except ValueError as error:
        if "--read" not in str(error):  # the reader advises no option
            raise
        raise ValueError(
            f"{error}\nsolve_equilibrium takes no reading options. Give them to fisher_gym.divide."
        ) from None
    if "counts" in given or "probabilities" in given:
        raise ValueError("For rows that stand for several buyers, use fisher_gym.divide.")
    buyers, goods = given.get("buyers"), given.get("goods")
    u = checked_utilities(given.get("utilities"), buyers, goods)
    w = checked_amounts("budgets", given.get("budgets", 1.0), u.shape[0], "buyer", buyers)
    c = checked_amounts("capacity", capacity, u.shape[1], "good", goods)

    if is_sparse(u):
        from fisher_gym.fisher.equilibrium.sparse.solve import solve_sparse

        if method == "cvxpy":
            raise ValueError("method='cvxpy' takes dense utilities. Give it utilities.toarray().")
        prices, x, welfare, gap, worth = solve_sparse(u, w, c, function)
        return Equilibrium(prices, x, welfare, float(max(gap, 0.0) * w.sum()), worth)
    if method == "cvxpy":
        from fisher_gym.fisher.equilibrium.reference import solve_with_cvxpy

        prices, x, welfare, gap = solve_with_cvxpy(u, w, c, function)
    else:
        found = _solve(u[None], w[None], c, function)
        prices, x = found.prices[0], found.allocation()
        welfare, gap = found.welfare[0], found.gaps[0]
    u = function.with_money(u, 1.0)
    with np.errstate(over="ignore"):  # CES utility is huge where ρ is near 0
        worth = (
            np.einsum("ij,ij->i", u, x) if function.linear else np.exp(log_values(function, u, x))
        )
    prices, x = prices[: len(c)], np.ascontiguousarray(x[:, : len(c)])
    return Equilibrium(prices, x, float(welfare), float(max(gap, 0.0) * w.sum()), worth)


def _fields(utilities: Any, budgets: ArrayLike | None) -> dict[str, Any]:
    if not isinstance(utilities, str | os.PathLike):
        return {"utilities": utilities, "budgets": budgets}
    from fisher_gym.core.instance_file import SUFFIXES
    from fisher_gym.fisher.market_table import table_fields

    if Path(utilities).suffix.lower() in SUFFIXES:
        raise ValueError(f"{utilities} is a market's file, not a table. Use fisher_gym.divide.")
    fields = table_fields(utilities)
    if budgets is not None and "budgets" in fields:
        raise ValueError(f"budgets is given twice, also as a column of {utilities}. Keep one.")
    return {"budgets": budgets} | fields


def equilibrium_prices(u: Floats, w: Floats, c: Floats, rho: Utility | float) -> Floats:
    """Return the certified prices of a market that is known to be valid. `w` may hold zeros."""
    found = _solve(floats("u", u)[None], floats("w", w)[None], floats("c", c), rho)
    return found.prices[0, : len(c)]


def optimal_welfare(u: Floats, weights: Floats, c: Floats, rho: Utility | float) -> Floats:
    """Return the certified hindsight optimum of each of `E` episodes, by type.

    `weights` is `(E, K)`: each type's total budget in the episode, which is 0 if it did not come.
    `u` is `(K, m)`, or `(E, K, m)` if each episode has its own buyers. Each type counts as one
    buyer: where `k` buyers with budget `w` share it, their welfare is lower by `k·w·log k`.
    """
    us, ws, c = floats("u", u), floats("weights", weights), floats("c", c)
    us = us[None] if us.ndim == 2 else us
    if us.shape[1:] != (ws.shape[1], len(c)) or len(us) not in (1, len(ws)):
        raise ValueError(f"The shapes {us.shape}, {ws.shape} and {c.shape} do not fit together.")
    return _solve(us, ws, c, rho).welfare


def _solve(
    us: Floats, ws: Floats, c: Floats, rho: Utility | float
) -> LinearSolution | NonlinearSolution:
    utility = as_utility(rho)
    if utility.linear:
        return LinearSolution(utility.with_money(us, 1.0), ws, utility.with_money(c, np.inf))
    return NonlinearSolution(us, ws, c[None], utility)
