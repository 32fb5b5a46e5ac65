"""The random markets that `universal` is trained and chosen on."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.market import Market
from fisher_gym.fisher.problem import FisherProblem

Rng = np.random.Generator


def random_problem(rng: Rng) -> FisherProblem:
    """Return a market of 2 to 50 goods and 20 to 3,000 buyers. Costly ones are drawn less often."""
    while True:
        m, n = round(_log_uniform(rng, 1.7, 50)), round(_log_uniform(rng, 20, 3000))
        if rng.random() < 6000 / (m * n):
            break
    symmetric = rng.random() < 0.25
    types = round(_log_uniform(rng, 2, 300)) if rng.random() < 0.6 else 200
    types = max(types // m, 1) if symmetric else max(types, m // 2)
    u, w = _utilities(rng, types, m), _budgets(rng, types)
    q = rng.dirichlet(np.full(types, rng.choice([1.0, 5.0, 1e6])))
    supply = np.ones(m)
    if symmetric:
        u = np.concatenate([np.roll(u, shift, axis=1) for shift in range(m)])
        w, q = np.tile(w, m), np.tile(q, m) / m
    else:
        u *= rng.lognormal(0, _sometimes(rng, 0.6, 1.2), m)
        supply = rng.lognormal(0, _sometimes(rng, 0.6, 1.2), m)
    if rng.random() < 0.15:  # rare large budgets, of a few types or of all
        rich = rng.permutation(len(u))[: rng.choice([1, 3, m, 2 * m])]
        chance = _log_uniform(rng, 0.002, 0.05)
        large = (q @ w) * min(_log_uniform(rng, 6, 200), 1.5 / chance)
        u, w = np.concatenate([u, u[rich]]), np.append(w, np.full(len(rich), large))
        q = np.append(q * (1 - chance), np.full(len(rich), chance / len(rich)))
    if rng.random() < 0.12:  # tastes drift
        taste = u / u.sum(axis=1, keepdims=True) @ rng.normal(size=(m, rng.integers(2, 4)))
        q = q * np.exp(rng.uniform(0.3, 1.5) * (taste / (taste.std(axis=0) + 0.01)).clip(-3, 3)).T
        q /= q.sum(axis=1, keepdims=True)
    utility = rng.choice(["linear", "ces", "cobb-douglas", "leontief"], p=[0.8, 0.08, 0.07, 0.05])
    rho = rng.choice([-2, -0.5, 0.3, 0.5, 0.8]) if utility == "ces" else None
    market = Market(
        utilities=u, budgets=w, probabilities=q, supply=supply, utility=str(utility), rho=rho
    )
    penalty = _log_uniform(rng, 2, 20) if rng.random() < 0.06 else 2.0
    stock = "hard" if rng.random() < 0.06 else "soft"
    return FisherProblem(market, n, penalty=penalty, stock=stock)


def _utilities(rng: Rng, types: int, m: int) -> Floats:
    spread = _log_uniform(rng, 0.08, 1.5)
    match rng.integers(4):
        case 0:
            u = rng.uniform(rng.choice([0.01, rng.uniform(0, 0.9)]), 1, (types, m))
        case 1:
            u = rng.lognormal(0, spread, (types, m))
        case 2:  # ratings, with their ties
            u = rng.integers(1, rng.choice([4, 6, 11]), (types, m)).astype(float)
        case _:  # a few shared factors of taste
            rank = rng.integers(1, 4)
            tastes = rng.normal(size=(types, rank)) @ rng.normal(size=(rank, m)) / np.sqrt(rank)
            u = np.exp(spread * (tastes + rng.normal(0, 0.3, (types, m))))
    if rng.random() < 0.45:  # each type wants a few goods, the popular ones more often
        wanted = 1 + rng.poisson(rng.choice([0, _log_uniform(rng, 0.3, m / 2)]), (types, 1))
        liking = rng.gumbel(size=(types, m)) - _sometimes(rng, 0.6, 1.5) * np.log1p(np.arange(m))
        u *= (-liking).argsort(axis=1).argsort(axis=1) < wanted
    return u


def _budgets(rng: Rng, types: int) -> Floats:
    match rng.integers(6):
        case 0 | 1:
            return np.ones(types)
        case 2 | 3:
            return rng.choice(rng.lognormal(0, 0.8, rng.integers(2, 6)), types)
        case 4:
            return rng.lognormal(0, rng.uniform(0.1, 1.2), types)
        case _:
            return 1 + rng.pareto(rng.uniform(1.3, 4), types)


def _log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sometimes(rng: Rng, chance: float, most: float) -> float:
    return rng.uniform(0, most) if rng.random() < chance else 0.0
