"""The algorithms that we wrote ourselves, against the library calls that could replace them."""

import numpy as np
from harness import race, show
from scipy.optimize import linprog

from fisher_gym.core.draws import Draws
from fisher_gym.core.streams import uniforms
from fisher_gym.problems.simplex import Programs


def simplex_rows(m, size, batch=64, rounds=8):
    """Race on programs whose stock moves a little between solves, as it does in an episode."""
    rng = np.random.default_rng(0)
    v, a = rng.random((batch, size)), rng.random((batch, m, size))
    stocks = size / 8 * rng.lognormal(0, 0.02, (rounds, batch, m)).cumprod(axis=0)

    def highs(i, b):
        return -linprog(-v[i], a[i], b, bounds=(0, 1), options={"presolve": False}).fun

    def peer():
        return len([highs(i, b) for i, b in enumerate(stocks[0])])

    def solving(sequence):
        def work():
            programs = Programs(batch, m)
            return batch * len([programs.solve(v, a, b) for b in sequence])

        return work

    values = (v * Programs(batch, m).solve(v, a, stocks[0])).sum(axis=1)
    np.testing.assert_allclose(values, [highs(i, b) for i, b in enumerate(stocks[0])], rtol=1e-7)
    what = f"a program of {m} × {size:,}"
    yield race(f"{what}, from scratch / HiGHS", solving(stocks[:1]), peer, None)
    yield race(f"{what}, {rounds} solves in a row / HiGHS", solving(stocks), peer, None)


def alias_rows(size, batch=1024, steps=256):
    """Race on a block of rows. `Generator.choice` could not give each episode its own stream."""
    rng, keys = np.random.default_rng(0), np.arange(batch, dtype=np.uint64)
    q = rng.dirichlet(np.ones(size))
    draws, ends = Draws(q), np.cumsum(q)

    def ours():
        return draws.block(keys, 0, steps, steps).size

    def bisection():
        return np.searchsorted(ends, uniforms(keys, 0, steps, 1)).size

    def choice():
        return rng.choice(size, (steps, batch), p=q).size

    bisection()
    yield race(f"a row out of {size:,} / `searchsorted`", ours, bisection, None)
    yield race(f"a row out of {size:,} / `Generator.choice`", ours, choice, None)


def rows():
    """Yield the results, in time per program and per row drawn."""
    for m, size in ((3, 6), (5, 200), (20, 2000)):
        yield from simplex_rows(m, size, batch=64 if size < 1000 else 8)
    for size in (10, 4096, 1_000_000):
        yield from alias_rows(size)


if __name__ == "__main__":
    show(rows())
