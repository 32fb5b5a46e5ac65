"""The algorithms that we wrote ourselves, against the library calls that could replace them.

These timings are why the package has its own simplex method, alias sampler and 16-wide vector type.
"""

import math

import numba
import numpy as np
from harness import race, show
from scipy.optimize import linprog

from fisher_gym.core.draws import Draws
from fisher_gym.core.simd import WIDTH, dot, get, lane_array, lanes, read, write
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


_INPUTS, _UNITS = 4, 14


@numba.njit(error_model="numpy")
def _network_in_lanes(stock, weights, prices):
    for row in range(0, len(stock), WIDTH):
        b = row // WIDTH
        for j in range(stock.shape[1]):
            z, total = read(stock, row, j), lanes(0.0)
            inputs = (lanes(1.0), math.log(z), 1.0 / (1.0 + z), math.sqrt(z))
            for k in range(_UNITS):
                total += max(dot(weights, (b, k, 0), inputs), 0.0) * get(weights, (b, k, _INPUTS))
            write(prices, row, j, math.exp(total))


@numba.njit(error_model="numpy", fastmath=True)
def _network_by_row(stock, weights, prices):
    zero, one = np.float32(0), np.float32(1)
    for row in range(len(stock)):
        for j in range(stock.shape[1]):
            z, total = np.float32(stock[row, j]), zero
            inputs = (one, math.log(z), one / (one + z), math.sqrt(z))
            for k in range(_UNITS):
                h = zero
                for i in range(_INPUTS):
                    h += weights[row, k, i] * inputs[i]
                total += max(h, zero) * weights[row, k, _INPUTS]
            prices[row, j] = math.exp(total)


def simd_rows(m, members=96, steps=200):
    """Race on a small network that prices each good, with other weights in each row."""
    rng = np.random.default_rng(0)
    stock = rng.lognormal(0, 1, (members, m))
    by_row = rng.normal(0, 0.2, (members, _UNITS, _INPUTS + 1)).astype(np.float32)
    in_lanes = lane_array(members // WIDTH, _UNITS, _INPUTS + 1)
    in_lanes[:] = np.moveaxis(by_row.reshape(-1, WIDTH, _UNITS, _INPUTS + 1), 1, -1)
    our_prices, their_prices = np.empty((2, members, m))

    def pricing(kernel, weights, prices):
        def work():
            for _ in range(steps):
                kernel(stock, weights, prices)
            return steps * members

        work()
        return work

    ours = pricing(_network_in_lanes, in_lanes, our_prices)
    peer = pricing(_network_by_row, by_row, their_prices)
    np.testing.assert_allclose(our_prices, their_prices, rtol=1e-4)
    yield race(f"a network's prices for {m} goods / plain Numba, `fastmath`", ours, peer, None)


def rows():
    """Yield the results, in time per program, per row drawn and per row priced."""
    for m, size in ((3, 6), (5, 200), (20, 2000)):
        yield from simplex_rows(m, size, batch=64 if size < 1000 else 8)
    for size in (10, 4096, 1_000_000):
        yield from alias_rows(size)
    for m in (5, 32):
        yield from simd_rows(m)


if __name__ == "__main__":
    show(rows())
