"""Equilibrium for CES and Cobb–Douglas buyers, by Newton's method on log prices `y`.

With `σ = 1/(1 − ρ)`, buyer `i` spends the share `b_ij ∝ u_ij^σ · p_j^(1−σ)` on good `j`. We solve

    F_j(y) = log Σ_i w_i·b_ij − log(c_j·p_j) = 0.

In logs, a good of negligible value counts as much as any other, and nothing underflows. The
Jacobian is `−σ·I + (σ − 1)·QᵀB`, where `q_ij` is buyer `i`'s part of the money spent on good `j`,
and it is never singular. At `σ = 1` one step is exact, so hard cases follow a path from there.
"""

import math

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel


@kernel
def solve_ces(rho: float, u: Floats, w: Floats, c: Floats, y: Floats, x: Floats) -> bool:
    """Move `y` to the log prices, write the demands to `x`, and return whether that worked.

    Every buyer has money and every good is wanted. `y` is a warm start if it is finite.
    """
    log_u, log_w, log_c, sigma = np.log(u), np.log(w), np.log(c), 1 / (1 - rho)
    found = math.isfinite(y.sum()) and _newton(sigma, log_u, log_w, log_c, y, x, 1e-13)
    if not found:
        y[:] = 0.0
        found = _newton(1.0, log_u, log_w, log_c, y, x, 1e-13)
        left, stride = math.log(sigma), 1.5
        while left != 0 and stride > 1e-3:
            rest = left - math.copysign(min(stride, abs(left)), left)
            trial, tolerance = y.copy(), 1e-2 if rest != 0 else 1e-13
            found = _newton(sigma / math.exp(rest), log_u, log_w, log_c, trial, x, tolerance)
            if found:
                left, stride = rest, min(1.5 * stride, 1.5)
                for j in range(len(y)):
                    y[j] = trial[j]
            else:
                stride = min(stride, abs(left)) / 3
    for i in range(len(w)):
        for j in range(len(c)):
            x[i, j] *= c[j]
    return found


@kernel
def _newton(
    sigma: float, log_u: Floats, log_w: Floats, log_c: Floats, y: Floats, q: Floats, goal: float
) -> bool:
    m = len(y)
    b, excess, step = np.empty_like(q), np.empty(m), np.zeros(m)
    last, length = math.inf, 1.0
    for _ in range(40):
        error = _excess_demand(sigma, log_u, log_w, log_c, y, b, q, excess)
        scale = 1.0
        for j in range(m):
            scale = max(scale, sigma * abs(y[j]), abs(y[j]))
        # Rounding in `y` alone causes an error of this order.
        if error <= goal + 4e-15 * scale or last <= error <= 1e-12 * max(scale, sigma):
            return True
        if error < last:
            last, length = error, 1.0
            jacobian = q.T @ b
            for j in range(m):
                for k in range(m):
                    jacobian[j, k] = (1 - sigma) * jacobian[j, k] + (sigma if j == k else 0.0)
            step = np.linalg.solve(jacobian, excess)
            move = 1.0
        else:
            length /= 3
            move = -2 * length
        for j in range(m):
            y[j] += move * step[j]
    return False


@kernel
def _excess_demand(
    sigma: float,
    log_u: Floats,
    log_w: Floats,
    log_c: Floats,
    y: Floats,
    b: Floats,
    q: Floats,
    excess: Floats,
) -> float:
    """Write `B`, `Q` and `F(y)`, and return the root mean square of `F`."""
    n, m = log_u.shape
    largest, spent = np.full(m, -math.inf), np.zeros(m)
    for i in range(n):
        top, total = -math.inf, 0.0
        for j in range(m):
            q[i, j] = sigma * (log_u[i, j] - y[j]) + y[j]
            top = max(top, q[i, j])
        for j in range(m):
            q[i, j] -= top
            b[i, j] = math.exp(q[i, j])
            total += b[i, j]
        shift = log_w[i] - math.log(total)
        for j in range(m):
            b[i, j] /= total
            q[i, j] += shift
            largest[j] = max(largest[j], q[i, j])
    for i in range(n):
        for j in range(m):
            q[i, j] = math.exp(q[i, j] - largest[j])
            spent[j] += q[i, j]
    for i in range(n):
        for j in range(m):
            q[i, j] /= spent[j]
    squares = 0.0
    for j in range(m):
        excess[j] = largest[j] + math.log(spent[j]) - log_c[j] - y[j]
        squares += excess[j] ** 2
    return math.sqrt(squares / m)
