"""Quasi-linear buyers, against cvxpy, closed forms and a recomputation of the dynamics."""

import math

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fisher_gym
from fisher_baselines import OptimalPricing
from fisher_gym import Market, solve_equilibrium
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.fisher.division import check
from fisher_gym.fisher.equilibrium import Sample, Tracker

ID, NAME = "FisherMarket-v0", "quasi-linear"
SEEDS = st.integers(0, 1 << 32)


def drawn(seed, n, m):
    """Return values that are whole and full of ties, or continuous, with budgets and capacity."""
    rng = np.random.default_rng(seed)
    u = rng.integers(0, 4, (n, m)) if seed % 2 else 3 * rng.random((n, m))
    u = u + np.eye(m)[rng.integers(m, size=n)]
    return u, rng.integers(1, 4, n).astype(float), n / m * rng.lognormal(-0.5, 1, m)


def advertisers(scale=1.0, supply=0.1):
    u, w, _ = drawn(2, 12, 3)
    return Market(utilities=scale * u, budgets=w, supply=supply, utility=NAME)


def cvxpy_optimum(u, w, c):
    x, kept = cp.Variable(u.shape, nonneg=True), cp.Variable(len(u), nonneg=True)
    welfare = w @ cp.log(cp.sum(cp.multiply(u, x), axis=1) + kept) - cp.sum(kept)
    capacity = cp.sum(x, axis=0) <= c
    return cp.Problem(cp.Maximize(welfare), [capacity]).solve("CLARABEL"), capacity.dual_value


@settings(max_examples=12)
@given(SEEDS, st.integers(1, 9), st.integers(1, 4))
def test_the_equilibrium_is_cvxpys(seed, n, m):
    u, w, c = drawn(seed, n, m)
    welfare, prices = cvxpy_optimum(u, w, c)
    for method in ("native", "cvxpy"):
        found = solve_equilibrium(u, w, c, utility=NAME, method=method)
        assert found.welfare == pytest.approx(welfare, abs=1e-5)
        assert found.prices == pytest.approx(prices, rel=5e-3, abs=1e-4)
        assert found.allocation.shape == u.shape


@given(SEEDS, st.sampled_from([1, 30, 3000]), st.sampled_from([1, 2, 20]), st.integers(-9, 9))
def test_everyone_gets_a_best_bundle_and_the_goods_clear(seed, n, m, power):
    u, w, c = drawn(seed, n, m)
    u = u * 10.0 ** (power if seed % 3 == 0 else 0)
    found = solve_equilibrium(u, w, c, utility=NAME)
    x, p, wanted = found.allocation, found.prices, u.any(axis=0)
    best = w * np.maximum((u[:, wanted] / p[wanted]).max(axis=1), 1)
    assert (x @ p <= w * (1 + 1e-9)).all()
    assert (u * x).sum(axis=1) + w - x @ p == pytest.approx(best, rel=1e-8)
    assert found.utilities == pytest.approx(best, rel=1e-8)
    assert x.sum(axis=0)[wanted] == pytest.approx(c[wanted])


def test_a_division_counts_kept_money_as_spent_and_as_part_of_the_bundle():
    # The keen buyer takes a third of the good, and two who value it at 3 share the rest.
    market = Market(utilities=[[6], [3], [1]], budgets=[1, 5, 2], counts=[1, 2, 1], utility=NAME)
    division = fisher_gym.divide(market, capacity=1)
    assert division.prices == pytest.approx([3])
    assert division.allocation.ravel() == pytest.approx([1 / 3, 1 / 3, 0])
    assert division.utilities == pytest.approx([2, 5, 2])
    assert division.welfare == pytest.approx(math.log(2) + 10 * math.log(5) + 2 * math.log(2) - 10)
    assert division.checks.passed
    given = market.utilities, market.budgets, division.counts, division.capacity, division.prices
    denied = check(*given, np.array([[0], [0.5], [0]]), market.utility_function)
    assert denied.no_envy == pytest.approx(1)
    overspent = check(*given, np.array([[1.0], [0], [0]]), market.utility_function)
    assert overspent.budgets_spent == pytest.approx(2)


@settings(max_examples=10)
@given(SEEDS)
def test_followed_prices_are_those_of_a_fresh_solve(seed):
    (u, w, c), utility = drawn(seed, 12, 3), advertisers().utility_function
    u[0] += 1
    tracking, sample = Tracker(u, w, c, utility).start(1), Sample(1, 12, 3, utility)
    for t, supply in enumerate(c * np.random.default_rng(seed).lognormal(0, 1, (12, 3)), 1):
        sample.add(w[t - 1 : t], u[t - 1 : t])
        everyone = solve_equilibrium(u, w, supply, utility=NAME)
        so_far = solve_equilibrium(u[:t], w[:t], supply, utility=NAME)
        assert tracking.prices(supply[None])[0] == pytest.approx(everyone.prices)
        assert sample.prices(supply)[0] == pytest.approx(so_far.prices)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("stock", ["soft", "hard"])
def test_purchases_and_rewards_follow_the_model(stock, whole):
    market, n, rng = advertisers(0.2, supply=0.5), 60, np.random.default_rng(0)
    env = gym.make(ID, market=market, n_buyers=n, stock=stock, whole_units=whole, reveal_buyer=True)
    env.reset(seed=1)
    left, lam, outcomes = np.full(3, n / 2), 2 * market.budgets.mean() / 0.5, set()
    for _ in range(n):
        p = rng.uniform(0.1, 0.9, 3)
        _, reward, *_, info = env.step(p)
        w, u, x = info["budget"], info["utilities"], np.zeros(3)
        for j in sorted(np.flatnonzero(u >= p), key=lambda j: p[j] / u[j]):
            x[j] = min((w - p @ x) / p[j], left[j] if stock == "hard" else np.inf)
            x[j] = math.floor(x[j]) if whole else x[j]
        kept = w - p @ x
        overuse = np.maximum(x - left, 0) - np.maximum(-left, 0)
        left -= x
        outcomes.add(x.any())
        assert info["purchase"] == pytest.approx(x, abs=1e-12)
        assert reward == pytest.approx(w * math.log(u @ x + kept) - kept - lam * overuse.sum())
    assert outcomes == {False, True}
    assert left.min() < 1


@pytest.mark.parametrize(("price", "amount"), [(0.3, 10), (0.1 + 0.2, 10), (0.3 + 1e-9, 0)])
def test_a_buyer_takes_a_good_that_is_worth_just_its_price(price, amount):
    env = gym.make(ID, market=Market(utilities=[[0.3]], budgets=3, utility=NAME))
    env.reset(seed=0)
    assert env.step(np.array([price]))[4]["purchase"] == pytest.approx([amount])


@pytest.mark.parametrize("n", [8, 30])  # fewer buyers than types, and more, who are then pooled
def test_the_hindsight_optimum_is_cvxpys(n):
    problem = make_problem(market=advertisers(), n_buyers=n)
    keys = Episodes(0, "test", 0, 1).keys
    buyers = problem.arrivals.buyers(keys, 0, n, n)[:, 0]
    welfare, _ = cvxpy_optimum(buyers[:, 1:], buyers[:, 0], np.full(3, n * 0.1))
    assert problem.optimum(keys) == pytest.approx([welfare], abs=1e-5)


def test_revenue_is_what_buyers_paid():
    keywords = {"market": advertisers(), "n_buyers": 15}
    rising = [lambda observation: np.full(3, 2 + observation[-1] / 10)]
    result = fisher_gym.compare(rising, episodes=3, split="train", **keywords)
    env, paid = gym.make(ID, reveal_buyer=True, **keywords), 0
    env.reset(seed=0, options={"episode": 2})
    for t in range(15):
        info = env.step(np.full(3, 2 + t / 10))[4]
        paid += info["budget"] * (info["utilities"].max() >= 2 + t / 10)
    assert result.episodes["revenue"][2] == pytest.approx(paid)
    assert "revenue" in str(result)


def test_a_family_may_mix_them_with_linear_buyers():
    markets = [advertisers(), advertisers().replace(utility="linear")]
    envs = gym.make_vec("FisherMarketFamily-v0", 16, family=markets, n_buyers=30)
    envs.reset(seed=0)
    infos = [envs.step(np.full((16, 3), 0.5, np.float32))[4] for _ in range(30)]
    spent = np.array([(info["prices"] * info["purchase"]).sum(axis=1) for info in infos])
    assert set((spent == 0).any(axis=0)) == {False, True}


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_overselling_does_not_pay(scale):
    market = advertisers(scale)
    p = make_problem(market=market).expected_prices
    flat = {f"{k}": lambda observation, k=k: k * p for k in (0.01, 0.5, 0.9, 1, 1.1)}
    result = fisher_gym.compare(flat, market=market, n_buyers=20, episodes=8)
    assert result.episodes["regret"].min() < 0 < result.episodes["shortfall"].min()


def test_the_reference_price_takes_what_buyers_spend_and_not_all_that_they_have():
    s = make_problem(market=Market(utilities=[[0.01, 0.03]], supply=2, utility=NAME)).constants
    assert s.spending == pytest.approx(0.08)
    assert s.r == pytest.approx([0.02, 0.02])


def test_shaping_changes_no_ranking_and_removes_most_of_the_noise():
    keywords, returns = {"market": advertisers(), "n_buyers": 200, "stock": "hard"}, []
    for action in (0.0, 0.1):
        envs = gym.make_vec("FisherMarketScaled-v0", 16, **keywords)
        envs.reset(seed=0)
        steps = [envs.step(np.full((16, 3), action, np.float32)) for _ in range(200)]
        shaped = sum(reward for _, reward, *_ in steps) * keywords["market"].budgets.mean()
        returns.append((shaped, sum(info["welfare"] for *_, info in steps)))
    (shaped, plain), (other_shaped, other_plain) = returns
    assert shaped - other_shaped == pytest.approx(plain - other_plain, abs=1e-4)
    assert shaped.std() < plain.std() / 2


def test_buyers_who_never_keep_money_score_as_linear_ones():
    policies = ["static", "adaptive", "resolve", "primal", "pacing", "guarded"]
    ours, theirs = (
        fisher_gym.compare(policies, market=market, n_buyers=20, episodes=4).table["shortfall"]
        for market in (advertisers(1e9), advertisers(1e9).replace(utility="linear"))
    )
    np.testing.assert_allclose(ours.sort_index(), theirs.sort_index(), rtol=1e-5)


@pytest.mark.parametrize("policy", ["guarded", "universal"])
def test_a_cautious_policy_does_not_price_everyone_out(policy):
    # Money that fails to come is no sign of large budgets here, and no reason to raise prices.
    market = advertisers(supply=0.05)
    result = fisher_gym.compare([policy, "pacing"], market=market, episodes=16, split="validation")
    assert result.ranking[0] == policy
    assert result.table["revenue"][policy] > 0.7 * 200 * result.problem.constants.spending


def test_optimal_earns_what_it_expects_and_guarded_comes_close():
    u, w = [[3, 0], [1.5, 0], [0, 2], [0, 0.5]], [1, 2, 1, 3]
    keywords = {"market": Market(utilities=u, budgets=w, supply=0.2, utility=NAME), "n_buyers": 20}
    expected = OptimalPricing(gym.make(ID, **keywords)).expected_return
    result = fisher_gym.compare(["optimal", "guarded", "resolve"], episodes=4000, **keywords)
    earned = result.scores["optimal"].estimate("return")
    assert earned.low < expected < earned.high
    assert result.ranking == ["optimal", "guarded", "resolve"]
    with pytest.raises(ValueError, match="two goods must be linear"):
        OptimalPricing(gym.make(ID, market=Market(utilities=[[1, 2]], utility=NAME)))


def test_buyers_from_code_are_told_apart_from_linear_ones():
    market = Market.from_distributions(utilities=[[1, 2], [1, 3]])
    assert market.fingerprint() != market.replace(utility=NAME).fingerprint()
