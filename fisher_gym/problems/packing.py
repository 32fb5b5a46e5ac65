"""The packing program `max v·x` subject to `A·x ≤ b` and `0 ≤ x ≤ most`, solved once by HiGHS."""

from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats


class Packing(NamedTuple):
    """An optimal value, a solution `x`, and the shadow price of each constraint."""

    value: float
    x: Floats
    prices: Floats


def solve_packing(v: Floats, a: Floats, b: Floats, most: Floats) -> Packing:
    """Return the optimum. `a` has a row for each entry of `v`; `b` is positive."""
    from scipy.optimize import linprog

    # HiGHS's tolerances are absolute, so users' units must not reach it.
    unit = _power_of_two(b / min(most.sum(), 1e4))
    lot = 1 / _power_of_two((a / b).max(axis=1, initial=1))  # for an order far above the stock
    size = np.abs(v * lot)[v != 0]
    money = _power_of_two(np.sqrt(np.median(size) * size.max()) if len(size) else 1.0)
    found = linprog(
        -v * lot / money,
        A_ub=(a * lot[:, None] / unit).T,
        b_ub=b / unit,
        bounds=np.column_stack([np.zeros(len(v)), most / lot]),
        method="highs-ds" if len(v) < 2000 else "highs-ipm",
        options={"presolve": False, "dual_feasibility_tolerance": 1e-9},
    )
    if not found.success:
        raise RuntimeError(f"HiGHS did not solve the offline program: {found.message}")
    x = (found.x * lot).clip(0, most)
    return Packing(float(v @ x), x, np.maximum(-found.ineqlin.marginals, 0) * money / unit + 0.0)


def _power_of_two(scale: Any) -> Floats:
    """Round a scale to one that multiplies exactly."""
    return np.exp2(np.round(np.log2(scale)))
