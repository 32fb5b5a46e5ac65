"""Leontief buyers, `U(x) = min x_j/u_j`, who need goods in fixed proportions.

Their equilibrium comes from a primal-dual interior-point method.

    maximise  Σ_i w_i·log t_i    subject to  Σ_i t_i·a_ij ≤ 1,    where a_ij = u_ij / c_j.

With `v_j = c_j·p_j` and `z_j` the share of good `j` left over, the optimum is where
`t_i·(a_i·v) = w_i` and `v_j·z_j = 0`. Newton steps follow `v_j·z_j = μ` down to 0, and a good that
is then left over is free. From nearby prices, a few Newton steps on the priced goods are enough.
"""

import math
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel, lean_kernel, uint
from fisher_gym.fisher.utility.base import Utility, Visit

_CLEARED = 1e-11


class Leontief(Utility):
    """Perfect complements."""

    exponent, rations = -math.inf, True

    def log_value(self, u: Floats, x: Floats) -> float:
        least = math.inf
        for j in range(len(u)):
            if u[j] > 0:
                least = min(least, x[j] / u[j])
        return math.log(least)

    def demand(self, visit: Visit, x: Floats) -> float:
        """`x ∝ u`, as far as the budget and the stock go."""
        u, left, hard, m = visit.u, visit.left, visit.rules.hard, uint(len(visit.u))
        scale = visit.w / _cost(u, visit.p)
        if hard:
            for j in range(m):
                if u[j] > 0:
                    scale = min(scale, left[j] / u[j])
        for j in range(m):
            x[j] = min(scale * u[j], left[j]) if hard else scale * u[j]
        return self.log_value(u, x)

    def log_cheapest(self, u: Floats, x: Floats, p: Floats, log_p: Floats) -> float:
        return math.log(_cost(u, p)) + self.log_value(u, x)

    def clear(self, u: Floats, w: Floats, c: Floats, y: Floats) -> bool:
        n, m = u.shape
        total, a, share, v = w.sum(), np.empty((n, m)), np.empty(n), np.empty(m)
        for i in range(n):
            need = 0.0
            for j in range(m):
                a[i, j] = u[i, j] / c[j]
                need += a[i, j]
            for j in range(m):
                a[i, j] /= need
            share[i] = w[i] / total
        for j in range(m):
            v[j] = math.exp(y[j]) * c[j] / total
        found = _from_nearby(a, share, v) or _from_inside(a, share, v)
        for j in range(m):
            y[j] = math.log(v[j] * total / c[j])
        return found

    def appeal(self, log_u: Floats, log_p: Floats) -> Floats:
        return log_u + log_p

    def rescaled(self, log_u: Floats, log_unit: Floats) -> Floats:
        return log_u - log_unit

    def program(self, cp: Any, u: Floats, x: Any) -> tuple[Any, list[Any]]:
        level = cp.Variable(len(u))
        return cp.log(level), [cp.multiply(u, cp.outer(level, np.ones(u.shape[1]))) <= x]


@lean_kernel
def _cost(u: Floats, p: Floats) -> float:
    cost = 0.0
    for j in range(uint(len(u))):
        cost += p[j] * u[j]
    return cost


@kernel
def _from_nearby(a: Floats, w: Floats, v: Floats) -> bool:
    n, m = a.shape
    excess, curvature, stiffness = np.empty(m), np.empty(n), np.empty(m)
    for _ in range(10):
        error = _imbalance(a, w, v, excess, curvature)
        if not _CLEARED < error < 1e6:
            return error <= _CLEARED
        for j in range(m):
            stiffness[j] = 0.0 if v[j] > 0 or excess[j] > 0 else math.inf
        dv = _direction(a, curvature, stiffness, excess)
        for j in range(m):
            v[j] = max(v[j] + dv[j], 0.0)
        if v.sum() > 10:  # at the answer, the sum is 1
            break
    return False


@kernel
def _from_inside(a: Floats, w: Floats, rounded: Floats) -> bool:
    n, m = a.shape
    t, wish, curvature = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        t[i] = w[i] / 2
    v, z, dz, stiffness, length = np.empty(m), t @ a, np.empty(m), np.empty(m), 0.5
    for j in range(m):
        v[j], z[j] = 1.0, 1 - z[j]
    for _ in range(300):
        mu = 0.0
        for j in range(m):
            rounded[j] = v[j] if z[j] < _CLEARED / 2 else 0.0
            mu += v[j] * z[j] / m * max((1 - length) ** 2, 1e-3)
        if _imbalance(a, w, rounded, dz, curvature) <= _CLEARED:
            return True

        cost = a @ v
        for i in range(n):
            wish[i] = max(w[i], min(mu, t[i] * cost[i])) / cost[i]
            curvature[i] = t[i] / cost[i]
        excess = wish @ a
        for j in range(m):
            excess[j], stiffness[j] = excess[j] - 1 + mu / v[j], z[j] / v[j]
        dv = _direction(a, curvature, stiffness, excess)

        dt, fall = a @ dv, 0.0
        for i in range(n):
            dt[i] = wish[i] - t[i] - curvature[i] * dt[i]
            fall = max(fall, -dt[i] / t[i])
        for j in range(m):
            dz[j] = (mu - z[j] * dv[j]) / v[j] - z[j]
            fall = max(fall, -dv[j] / v[j], -dz[j] / z[j])
        length = 1.0 if fall < 0.9995 else 0.99 / fall  # which keeps everything positive
        for i in range(n):
            t[i] += length * dt[i]
        for j in range(m):
            v[j] += length * dv[j]
            z[j] += length * dz[j]
    return False


@kernel
def _imbalance(a: Floats, w: Floats, v: Floats, excess: Floats, curvature: Floats) -> float:
    """Return the most that a good is oversold, or left over at a price. Write the derivatives."""
    t = a @ v
    for i in range(len(w)):
        if not t[i] > 0:
            return math.inf
        t[i], curvature[i] = w[i] / t[i], w[i] / t[i] / t[i]
    sold, worst = t @ a, 0.0
    for j in range(len(v)):
        excess[j] = sold[j] - 1
        worst = max(worst, abs(excess[j]) if v[j] > 0 else excess[j])
    return worst


@kernel
def _direction(a: Floats, curvature: Floats, stiffness: Floats, excess: Floats) -> Floats:
    """Solve `(Aᵀ·diag(curvature)·A + diag(stiffness))·dv = excess`, scaled to a unit diagonal.

    A good of infinite stiffness stays free, so it is left out of the system.
    """
    n, m, moving, dv = len(a), 0, np.empty(len(excess), np.int64), np.zeros(len(excess))
    for j in range(len(excess)):
        moving[m] = j
        m += stiffness[j] < math.inf
    rows, unit, scaled = np.empty((n, m)), np.empty(m), np.empty(m)
    for i in range(n):
        root = math.sqrt(curvature[i])
        for j in range(m):
            rows[i, j] = root * a[i, moving[j]]
    hessian = rows.T @ rows
    for j in range(m):
        unit[j] = 1 / math.sqrt(hessian[j, j] + stiffness[moving[j]])
        scaled[j] = excess[moving[j]] * unit[j]
    for j in range(m):
        for k in range(m):
            hessian[j, k] *= unit[j] * unit[k]
        hessian[j, j] = 1 + 1e-13  # goods needed in the same proportions would make it singular
    solved = np.linalg.solve(hessian, scaled)
    for j in range(m):
        dv[moving[j]] = solved[j] * unit[j]
    return dv
