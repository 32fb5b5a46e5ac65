"""Seeded markets of every awkward kind, and equilibrium conditions that use no product code."""

import numpy as np

from fisher_gym import Market

_default = Market.load("default")
DEFAULT = {
    "u": _default.utilities,
    "w": _default.budgets * _default.probabilities.ravel(),
    "d": _default.supply,
}
DEFAULT_PRICES = [0.1307393, 0.14007782, 0.11673152, 0.14941634, 0.09338521]

UTILITIES = {
    1.0: {},
    0.0: {"utility": "cobb-douglas"},
    -np.inf: {"utility": "leontief"},
    0.5: {"utility": "ces", "rho": 0.5},
    -2.0: {"utility": "ces", "rho": -2},
}
KINDS = {
    "plain": lambda rng, n, m: rng.random((n, m)),
    "ties": lambda rng, n, m: rng.integers(0, 3, (n, m)).astype(float),
    "sparse": lambda rng, n, m: rng.random((n, m)) * (rng.random((n, m)) < 0.3),
    "duplicates": lambda rng, n, m: rng.random((3, m))[rng.integers(3, size=n)],
    "all alike": lambda rng, n, m: np.outer(rng.random(n), rng.random(m)),
    "nearly alike": lambda rng, n, m: 1 + 1e-11 * rng.random((n, m)),
    "two tastes": lambda rng, n, m: rng.random((n, 2)) @ rng.random((2, m)),
    "unwanted": lambda rng, n, m: rng.random((n, m)) * (np.arange(m) != 1),
}


def market(kind, n, m, seed=0, decades=0):
    """Return `u, w, c`, each number scaled by up to `decades` powers of ten either way."""
    rng = np.random.default_rng(seed)
    u, w, c = KINDS[kind](rng, n, m), rng.integers(1, 4, n), rng.integers(1, 4, m)
    u[~u.any(axis=1), 0] = 1
    return tuple(a * 10 ** rng.uniform(-decades, decades, a.shape) for a in (u, w, c))


def demand(u, w, p, rho):
    """Return the one best bundle of each buyer whose utility is not linear."""
    if rho == -np.inf:
        return u * (w / (u @ p))[:, None]
    wish = np.divide(u, p, out=np.zeros_like(u), where=u > 0) ** (1 / (1 - rho))
    return wish * (w / (wish @ p))[:, None]


def assert_equilibrium(u, w, c, p, x, rho=1.0, rtol=1e-9):
    sold = x.sum(axis=0)
    assert (x >= 0).all()
    assert (sold <= c * (1 + rtol)).all()
    np.testing.assert_allclose(sold[p > 0], c[p > 0], rtol=rtol)
    np.testing.assert_allclose(x @ p, w, rtol=rtol)
    if rho == 1:
        assert not u[:, p == 0].any()
        best = (u[:, p > 0] / p[p > 0]).max(axis=1)
        np.testing.assert_allclose((u * x).sum(axis=1), w * best, rtol=rtol)
    else:
        np.testing.assert_allclose(x / c, demand(u, w, p, rho) / c, rtol=0, atol=rtol)
