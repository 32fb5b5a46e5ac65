"""The solvers and the offline benchmarks, against cvxpy and closed forms."""

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.problems.coupon.knapsack import solve_knapsack
from fisher_gym.problems.electricity.dispatch import dispatch
from fisher_gym.problems.electricity.simulator import scenarios
from fisher_gym.problems.packing import solve_packing
from fisher_gym.problems.simplex import Programs

seeds = st.integers(0, 2**32)


def best(objective, *constraints):
    program = cp.Problem(objective, list(constraints))
    program.solve(cp.CLARABEL)
    assert program.status == "optimal"
    return program.value


def arrivals(env_id, *keys, **keywords):
    """Return the problem, its optimum on one test episode, and what that episode revealed."""
    env = gym.make(env_id, split="test", reveal=True, **keywords).unwrapped
    env.reset(seed=4, options={"episode": 2})
    infos = [env.step(env.action_space.low)[4] for _ in range(env.problem.n)]
    optimum = env.problem.optimum(Episodes(4, "test", 2, 3).keys)[0]
    return env.problem, optimum, *(np.array([info[key] for info in infos]) for key in keys)


@given(seeds, st.integers(1, 8), st.integers(1, 60), st.booleans())
def test_the_simplex_closes_the_duality_gap_from_any_basis(seed, m, size, degenerate):
    rng, programs = np.random.default_rng(seed), Programs(20, m)
    draw = (lambda *shape: 1.0 * rng.integers(3, size=shape)) if degenerate else rng.random
    for columns in (size, size, size + 3, 1):  # wholly new data, on the basis that the last left
        shapes = (20, size + 3), (20, m, size + 3), (20, m)
        v, a, b = (draw(*shape) if degenerate else draw(shape) for shape in shapes)
        v, b = v - 0.1 * (not degenerate), b * rng.integers(1, size + 1)
        x, y = programs.solve(v, a, b, columns), programs.prices
        v, a = v[:, :columns], a[..., :columns]
        assert 0 <= x.min() <= x.max() <= 1
        assert y.min() >= 0
        assert (np.einsum("pik,pk->pi", a, x) <= b + 1e-6).all()
        dual = (b * y).sum(axis=1) + (v - np.einsum("pi,pik->pk", y, a)).clip(0).sum(axis=1)
        np.testing.assert_allclose((v * x).sum(axis=1), dual, atol=1e-6)


@pytest.mark.parametrize(
    "keywords", [{}, {"market": "clothes"}, {"arrivals": "random-order", "horizon": 90}]
)
def test_the_online_lp_benchmark_agrees_with_cvxpy(keywords):
    problem, optimum, bids, bundles = arrivals("OnlineLP-v0", "bid", "bundle", **keywords)
    x = cp.Variable(len(bids))
    expected = best(cp.Maximize(bids @ x), x @ bundles <= problem.constants.c, x >= 0, x <= 1)
    assert optimum == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("size", [40, 3000])
@pytest.mark.parametrize("money", [1e-15, 1e15])
def test_the_offline_lp_is_free_of_units(size, money):
    rng, units = np.random.default_rng(0), np.array([1e-14, 1, 1e14])
    v, a, b, most = rng.random(size), rng.random((size, 3)), np.full(3, size / 9), np.ones(size)
    plain, scaled = (
        solve_packing(v, a, b, most),
        solve_packing(v * money, a * units, b * units, most),
    )
    assert plain.value == pytest.approx(b @ plain.prices + (v - a @ plain.prices).clip(0).sum())
    assert scaled.value / money == pytest.approx(plain.value, rel=1e-9)
    np.testing.assert_allclose(scaled.prices * units / money, plain.prices, rtol=1e-6)


def test_the_coupon_benchmark_agrees_with_cvxpy():
    problem, optimum, values, costs = arrivals("CouponBudget-v0", "values", "costs")
    x = cp.Variable(values.shape, nonneg=True)
    budget = cp.sum(x @ costs[0]) <= problem.constants.c[0]
    expected = best(cp.Maximize(cp.sum(cp.multiply(values, x))), budget, cp.sum(x, axis=1) <= 1)
    assert optimum == pytest.approx(expected, rel=1e-7)


@given(seeds, st.floats(0.1, 150))
def test_the_knapsack_is_feasible_and_meets_its_dual_despite_ties(seed, budget):
    rng = np.random.default_rng(seed)
    values, costs = rng.integers(5, size=(12, 4)) * 0.3, rng.integers(1, 5, size=4) * 0.7
    counts = 1.0 * rng.integers(4, size=12)
    value, x, (alpha,) = solve_knapsack(values, costs, counts, budget)
    assert x.min() >= -1e-12
    assert (x.sum(axis=1) <= counts + 1e-9).all()
    assert (x @ costs).sum() <= budget + 1e-9
    assert (x * values).sum() == pytest.approx(value)
    dual = alpha * budget + counts @ (values - alpha * costs).max(axis=1, initial=0)
    assert value == pytest.approx(dual)


def test_the_electricity_benchmark_agrees_with_cvxpy():
    env = gym.make("ElectricityMarket-v0", market="varying-costs", horizon=30).unwrapped
    seen = [env.reset(seed=1)[0], *(env.step([0.3])[0] for _ in range(29))]
    demand, context = np.array(seen)[:, :2].T
    a, b, most, s = env.market.curves[scenarios(env.simulator.keys, 25)[0]].T
    x, factor = cp.Variable((30, 3), nonneg=True), 1 + np.outer(context, s)
    cost = cp.sum(cp.multiply(factor * a, x) + cp.multiply(factor * b, cp.square(x)))
    least = best(cp.Minimize(cost), cp.sum(x, axis=1) == demand, x <= np.tile(most, (30, 1)))
    assert env.problem.optimum(env.simulator.keys)[0] == pytest.approx(-least, rel=1e-7)


@given(seeds, st.integers(1, 9))
def test_a_dispatch_meets_demand_with_each_suppliers_best_output(seed, size):
    rng = np.random.default_rng(seed)
    curves = np.column_stack([rng.integers(4, size=size), 10 ** rng.uniform(-4, 1, (size, 3))])
    demand = curves[:, 2].sum() * np.append(rng.uniform(0.001, 1, 20), 1)
    context = rng.random(21)
    price, _, x = dispatch(curves, demand, context)
    np.testing.assert_allclose(x.sum(axis=1), demand, rtol=1e-9)
    a, b, most, s = curves.T
    wanted = ((price[:, None] / (1 + s * context[:, None]) - a) / (2 * b)).clip(0, most)
    np.testing.assert_allclose(x, wanted, atol=1e-9)


@settings(max_examples=12)
@given(seeds, st.sampled_from(["linear", "geometric"]))
def test_the_bandit_benchmark_agrees_with_cvxpy(seed, objective):
    rng = np.random.default_rng(seed)
    k, p, m = rng.integers(1, [15, 7, 4])
    mu, uses, w = rng.random((k, p)) ** 3, rng.random((k, m)), rng.uniform(0.1, 3, p)
    market = {"rewards": mu, "consumption": uses, "weights": w, "supply": rng.uniform(0.1, 0.6, m)}
    problem = make_problem("BanditKnapsack-v0", market=market, objective=objective, horizon=200)
    x = cp.Variable(k, nonneg=True)
    worth = w @ (x @ mu if objective == "linear" else cp.log(1 + x @ mu))
    expected = best(cp.Maximize(worth), x @ uses <= problem.constants.c, cp.sum(x) <= 200)
    assert problem.optimum(np.zeros(2, np.uint64)) == pytest.approx(expected, rel=1e-6)
