"""The Eisenberg–Gale program in cvxpy, written to be read and to check the native solver.

    maximise  Σ_i w_i·log U_i(x_i)    subject to  Σ_i x_ij ≤ c_j  and  x ≥ 0.

The prices are the multipliers of the capacity constraints. Clarabel fails on the program as it
stands, so it is posed in units in which a typical budget, purchase and utility are all about 1.
"""

import warnings

import cvxpy as cp
import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.equilibrium.certificate import SolverError, certify, require
from fisher_gym.fisher.utility import COBB_DOUGLAS, LEONTIEF, LINEAR

_TOLERANCE = 1e-6  # of the total budget: an interior-point method stops short of the exact answer
_SETTINGS = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def solve_with_cvxpy(
    u: Floats, w: Floats, c: Floats, rho: float
) -> tuple[Floats, Floats, float, float]:
    """Return the prices, the allocation, the welfare and the relative gap."""
    n, m = u.shape
    share = w / w.mean()
    x = cp.Variable((n, m), nonneg=True)  # in units of the buyer's fair share of the good
    capacity = share @ x <= n
    log_utility, definitions = _log_utilities(u, c / c.max(), rho, x)
    program = cp.Problem(cp.Maximize(share @ log_utility), [capacity, *definitions])

    gap = np.inf
    for step in (0.99, 0.9, 0.7):  # shorter steps are slower, and get through where long ones stall
        try:
            with warnings.catch_warnings(action="ignore"):  # the gap judges accuracy
                program.solve(cp.CLARABEL, max_step_fraction=step, **_SETTINGS)
        except cp.SolverError:
            continue
        if x.value is not None:
            prices = np.maximum(capacity.dual_value, 0) * u.any(axis=0) * w.sum() / c
            allocation = np.ascontiguousarray(np.outer(share / n, c) * (u > 0) * x.value)
            with np.errstate(divide="ignore"):
                welfare, gap = certify(rho, u, w, c, np.log(prices), allocation)
            if gap <= _TOLERANCE / 10:
                break
    if gap == np.inf:
        raise SolverError("Clarabel failed on this market. Use method='native'.")
    require(gap, _TOLERANCE)
    return prices, allocation, welfare, gap


def _log_utilities(
    u: Floats, unit: Floats, rho: float, x: cp.Variable
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """Return each buyer's log utility, up to a constant, and the constraints that define it."""
    a = u / unit if rho == LEONTIEF else u * unit**rho
    a = a / a.sum(axis=1, keepdims=True)
    if rho == LINEAR:
        return cp.log(cp.sum(cp.multiply(a, x), axis=1)), []
    if rho == COBB_DOUGLAS:
        return cp.sum(cp.multiply(a, cp.log(x + (a == 0))), axis=1), []
    level = cp.Variable(len(u))
    levels = cp.outer(level, np.ones(len(unit)))
    if rho == LEONTIEF:
        return cp.log(level), [cp.multiply(a, levels) <= x]
    # U ≥ level says that Σ_j a_j·x_j^ρ·level^(1−ρ) is at least the level (at most, if ρ < 0).
    term, wanted = cp.Variable(u.shape), a > 0
    total = cp.sum(cp.multiply(a, term), axis=1)
    if rho > 0:
        cone = cp.PowCone3D(x[wanted], levels[wanted], term[wanted], rho)
        return cp.log(level), [cone, total >= level]
    cone = cp.PowCone3D(term[wanted], x[wanted], levels[wanted], 1 / (1 - rho))
    return cp.log(level), [cone, total <= level]
