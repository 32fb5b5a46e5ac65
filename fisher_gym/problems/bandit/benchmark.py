"""The best expected numbers of pulls `x`, given the true means: `C·x ≤ c`, `Σx ≤ n`, `x ≥ 0`.

By Wald's identity every policy's expected pulls are feasible, and by Jensen's inequality the
geometric objective of their mean payoff bounds its own mean. So no policy beats these in
expectation, though one may in a lucky episode.
"""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.problems.bandit.market import Arms
from fisher_gym.problems.bandit.setting import BanditSetting
from fisher_gym.problems.packing import Packing, solve_packing


def benchmark(arms: Arms, s: BanditSetting) -> Packing:
    """Return the best expected pulls of each arm, and the shadow prices of stock and `TIME`."""
    if s.geometric:
        return _geometric(arms, s.c, s.n)
    return _linear(arms, arms.rewards @ arms.weights, s.c, s.n)


def _linear(arms: Arms, values: Floats, c: Floats, n: int) -> Packing:
    """Return `max values·x`."""
    uses = np.column_stack([arms.consumption, np.ones(len(values))])
    return solve_packing(values, uses, np.append(c, n), np.full(len(values), 2.0 * n))


def _geometric(arms: Arms, c: Floats, n: int) -> Packing:
    """Return `max Σ w_p·log(1 + μ_p·x)`, by fully corrective Frank–Wolfe.

    Each round adds the vertex that the gradient prefers, whose gain bounds the error, and then
    finds the best mixture of the vertices so far.
    """
    w, mu = arms.weights, arms.rewards
    # Each party's own best vertex keeps the first mixture away from the log's steep end.
    vertices = np.array([_linear(arms, own, c, n).x for own in mu.T])
    shares, last_gap = w / w.sum(), np.inf
    for _ in range(1000):
        shares = _best_mixture(1 + vertices @ mu, w / w.sum(), shares)
        x = shares @ vertices
        gradient = mu @ (w / (1 + x @ mu))
        best = _linear(arms, gradient, c, n)
        gap = (best.value - gradient @ x) / w.sum()
        if gap < 1e-10 or last_gap <= gap < 1e-6:  # the value's own error is about gap²
            return Packing(float(w @ np.log1p(x @ mu)), x, best.prices)
        kept, last_gap = shares > 1e-12, gap
        vertices, shares = np.vstack([vertices[kept], best.x]), np.append(shares[kept], 0)
    raise RuntimeError(f"The geometric benchmark stopped at a duality gap of {gap:.2g}.")


def _best_mixture(payoffs: Floats, w: Floats, start: Floats) -> Floats:
    from scipy.optimize import minimize

    # As the weights sum to 1, the best shares of this homogeneous form do too.
    def loss(shares: Floats) -> tuple[float, Floats]:
        mixed = shares @ relative + 1e-300
        return shares.sum() - w @ np.log(mixed), 1 - relative @ (w / mixed)

    relative, options = payoffs / (start @ payoffs), {"ftol": 1e-16, "maxiter": 500}
    bounds = [(0, None)] * len(start)
    shares = minimize(loss, start, jac=True, method="SLSQP", bounds=bounds, options=options).x
    return shares / shares.sum()
