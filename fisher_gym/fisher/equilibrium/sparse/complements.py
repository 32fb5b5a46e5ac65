"""Sparse markets of Leontief buyers: the interior-point method that `utility/leontief.py` states.

Its systems are solved by conjugate gradients here, since the Hessian of a large market is dense.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator, cg

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.equilibrium.certificate import SolverError
from fisher_gym.fisher.equilibrium.sparse.progress import Watch
from fisher_gym.fisher.equilibrium.sparse.rows import Rows

_CLEARED = 1e-10


def solve_complements(u: Rows, w: Floats, c: Floats, watch: Watch) -> tuple[Floats, Rows]:
    """Return the log prices and the allocation, where every good is wanted."""
    needs, lengths = u.values / c[u.goods], np.diff(u.starts)
    needs /= np.repeat(np.add.reduceat(needs, u.starts[:-1]), lengths)
    a, share = u._replace(values=needs).matrix(len(c)), w / w.sum()
    v = _from_inside(a, share, watch)
    x = needs * np.repeat(share / (a @ v), lengths) * c[u.goods]
    return np.log(v * w.sum() / c), u._replace(values=x)


def _from_inside(a: Any, w: Floats, watch: Watch) -> Floats:
    """Return each good's share of all the money."""
    squares, t, v, length = a.power(2), w / 2, np.ones(a.shape[1]), 0.5
    z = 1 - t @ a
    for _ in range(300):
        watch(partial(np.dot, v, z))
        rounded = np.where(z < _CLEARED / 2, v, 0.0)
        excess = (w / (a @ rounded)) @ a - 1
        if np.where(rounded > 0, np.abs(excess), excess).max() <= _CLEARED:
            return rounded

        mu, cost = np.mean(v * z) * max((1 - length) ** 2, 1e-3), a @ v
        wish, curvature = np.maximum(w, np.minimum(mu, t * cost)) / cost, t / cost
        dv = _direction(a, squares, curvature, z / v, wish @ a - 1 + mu / v)
        dt, dz = wish - t - curvature * (a @ dv), (mu - z * dv) / v - z
        fall = max(np.max(-dt / t), np.max(-dv / v), np.max(-dz / z))
        length = 1.0 if fall < 0.9995 else 0.99 / fall  # which keeps everything positive
        t, v, z = t + length * dt, v + length * dv, z + length * dz
    raise SolverError("No equilibrium was certified: the Leontief market did not clear.")


def _direction(
    a: Any, squares: Any, curvature: Floats, stiffness: Floats, excess: Floats
) -> Floats:
    """Solve `(Aᵀ·diag(curvature)·A + diag(stiffness))·dv = excess`."""
    diagonal, m, columns = curvature @ squares + stiffness, len(excess), a.T
    stiffness = stiffness + 1e-13 * diagonal  # goods needed in the same proportions are singular

    def image(dv: Floats) -> Floats:
        return columns @ (curvature * (a @ dv)) + stiffness * dv

    system, guess = LinearOperator((m, m), image, dtype=float), diags_array(1 / diagonal)
    return cg(system, excess, rtol=1e-6, atol=_CLEARED / 1000, maxiter=2000, M=guess)[0]
