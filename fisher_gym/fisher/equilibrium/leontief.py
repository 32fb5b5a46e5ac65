"""Equilibrium for Leontief buyers, by a primal-dual interior-point method.

    maximise  Σ_i w_i·log t_i    subject to  Σ_i t_i·a_ij ≤ 1,    where a_ij = u_ij / c_j.

With `v_j = c_j·p_j` and `z_j` the share of good `j` left over, the optimum is where
`t_i·(a_i·v) = w_i` and `v_j·z_j = 0`. Newton steps follow `v_j·z_j = μ` down to 0, and a good that
is then left over is free. Where several prices clear the market, the path ends at a central one.
"""

import math

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel

_CLEARED = 1e-11


@kernel
def solve_leontief(u: Floats, w: Floats, c: Floats, y: Floats, x: Floats) -> bool:
    """Write the log prices to `y` and the demands to `x`, and return whether that worked.

    Every buyer has money and every good is wanted.
    """
    n, m = u.shape
    total = w.sum()
    a, share = np.empty((n, m)), w / total
    for i in range(n):
        need = 0.0
        for j in range(m):
            need = max(need, u[i, j] / c[j])
        for j in range(m):
            a[i, j] = u[i, j] / c[j] / need
    v, z, t = np.ones(m), np.ones(m), share / 2
    z -= t @ a
    value, length = np.empty(m), 0.5
    for _ in range(300):
        mu = 0.0
        for j in range(m):
            value[j] = v[j] if z[j] < _CLEARED / 2 else 0.0
            mu += v[j] * z[j] / m
        cost = a @ value
        if _clears(a, share, value, cost):
            for j in range(m):
                y[j] = math.log(value[j] * total / c[j])
            for i in range(n):
                for j in range(m):
                    x[i, j] = share[i] / cost[i] * a[i, j] * c[j]
            return True
        length = _step(a, share, v, z, t, mu * max((1 - length) ** 2, 1e-3), x)
    return False


@kernel
def _clears(a: Floats, w: Floats, v: Floats, cost: Floats) -> bool:
    """Return whether nothing is oversold at `v`, and all that has a price is sold out."""
    if not cost.min() > 0:
        return False
    sold = (w / cost) @ a
    for j in range(len(v)):
        if not sold[j] <= 1 + _CLEARED or (v[j] > 0 and sold[j] < 1 - _CLEARED):
            return False
    return True


@kernel
def _step(a: Floats, w: Floats, v: Floats, z: Floats, t: Floats, mu: float, rows: Floats) -> float:
    """Take a Newton step towards `v_j·z_j = mu` that stays positive, and return its length."""
    n, m = a.shape
    cost, wish = a @ v, np.empty(n)
    for i in range(n):
        wish[i] = max(w[i], min(mu, t[i] * cost[i])) / cost[i]
        weight = math.sqrt(t[i] / cost[i])
        for j in range(m):
            rows[i, j] = weight * a[i, j]
    hessian, excess, unit = rows.T @ rows, wish @ a, np.empty(m)
    for j in range(m):
        # The ridge keeps goods that are needed in the same proportions from making it singular.
        hessian[j, j] = hessian[j, j] * (1 + 1e-13) + z[j] / v[j]
        unit[j] = 1 / math.sqrt(hessian[j, j])
        excess[j] = (excess[j] - 1 + mu / v[j]) * unit[j]
    for j in range(m):
        for k in range(m):
            hessian[j, k] *= unit[j] * unit[k]
    dv = np.linalg.solve(hessian, excess) * unit
    dt, dz, fall = a @ dv, np.empty(m), 0.0
    for i in range(n):
        dt[i] = wish[i] - t[i] - t[i] * dt[i] / cost[i]
        fall = max(fall, -dt[i] / t[i])
    for j in range(m):
        dz[j] = (mu - z[j] * dv[j]) / v[j] - z[j]
        fall = max(fall, -dv[j] / v[j], -dz[j] / z[j])
    length = 1.0 if fall < 0.9995 else 0.99 / fall
    for i in range(n):
        t[i] += length * dt[i]
    for j in range(m):
        v[j] += length * dv[j]
        z[j] += length * dz[j]
    return length
