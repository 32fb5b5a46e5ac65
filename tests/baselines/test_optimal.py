"""The dynamic program, against published values, a brute-force search and its own play."""

import functools
import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import xlogy
from scipy.stats import binom

from fisher_baselines import OptimalPricing
from fisher_gym import Market, compare

PAIR = Market.load("pair-v1")
COBB_DOUGLAS = Market.load("short-v1").replace(utility="cobb-douglas")


def make(market, n, **keywords):
    return gym.make("FisherMarket-v0", market=market, n_buyers=n, **keywords)


@pytest.mark.parametrize(
    ("n", "value", "shortfall"), [(20, 11.8845, 1.465), (200, 135.5156, 2.613)]
)
def test_two_goods_matches_the_reference(n, value, shortfall):
    k = np.arange(n + 1)
    hindsight = 2 * binom.pmf(k, n, 0.5) @ (k * np.log(n) - xlogy(k, k))
    found = OptimalPricing(make("two-goods", n)).expected_return
    assert found == pytest.approx(value, abs=5e-5)
    assert hindsight - found == pytest.approx(shortfall, abs=5e-4)


def brute_force(market, setting):
    """Return the best value of two steps, over a grid of price pairs, from the definitions."""
    u, w, q = market.utilities, market.budgets, market.probabilities
    ratios = [1 / 20, *(t * side for t in (1 / 3, 3 / 2) for side in (0.9999, 1.0001)), 20]
    ratios = np.r_[ratios, np.geomspace(0.1, 10, 15)]
    p = np.array([(x, x * t) for x in np.geomspace(0.2, 4, 60) for t in ratios])
    good = (u / p[:, None]).argmax(axis=2)
    x = np.eye(2)[good] * w[:, None] / p[:, None]
    welfare = (q * w * np.log((u * x).sum(axis=2))).sum(axis=1)

    @functools.cache
    def last(c):
        return (welfare - np.maximum(x - c, 0) @ setting.lam @ q).max()

    later = np.array([[last(tuple(setting.c - sale)) for sale in sales] for sales in x])
    return (welfare + later @ q).max()


def test_linked_goods_match_brute_force():
    policy = OptimalPricing(make(PAIR, 2), resolution=8)
    assert 0 <= policy.expected_return - brute_force(PAIR, policy.setting) < 0.02


@pytest.mark.parametrize("market", [PAIR, COBB_DOUGLAS], ids=["linked", "cobb-douglas"])
@pytest.mark.parametrize("penalty", [0, 0.5, 2, 100])
def test_play_earns_the_promised_value(market, penalty):
    env, n = make(market, 4, penalty=penalty), 4
    policy, total = OptimalPricing(env, resolution=2), 0.0
    s, u, w = policy.setting, market.utilities, market.budgets
    orders = np.array(list(itertools.product(range(len(w)), repeat=n)))
    stock = np.tile(s.c, (len(orders), 1))
    for t, k in enumerate(orders.T):
        p = policy.price(np.c_[stock, np.full(len(k), t)], {})
        assert ((s.low * (1 - 1e-9) <= p) & (p <= s.high * (1 + 1e-9))).all()
        if market is PAIR:
            x = np.eye(2)[(u[k] / p).argmax(axis=1)] * w[k, None] / p
            total += w[k] * np.log((u[k] * x).sum(axis=1))
        else:
            shares = u[k] / u[k].sum(axis=1, keepdims=True)
            x = w[k, None] * shares / p
            total += w[k] * (shares * np.log(x)).sum(axis=1)
        stock -= x
    total -= np.maximum(-stock, 0) @ s.lam
    earned = market.probabilities[orders].prod(axis=1) @ total
    assert earned == pytest.approx(policy.expected_return, abs=0.01)


def test_no_baseline_beats_it():
    rivals = ["guarded", "pacing", "resolve"]
    result = compare(["optimal", *rivals], market=PAIR, n_buyers=12, episodes=500)
    assert all(result.difference(rival, "optimal").low > 0 for rival in rivals)


def test_independent_groups_add_up():
    u = np.zeros((5, 4))
    u[:4, [0, 2]], u[4, 3] = PAIR.utilities, 2
    fields = {"budgets": [*PAIR.budgets, 1.5], "probabilities": [*PAIR.probabilities / 2, 0.5]}

    def solve(columns, supply):
        return OptimalPricing(make(Market(utilities=u[:, columns], supply=supply, **fields), 5))

    whole = solve([0, 1, 2, 3], [1, 7, 2, 3])
    assert whole.expected_return == pytest.approx(
        solve([3, 2, 0], [3, 2, 1]).expected_return, abs=1e-3
    )


@settings(max_examples=10)
@given(st.integers(1, 30), st.floats(0.01, 100), st.floats(0.01, 100))
def test_one_certain_buyer_type_gets_an_even_share(n, budget, supply):
    policy = OptimalPricing(make(Market(utilities=[[3]], budgets=budget, supply=supply), n))
    assert policy.expected_return / (n * budget) == pytest.approx(np.log(3 * supply), abs=2e-3)


@pytest.mark.parametrize(
    ("market", "keywords", "reason"),
    [
        ("default", {}, "more than two goods"),
        ({"utilities": [[1, 1, 0], [0, 1, 1]]}, {}, "more than two goods"),
        ("uniform", {}, "continuous"),
        ("two-goods", {"stock": "hard"}, "hard stock"),
        ("two-goods", {"n": 1_000_000}, "too large"),
        (PAIR, {"n": 5000}, "too large"),
        (PAIR, {"tie_tolerance": 0.1}, "tie_tolerance"),
        (PAIR.replace(utility="leontief"), {}, "must be linear"),
    ],
)
def test_refusals_give_the_reason(market, keywords, reason):
    with pytest.raises(ValueError, match=reason):
        OptimalPricing(make(market, **{"n": 200} | keywords))
