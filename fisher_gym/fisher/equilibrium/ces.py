"""Equilibrium for CES and Cobb–Douglas buyers, by Newton's method on log prices `y`.

With `σ = 1/(1 − ρ)`, buyer `i` spends the share `b_ij ∝ u_ij^σ · p_j^(1−σ)` on good `j`. We solve

    F_j(y) = log Σ_i w_i·b_ij − log(c_j·p_j) = 0.

In logs, a good of negligible value counts as much as any other. The Jacobian is
`−σ·I + (σ − 1)·QᵀB`, where `q_ij` is buyer `i`'s part of the money spent on good `j`, and it is
never singular. At `σ = 1` one step is exact, so hard cases follow a path from there.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel

_CLEARED = 1e-13
_REACH = 100.0  # the largest log factor by which shares are rescaled, far from any underflow


class Spending(NamedTuple):
    """What buyers do at log prices `y`. Rescaling it gives nearby prices' with no exponentials."""

    y: Floats
    b: Floats
    q: Floats
    log_spent: Floats


@kernel
def spending_at(sigma: float, u: Floats, w: Floats, y: Floats) -> Spending:
    """Return the spending at log prices `y`, computed in logs so that no good's underflows."""
    n, m = u.shape
    b, q, log_spent, spent = np.empty((n, m)), np.empty((n, m)), np.empty(m), np.zeros(m)
    log_spent[:] = -math.inf
    for i in range(n):
        top, total = -math.inf, 0.0
        for j in range(m):
            q[i, j] = sigma * (math.log(u[i, j]) - y[j]) + y[j]
            top = max(top, q[i, j])
        for j in range(m):
            q[i, j] -= top
            b[i, j] = math.exp(q[i, j])
            total += b[i, j]
        shift = math.log(w[i] / total)
        for j in range(m):
            b[i, j] /= total
            q[i, j] += shift
            log_spent[j] = max(log_spent[j], q[i, j])
    for i in range(n):
        for j in range(m):
            q[i, j] = math.exp(q[i, j] - log_spent[j])
            spent[j] += q[i, j]
    for i in range(n):
        for j in range(m):
            q[i, j] /= spent[j]
    for j in range(m):
        log_spent[j] += math.log(spent[j])
    return Spending(y.copy(), b, q, log_spent)


@kernel
def solve_ces(sigma: float, u: Floats, w: Floats, c: Floats, y: Floats) -> bool:
    """Write the log prices to `y`, and return whether they clear the market.

    Every buyer has money and every good is wanted.
    """
    y[:] = 0.0
    found = newton_ces(1.0, u, w, c, y, spending_at(1.0, u, w, y), 0.0)
    left, stride = math.log(sigma), 1.5
    while left != 0 and stride > 1e-3:
        rest = left - math.copysign(min(stride, abs(left)), left)
        trial, stage = y.copy(), sigma / math.exp(rest)
        # An error in F stands for one in `σ·y` or in `y/σ`, whichever is larger.
        goal = 1e-2 * min(stage, 1 / stage) if rest != 0 else 0.0
        found = newton_ces(stage, u, w, c, trial, spending_at(stage, u, w, y), goal)
        if found:
            left, stride = rest, min(1.5 * stride, 1.5)
            for j in range(len(y)):
                y[j] = trial[j]
        else:
            stride = min(stride, abs(left)) / 3
    return found


@kernel
def newton_ces(
    sigma: float, u: Floats, w: Floats, c: Floats, y: Floats, known: Spending, goal: float
) -> bool:
    """Move `y` by damped Newton steps. Return whether `F` came within `goal`, or rounding, of 0."""
    n, m = u.shape
    tilt, excess, step, rows = np.empty(m), np.empty(m), np.zeros(m), np.empty((n, m))
    last, length, pardons = math.inf, 1.0, 5
    for _ in range(100):
        scale, distance = max(sigma, 10.0), 0.0
        for j in range(m):
            scale = max(scale, max(sigma, 1.0) * abs(y[j]))
            distance = max(distance, abs((1 - sigma) * (y[j] - known.y[j])))
        if distance > _REACH:
            known = spending_at(sigma, u, w, y)
        for j in range(m):
            tilt[j] = math.exp((1 - sigma) * (y[j] - known.y[j]))
        inverse = known.b @ tilt
        for i in range(n):
            inverse[i] = 1 / inverse[i]
        pull, error = inverse @ known.q, 0.0
        for j in range(m):
            excess[j] = known.log_spent[j] + math.log(tilt[j] * pull[j] / c[j]) - y[j]
            error += excess[j] ** 2 / m
        error = math.sqrt(error)
        # Rounding in `y` alone causes an error of the order of `scale` times 1e-16.
        if error <= max(goal, _CLEARED) or last <= error <= _CLEARED * scale:
            return True
        # In a flat, curved valley a good step raises the error, and the next one removes it.
        if error < last or (error < 0.1 and pardons > 0):
            pardons -= error >= last
            for i in range(n):
                for j in range(m):
                    rows[i, j] = known.b[i, j] * tilt[j] * inverse[i] ** 2
            step = _newton_step(sigma, known.q, rows, pull, excess)
            last = error
            move = length = min(27 * length, 1.0)
        else:
            length /= 3
            move = -2 * length
        for j in range(m):
            y[j] += move * step[j]
    return False


@kernel
def _newton_step(sigma: float, q: Floats, rows: Floats, pull: Floats, excess: Floats) -> Any:
    """Solve `(σ·I + L·rows)·step = excess`, where `L = diag((1 − σ)/pull)·qᵀ`."""
    n, m = q.shape
    left = np.empty((m, n))
    for j in range(m):
        for i in range(n):
            left[j, i] = q[i, j] * (1 - sigma) / pull[j]
    # Woodbury's identity needs only a system of the buyers' size, but cancels badly at extreme σ.
    few = 2 * n < m and 1e-3 < sigma < 1e3
    system = rows @ left if few else left @ rows
    for k in range(len(system)):
        system[k, k] += sigma
    step = np.linalg.solve(system, rows @ excess if few else excess)
    if few:
        step = left @ step
        for j in range(m):
            step[j] = (excess[j] - step[j]) / sigma
    return step
