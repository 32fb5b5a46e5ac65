"""Sparse markets of buyers whose demand is smooth, by Newton's method on log prices `y`.

    F_j(y) = log Σ_i w_i·b_ij − log(c_j·p_j) = 0,    where b_ij is a share of buyer i's budget.

The Jacobian is that of `utility/ces.py`, `−σ·I + (σ − 1)·QᵀB`, and GMRES solves with it. That is
exact for CES and Cobb–Douglas buyers. Any other utility is asked for its `demand`, and its `rho`
makes the Jacobian an approximate one.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.certificate import SolverError
from fisher_gym.fisher.equilibrium.sparse.laplacian import inverse
from fisher_gym.fisher.equilibrium.sparse.progress import Watch
from fisher_gym.fisher.equilibrium.sparse.rows import Rows
from fisher_gym.fisher.equilibrium.sparse.smoothing import Smoothed
from fisher_gym.fisher.utility import Utility
from fisher_gym.fisher.utility.base import soft_demand
from fisher_gym.fisher.utility.ces import PowerMean

_CLEARED = 1e-12
_ROUNDING = 1e-8  # an error below this that will not fall is rounding
_NEARLY_LINEAR = 20  # the `σ` from which the linear solver's smoothing gives the start
_KRYLOV = 200  # vectors that GMRES keeps


class _Spending(NamedTuple):
    """At log prices `y`, each edge's share `b` of its buyer's money and `q` of its good's."""

    y: Floats
    b: Floats
    q: Floats
    log_spent: Floats
    excess: Floats


def solve_smooth(
    utility: Utility, u: Rows, w: Floats, c: Floats, watch: Watch
) -> tuple[Floats, Rows]:
    """Return the log prices and the allocation, where every good is wanted."""
    market, sigma = _Market(u, w, c, watch), 1 / (1 - utility.rho)
    if not isinstance(utility, PowerMean):
        y = np.log(w.sum() / (len(c) * c))
        found = market.newton(sigma, partial(market.demanded, utility), y, _CLEARED)
    elif sigma > _NEARLY_LINEAR:  # CES is a linear market, smoothed by `μ = 1/(σ − 1)`
        smoothed = Smoothed(u._replace(values=u.values ** (1 / utility.rho)), w, c)
        smoothed.cool_to(1 / (sigma - 1), watch)
        found = market.clear_ces(sigma, smoothed.y - np.log(c), _CLEARED)
        found = found or market.from_cobb_douglas(sigma)
    else:
        found = market.from_cobb_douglas(sigma)
    if found is None:
        raise SolverError(
            "No equilibrium was certified: Newton's method did not clear the market. If rho is "
            "extreme, use utility='linear' or 'leontief'."
        )
    return found.y, u._replace(values=found.q * c[u.goods])


class _Market:
    def __init__(self, u: Rows, w: Floats, c: Floats, watch: Watch) -> None:
        self._u, self._w, self._log_c, self._watch = u, w, np.log(c), watch
        self._log_u, self._lengths = np.log(u.values), np.diff(u.starts)

    def from_cobb_douglas(self, sigma: float) -> _Spending | None:
        """Follow the equilibrium from `σ = 1`, where one step is exact."""
        found = self.clear_ces(1.0, np.zeros(len(self._log_c)), _CLEARED)
        left, stride = math.log(sigma), 1.5
        while found and left != 0 and stride > 1e-3:
            rest = left - math.copysign(min(stride, abs(left)), left)
            stage = sigma / math.exp(rest)
            goal = 1e-2 * min(stage, 1 / stage) if rest != 0 else _CLEARED
            if reached := self.clear_ces(stage, found.y, goal):
                found, left, stride = reached, rest, min(1.5 * stride, 1.5)
            else:
                stride = min(stride, abs(left)) / 3
        return found if left == 0 else None

    def clear_ces(self, sigma: float, y: Floats, goal: float) -> _Spending | None:
        """Run Newton's method for CES buyers of elasticity `sigma`."""
        goods = self._u.goods
        return self.newton(sigma, lambda y: sigma * (self._log_u - y[goods]) + y[goods], y, goal)

    def demanded(self, utility: Utility, y: Floats) -> Floats:
        """Return the log of the money on each edge."""
        x = np.zeros(len(self._log_u))
        _demand(utility, self._u, self._w, np.exp(y)[self._u.goods], x)
        return np.log(np.maximum(x, 1e-300)) + y[self._u.goods]

    def newton(
        self, sigma: float, appeal: Callable[[Floats], Floats], y: Floats, goal: float
    ) -> _Spending | None:
        """Bring `F` within `goal`, or rounding, of 0. `appeal` is log spending, up to a shift."""
        now, length, pardons = self._spending(appeal, y), 1.0, 5
        for _ in range(200):
            self._watch(partial(self._gap, sigma, now))
            error, worst = np.linalg.norm(now.excess), np.abs(now.excess).max()
            if worst <= goal:
                return now
            step, length = self._step(sigma, now), min(27 * length, 1.0)
            while True:
                trial = self._spending(appeal, now.y + length * step)
                if np.linalg.norm(trial.excess) < error:
                    break
                if worst <= _ROUNDING or length < 1e-9:
                    return now if worst <= _ROUNDING else None
                # In a flat, curved valley a good step raises the error, and the next removes it.
                if pardons and np.abs(trial.excess).max() < 0.1:
                    pardons -= 1
                    break
                length /= 3
            now = trial
        return None

    def _spending(self, appeal: Callable[[Floats], Floats], y: Floats) -> _Spending:
        """Work in logs, so that no good's money underflows."""
        starts, goods, logs = self._u.starts[:-1], self._u.goods, appeal(y)
        logs -= np.repeat(np.maximum.reduceat(logs, starts), self._lengths)
        b = np.exp(logs)
        totals = np.add.reduceat(b, starts)
        b /= np.repeat(totals, self._lengths)
        logs += np.repeat(np.log(self._w / totals), self._lengths)
        largest = np.full(len(y), -np.inf)
        np.maximum.at(largest, goods, logs)
        q = np.exp(logs - largest[goods])
        spent = np.bincount(goods, q)
        q /= spent[goods]
        log_spent = largest + np.log(spent)
        return _Spending(y, b, q, log_spent, log_spent - self._log_c - y)

    def _step(self, sigma: float, now: _Spending) -> Floats:
        """Solve `(σ·I + (1 − σ)·QᵀB)·step = F`."""
        u, m = self._u, len(now.y)
        b, q = u._replace(values=now.b).matrix(m), u._replace(values=now.q).matrix(m).T
        if sigma > _NEARLY_LINEAR:  # times the money on each good, the system is a Laplacian
            spent = np.exp(np.maximum(now.log_spent, -500))
            money = np.maximum(now.q, 1e-50) * spent[u.goods]
            solve, scale = inverse(u._replace(values=money), spent / (sigma - 1)), spent / sigma
        else:
            diagonal = sigma + (1 - sigma) * np.bincount(u.goods, now.b * now.q)
            solve, scale = np.asarray, 1 / diagonal

        def image(z: Floats) -> Floats:
            step = solve(scale * z)
            return sigma * step + (1 - sigma) * (q @ (b @ step))

        system = LinearOperator((m, m), image, dtype=float)
        tolerance = 1e-3 * min(sigma, 1 / sigma) ** 0.5
        z, _ = gmres(system, now.excess, rtol=tolerance, restart=_KRYLOV, maxiter=5)
        return solve(scale * z)

    def _gap(self, sigma: float, now: _Spending) -> float:
        """Estimate the gap, which is of the second order in `F`."""
        return float(np.exp(now.log_spent) @ now.excess**2 / (2 * min(sigma, 1) * self._w.sum()))


@lean_kernel
def _demand(utility: Utility, u: Rows, w: Floats, p: Floats, x: Floats) -> None:
    """Write each buyer's best bundle. `p` and `x` have an entry per edge."""
    for i in range(len(w)):
        row = slice(u.starts[i], u.starts[i + 1])
        soft_demand(utility, w[i], u.values[row], p[row], x[row])
