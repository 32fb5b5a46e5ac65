"""Guarded pricing, against closed forms, the dynamic program and its rivals."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

from fisher_baselines import GuardedPricing
from fisher_gym import Market, compare
from fisher_gym.fisher.suite import SUITE

DEFAULT = Market.load("default")


def prices(market, observation, **keywords):
    env = gym.make("FisherMarket-v0", market=market, **keywords)
    return GuardedPricing(env).predict(np.array(observation, float))[0]


def leads(rivals, **keywords):
    result = compare(["guarded", *rivals], split="validation", **keywords)
    return [result.difference(rival, "guarded") for rival in rivals]


def test_lone_goods_hold_back_one_budget():
    # 49 later buyers spend 24.5 on each good.
    assert prices("two-goods", [40, 70, 150]) == pytest.approx([25.5 / 40, 25.5 / 70], rel=1e-3)


def test_the_guard_solves_the_first_order_condition():
    w, stock, later = np.array([1.0, 6.0]), 30.0, 3 * 3.5
    root = brentq(lambda p: w @ (later / (stock - w / p) - p), 0.21, 10)
    market = Market(utilities=[[1], [1]], budgets=w)
    assert prices(market, [stock, 196]) == pytest.approx([root], rel=1e-3)


def test_sold_out_goods_cost_lambda():
    assert prices("two-goods", [-5, 100, 100])[0] == pytest.approx(2)


def test_default_is_within_45():
    assert compare(["guarded"], episodes=300).table["shortfall_high"].item() < 45


def test_two_goods_is_level_with_the_optimum():
    (lead,) = leads(["optimal"], market="two-goods", episodes=300)
    assert abs(lead.value) < 0.05


@pytest.mark.parametrize("name", SUITE)
def test_it_beats_resolve_and_pacing_on_the_suite(name):
    episodes = max(100_000 // (SUITE[name] * len(Market.load(name).goods)), 6)
    if name == "whales-v1":
        episodes = 160  # its rare large budgets allow no interval on fewer
    found = leads(["resolve", "pacing"], market=name, n_buyers=SUITE[name], episodes=episodes)
    assert all(lead.low > 0 for lead in found)


@pytest.mark.parametrize(
    "keywords",
    [
        {"market": DEFAULT.replace(utility="cobb-douglas")},
        {"market": DEFAULT.replace(utility="ces", rho=-2)},
        {"market": Market.load("skewed-v1").replace(utility="leontief")},
        {"market": Market.load("skewed-v1").replace(utility="ces", rho=0.95)},
        {"stock": "hard"},
        {"whole_units": True},
        {"penalty": 100},
    ],
)
def test_it_beats_them_under_variations(keywords):
    assert all(lead.value > 0 for lead in leads(["resolve", "pacing"], episodes=60, **keywords))


def test_with_more_goods_than_buyers_no_one_buyer_exhausts_a_good():
    rng = np.random.default_rng(0)
    market = Market(utilities=rng.random((100, 500)), budgets=rng.integers(1, 9, 100))
    assert compare(["guarded"], market=market, n_buyers=40, episodes=2).table["penalty"].item() < 1


def test_a_huge_table_is_priced_like_its_distribution():
    rows = np.repeat(np.arange(10), np.rint(DEFAULT.probabilities * 20_000).astype(int))
    table = {"utilities": DEFAULT.utilities[rows], "budgets": DEFAULT.budgets[rows]}
    state = [900, 500, 900, 300, 1300, 100]
    thinned = prices(Market(**table, supply=DEFAULT.supply), state)
    assert thinned == pytest.approx(prices(DEFAULT, state), rel=2e-3)


def test_rows_do_not_affect_each_other():
    states = [[900, 500, 900, 300, 1300, 100], [20, -3, 40, 9, 70, 195], [800, 0, 9, 9, 9, 100]]
    assert np.array_equal(prices(DEFAULT, states), [prices(DEFAULT, state) for state in states])


@settings(max_examples=40)
@given(
    st.integers(0, 1 << 32),
    st.sampled_from([("linear", None), ("leontief", None), ("ces", 0.01), ("ces", -30)]),
    st.sampled_from([1, 7, 10**6]),
)
def test_prices_are_finite_in_any_state_and_free_of_units(seed, utility, n):
    rng = np.random.default_rng(seed)
    k, m = rng.integers(1, 12, 2)
    u = rng.lognormal(0, 2, (k, m)) * (rng.random((k, m)) < 0.6)
    u[:, 0] += 0.01
    w, d = rng.lognormal(0, 2, k), rng.lognormal(0, 2, m)
    state = np.r_[n * d * rng.uniform(-0.2, 1, m), rng.integers(n)]
    kind = dict(zip(("utility", "rho"), utility, strict=True))
    p, in_cents = (
        prices(Market(utilities=u, budgets=w * unit, supply=d, **kind), state, n_buyers=n)
        for unit in (1, 100)
    )
    assert (np.isfinite(p) & (p > 0)).all()
    assert in_cents == pytest.approx(100 * p, rel=0.02)
