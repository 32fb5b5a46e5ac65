"""CES buyers, `U(x) = (Σ u_j·x_j^ρ)^(1/ρ)`.

With `σ = 1/(1 − ρ)`, buyer `i` spends the share `b_ij ∝ u_ij^σ · p_j^(1−σ)` on good `j`. Their
equilibrium comes from Newton's method on log prices `y`, which solves

    F_j(y) = log Σ_i w_i·b_ij − log(c_j·p_j) = 0.

In logs, a good of negligible value counts as much as any other. The Jacobian is
`−σ·I + (σ − 1)·QᵀB`, where `q_ij` is buyer `i`'s part of the money spent on good `j`, and it is
never singular. At `σ = 1` one step is exact, so hard cases follow a path from there.
"""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel, lean_kernel, uint
from fisher_gym.fisher.utility.base import Utility, Visit
from fisher_gym.fisher.utility.linear import Linear

_CLEARED = 1e-13
_REACH = 100.0  # the largest log factor by which shares are rescaled, far from any underflow


class Spending(NamedTuple):
    """What buyers do at log prices `y`. Rescaling it gives nearby prices' with no exponentials."""

    y: Floats
    b: Floats
    q: Floats
    log_spent: Floats


class PowerMean(Utility):
    """The dual and the equilibrium, which CES buyers share with Cobb–Douglas ones."""

    rations = True

    def log_cheapest(self, u: Floats, x: Floats, p: Floats, log_p: Floats) -> float:
        """Utility and its cost are both power means, up to a factor that cancels."""
        weight, z = 0.0, np.empty(len(u))
        for j in range(len(u)):
            weight += u[j]
            z[j] = math.log(x[j])
        worth = _log_power_mean(self.rho, u, weight, z)
        for j in range(len(u)):
            z[j] = log_p[j] - math.log(u[j] / weight)
        return worth + _log_power_mean(self.rho / (self.rho - 1), u, weight, z)

    def clear(self, u: Floats, w: Floats, c: Floats, y: Floats) -> bool:
        sigma = 1 / (1 - self.rho)
        if math.isfinite(y.sum()) and _newton(sigma, u, w, c, y, spending_at(sigma, u, w, y), 0.0):
            return True
        return _from_cobb_douglas(sigma, u, w, c, y)

    def allocate(self, u: Floats, w: Floats, c: Floats, y: Floats) -> Floats:
        x = spending_at(1 / (1 - self.rho), u, w, y).q
        for i in range(len(w)):
            for j in range(len(c)):
                x[i, j] *= c[j]
        return x


class Ces(PowerMean):
    """A constant elasticity of substitution, `σ`."""

    @classmethod
    def of(cls, rho: float | None) -> Utility:
        if not isinstance(rho, numbers.Real) or not -math.inf < rho <= 1 or rho == 0:
            raise ValueError(
                f"utility='ces' needs a finite rho that is at most 1 and not 0, not {rho!r}. "
                "The limit at 0 is utility='cobb-douglas'."
            )
        return cls.with_exponent(float(rho))

    @classmethod
    def with_exponent(cls, rho: float) -> Utility:
        return Linear(1.0) if rho == 1 else cls(rho)

    def log_value(self, u: Floats, x: Floats) -> float:
        # Dividing by the amount that dominates the sum keeps every power at or below 1.
        rho, total = self.rho, 0.0
        unit = 0.0 if rho > 0 else math.inf
        for j in range(len(u)):
            if u[j] > 0:
                unit = max(unit, x[j]) if rho > 0 else min(unit, x[j])
        if unit == 0:
            return -math.inf
        for j in range(len(u)):
            if u[j] > 0:
                total += u[j] * math.exp(rho * math.log(x[j] / unit))  # quicker than a power
        return math.log(unit) + math.log(total) / rho

    def demand(self, visit: Visit, x: Floats) -> float:
        best, amount = power_demand(1 / (1 - self.rho), visit, x)
        if visit.rules.hard:
            return self.log_value(visit.u, x)
        # Every good has the same u·x^(ρ−1)/p, so Σ u·x^ρ is w times it: no more powers.
        return (math.log(visit.w * best) + (self.rho - 1) * math.log(amount)) / self.rho

    def landmark(self, u: Floats, w: Floats, c: Floats, y: Floats) -> Spending:
        return spending_at(1 / (1 - self.rho), u, w, y)

    def follow(self, u: Floats, w: Floats, landmark: Spending, cs: Floats, ys: Floats) -> bool:
        return _follow(1 / (1 - self.rho), u, w, landmark, cs, ys)

    def program(self, cp: Any, u: Floats, x: Any) -> tuple[Any, list[Any]]:
        """`U ≥ level` says that `Σ u_j·x_j^ρ·level^(1−ρ)` is at least the level, or at most it."""
        level, term, wanted = cp.Variable(len(u)), cp.Variable(u.shape), u > 0
        levels = cp.outer(level, np.ones(u.shape[1]))
        total = cp.sum(cp.multiply(u, term), axis=1)
        if self.rho > 0:
            cone = cp.PowCone3D(x[wanted], levels[wanted], term[wanted], self.rho)
            return cp.log(level), [cone, total >= level]
        cone = cp.PowCone3D(term[wanted], x[wanted], levels[wanted], 1 / (1 - self.rho))
        return cp.log(level), [cone, total <= level]


@lean_kernel
def power_demand(sigma: float, visit: Visit, x: Floats) -> tuple[float, float]:
    """Write `x_j ∝ (u_j/p_j)^σ`.

    Under hard stock, what a sold-out good cannot absorb is spread over the rest in the same way.
    Returns the best `u_j/p_j` among the goods that stock does not limit, and that good's amount.
    """
    w, u, p, left, hard = visit.w, visit.u, visit.p, visit.left, visit.rules.hard
    m, capped, best, scale = uint(len(u)), True, 0.0, 0.0
    while capped and w > 0:
        best, cost, capped = 0.0, 0.0, False
        for j in range(m):  # an amount is negative for as long as it is provisional
            if not hard or (x[j] == 0 and left[j] > 0):
                x[j] = 0.0 - u[j] / p[j]
                best = max(best, -x[j])
        if best == 0:
            break
        for j in range(m):
            if x[j] < 0:
                share = -x[j] / best  # at most 1, so its power cannot overflow
                x[j] = -share if sigma == 1 or share == 1 else -math.exp(sigma * math.log(share))
                cost -= x[j] * p[j]
        scale = -w / cost
        if hard:
            for j in range(m):
                if x[j] < 0 and scale * x[j] >= left[j]:
                    x[j], capped = left[j], True
                    w -= p[j] * left[j]
        for j in range(m):
            if x[j] <= 0:
                x[j] = 0.0 if capped else abs(scale * x[j])
    return best, -scale


@lean_kernel
def _log_power_mean(power: float, u: Floats, weight: float, z: Floats) -> float:
    """Return the log of the power mean of `exp(z)`, with the weights `u / weight`."""
    top, near, far = -math.inf, 0.0, 0.0
    for j in range(len(u)):
        if u[j] > 0:
            top = max(top, power * z[j])
            near += u[j] / weight * z[j]
    if power == 0:
        return near
    near = 0.0
    for j in range(len(u)):
        if u[j] > 0:
            near += u[j] / weight * math.expm1(power * z[j] - top)
    if near > -0.5:  # log1p keeps the digits that a power near 0 would lose
        return (top + math.log1p(near)) / power
    for j in range(len(u)):
        if u[j] > 0:
            far += u[j] / weight * math.exp(power * z[j] - top)
    return (top + math.log(far)) / power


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
def _follow(sigma: float, u: Floats, w: Floats, known: Spending, cs: Floats, ys: Floats) -> bool:
    found = True
    for e in range(len(ys)):
        c, y = cs[e], ys[e]
        found &= _newton(sigma, u, w, c, y, known, 0.0) or _from_cobb_douglas(sigma, u, w, c, y)
    return found


@kernel
def _from_cobb_douglas(sigma: float, u: Floats, w: Floats, c: Floats, y: Floats) -> bool:
    """Write the log prices to `y`, and return whether they clear the market."""
    y[:] = 0.0
    found = _newton(1.0, u, w, c, y, spending_at(1.0, u, w, y), 0.0)
    left, stride = math.log(sigma), 1.5
    while left != 0 and stride > 1e-3:
        rest = left - math.copysign(min(stride, abs(left)), left)
        trial, stage = y.copy(), sigma / math.exp(rest)
        # An error in F stands for one in `σ·y` or in `y/σ`, whichever is larger.
        goal = 1e-2 * min(stage, 1 / stage) if rest != 0 else 0.0
        found = _newton(stage, u, w, c, trial, spending_at(stage, u, w, y), goal)
        if found:
            left, stride = rest, min(1.5 * stride, 1.5)
            for j in range(len(y)):
                y[j] = trial[j]
        else:
            stride = min(stride, abs(left)) / 3
    return found


@kernel
def _newton(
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
