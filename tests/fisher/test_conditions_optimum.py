"""The hindsight optimum under selling conditions, against cvxpy and closed forms."""

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from fisher.sales import ID, buyers_of, buyers_who_come, lots_of, sales
from hypothesis import given, settings
from hypothesis import strategies as st

import fisher_gym
from fisher_gym.fisher import conditioned_hindsight, hindsight
from fisher_gym.fisher.conditioned_hindsight import FEW_LOTS
from fisher_gym.fisher.problem import FisherProblem

KEYS = np.arange(5, dtype=np.uint64)


def by_each_method(problem, keys):
    """Return the optima with lots as goods, and with storage."""
    found = []
    for few in (10**6, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(conditioned_hindsight, "FEW_LOTS", few)
            found.append(problem.optimum(keys))
    return np.array(found)


def optimum_by_definition(buyers, lots, keeps_money):
    """Buyer `t` gets `x[t, l·m + j]` of lot `l`'s good `j`."""
    goods = [(lot, j) for lot in lots for j in range(len(lot.amounts))]
    u = np.array(
        [[v[j] * lot.is_open(t, j) for lot, j in goods] for t, (_, v) in enumerate(buyers)]
    )
    counted = u.any(axis=1)
    if not counted.any():
        return 0.0
    u, w = u[counted], np.array([w for w, _ in buyers])[counted]
    x = cp.Variable(u.shape, nonneg=True)
    kept = cp.Variable(len(w), nonneg=True) if keeps_money else np.zeros(len(w))
    welfare = w @ cp.log(cp.sum(cp.multiply(u, x), axis=1) + kept) - cp.sum(kept)
    supply = cp.sum(x, axis=0) <= [lot.amounts[j] for lot, j in goods]
    return cp.Problem(cp.Maximize(welfare), [supply]).solve("CLARABEL")


@settings(max_examples=80)
@given(sales(), st.integers(0, 99))
def test_the_optimum_is_that_of_the_definition(sale, seed):
    env = gym.make(ID, **sale).unwrapped
    buyers = buyers_of(sale, seed)[: buyers_who_come(env, seed)]
    keeps_money = sale["market"]["utility"] == "quasi-linear"
    expected = optimum_by_definition(buyers, lots_of(sale), keeps_money)
    assert by_each_method(env.problem, env.simulator.keys) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("market", ["default", "uniform"])
def test_lots_with_pooled_and_continuous_buyers(market):
    deliveries = [[10, [90, 0, 40, 9, 1]], [25, [5, 80, 0, 70, 60]]]
    sale = {"market": market, "n_buyers": (30, 60), "capacity": [9] * 5, "shelf_life": 20}
    sale["deliveries"] = deliveries
    env = gym.make(ID, **sale).unwrapped
    buyers = buyers_of(sale, 3)[: buyers_who_come(env, 3)]
    expected = optimum_by_definition(buyers, lots_of(sale), keeps_money=False)
    assert by_each_method(env.problem, env.simulator.keys) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("name", "most"), [("default", 8), ("default", 30), ("uniform", 8)])
@pytest.mark.parametrize("rho", [0.5, -1])
def test_an_unknown_number_of_ces_buyers(name, most, rho):
    market = fisher_gym.Market.load(name).replace(utility="ces", rho=rho)
    sale = {"market": market, "n_buyers": (2, most)}
    env = gym.make(ID, **sale).unwrapped
    came = buyers_who_come(env, 1)
    assert came < most
    buyers, x = buyers_of(sale, 1)[:came], cp.Variable((came, 5), nonneg=True)
    welfare = sum(
        w * cp.log(cp.pnorm(cp.multiply(np.power(u, 1 / rho), x[t]), rho))
        for t, (w, u) in enumerate(buyers)
    )
    supply = cp.sum(x, axis=0) <= market.supply * (2 + most) / 2
    expected = cp.Problem(cp.Maximize(welfare), [supply]).solve("CLARABEL")
    assert env.problem.optimum(env.simulator.keys) == pytest.approx([expected], rel=2e-6)


@pytest.mark.parametrize("lots", [FEW_LOTS, FEW_LOTS + 1, 2000])
@pytest.mark.parametrize("order", ["rising", "falling", "periodic", "long-tailed"])
def test_one_good_is_sold_along_the_convex_minorant_of_its_deliveries(lots, order):
    from scipy.optimize import isotonic_regression

    amounts = {
        "rising": np.geomspace(1e-3, 1e3, lots),
        "falling": np.geomspace(1e3, 1e-3, lots),
        "periodic": np.resize([9.0, 1, 1, 1, 1, 1, 1], lots),
        "long-tailed": np.random.default_rng(0).pareto(0.5, lots),
    }[order]
    deliveries = [[3 * k, amount] for k, amount in enumerate(amounts)]
    problem = FisherProblem({"utilities": [[1]]}, 3 * lots, capacity=0, deliveries=deliveries)
    expected = 3 * np.log(isotonic_regression(amounts / 3).x).sum()
    assert problem.optimum(KEYS[:1]) == pytest.approx([expected], abs=4e-9 * lots)


@given(st.integers(0, 10**6), st.sampled_from([0, 2, 6]), st.sampled_from([None, 3, 20]))
def test_both_methods_agree_however_widely_the_numbers_spread(seed, spread, shelf_life):
    rng = np.random.default_rng(seed)

    def sparse(rows):
        return rng.lognormal(0, spread, (rows, 4)) * (rng.random((rows, 4)) < 0.5) + np.eye(rows, 4)

    market = {"utilities": sparse(4), "budgets": rng.lognormal(0, spread, 4)}
    market["utility"] = ["linear", "quasi-linear"][seed % 2]
    deliveries = list(zip(rng.integers(60, size=12), sparse(12), strict=True))
    problem = FisherProblem(market, 60, 0, deliveries=deliveries, shelf_life=shelf_life)
    as_goods, stored = by_each_method(problem, KEYS[:1])
    assert stored == pytest.approx(as_goods, abs=1e-9 * 60 * market["budgets"].max())


@pytest.mark.parametrize("market", ["default", "uniform"])
@pytest.mark.parametrize("deliveries", [None, 3, FEW_LOTS + 1])
def test_an_optimum_does_not_depend_on_its_batch(monkeypatch, market, deliveries):
    problem = FisherProblem(market, (40, 90), deliveries=deliveries)
    together = problem.optimum(KEYS)
    monkeypatch.setattr(hindsight, "_NUMBERS", 32)
    np.testing.assert_array_equal(problem.optimum(KEYS), together)


def test_sales_past_the_limits_are_refused_before_any_work():
    FisherProblem("default", 10**8, deliveries=2000).check_scorable()
    with pytest.raises(ValueError, match="distinct buyers times goods is 15,000,000"):
        fisher_gym.compare(["pacing"], market="uniform", n_buyers=3 * 10**6, deliveries=365)
    with pytest.raises(ValueError, match=r"stages × goods.*Use fewer buyers, goods or deliveries"):
        fisher_gym.compare(["pacing"], market={"utilities": np.ones((1, 500))}, deliveries=100)
