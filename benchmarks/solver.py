"""The equilibrium solver and `resolve`, against cvxpy and proportional response.

Run `python benchmarks/solver.py [TABLE]`. A table of valuations replaces the simulated survey.
"""

import sys
import time

import cvxpy as cp
import gymnasium as gym
import numba
import numpy as np
from harness import race, seconds, show

from fisher_baselines import ResolvePricing
from fisher_gym import Market, solve_equilibrium

PATIENCE = 30  # proportional response is stopped at this multiple of our time, or at a second


def random_market(n, m):
    rng = np.random.default_rng([n, m])
    return rng.random((n, m)), rng.uniform(1, 10, n), rng.uniform(1, 3, m) * n


def survey(table):
    """Return a table's market, or one like it: whole, correlated ratings with ties and zeros."""
    if table:
        u = Market.load(table).utilities
    else:
        rng = np.random.default_rng(0)
        taste = rng.random((2876, 3)) @ rng.random((3, 50)) + rng.normal(0, 0.4, (2876, 50))
        u = np.rint(50 * taste).clip(0, 100)
    return u, np.ones(len(u)), np.full(u.shape[1], float(len(u)))


class Program:
    """Eisenberg–Gale in cvxpy, well scaled, with each good's supply as a parameter."""

    def __init__(self, u, w, c, parametrised):
        n, m = u.shape
        a, share, x = u * c, w / w.mean(), cp.Variable((n, m), nonneg=True)
        self.c, self.money = c, w.sum()
        self.supply = cp.Parameter(m, nonneg=True, value=np.ones(m)) if parametrised else 1
        self.capacity = share @ x <= n * self.supply
        utility = cp.sum(cp.multiply(a / a.sum(axis=1, keepdims=True), x), axis=1)
        self.problem = cp.Problem(cp.Maximize(share @ cp.log(utility)), [self.capacity])

    def prices(self):
        self.problem.solve(cp.CLARABEL)
        return self.capacity.dual_value * self.money / self.c


def against_cvxpy(name, u, w, c, target):
    exact = solve_equilibrium(u, w, c).prices

    def ours():
        for _ in range(20):
            solve_equilibrium(u, w, c)
        return 20

    def peer():
        np.testing.assert_allclose(Program(u, w, c, False).prices(), exact, rtol=1e-3)

    return race(f"`solve_equilibrium`, {name} / cvxpy with Clarabel", ours, peer, target, rounds=3)


@numba.njit(fastmath=True)
def respond(a, w, bids, spent, rounds):
    """Run proportional response on goods of capacity 1, and return the relative duality gap."""
    n, m = a.shape
    for _ in range(rounds):
        cheapness = 1 / spent
        spent[:] = 0
        for i in range(n):
            utility = 0.0
            for j in range(m):
                bids[i, j] *= a[i, j] * cheapness[j]
                utility += bids[i, j]
            for j in range(m):
                bids[i, j] = max(bids[i, j] * (w[i] / utility), 1e-200)  # subnormals are slow
                spent[j] += bids[i, j]
    gap, cheapness = 0.0, 1 / spent
    for i in range(n):
        best = utility = 0.0
        for j in range(m):
            best = max(best, a[i, j] * cheapness[j])
            utility += a[i, j] * cheapness[j] * bids[i, j]
        gap += w[i] * np.log(w[i] * best / utility)
    return gap / w.sum()


def against_proportional_response(n, m):
    u, w, c = random_market(n, m)
    exact, gaps = solve_equilibrium(u, w, c).prices, []

    def ours():
        solve_equilibrium(u, w, c)

    def peer():
        deadline = time.perf_counter() + limit
        a, bids, spent = u * c, np.outer(w, np.full(m, 1 / m)), np.full(m, w.sum() / m)
        while (gap := respond(a, w, bids, spent, 25)) > 1e-9 and time.perf_counter() < deadline:
            pass
        np.testing.assert_allclose(spent / c, exact, rtol=1e-2)
        gaps.append(gap)

    respond(np.ones((1, 1)), np.ones(1), np.ones((1, 1)), np.ones(1), 1)
    limit = max(PATIENCE * seconds(ours)[0], 1)
    row = race(f"`solve_equilibrium`, {n:,} × {m} / proportional response", ours, peer, 10, 3)
    if min(gaps) > 1e-9:
        row.ratio, row.peer = f"over {row.ratio}", f"stopped at {row.peer}, gap {min(gaps):.0e}"
    return row


def against_resolving(name, market, episodes, target):
    """Time `resolve` on the observations of its own episodes, and cvxpy on some of the same."""
    envs = gym.make_vec("FisherMarket-v0", episodes, market=market)
    policy = ResolvePricing(envs)
    s, types = policy.setting, policy.setting.types()
    observations, posted = [envs.reset(seed=0)[0].copy()], []
    policy.start(episodes)
    for _ in range(s.n):
        posted.append(policy.price(observations[-1], {}))
        observations.append(envs.step(posted[-1])[0].copy())
    program = Program(types.utilities, types.weights, s.d, True)
    program.prices()

    def ours():
        policy.start(episodes)
        for observation in observations[:-1]:
            policy.price(observation, {})
        return episodes * s.n

    def peer():
        steps = range(5, s.n, 10)
        for t in steps:
            program.supply.value = np.maximum(s.average_supply(observations[t])[0] / s.d, 1e-3)
            prices = program.prices().clip(s.low, s.cap)
            in_stock = s.stock(observations[t])[0] > 0  # the others are priced at the penalty
            np.testing.assert_allclose(prices[in_stock], posted[t][0][in_stock], rtol=1e-2)
        return len(steps)

    what = f"a decision of `resolve`, {name}, batch of {episodes:,} / parametrised cvxpy"
    return race(what, ours, peer, target, rounds=3)


def rows(table=None):
    """Yield the results, in time per solve or per decision."""
    yield against_cvxpy("5,000 × 5", *random_market(5000, 5), 100)
    u, w, c = survey(table)
    name = f"{'the table' if table else 'a simulated survey'} of {len(w):,} × {len(c)}"
    yield against_cvxpy(name, u, w, c, 150)
    for n, m in ((5000, 5), (1_000_000, 5), (100_000, 50), (20_000, 200)):
        yield against_proportional_response(n, m)
    u, w, c = random_market(1000, 5)
    many = {"utilities": u, "budgets": w, "supply": c / 1000, "probabilities": np.full(1000, 1e-3)}
    yield against_resolving("`default`", "default", 1000, 1000)
    yield against_resolving("1,000 types", many, 100, 200)
    yield against_resolving("`default`", "default", 1, 1000)
    yield against_resolving("1,000 types", many, 1, 200)


if __name__ == "__main__":
    show(rows(*sys.argv[1:]))
