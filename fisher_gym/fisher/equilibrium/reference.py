"""The Eisenberg–Gale program in cvxpy, written to be read and to check the native solver.

    maximise  Σ_i w_i·log U_i(x_i)    subject to  Σ_i x_ij ≤ c_j  and  x ≥ 0.

The prices are the multipliers of the capacity constraints. Clarabel fails on the program as it
stands, so it is posed in units in which a typical budget, purchase and utility are all about 1.
"""

import warnings

import cvxpy as cp
import numpy as np
from scipy.special import softmax

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.equilibrium.certificate import FREE, SolverError, certify
from fisher_gym.fisher.utility import Utility

_TOLERANCE = 1e-6  # of the total budget: an interior-point method stops short of the exact answer
_SETTINGS = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def solve_with_cvxpy(
    u: Floats, w: Floats, c: Floats, utility: Utility
) -> tuple[Floats, Floats, float, float]:
    """Return the prices, the allocation, the welfare and the relative gap.

    Money that buyers keep is the last good. It has no capacity, and is taken off the welfare.
    """
    (n, m), share = u.shape, w / w.mean()
    u, c = utility.with_money(u, 1.0), utility.with_money(c, w.sum())
    unit = _rough_shares(u, w, c, utility)
    x = cp.Variable(u.shape, nonneg=True)  # buyer i gets x_ij·unit_ij·c_j of good j
    sold = cp.sum(cp.multiply(n * unit, x), axis=0)
    capacity, kept = sold[:m] <= n, sold[m] if utility.keeps_money else 0
    log_utility, definitions = utility.program(cp, _coefficients(u, unit * c, utility), x)
    program = cp.Problem(cp.Maximize(share @ log_utility - kept), [capacity, *definitions])

    gap = np.inf
    for step in (0.99, 0.9, 0.7):  # shorter steps are slower, and get through where long ones stall
        try:
            with warnings.catch_warnings(action="ignore"):  # the gap judges accuracy
                program.solve(cp.CLARABEL, max_step_fraction=step, **_SETTINGS)
        except cp.SolverError:
            continue
        if x.value is not None:
            duals = utility.with_money(np.maximum(capacity.dual_value, 0), 1.0)
            prices = duals * u.any(axis=0) * w.sum() / c
            allocation = unit * c * np.ascontiguousarray(x.value)
            money = allocation[:, m:].sum()
            supply = utility.with_money(c[:m], max(money, FREE))
            with np.errstate(divide="ignore"):
                welfare, gap = certify(utility, u, w, supply, np.log(prices), allocation)
            welfare -= money
            if gap <= _TOLERANCE / 10:
                break
    if not gap <= _TOLERANCE:
        raise SolverError(
            f"Clarabel got no closer than a duality gap of {gap:.3g} of the total budget, above "
            f"the tolerance of {_TOLERANCE:g}. Use method='native'."
        )
    return prices, allocation, welfare, gap


def _rough_shares(u: Floats, w: Floats, c: Floats, utility: Utility) -> Floats:
    """Return the order of magnitude of each buyer's share of each good."""
    wish = (u > 0) * _coefficients(u, c, utility) ** (1 / (1 - min(utility.rho, 0)))
    money = w[:, None] * wish / wish.sum(axis=1, keepdims=True)
    spent = money.sum(axis=0)
    return money / (np.where(spent > 0, spent, 1) if utility.rho >= 0 else spent.max())


def _coefficients(u: Floats, unit: Floats, utility: Utility) -> Floats:
    """Return the same preferences for goods that are counted in `unit`, with rows that sum to 1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = utility.rescaled(np.log(u), np.log(unit))
    return softmax(np.where((u > 0) & (unit > 0), logs, -np.inf), axis=1)
